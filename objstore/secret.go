package objstore

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// SecretOption is the option that holds what [CutSecret] took out of a location.
const SecretOption = "url_secret"

// VendedPrefix starts the names of the options that hold the credentials which a catalog has given
// out for one table. The rest of each name is Iceberg's property, such as s3.session-token.
const VendedPrefix = "vended."

// IsSecretOption reports whether an option's value must be neither shown nor stored.
func IsSecretOption(name string) bool {
	return name == SecretOption || strings.HasPrefix(name, VendedPrefix)
}

// CutSecret takes the parts that may be secret out of a URL: the "user:password@"
// before its host and, from a web address or one of Azure's, the "?query" that may
// hold a signature. It returns the rest, which is safe to show, and those parts joined.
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
	isAzure := slices.Contains(azureSchemes, scheme)
	if isAzure {
		query = signedQuery.FindString(rest)
		rest = rest[:len(rest)-len(query)]
	}
	host, _, _ := strings.Cut(rest, "/")
	switch hasColon := strings.Contains(host, ":"); {
	case hasColon && (isAzure || scheme == "s3" || scheme == "gs" || scheme == "gcs"):
		host = rest // no bucket has a colon, and a secret key may have slashes
	case hasColon && !isURL(start+host):
		host = rest // what follows the colon is no port, but a password that has a slash
	case isAzure:
		host = "" // what stands before the @ is a container
	}
	user := rest[:strings.LastIndexByte(host, '@')+1]
	return start + rest[len(user):], user + query
}

func isURL(text string) bool {
	_, err := url.Parse(text)
	return err == nil
}

var (
	azureSchemes = []string{"az", "azure", "abfs", "abfss", "wasb", "wasbs"}
	// signedQuery tells a shared access signature from the question mark of a glob.
	signedQuery = regexp.MustCompile(`\?([^?]*&)?sig=[^?]*$`)
)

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
