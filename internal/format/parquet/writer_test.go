package parquet

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

func write(out io.Writer, field Field, batches ...[]types.Value) error {
	w, err := NewWriter(out, []Field{field})
	if err != nil {
		return err
	}
	for _, values := range batches {
		if err := w.Write(&vector.Batch{Rows: len(values), Columns: []*vector.Vector{vector.Of(field.Type, values...)}}); err != nil {
			return err
		}
	}
	return w.Close()
}

func TestEveryTypeRoundTrips(t *testing.T) {
	numeric := func(precision, scale int) types.Type {
		typmod, _ := types.NumericTypmod(precision, scale)
		return types.NumericFor(typmod)
	}
	for _, c := range []struct {
		sqlType types.Type
		texts   string
	}{
		{types.Bool, "t|f"},
		{types.Int2, "-32768|32767"},
		{types.Int4, "-2147483648|7"},
		{types.Int8, "9223372036854775807|-1"},
		{types.OID, "4294967295|0"},
		{types.Float4, "0|-0|1.1|NaN|-Infinity"},
		{types.Float8, "-0|0|1e-300|NaN|Infinity"},
		{numeric(5, 2), "-999.99|0.01"},
		{numeric(38, 3), "-99999999999999999999999999999999999.999|1.000|0.200|0.100"},
		{numeric(5, 2).Dynamic(), "NaN|1.50"},
		{types.Numeric, "1.500|-Infinity|100000000000000000000000000000000000000000000|9"},
		{types.Text, "|é|a string that is not short|" + strings.Repeat("z", 5000)},
		{types.Text, "|"},
		{types.Varchar.WithTypmod(9), "abc  "},
		{types.Bpchar.WithTypmod(7), "a  |b  "},
		{types.Name, "n"},
		{types.Char, `a|\377|`},
		{types.Bytea, `\x|\x00ff`},
		{types.UUID, "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|00eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		{types.JSON, `{"b": 1,  "b":2}`},
		{types.JSONB, `{"a": [1.50, null]}|"s"`},
		{types.Date, "4714-11-24 BC|infinity|-infinity"},
		{types.Time.WithTypmod(3), "24:00:00|00:00:00.001"},
		{types.TimeTZ, "01:02:03.000004-05:30"},
		{types.Timestamp, "1999-12-31 23:59:59.999999|-infinity"},
		{types.TimestampTZ, "2020-01-01 00:00:00+00|infinity"},
		{types.Interval, "-1 years -2 mons +3 days -00:00:00.000001|infinity"},
		{types.ArrayOf(types.Text), `{}|{"a b",NULL,"NULL"}`},
		{types.ArrayOf(types.Float8), "[0:1][1:1]={{0.1},{NaN}}"},
	} {
		t.Run(types.FormatType(c.sqlType), func(t *testing.T) {
			texts := strings.Split(c.texts, "|")
			values := []types.Value{types.Null}
			for _, text := range texts {
				v, err := types.Parse(c.sqlType, text, &types.Settings{})
				if err != nil {
					t.Fatal(err)
				}
				values = append(values, v)
			}
			var out bytes.Buffer
			if err := write(&out, Field{Name: "c", ID: 7, Type: c.sqlType}, values[:1], values, nil, values[1:2]); err != nil {
				t.Fatal(err)
			}
			s := new(scan).must(t, out.Bytes())
			s.expect(t, types.FormatType(c.sqlType), slices.Concat([]string{"NULL", "NULL"}, texts, texts[:1])...)
			if id := s.described.Columns[0].ID; id != 7 {
				t.Errorf("the field ID is %d", id)
			}
			for i, v := range values[1:] {
				if !s.described.Parts[0].Chunks[0].Admits(c.sqlType, &plan.Bound{Min: v, Max: v}) {
					t.Errorf("the statistics rule out %.20q", texts[i])
				}
			}
		})
	}
}

func TestManyRowsMakeRowGroupsWithRanges(t *testing.T) {
	batches := make([][]types.Value, groupRows/vector.BatchSize+1)
	for i := range batches {
		batches[i] = slices.Repeat([]types.Value{types.IntValue(i)}, vector.BatchSize)
	}
	var out bytes.Buffer
	if err := write(&out, Field{Name: "n", Type: types.Int4}, batches...); err != nil {
		t.Fatal(err)
	}
	parts := new(scan).must(t, out.Bytes()).described.Parts
	if last := parts[len(parts)-1]; len(parts) != 2 || last.First != groupRows || !last.Chunks[0].NoNulls || last.Chunks[0].Min != batches[len(batches)-1][0] {
		t.Errorf("got %d parts, the last %+v", len(parts), last)
	}
}

func TestWriterReportsItsOutputsError(t *testing.T) {
	_, closed := io.Pipe()
	closed.Close()
	if err := write(closed, Field{Name: "n", Type: types.Int4}, []types.Value{types.Null}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

// The reader prunes and narrows by the statistics, so they must hold every value.
func TestWrittenRangesHoldEveryValue(t *testing.T) {
	floats := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1)}))
	for _, c := range []struct {
		sqlType types.Type
		value   *rapid.Generator[types.Value]
	}{
		{types.Text, rapid.Map(rapid.StringN(0, 2, -1), types.TextValue)},
		{types.Float8, rapid.Map(floats, types.FloatValue)},
		{types.Fixed(30, 2), rapid.Map(rapid.Int64(), func(n int64) types.Value { return types.Int128Value(types.Int128Of(n)) })},
	} {
		rapid.Check(t, func(r *rapid.T) {
			batches := rapid.SliceOfN(rapid.SliceOfN(rapid.OneOf(c.value, rapid.Just(types.Null)), 1, 9), 1, 4).Draw(r, "batches")
			var out bytes.Buffer
			if err := write(&out, Field{Name: "c", Type: c.sqlType}, batches...); err != nil {
				r.Fatal(err)
			}
			stats := new(scan).must(t, out.Bytes()).described.Parts[0].Chunks[0].Stats
			for _, v := range slices.Concat(batches...) {
				if v.Null && stats.NoNulls || !v.Null && !stats.Admits(c.sqlType, &plan.Bound{Min: v, Max: v}) {
					r.Fatalf("%+v rules out %+v", stats, v)
				}
			}
		})
	}
}
