package parquet

import (
	"bytes"
	"context"
	"slices"
	"testing"

	arrow "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// leafData writes one leaf's chunk.
type leafData func(file.ColumnChunkWriter) error

// data returns a leaf's values, without its NULLs, and its levels.
func data[T any](values []T, definitions, repetitions []int16) leafData {
	return func(w file.ColumnChunkWriter) error {
		_, err := w.(interface {
			WriteBatch([]T, []int16, []int16) (int64, error)
		}).WriteBatch(values, definitions, repetitions)
		return err
	}
}

func plain[T any](values ...T) leafData { return data(values, nil, nil) }

func primitive(name string, r arrow.Repetition, p arrow.Type, l schema.LogicalType, length int) schema.Node {
	if l == nil {
		l = schema.NoLogicalType{}
	}
	return schema.Must(schema.NewPrimitiveNodeLogical(name, r, l, p, length, -1))
}

// build has arrow-go write a file of one column and one row group.
func build(t testing.TB, column schema.Node, leaves []leafData, options ...arrow.WriterProperty) []byte {
	t.Helper()
	var out bytes.Buffer
	root := schema.MustGroup(schema.NewGroupNode("schema", arrow.Repetitions.Required, schema.FieldList{column}, -1))
	w := file.NewParquetWriter(&out, root, file.WithWriterProps(arrow.NewWriterProperties(options...)))
	group, err := w.AppendRowGroupChecked()
	if err != nil {
		t.Fatal(err)
	}
	for _, write := range leaves {
		chunk, err := group.NextColumn()
		if err == nil {
			err = write(chunk)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// memoryFile is an objstore.Reader that counts what is read.
type memoryFile struct {
	*bytes.Reader
	read int
}

func (f *memoryFile) Close() error { return nil }

func (f *memoryFile) ReadAt(p []byte, offset int64) (int, error) {
	f.read += len(p)
	return f.Reader.ReadAt(p, offset)
}

// scan reads one column of a file.
type scan struct {
	column int
	bounds []plan.Bound
	// inTable is the type that a table gives the column.
	inTable types.Type
	// pick chooses the rows of each run. Nil wants them all.
	pick func(first int64, n int) []int32

	described *format.File
	positions []int64
	values    []types.Value
	coded     bool // some vector had a dictionary
	bytesRead int
}

const (
	fixturePath   = "/data/fixture.parquet"
	fixtureMemory = 16 << 20
)

func (s *scan) run(ctx context.Context, contents []byte) (err error) {
	f := &memoryFile{Reader: bytes.NewReader(contents)}
	if s.described, err = (Format{}).Describe(f, fixturePath); err != nil || s.column >= len(s.described.Columns) {
		return err
	}
	f.read = 0
	pool := memory.NewPool(fixtureMemory)
	r := Format{}.NewReader(pool.Open())
	defer func() {
		if r.Close(); pool.Used() != 0 {
			panic("the reader kept memory")
		}
		s.bytesRead = f.read
	}()
	for i := range s.described.Parts {
		part := &s.described.Parts[i]
		req := format.OpenRequest{File: f, Path: fixturePath, Columns: s.described.Columns, Wanted: []int{s.column}, Part: part, To: part.Rows, Bounds: s.bounds}
		req.Types = []types.Type{s.inTable}
		admitted, err := r.Open(ctx, req)
		if err == nil && admitted {
			err = s.readPart(r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *scan) readPart(r format.Reader) error {
	// A damaged file may claim any number of rows that take no space.
	for len(s.values) < 1<<18 {
		first, n, err := r.Next()
		if err != nil || n == 0 {
			return err
		}
		rows := vector.AllRows(n)
		if s.pick != nil {
			if rows = s.pick(first, n); len(rows) == 0 {
				continue
			}
		}
		v, err := r.Column(0, rows)
		if err != nil {
			return err
		}
		s.coded = s.coded || v.Dict != nil
		v = v.Flat(new(vector.Vector)) // this also loads the slots of NULLs
		for i, row := range rows {
			s.positions, s.values = append(s.positions, first+int64(row)), append(s.values, v.Value(i).Clone())
		}
	}
	return nil
}

func (s *scan) must(t *testing.T, contents []byte) *scan {
	t.Helper()
	if err := s.run(t.Context(), contents); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *scan) sqlType() types.Type { return s.described.Columns[s.column].Type }

func (s *scan) texts() (texts []string) {
	for _, v := range s.values {
		if v.Null {
			texts = append(texts, "NULL")
		} else {
			texts = append(texts, types.Format(s.sqlType(), v, &types.Settings{}))
		}
	}
	return texts
}

func (s *scan) expect(t *testing.T, sqlType string, texts ...string) {
	t.Helper()
	if got := types.FormatType(s.sqlType()); got != sqlType || !slices.Equal(s.texts(), texts) {
		t.Errorf("got %s %q, want %s %q", got, s.texts(), sqlType, texts)
	}
}
