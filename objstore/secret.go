package objstore

import (
	"regexp"
	"strings"
)

// SecretOption is the option that holds what [CutSecret] took out of a location.
const SecretOption = "url_secret"

// CutSecret takes the parts that may be secret out of a URL: the "user:password@"
// before its host and, from a web address, the "?query" that may hold a
// signature. It returns the rest, which is safe to show, and those parts joined.
func CutSecret(location string) (public, secret string) {
	scheme := Scheme(location)
	if scheme == "" || scheme == "file" {
		return location, ""
	}
	start, rest := location[:len(scheme)+len("://")], location[len(scheme)+len("://"):]
	var query string
	if i := strings.IndexByte(rest, '?'); i >= 0 && (scheme == "http" || scheme == "https") {
		rest, query = rest[:i], rest[i:]
	}
	host, _, _ := strings.Cut(rest, "/")
	if scheme == "s3" && strings.Contains(host, ":") {
		host = rest // no bucket has a colon, and a secret key may have slashes
	}
	user := rest[:strings.LastIndexByte(host, '@')+1]
	return start + rest[len(user):], user + query
}

var urlPattern = regexp.MustCompile(`\b[a-zA-Z][a-zA-Z0-9]*://[^\s'"]+`)

// Redact returns a text without the secrets of the URLs in it.
func Redact(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	return urlPattern.ReplaceAllStringFunc(text, func(location string) string {
		public, _ := CutSecret(location)
		return public
	})
}
