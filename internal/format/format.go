// Package format is what a file format must provide to be read as a table.
//
// A [Format] describes a file once, as columns and [Part]s, and its [Reader]
// turns a part into vectors of the file's own types, if it has any. Everything
// that spans files, such as matching and widening columns, partitions, pruning
// and sampling, is the business of package table.
//
// Descriptions are immutable plain data, so they are cached, and travel to
// workers inside splits. What only the format understands goes in their Layout.
package format

import (
	"cmp"
	"context"

	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/readahead"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/nested"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/objstore"
)

// Format is a kind of file.
type Format interface {
	// Describe reads as little of a file as tells its columns and parts.
	Describe(file objstore.Reader, path string) (*File, error)
	// NewReader returns a reader for one thread.
	NewReader(account *memory.Account) Reader
}

// MeteredFile is a file to describe on a node that bounds how much work runs at
// once. A format that reads all of the file does its computing through it.
type MeteredFile interface {
	objstore.Reader
	// Compute runs work, which must not wait for long, in one of the node's thread slots.
	Compute(work func() error) error
}

// Locator is a Format that can tell where a part lies, so that a remote file
// is fetched before it is read.
type Locator interface {
	// Ranges returns the bytes that a reader would start with. The request has no file.
	Ranges(req OpenRequest) []readahead.Range
}

// File describes a file.
type File struct {
	Columns []Column
	Parts   []Part
	// Unnamed says that the file does not name its columns, so a table that
	// does takes them by position.
	Unnamed bool
	// Sequential says that a part can be reached only through those before it,
	// as in a compressed file, so one reader should take them all in order.
	Sequential bool
	// Remarks are what whoever queries the file should be told.
	Remarks []Remark
	// Skipped is the bad rows that the parts leave out. It is nil unless the
	// user asked for that, and then the format's readers are [Vetter]s.
	Skipped *Skipped
	// Evidence is set if the format is a [Guesser].
	Evidence Evidence
	// Provisional says that a record was left out because it was still being
	// written, so the description must not be used for another statement.
	Provisional bool
}

// OnlyNulls reports whether the file's statistics say that a column is all NULL.
func (f *File) OnlyNulls(column int) bool {
	for i := range f.Parts {
		if part := &f.Parts[i]; part.Rows > 0 && !part.Chunks[column].OnlyNulls {
			return false
		}
	}
	return true
}

// Remark tells of a guess that could surprise.
type Remark = plan.Remark

// WholeFile is the Column of a Remark that is about no column.
const WholeFile = plan.WholeFile

// Skipped counts bad rows.
type Skipped struct {
	Rows int64
	// Example says where one of them is, and what is wrong with it.
	Example string
}

// Add counts more rows.
func (s *Skipped) Add(more Skipped) {
	s.Rows, s.Example = s.Rows+more.Rows, cmp.Or(s.Example, more.Example)
}

// Vetter is a Reader that can find the rows that it would fail on.
type Vetter interface {
	// Misfits returns the ascending rows of the current run in which a wanted
	// column's value does not fit its type, and counts them in skipped.
	Misfits(skipped *Skipped) []int32
}

// Column describes one of a file's columns.
type Column struct {
	Name string
	// ID is the column's permanent number, or 0 if it has none.
	ID int32
	// MemberIDs has the IDs of the fields of all the structs in Type, each before
	// those within it. It is nil if they have none.
	MemberIDs []int32
	// Type is Unknown for a column that holds only NULL or, if it is Guessed,
	// what any type but text takes for NULL.
	Type types.Type
	// Guessed says that the file holds text, which Type is the best fit for.
	// Such a column is read in whatever type the request asks.
	Guessed bool
	// Untyped says that the column holds lists with no element other than NULL,
	// so it fits any list.
	Untyped bool
	// Divisible says that a request may ask for a part of a nested column. It adds a copy
	// of the column, and of its chunk, with a Path that the column's type has. That type
	// is then in Whole, and Type is the part's. The format's readers are [ListReader]s.
	Divisible bool
	Path      nested.Path
	Whole     types.Type
	Layout    []byte
}

// Part is some consecutive rows of a file that can be read on their own.
type Part struct {
	// First is the position in the file of the first row.
	First, Rows int64
	// Chunks has an element for each of the file's columns.
	Chunks []Chunk
	Layout []byte
}

// Chunk is one column of one part.
type Chunk struct {
	Stats
	// Leaves describes the scalars of a divisible column, as [nested.Leaf] numbers them.
	Leaves []Stats
	Layout []byte
}

// ListReader is a Reader of the elements of a list that is reached through structs alone.
// The elements of a part are numbered from zero, across its rows.
type ListReader interface {
	// FirstElement returns the number of the current run's first element. Column i
	// is the list's [nested.Length], and has been read for this run.
	FirstElement(i int) int64
	// Elements is Column for a path that has [nested.Each]. Its run is n elements from
	// first on, at most a batch of them. Calls must move forward.
	Elements(i int, first int64, n int, rows []int32) (*vector.Vector, error)
}

// Reader reads parts one after another, reusing its buffers.
type Reader interface {
	// Open starts on a part. It reports false if the bounds rule all of it out.
	Open(ctx context.Context, req OpenRequest) (bool, error)
	// Next moves to the next run of at most a batch of rows. It returns the
	// position in the file of the first, and their number, which is 0 at the end.
	Next() (first int64, n int, err error)
	// Column is as in [plan.Reader]. The caller may relabel the result with an
	// interchangeable type.
	Column(i int, rows []int32) (*vector.Vector, error)
	Close()
}

// OpenRequest says what to read.
type OpenRequest struct {
	File objstore.Reader
	Path string
	// Expect is set for a remote file, and starts fetching ranges of it.
	Expect func([]readahead.Range)
	// Columns are all of the file's columns, and Wanted the positions of those to read.
	Columns []Column
	Wanted  []int
	// Types has the table's type for each wanted column.
	Types []types.Type
	Part  *Part
	// From and To limit the rows, counted from the start of the part.
	From, To int64
	// Bounds name the file's columns, and are in their types. The statistics of
	// the part's chunks have not ruled them out.
	Bounds []plan.Bound
}
