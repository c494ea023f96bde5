package azure

import (
	"regexp"
	"strings"

	"github.com/dfd-sql/dfd/objstore/internal/remote"
)

var (
	containerPattern = regexp.MustCompile(`^[A-Za-z0-9$][A-Za-z0-9_-]{0,62}$`)
	// hostPattern matches only Microsoft's hosts, since the node's tokens go to whichever a location names.
	hostPattern = regexp.MustCompile(`^([a-z0-9-]+)\.(?:dfs|blob)\.` +
		`(core\.windows\.net|core\.usgovcloudapi\.net|core\.chinacloudapi\.cn|fabric\.microsoft\.com)$`)
)

// address is where a container is. The account and the cloud's suffix are empty if its location names no host.
type address struct{ container, account, suffix string }

// split takes a path apart. No container has a dot in its name, and every host has.
func split(path string) (at remote.Location, host string) {
	at = remote.Locate(path)
	if container, host, ok := strings.Cut(at.Bucket, "@"); ok {
		at.Bucket = container
		return at, host
	}
	if strings.Contains(at.Bucket, ".") {
		host = at.Bucket
		at.Bucket, at.Key, _ = strings.Cut(at.Key, "/")
	}
	return at, host
}

func addressOf(path string) (address, error) {
	at, host := split(path)
	if !containerPattern.MatchString(at.Bucket) {
		return address{}, remote.Invalid("\"%s\" in \"%s\" is not a valid container name", at.Bucket, path)
	}
	if host == "" {
		return address{container: at.Bucket}, nil
	}
	match := hostPattern.FindStringSubmatch(strings.ToLower(host))
	if match == nil {
		return address{}, remote.Invalid("\"%s\" in \"%s\" is not the host of a storage account", host, path).
			WithHint("Write abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH, or az://CONTAINER/PATH.")
	}
	return address{container: at.Bucket, account: match[1], suffix: match[2]}, nil
}
