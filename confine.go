package dfd

import (
	"fmt"
	"strings"

	"github.com/dfd-sql/dfd/objstore"
)

// confine returns the two resolvers through which a query reaches any file.
// named is for the locations that SQL spells out. known also reaches what the
// engine was given, the warehouse and the paths, which SQL knows only as tables.
func confine(all *objstore.Resolver, options Options) (named, known *objstore.Resolver, err error) {
	if len(options.AllowPaths) == 0 {
		return all, all, nil
	}
	given := []string{options.Warehouse}
	for _, path := range options.Paths {
		if wildcard := strings.IndexAny(path, "*?["); wildcard >= 0 && !strings.HasPrefix(objstore.Scheme(path), "http") {
			path = path[:strings.LastIndexByte(path[:wildcard], '/')+1]
		}
		if path == "" {
			path = "."
		}
		given = append(given, path)
	}
	if named, err = allowing(*all, options.AllowPaths); err != nil {
		return nil, nil, err
	}
	known, err = allowing(*named, given)
	return named, known, err
}

// allowing returns a copy of a resolver with some more prefixes.
func allowing(r objstore.Resolver, prefixes []string) (*objstore.Resolver, error) {
	r.Allowed = append([]string{}, r.Allowed...)
	for _, prefix := range prefixes {
		absolute, err := objstore.Absolute(prefix)
		if err != nil {
			return nil, fmt.Errorf("the allowed path %q: %w", prefix, err)
		}
		r.Allowed = append(r.Allowed, absolute)
	}
	return &r, nil
}
