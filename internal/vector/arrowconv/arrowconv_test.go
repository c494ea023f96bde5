package arrowconv

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"pgregory.net/rapid"

	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

func drawValue(t *rapid.T, of types.Type) types.Value {
	if rapid.IntRange(0, 9).Draw(t, "null") == 0 {
		return types.Null
	}
	switch of.Layout() {
	case types.LayoutBool:
		return types.BoolValue(rapid.Bool().Draw(t, "bool"))
	case types.LayoutInt32:
		return types.IntValue(rapid.Int32().Draw(t, "int32"))
	case types.LayoutInt128:
		return types.Value{N: rapid.Int64().Draw(t, "low"), Hi: rapid.Int64().Draw(t, "high")}
	case types.LayoutBytes:
		return types.TextValue(strings.Repeat(rapid.String().Draw(t, "text"), rapid.IntRange(0, 100).Draw(t, "times")))
	}
	return types.IntValue(rapid.Int64().Draw(t, "bits"))
}

func TestRowsSurviveTheTripThroughIPC(t *testing.T) {
	layouts := []types.Type{types.Bool, types.Int4, types.Int8, types.Fixed(30, 2), types.Float8, types.Text}
	rapid.Check(t, func(t *rapid.T) {
		columns := rapid.SliceOfN(rapid.SampledFrom(layouts), 0, 4).Draw(t, "columns")
		b := vector.NewBatch(columns)
		b.Reset(rapid.IntRange(1, 40).Draw(t, "rows"))
		for _, v := range b.Columns {
			for i := range b.Rows {
				v.Set(i, drawValue(t, v.Type))
			}
		}

		var encoded bytes.Buffer
		schema := Schema(columns)
		if err := ipc.NewWriter(&encoded, ipc.WithSchema(schema)).Write(Record(schema, b)); err != nil {
			t.Fatal(err)
		}
		r, err := ipc.NewReader(&encoded)
		if err != nil || !r.Next() {
			t.Fatalf("no record: %v", err)
		}
		if err := Check(r.RecordBatch(), columns); err != nil || int(r.RecordBatch().NumRows()) != b.Rows {
			t.Fatalf("got %d rows and %v", r.RecordBatch().NumRows(), err)
		}

		// Reading a slice of the record tries Arrow's offsets as well.
		skip := rapid.IntRange(0, b.Rows-1).Draw(t, "skip")
		from := rapid.IntRange(skip, b.Rows-1).Draw(t, "from")
		got := b.Like()
		Read(got, r.RecordBatch().NewSlice(int64(skip), int64(b.Rows)), from-skip, b.Rows-skip)
		for c, v := range got.Columns {
			for i := range b.Rows - from {
				if want := b.Columns[c].Value(from + i); v.Value(i) != want {
					t.Fatalf("column %d, row %d: got %+v, want %+v", c, i, v.Value(i), want)
				}
			}
		}
	})
}

func TestSpareRoomIsNotSent(t *testing.T) {
	account := memory.NewPool(math.MaxInt64).Open()
	defer account.Close()
	columns, text := []types.Type{types.Text}, "longer than twelve bytes"
	store := vector.NewStore(account, columns)
	if err := store.Append(&vector.Batch{Rows: 1, Columns: []*vector.Vector{vector.Of(types.Text, types.TextValue(text))}}); err != nil {
		t.Fatal(err)
	}
	if got := Record(Schema(columns), &store.Batch).Column(0).Data().Buffers()[2].Bytes(); string(got) != text {
		t.Errorf("the buffer of strings holds %q", got)
	}
}

func TestCheckRefusesOtherColumns(t *testing.T) {
	columns := []types.Type{types.Int4}
	record := Record(Schema(columns), vector.NewBatch(columns))
	for _, other := range [][]types.Type{nil, {types.Int8}, {types.Int4, types.Int4}} {
		if Check(record, other) == nil {
			t.Errorf("a record of one integer passed for %v", other)
		}
	}
}
