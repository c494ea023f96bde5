// Package builtin lists the table formats that every engine has.
package builtin

import (
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/delta"
	"github.com/dfd-sql/dfd/internal/table/files"
	"github.com/dfd-sql/dfd/internal/table/iceberg"
)

// Formats returns a new registry of them, for a node that has the given cache.
func Formats(cache *table.Cache) table.Formats {
	plain := files.NewFormat(cache)
	formats := table.Formats{}
	formats[""] = newUnnamed(plain, formats)
	formats[table.Delta] = delta.NewFormat(cache)
	formats[table.Iceberg] = iceberg.NewFormat(cache)
	for name, in := range inspections {
		in.formats = formats
		formats[name] = in
	}
	for _, name := range table.FileFormats {
		formats[name] = plain
	}
	return formats
}
