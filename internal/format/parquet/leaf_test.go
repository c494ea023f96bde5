package parquet

import (
	"encoding/binary"
	"math"
	"strings"
	"testing"

	arrow "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func fixedBytes(values ...string) leafData {
	var stored []arrow.FixedLenByteArray
	for _, v := range values {
		stored = append(stored, []byte(v))
	}
	return plain(stored...)
}

func byteArrays(values ...string) (stored []arrow.ByteArray) {
	for _, v := range values {
		stored = append(stored, []byte(v))
	}
	return stored
}

func TestLogicalTypes(t *testing.T) {
	var noon arrow.Int96
	binary.LittleEndian.PutUint64(noon[:], 12*3600e9+1500)
	binary.LittleEndian.PutUint32(noon[8:], 2451545)
	p, decimal, integer := arrow.Types, schema.NewDecimalLogicalType, schema.NewIntLogicalType
	for _, c := range []struct {
		physical arrow.Type
		logical  schema.LogicalType
		length   int
		values   leafData
		sqlType  string
		want     string // the values, or a SQLSTATE
	}{
		{p.Int32, integer(8, true), -1, plain[int32](-128, 5), "smallint", "-128|5"},
		{p.Int32, integer(8, false), -1, plain[int32](255), "smallint", "255"},
		{p.Int32, integer(16, true), -1, plain[int32](40000), "", "22003"},
		{p.Int32, integer(16, false), -1, plain[int32](65535), "integer", "65535"},
		{p.Int32, integer(32, false), -1, plain[int32](-1, 1), "bigint", "4294967295|1"},
		{p.Int64, integer(64, false), -1, plain[int64](-1, 1), "numeric(20,0)", "18446744073709551615|1"},
		{p.Int32, decimal(5, 2), -1, plain[int32](-12345), "numeric(5,2)", "-123.45"},
		{p.Int64, decimal(18, 18), -1, plain[int64](7), "numeric(18,18)", "0.000000000000000007"},
		{p.FixedLenByteArray, decimal(6, 1), 3, fixedBytes("\xff\xff\xfe", "\x00\x01\x00"), "numeric(6,1)", "-0.2|25.6"},
		{p.FixedLenByteArray, decimal(21, 0), 9, fixedBytes("\xff\x00\x00\x00\x00\x00\x00\x00\x01"), "numeric(21,0)", "-18446744073709551615"},
		{p.FixedLenByteArray, decimal(9, 0), 20, fixedBytes(strings.Repeat("\xff", 20)), "numeric(9,0)", "-1"},
		{p.ByteArray, decimal(50, 2), -1, plain(byteArrays("\xff", "\x01"+strings.Repeat("\x00", 16))...), "numeric(50,2)",
			"-0.01|3402823669209384634633746074317682114.56"},
		{p.ByteArray, decimal(4, 0), -1, plain(byteArrays(strings.Repeat("\x01", 9))...), "", "22003"},
		{p.Int32, schema.DateLogicalType{}, -1, plain[int32](-1, math.MaxInt32, -math.MaxInt32), "date", "1969-12-31|infinity|-infinity"},
		{p.Int32, schema.DateLogicalType{}, -1, plain[int32](-5e6), "", "22008"},
		{p.Int32, schema.NewTimeLogicalType(true, schema.TimeUnitMillis), -1, plain[int32](61001), "time without time zone", "00:01:01.001"},
		{p.Int64, schema.NewTimeLogicalType(false, schema.TimeUnitNanos), -1, plain[int64](1999), "time without time zone", "00:00:00.000001"},
		{p.Int64, schema.NewTimestampLogicalType(true, schema.TimeUnitMillis), -1, plain[int64](-1), "timestamp with time zone", "1969-12-31 23:59:59.999+00"},
		{p.Int64, schema.NewTimestampLogicalType(true, schema.TimeUnitMillis), -1, plain[int64](1 << 60), "", "22008"},
		{p.Int64, schema.NewTimestampLogicalType(false, schema.TimeUnitNanos), -1, plain[int64](-1), "timestamp without time zone", "1969-12-31 23:59:59.999999"},
		{p.Int96, nil, -1, plain(noon), "timestamp without time zone", "2000-01-01 12:00:00.000001"},
		{p.FixedLenByteArray, schema.Float16LogicalType{}, 2, fixedBytes("\x00\xc1", "\x01\x00", "\x00\x7c", "\x01\x7e"), "real", "-2.5|5.9604645e-08|Infinity|NaN"},
		{p.FixedLenByteArray, schema.UUIDLogicalType{}, 16, fixedBytes("0123456789abcdef"), "uuid", "30313233-3435-3637-3839-616263646566"},
		{p.FixedLenByteArray, schema.IntervalLogicalType{}, 12, fixedBytes("\x0d\x00\x00\x00\x02\x00\x00\x00\x03\x00\x00\x00"), "interval", "1 year 1 mon 2 days 00:00:00.003"},
		{p.ByteArray, schema.JSONLogicalType{}, -1, plain(byteArrays(`{"b":1,"a":[]}`)...), "jsonb", `{"a": [], "b": 1}`},
		{p.ByteArray, schema.EnumLogicalType{}, -1, plain(byteArrays("red")...), "text", "red"},
		{p.ByteArray, schema.StringLogicalType{}, -1, plain(byteArrays("\xff")...), "", "22021"},
		{p.ByteArray, nil, -1, plain(byteArrays("\xff", "")...), "bytea", `\xff|\x`},
	} {
		t.Run(c.sqlType+" "+c.want, func(t *testing.T) {
			for _, dictionary := range []bool{false, true} {
				column := primitive("c", arrow.Repetitions.Required, c.physical, c.logical, c.length)
				contents := build(t, column, []leafData{c.values}, arrow.WithDictionaryDefault(dictionary))
				if c.sqlType != "" {
					new(scan).must(t, contents).expect(t, c.sqlType, strings.Split(c.want, "|")...)
				} else if err := new(scan).run(t.Context(), contents); string(pgerror.CodeOf(err)) != c.want || !strings.Contains(err.Error(), fixturePath) {
					t.Errorf("got %v", err)
				}
			}
		})
	}
}

func TestDistrustedStatistics(t *testing.T) {
	le := func(n uint64) []byte { return binary.LittleEndian.AppendUint64(nil, n) }
	one, two, nan := le(math.Float64bits(1)), le(math.Float64bits(2)), le(math.Float64bits(math.NaN()))
	text := element{physical: physicalBytes, annotation: annotation{logical: logicalString}}
	double := element{physical: physicalDouble}
	unsigned := element{physical: physicalInt64, annotation: annotation{logical: logicalInteger, bits: 64, unsigned: true}}
	decimal := element{physical: physicalBytes, precision: 5, annotation: annotation{logical: logicalDecimal}}
	modern := footer{orders: []int{typeDefinedOrder}}
	for name, c := range map[string]struct {
		footer footer
		leaf   element
		stats  statistics
		want   bool
	}{
		"text":                    {modern, text, statistics{min: []byte{}, max: []byte("b")}, true},
		"text in no stated order": {footer{}, text, statistics{min: []byte("a"), max: []byte("b")}, false},
		"text compared as signed": {modern, text, statistics{signedMin: []byte("a"), signedMax: []byte("b")}, false},
		"old signed numbers":      {footer{}, double, statistics{signedMin: one, signedMax: two}, true},
		"old unsigned numbers":    {footer{}, unsigned, statistics{signedMin: le(1), signedMax: le(2)}, false},
		"NaN as the maximum":      {modern, double, statistics{min: one, max: nan}, false},
		"reversed":                {modern, double, statistics{min: two, max: one}, false},
		"cut short":               {modern, double, statistics{min: one, max: two[:4]}, false},
		"INT96":                   {modern, element{physical: physicalInt96}, statistics{min: make([]byte, 12), max: make([]byte, 12)}, false},
		"decimals":                {modern, decimal, statistics{min: []byte{0xFF}, max: []byte{2}}, true},
		"decimals of an old writer": {footer{orders: modern.orders, writer: parseWriter("parquet-cpp-arrow version 3.0.0")},
			decimal, statistics{min: []byte{1}, max: []byte{2}}, false},
	} {
		l := newLeaf(c.leaf, levels{})
		c.footer.annotate(&tree{leaves: []*leaf{l}}, fileHints{}, nil)
		if got := l.trust(&c.stats, 10, c.footer.ordered(l, 0)).HasRange; got != c.want {
			t.Errorf("%s: trusted is %v", name, got)
		}
	}

	above := plan.Bound{Min: types.FloatValue(5), Max: types.Null}
	for nans, want := range map[int64]bool{-1: true, 0: false, 1: true} {
		stats := newLeaf(double, levels{}).trust(&statistics{min: one, max: two, nans: nans}, 10, true)
		if stats.Admits(types.Float8, &above) != want {
			t.Errorf("with a count of %d NaNs, admitted is %v", nans, !want)
		}
	}
}
