package sqldriver

import (
	"cmp"
	"database/sql/driver"
	"io"
	"math"
	"reflect"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd"
)

// goTypes has the SQL types that do not come as text.
var goTypes = map[string]reflect.Type{
	"boolean":  reflect.TypeFor[bool](),
	"smallint": reflect.TypeFor[int64](), "integer": reflect.TypeFor[int64](), "bigint": reflect.TypeFor[int64](),
	"real": reflect.TypeFor[float64](), "double precision": reflect.TypeFor[float64](),
	"bytea": reflect.TypeFor[[]byte](),
	"date":  reflect.TypeFor[time.Time](), "timestamp without time zone": reflect.TypeFor[time.Time](), "timestamp with time zone": reflect.TypeFor[time.Time](),
}

func comesAsText(typeName string) bool { return goTypes[withoutModifier(typeName)] == nil }

func withoutModifier(typeName string) string {
	before, rest, _ := strings.Cut(typeName, "(")
	_, after, _ := strings.Cut(rest, ")")
	return before + after
}

// rows reads the results that have columns, one after another.
type rows struct {
	results *dfd.Rows
	schema  *arrow.Schema
	record  arrow.RecordBatch
	row     int
	// ended says that the result has been read, and more that results has moved to another.
	ended, more bool
}

func newRows(results *dfd.Rows, err error) (driver.Rows, error) {
	if err != nil {
		return nil, err
	}
	r := &rows{results: results, schema: results.Schema()}
	if r.schema.NumFields() == 0 && !results.Next() && r.advance() {
		r.schema = results.Schema()
	}
	if err := results.Err(); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *rows) advance() bool {
	for r.results.NextResult() {
		if r.results.Schema().NumFields() > 0 {
			return true
		}
	}
	return false
}

func (r *rows) Close() error { return r.results.Close() }

func (r *rows) Columns() []string {
	names := make([]string, r.schema.NumFields())
	for i := range names {
		names[i] = r.schema.Field(i).Name
	}
	return names
}

func (r *rows) typeName(i int) string {
	name, _ := r.schema.Field(i).Metadata.GetValue(dfd.TypeKey)
	return withoutModifier(name)
}

func (r *rows) ColumnTypeDatabaseTypeName(i int) string { return strings.ToUpper(r.typeName(i)) }

func (r *rows) ColumnTypeScanType(i int) reflect.Type {
	return cmp.Or(goTypes[r.typeName(i)], reflect.TypeFor[string]())
}

func (r *rows) HasNextResultSet() bool { return r.more }

func (r *rows) NextResultSet() error {
	if !r.ended {
		r.more = r.advance()
	}
	if !r.more {
		return cmp.Or(r.results.Err(), io.EOF)
	}
	*r = rows{results: r.results, schema: r.results.Schema()}
	return nil
}

func (r *rows) Next(values []driver.Value) error {
	if r.row++; !r.ended && (r.record == nil || r.row == int(r.record.NumRows())) {
		if r.ended = !r.results.Next(); r.ended {
			r.more = r.advance()
		}
		r.record, r.row = r.results.RecordBatch(), 0
	}
	if r.ended {
		return cmp.Or(r.results.Err(), io.EOF)
	}
	for i, column := range r.record.Columns() {
		values[i] = valueOf(column, r.row)
	}
	return nil
}

func valueOf(column arrow.Array, row int) driver.Value {
	if column.IsNull(row) {
		return nil
	}
	switch c := column.(type) {
	case *array.Boolean:
		return c.Value(row)
	case *array.Int16:
		return int64(c.Value(row))
	case *array.Int32:
		return int64(c.Value(row))
	case *array.Int64:
		return c.Value(row)
	case *array.Float32:
		return float64(c.Value(row))
	case *array.Float64:
		return c.Value(row)
	case *array.Binary:
		return append([]byte{}, c.Value(row)...)
	case *array.Date32:
		return moment(int64(c.Value(row)), math.MaxInt32, c.Value(row).ToTime())
	case *array.Timestamp:
		return moment(int64(c.Value(row)), math.MaxInt64, time.UnixMicro(int64(c.Value(row))).UTC())
	}
	return strings.Clone(column.ValueStr(row))
}

// moment returns t, unless the integer behind it stands for an infinity.
func moment(n, greatest int64, t time.Time) driver.Value {
	switch n {
	case greatest:
		return "infinity"
	case -greatest - 1:
		return "-infinity"
	}
	return t
}
