package dfd

import (
	"fmt"
	"log/slog"
	"maps"
	"os"

	"github.com/dfd-sql/dfd/internal/diskcache"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/objstore/s3"
	"github.com/dfd-sql/dfd/objstore/web"
)

// schemes returns the built-in connectors, overridden by the given ones, behind the disk cache.
func schemes(options Options) (map[string]objstore.Connector, error) {
	site := web.Connector()
	all := map[string]objstore.Connector{"s3": s3.Connector(), "https": site, "http": site}
	maps.Copy(all, options.Stores)
	cache, err := openCache(options.CacheDir, options.CacheSize)
	if cache == nil {
		return all, err
	}
	for scheme, connect := range all {
		if connect != nil {
			all[scheme] = cache.Wrap(connect)
		}
	}
	return all, nil
}

// openCache returns nil if there is to be no cache. Only a folder that was asked for must be usable.
func openCache(folder string, size int64) (*diskcache.Cache, error) {
	if size <= 0 {
		return nil, nil
	}
	if folder != "" {
		cache, err := diskcache.Open(folder, size)
		if err != nil {
			return nil, fmt.Errorf("the cache's folder %q: %w", folder, err)
		}
		return cache, nil
	}
	if usual, err := os.UserCacheDir(); err == nil {
		if cache, err := diskcache.Open(usual, size); err == nil {
			return cache, nil
		}
	}
	cache, err := diskcache.Open(os.TempDir(), size)
	if err != nil {
		slog.Warn("remote files are not cached, for want of a folder", "cause", err)
	}
	return cache, nil
}
