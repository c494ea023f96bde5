package wire

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// pattern makes a column, and says how many bits a row of it may take uncompressed.
type pattern struct {
	name  string
	t     types.Type
	bits  float64
	value func(random *rand.Rand, row int) types.Value
}

func ints(name string, bits float64, value func(random *rand.Rand, row int64) int64) pattern {
	return pattern{name, types.Int8, bits, func(random *rand.Rand, row int) types.Value {
		return types.IntValue(value(random, int64(row)))
	}}
}

func texts(name string, bits float64, value func(random *rand.Rand, row int) string) pattern {
	return pattern{name, types.Text, bits, func(random *rand.Rand, row int) types.Value {
		return types.TextValue(value(random, row))
	}}
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

var patterns = []pattern{
	ints("constant", 0, func(*rand.Rand, int64) int64 { return -42 }),
	ints("series", 0, func(_ *rand.Rand, row int64) int64 { return math.MaxInt64 - 7*row }),
	ints("narrow", 10, func(r *rand.Rand, _ int64) int64 { return 1e15 + r.Int64N(1000) }),
	ints("seconds", 2, func(r *rand.Rand, row int64) int64 { return (1e9 + row + r.Int64N(2)) * 1e6 }),
	ints("nearly all even", 11, func(r *rand.Rand, row int64) int64 { return 2*r.Int64N(1000) + row%1000/999 }),
	ints("extremes", 64, func(r *rand.Rand, _ int64) int64 { return oneOf[int64](r, math.MinInt64, math.MaxInt64) }),
	ints("any width", 64, func(r *rand.Rand, row int64) int64 { return int64(r.Uint64()) >> (row / 2048 * 4) }),
	{"int4", types.Int4, 32, func(r *rand.Rand, _ int) types.Value { return types.IntValue(int32(r.Uint32())) }},
	{"bool", types.Bool, 1, func(r *rand.Rand, _ int) types.Value { return types.BoolValue(r.IntN(2) == 0) }},
	{"null", types.Text, 0, func(*rand.Rand, int) types.Value { return types.Null }},
	{"whole floats", types.Float8, 8, func(r *rand.Rand, _ int) types.Value {
		return types.FloatValue(float64(r.IntN(200) - 100))
	}},
	{"odd floats", types.Float8, 64, func(r *rand.Rand, row int) types.Value {
		odd := []float64{math.Copysign(0, -1), math.NaN(), math.Inf(-1), 1 << 63, 0.5}
		return types.FloatValue(oneOf(r, 1, odd[row/vector.BatchSize%len(odd)]))
	}},
	{"small int128", types.NumericOfDigits(38, 0), 8, func(r *rand.Rand, _ int) types.Value {
		return types.Int128Value(types.Int128Of(r.Int64N(200) - 100))
	}},
	{"int128", types.NumericOfDigits(38, 0), 128, func(r *rand.Rand, _ int) types.Value {
		return types.Int128Value(types.Int128{Lo: r.Uint64(), Hi: int64(r.Uint64())})
	}},
	texts("constant text", 0, func(*rand.Rand, int) string { return "the same in every row" }),
	texts("few texts", 2, func(r *rand.Rand, _ int) string { return oneOf(r, "", "short", "not short at all") }),
	texts("some texts", 80, func(r *rand.Rand, _ int) string { return fmt.Sprint("number is ", r.IntN(4000)) }),
	texts("unique texts", 140, func(_ *rand.Rand, row int) string {
		return fmt.Sprint(strings.Repeat("x", row%24), row)
	}),
}

func (p pattern) column(random *rand.Rand, rows int, withNulls bool) *vector.Vector {
	v := vector.New(p.t)
	v.Reset(rows)
	for row := range rows {
		v.Set(row, p.value(random, row))
		if withNulls && random.IntN(3) == 0 {
			v.MakeNulls()[row] = true
		}
	}
	return v
}

func everyPattern(rows int, withNulls bool) (b *vector.Batch, columns []types.Type) {
	random := rand.New(rand.NewPCG(uint64(rows), 1))
	b = &vector.Batch{Rows: rows}
	for _, p := range patterns {
		b.Columns, columns = append(b.Columns, p.column(random, rows, withNulls)), append(columns, p.t)
	}
	return b, columns
}

func TestRowsComeBackAsTheyWere(t *testing.T) {
	_, columns := everyPattern(0, false)
	d := NewDecoder(columns)
	for i, rows := range []int{0, 1, 2, 17, 2048, 2049, 5000, 10000, 10001, 10002} {
		for _, withNulls := range []bool{false, true} {
			want, _ := everyPattern(rows, withNulls)
			frame := Append([]byte("before"), want, Compression(i%3))[len("before"):]
			if err := Verify(frame); err != nil {
				t.Fatal(err)
			}
			if err := d.Reset(frame); err != nil {
				t.Fatal(err)
			}
			expectRows(t, d, want)
		}
	}
}

func expectRows(t *testing.T, d *Decoder, want *vector.Batch) {
	t.Helper()
	read := 0
	b, err := d.Next()
	for ; b != nil; b, err = d.Next() {
		for c, v := range b.Columns {
			for row := range b.Rows {
				if got, want := v.Value(row), want.Columns[c].Value(read+row); got != want {
					t.Fatalf("%s: row %d is %v, want %v", patterns[c].name, read+row, got, want)
				}
			}
		}
		read += b.Rows
	}
	if err != nil || read != want.Rows {
		t.Fatalf("read %d of %d rows, and got the error %v", read, want.Rows, err)
	}
}

func TestColumnsTakeOnlyTheBitsThatTheyNeed(t *testing.T) {
	const rows = 5 * vector.BatchSize
	for _, p := range patterns {
		b := &vector.Batch{Rows: rows, Columns: []*vector.Vector{p.column(rand.New(rand.NewPCG(1, 1)), rows, false)}}
		plain := len(Append(nil, b, Uncompressed))
		if bits := 8 * float64(plain) / rows; bits > p.bits+0.15 {
			t.Errorf("%s: a row takes %.2f bits, want %.0f", p.name, bits, p.bits)
		}
		for _, compression := range []Compression{S2, Zstd} {
			size := len(Append(nil, b, compression))
			if size > plain || p.name == "unique texts" && size > plain/2 {
				t.Errorf("%s: %s makes %d bytes of %d", p.name, compression, size, plain)
			}
		}
	}
}

func TestDamageIsAnError(t *testing.T) {
	b, columns := everyPattern(40, true)
	d := NewDecoder(columns)
	for compression := range Zstd + 1 {
		frame := Append(nil, b, compression)
		for i := range frame {
			flipped := slices.Clone(frame)
			flipped[i] ^= 1 << (i % 8)
			for _, bad := range [][]byte{flipped, frame[:i]} {
				if err := Verify(bad); pgerror.CodeOf(err) != pgerror.DataCorrupted {
					t.Fatalf("damage at byte %d gives %v", i, err)
				}
				// Even unverified, it must not make the decoder panic.
				if d.Reset(bad) == nil {
					_, _ = d.Next()
				}
			}
		}
	}
	if err := NewDecoder(columns[1:]).Reset(Append(nil, b, Uncompressed)); err == nil {
		t.Error("a frame with one column too many was accepted")
	}
}

func BenchmarkFrames(b *testing.B) {
	const rows = 8 * vector.BatchSize
	for _, p := range patterns {
		column := p.column(rand.New(rand.NewPCG(1, 1)), rows, false)
		batch := &vector.Batch{Rows: rows, Columns: []*vector.Vector{column}}
		b.Run(p.name, func(b *testing.B) {
			var frame []byte
			d := NewDecoder([]types.Type{p.t})
			for b.Loop() {
				frame = Append(frame[:0], batch, Uncompressed)
				if err := d.Reset(frame); err != nil {
					b.Fatal(err)
				}
				for range rows / vector.BatchSize {
					_, _ = d.Next()
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
		})
	}
}
