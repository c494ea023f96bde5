// Package builtin lists the table formats that every engine has.
package builtin

import (
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/files"
)

// Formats returns a new registry of them, for a node that has the given cache.
func Formats(cache *table.Cache) table.Formats {
	plain := files.NewFormat(cache)
	formats := table.Formats{}
	formats[""] = newUnnamed(plain, formats)
	for _, name := range table.FileFormats {
		formats[name] = plain
	}
	return formats
}
