package objstore

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/dfd-sql/dfd/pgerror"
)

// Resolver finds the store that holds a location. A location with no URL
// scheme is on the local disk. A nil Resolver knows no schemes.
type Resolver struct {
	// Schemes holds a connector for each scheme, such as "s3".
	Schemes map[string]Connector
	// Allowed, unless it is nil, lists the absolute paths and the URLs beneath
	// which every location must lie, once its links are followed. The stores
	// then refuse any other with 42501.
	Allowed []string
}

// Connector returns the store for a location of its scheme. It is called for
// each statement, so it should keep its connections.
type Connector func(ctx context.Context, req ResolveRequest) (Store, error)

// ResolveRequest asks for the store that holds a location.
type ResolveRequest struct {
	Location string
	// Options are a table's options, such as an endpoint or a region.
	Options map[string]string
	// CheckRedirect is set by a Resolver that has bounds. It says why a store
	// must not follow a redirect to a URL.
	CheckRedirect func(url string) error
}

// Resolve returns the store for a location. An unknown scheme fails with 0A000.
func (r *Resolver) Resolve(ctx context.Context, req ResolveRequest) (Store, error) {
	if r != nil && r.Allowed != nil {
		return bounds(r.Allowed).confine(ctx, req, r.connect)
	}
	return r.connect(ctx, req)
}

func (r *Resolver) connect(ctx context.Context, req ResolveRequest) (Store, error) {
	scheme := Scheme(req.Location)
	if scheme == "" {
		return Disk{}, nil
	}
	if r != nil && r.Schemes[scheme] != nil {
		return r.Schemes[scheme](ctx, req)
	}
	return nil, pgerror.Unsupported("the URL scheme \"%s\"", scheme)
}

// Scheme returns the URL scheme of a location in lower case, or "" for a path.
func Scheme(location string) string {
	scheme, _, found := strings.Cut(location, "://")
	if !found || strings.ContainsAny(scheme, `/\`) {
		return ""
	}
	return strings.ToLower(scheme)
}

// Absolute returns a location that means the same in any working directory.
// A URL stays as it is, except that a file:// URL becomes a path. A path
// has forward slashes on Windows too, so that all locations split alike.
func Absolute(location string) (string, error) {
	switch scheme := Scheme(location); scheme {
	case "":
	case "file":
		location = location[len("file://"):]
		if drive := strings.TrimPrefix(location, "/"); filepath.VolumeName(drive) != "" {
			location = drive
		}
	default:
		return location, nil
	}
	if location == "" {
		return "", pgerror.New(pgerror.InvalidParameterValue, "the location is empty")
	}
	path, err := filepath.Abs(location)
	return filepath.ToSlash(path), err
}
