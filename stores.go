package dfd

import (
	"maps"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/objstore/s3"
	"github.com/dfd-sql/dfd/objstore/web"
)

// schemes returns the built-in connectors, overridden by the given ones.
func schemes(given map[string]objstore.Connector) map[string]objstore.Connector {
	site := web.Connector()
	all := map[string]objstore.Connector{"s3": s3.Connector(), "https": site, "http": site}
	maps.Copy(all, given)
	return all
}
