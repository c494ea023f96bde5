package parquet

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	arrow "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// randomColumn is a column of some physical type, made from integers.
type randomColumn struct {
	physical  arrow.Type
	logical   schema.LogicalType
	length    int
	encodings []arrow.Encoding
	value     func(n int64) types.Value
	write     func(values []types.Value, definitions []int16) leafData
}

func writeAs[T any](convert func(types.Value) T) func([]types.Value, []int16) leafData {
	return func(values []types.Value, definitions []int16) leafData {
		var stored []T
		for _, v := range values {
			if !v.Null {
				stored = append(stored, convert(v))
			}
		}
		return data(stored, definitions, nil)
	}
}

func randomColumns() []randomColumn {
	e := arrow.Encodings
	integers := []arrow.Encoding{e.Plain, e.RLEDict, e.DeltaBinaryPacked, e.ByteStreamSplit}
	floats := []arrow.Encoding{e.Plain, e.RLEDict, e.ByteStreamSplit}
	toFloat := func(n int64) types.Value { return types.FloatValue(float64(float32(n) / 4)) }
	return []randomColumn{
		{arrow.Types.Boolean, nil, -1, []arrow.Encoding{e.Plain, e.RLE},
			func(n int64) types.Value { return types.BoolValue(n%3 == 0) }, writeAs(types.Value.Bool)},
		{arrow.Types.Int32, nil, -1, integers,
			func(n int64) types.Value { return types.IntValue(int32(n * 2654435761)) }, writeAs(func(v types.Value) int32 { return int32(v.N) })},
		{arrow.Types.Int64, nil, -1, integers,
			func(n int64) types.Value { return types.IntValue(n << (n % 60)) }, writeAs(func(v types.Value) int64 { return v.N })},
		{arrow.Types.Float, nil, -1, floats, toFloat, writeAs(func(v types.Value) float32 { return float32(v.Float()) })},
		{arrow.Types.Double, nil, -1, floats, toFloat, writeAs(types.Value.Float)},
		{arrow.Types.ByteArray, schema.StringLogicalType{}, -1, []arrow.Encoding{e.Plain, e.RLEDict, e.DeltaLengthByteArray, e.DeltaByteArray},
			func(n int64) types.Value { return types.TextValue(strings.Repeat(fmt.Sprint("é", n), int(n%23))) },
			writeAs(func(v types.Value) arrow.ByteArray { return []byte(v.S) })},
		{arrow.Types.FixedLenByteArray, nil, 14, []arrow.Encoding{e.Plain, e.RLEDict, e.ByteStreamSplit},
			func(n int64) types.Value { return types.TextValue(fmt.Sprintf("%14d", n)) },
			writeAs(func(v types.Value) arrow.FixedLenByteArray { return []byte(v.S) })},
	}
}

// generate returns a file of some rows in a random arrangement, and their values.
func (c *randomColumn) generate(t testing.TB, random *rand.Rand, encoding arrow.Encoding, rows int) ([]byte, []types.Value) {
	oneOf := func(choices ...int) int { return choices[random.IntN(len(choices))] }
	nullPercent, distinct, runLength := oneOf(-1, 0, 3, 50, 99, 100), oneOf(1, 5, 300, 1<<20), oneOf(1, 1, 40, 3000)
	values, definitions := make([]types.Value, rows), make([]int16, rows)
	for i := range values {
		switch {
		case i > 0 && random.IntN(runLength) > 0:
			values[i], definitions[i] = values[i-1], definitions[i-1]
		case random.IntN(100) < nullPercent:
			values[i] = types.Null
		default:
			values[i], definitions[i] = c.value(int64(random.IntN(distinct))), 1
		}
	}
	repetition := arrow.Repetitions.Optional
	if nullPercent < 0 {
		repetition, definitions = arrow.Repetitions.Required, nil
	}
	codecs := []compress.Compression{
		compress.Codecs.Uncompressed, compress.Codecs.Snappy, compress.Codecs.Gzip, compress.Codecs.Brotli, compress.Codecs.Zstd, compress.Codecs.Lz4Raw,
	}
	options := []arrow.WriterProperty{
		arrow.WithCompression(codecs[random.IntN(len(codecs))]), arrow.WithCompressionLevel(1),
		arrow.WithDataPageVersion(arrow.DataPageVersion(random.IntN(2))),
		arrow.WithDataPageSize(int64(oneOf(200, 5000, 1<<20))), arrow.WithBatchSize(int64(oneOf(333, 1024))),
		arrow.WithDictionaryDefault(encoding == arrow.Encodings.RLEDict), arrow.WithDictionaryPageSizeLimit(int64(oneOf(20000, 1<<20))),
		arrow.WithPageIndexEnabled(true),
	}
	if encoding != arrow.Encodings.RLEDict {
		options = append(options, arrow.WithEncoding(encoding))
	}
	return build(t, primitive("c", repetition, c.physical, c.logical, c.length), []leafData{c.write(values, definitions)}, options...), values
}

// pickRandomly wants none, few, many or all of each run's rows.
func pickRandomly(random *rand.Rand) func(int64, int) []int32 {
	return func(_ int64, n int) (rows []int32) {
		share := []float64{0, 0.002, 0.05, 0.5, 0.99, 1}[random.IntN(6)]
		for row := range int32(n) {
			if random.Float64() < share {
				rows = append(rows, row)
			}
		}
		return rows
	}
}

func TestAnyRowsOfAnyArrangement(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, c := range randomColumns() {
		for _, encoding := range c.encodings {
			t.Run(fmt.Sprint(c.physical, " ", encoding), func(t *testing.T) {
				for round := range 16 {
					contents, want := c.generate(t, random, encoding, 1+random.IntN(9000))
					if all := new(scan).must(t, contents); len(all.values) != len(want) {
						t.Fatalf("round %d: %d rows, want %d", round, len(all.values), len(want))
					}
					for _, s := range []*scan{{}, {pick: pickRandomly(random)}, {pick: pickRandomly(random)}} {
						for i, position := range s.must(t, contents).positions {
							if s.values[i] != want[position] {
								t.Fatalf("round %d, row %d: got %v, want %v", round, position, s.values[i], want[position])
							}
						}
					}
				}
			})
		}
	}
}

func TestBoundsLoseNoRow(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, c := range randomColumns() {
		for round := range 12 {
			contents, values := c.generate(t, random, arrow.Encodings.Plain, 5000)
			wanted := values[random.IntN(len(values))]
			if wanted.Null {
				continue
			}
			bound := plan.Bound{Min: wanted, Max: wanted}
			s, missing := (&scan{bounds: []plan.Bound{bound}}).must(t, contents), 0
			for i := range values {
				missing += int(types.BoolValue(values[i] == wanted).N - types.BoolValue(i < len(s.values) && s.values[i] == wanted).N)
			}
			if missing != 0 || !s.described.Parts[0].Chunks[0].Admits(s.sqlType(), &bound) {
				t.Fatalf("%s, round %d: %v is ruled out; %d rows lost", c.physical, round, wanted, missing)
			}
		}
	}
}

func evenNumbers(t *testing.T, options ...arrow.WriterProperty) []byte {
	values := make([]int64, 100_000)
	for i := range values {
		values[i] = 2 * int64(i)
	}
	return build(t, primitive("n", arrow.Repetitions.Required, arrow.Types.Int64, nil, -1), []leafData{plain(values...)},
		append(options, arrow.WithDictionaryDefault(false), arrow.WithDataPageSize(32<<10))...)
}

func TestUnwantedPagesAreNotRead(t *testing.T) {
	contents := evenNumbers(t)
	s := &scan{pick: func(first int64, _ int) []int32 {
		if first == 81920 {
			return []int32{5}
		}
		return nil
	}}
	if s.must(t, contents).expect(t, "bigint", "163850"); s.bytesRead > len(contents)/8 {
		t.Errorf("read %d of %d bytes", s.bytesRead, len(contents))
	}
}

func TestPageIndexPrunes(t *testing.T) {
	bounds := []plan.Bound{{Min: types.IntValue(100_000), Max: types.Null}, {Min: types.Null, Max: types.IntValue(100_010)}}
	s := (&scan{bounds: bounds}).must(t, evenNumbers(t, arrow.WithPageIndexEnabled(true)))
	if n := len(s.values); n == 0 || n > 10_000 || s.values[0].N > 100_000 || s.values[n-1].N < 100_010 {
		t.Errorf("%d rows remain", n)
	}
}

func TestBloomFilterPrunes(t *testing.T) {
	contents := evenNumbers(t, arrow.WithBloomFilterEnabled(true), arrow.WithBloomFilterNDV(100_000), arrow.WithBloomFilterFPP(0.0001))
	for n := range 20 {
		s := &scan{bounds: []plan.Bound{{Min: types.Null, Max: types.Null, Values: []types.Value{types.IntValue(501), types.IntValue(n)}}}}
		s.pick = func(int64, int) []int32 { return []int32{0} }
		if admitted := len(s.must(t, contents).values) > 0; admitted != (n%2 == 0) {
			t.Errorf("%d: admitted is %v", n, admitted)
		}
	}
}

func TestDictionaryStringsStayCoded(t *testing.T) {
	column := primitive("s", arrow.Repetitions.Optional, arrow.Types.ByteArray, schema.StringLogicalType{}, -1)
	values, definitions := make([]arrow.ByteArray, 99), make([]int16, 100)
	for i := range values {
		values[i], definitions[i+1] = []byte("the same long string"), 1
	}
	if s := new(scan).must(t, build(t, column, []leafData{data(values, definitions, nil)})); !s.coded {
		t.Error("the vector has no dictionary")
	}
}
