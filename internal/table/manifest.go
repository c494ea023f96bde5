package table

import (
	"context"
	"iter"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/evolve"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/nested"
	"github.com/dfd-sql/dfd/objstore"
)

// Definition is one version of a table.
type Definition struct {
	Fields []Field
	// ByName matches the files' columns to the fields by name, and not by ID.
	ByName   bool
	Manifest Manifest

	// Format names the files' format, such as "parquet". Options say how to reach
	// and read them, and travel to workers.
	Format  string
	Options map[string]string
	Stores  *objstore.Resolver
	// Remote says that some of the files may be worth fetching ahead.
	Remote bool

	// Files counts the data files, for EXPLAIN ANALYZE, or is zero. Rows may be a guess.
	Files int
	Rows  int64
	// Remarks are what those who query the table should be told.
	Remarks []plan.Remark

	// ExactTypes keeps numeric fields as they are, where they would be narrowed to
	// fit the files. Narrowing lists the whole manifest when the table is opened.
	ExactTypes bool
	// PruneFirst says that the planner may examine only the files that a scan's
	// conditions leave, since the whole manifest is too costly.
	PruneFirst bool
	// Opaque says that the planner may examine no file, and that each is one split.
	Opaque bool

	// unnests is [Source.Unnests].
	unnests bool
}

// Field is a column of a table.
type Field struct {
	Name string
	Type types.Type
	Kind FieldKind
	// ID names the field in statistics and partition values, and in the files too
	// unless they are matched by name.
	ID int32
	// Names are what the files that have no IDs call the field. If the files are
	// matched by name, the first stands in for Name.
	Names []string
	// Members, if set, says the same of the members of a nested type or an array. A file's
	// values then take the field's shape, whatever was renamed, dropped or added since.
	Members []evolve.Member
	// Default is the value in the files that have nothing else for the field. As
	// with a partition's value, a numeric is in the dynamic form.
	Default types.Value
	// Lossless makes it an error for a column to be rounded or cut to fit Type.
	Lossless bool
	// A Member is the part of the field at position Root that Path leads to.
	Root int
	Path nested.Path
}

// NumberFields returns the fields of a table that matches its columns by name.
// Their IDs count from 1, and their default is NULL.
func NumberFields(columns []types.Field) []Field {
	fields := make([]Field, len(columns))
	for i, c := range columns {
		fields[i] = Field{Name: c.Name, Type: c.Type, ID: int32(i + 1), Default: types.Null}
	}
	return fields
}

// FieldKind says what a field holds.
type FieldKind uint8

// The kinds of field.
const (
	Stored   FieldKind = iota // what the files hold
	RowID                     // a bigint: the file's FirstRowID, plus the row's position in the file
	FilePath                  // text: the path of the row's file
	Member                    // a part of a nested field, which comes after the fields of other kinds
)

// Manifest lists the files of one version of a table. It is safe for concurrent use.
type Manifest interface {
	// Files yields, in the order of their rows, every file that may have a row for
	// which a condition holds. It may yield others too: the scan tests each file's
	// partition values and statistics for itself. An error ends the sequence.
	Files(ctx context.Context, where plan.Condition) iter.Seq2[*DataFile, error]
}

// FileList is a [Manifest] that is held in memory.
type FileList []*DataFile

// Files implements [Manifest].
func (l FileList) Files(context.Context, plan.Condition) iter.Seq2[*DataFile, error] {
	return func(yield func(*DataFile, error) bool) {
		for _, file := range l {
			if !yield(file, nil) {
				return
			}
		}
	}
}

// FailedFiles returns the sequence of files that has only an error.
func FailedFiles(err error) iter.Seq2[*DataFile, error] {
	return func(yield func(*DataFile, error) bool) { yield(nil, err) }
}

// Rows returns the number of rows that are not deleted, or a guess at it.
func (l FileList) Rows() int64 {
	var rows int64
	for _, file := range l {
		rows += guessRows(file) - deletedRows(file)
	}
	return rows
}

// DataFile is some of a table's rows. It is plain data, which nobody changes.
// All but Object is optional.
type DataFile struct {
	// Object is the file. If it has no size, the reader asks the store.
	Object objstore.Object
	// Rows counts the file's rows, deleted ones included, or is zero if unknown.
	// It may be a guess if the table has no RowID field.
	Rows int64
	// Partition has the fields that are the same in every row. These values count even
	// if the file has a column for the field too.
	Partition []PartitionValue
	// Buckets let a runtime filter that has few keys rule the file out.
	Buckets []Bucket
	// Stats has what is known of the file's columns, deleted rows included.
	Stats []ColumnStats
	// Deleted holds the positions in the file of the rows to leave out.
	Deleted *roaring.Bitmap
	// EqualityDeletes leave out more rows, by their values.
	EqualityDeletes []EqualityDeletes
	// FirstRowID is the RowID of the row at position zero.
	FirstRowID int64
	// KeyOffsets, if the file was compacted, has for each position what to add to FirstRowID
	// for the RowID that the row had at first. It keeps a sample's rows in the sample.
	KeyOffsets *roaring.Bitmap
	// PositionID, if not zero, says that the rows were shuffled after they had got their
	// positions. It is the field ID of an integer column that holds each row's, unsigned.
	PositionID int32

	// Footer is the file's description, if the manifest had to read it. It then
	// travels with the splits. Otherwise the workers read it.
	Footer *format.File
	// Inline, in place of all the above, holds a few rows that the manifest keeps
	// itself. Each has a value for every field, so the table needs ExactTypes.
	Inline [][]types.Value
}

// PartitionValue is the value that a field has throughout a file.
type PartitionValue struct {
	ID int32
	// Value is in the field's type, and in the dynamic form if that is numeric.
	Value types.Value
}
