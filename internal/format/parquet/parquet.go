// Package parquet reads and writes Parquet files.
//
// A file is row groups, then a footer. A row group holds a chunk for each leaf
// of the schema, and a chunk is perhaps a dictionary page and then data pages.
// Reading goes down through these layers, one file each:
//
//	footer.go, schema.go   the footer, as the columns and parts of package format
//	notes.go, arrow.go     what writers note beside the schema
//	reader.go              one row group, a run of rows at a time
//	shape.go, selection.go a nested column's type, and the leaves that a part of it takes
//	flat.go, nested.go     one column or part, in its SQL type; lengths.go counts a list's elements
//	variant.go             a VARIANT, shredded or not, as jsonb
//	chunk.go, values.go    one leaf's values and NULLs, in their physical type
//	page.go, source.go     one page, decompressed
//
// Before a row group is read, prune.go and bloom.go ask its indexes which rows
// can matter, and ranges.go tells a remote file which bytes to fetch.
//
// Each layer is lazy. A page that holds no wanted row is never read, and only
// the wanted rows of the others are extracted. Strings are not copied: they are
// views into their page, or codes into their dictionary.
//
// Statistics may skip work, but never change a value. Those that a writer is known
// to get wrong (writers.go) are ignored, and values are checked against what the
// plan relies on: their digits, and that none is NULL.
//
// No length or offset in a file is believed before it is checked. Damage is
// reported as XX001, naming the file.
//
// Writing goes down through these:
//
//	writer.go              the file, to which streams add row groups; write_metadata.go has its footer
//	stored.go, shred.go    the types in which columns are stored, and the levels of nested values
//	write_stream.go        one goroutine's rows, as the values and levels of each leaf
//	write_chunk.go         one leaf's pages, with write_dictionary.go and write_summary.go
package parquet

import (
	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/memory"
)

// Format is Parquet as a [format.Format].
type Format struct{}

// NewReader implements [format.Format].
func (Format) NewReader(account *memory.Account) format.Reader {
	return &reader{source: source{account: account}}
}

func blame(path string, err error) error { return format.Blame("Parquet", path, err) }
