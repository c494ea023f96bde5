package parquet

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	arrowtypes "github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	arrow "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/pgerror"
)

// buildNoted is build for one leaf, with a writer's name, and keys and values by turns.
func buildNoted(t *testing.T, column schema.Node, values leafData, createdBy string, notes ...string) []byte {
	t.Helper()
	var out bytes.Buffer
	root := schema.MustGroup(schema.NewGroupNode("schema", arrow.Repetitions.Required, schema.FieldList{column}, -1))
	w := file.NewParquetWriter(&out, root, file.WithWriterProps(arrow.NewWriterProperties(arrow.WithCreatedBy(createdBy))))
	for note := range slices.Chunk(notes, 2) {
		if err := w.AppendKeyValueMetadata(note[0], note[1]); err != nil {
			t.Fatal(err)
		}
	}
	group, err := w.AppendRowGroupChecked()
	if err != nil {
		t.Fatal(err)
	}
	chunk, err := group.NextColumn()
	if err == nil {
		err = values(chunk)
	}
	if err == nil {
		err = w.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func expectCode(t *testing.T, s *scan, contents []byte, want pgerror.Code) {
	t.Helper()
	if err := s.run(t.Context(), contents); err == nil || pgerror.CodeOf(err) != want || !strings.Contains(err.Error(), `"c"`) {
		t.Errorf("got %v, want %s for the column", err, want)
	}
}

func arrowNote(t *testing.T, fields ...arrowtypes.Field) []byte {
	var out bytes.Buffer
	if err := ipc.NewWriter(&out, ipc.WithSchema(arrowtypes.NewSchema(fields, nil))).Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestArrowsDurationsAreIntervals(t *testing.T) {
	column := primitive("c", arrow.Repetitions.Required, arrow.Types.Int64, nil, -1)
	for unit, want := range map[arrowtypes.TimeUnit]string{
		arrowtypes.Second: "-25:00:00", arrowtypes.Millisecond: "-00:01:30",
		arrowtypes.Microsecond: "-00:00:00.09", arrowtypes.Nanosecond: "-00:00:00.00009",
	} {
		dropped := arrowtypes.Field{Name: "dropped", Type: arrowtypes.ListOf(arrowtypes.PrimitiveTypes.Int64)}
		note := arrowNote(t, dropped, arrowtypes.Field{Name: "c", Type: &arrowtypes.DurationType{Unit: unit}})
		contents := buildNoted(t, column, plain[int64](-90_000), "x", arrowKey, base64.StdEncoding.EncodeToString(note))
		new(scan).must(t, contents).expect(t, "interval", want)
		for i := range note {
			for _, b := range []byte{0, 0x7F, 0xFC} {
				damaged := slices.Clone(note)
				damaged[i] = b
				readArrowSchema(base64.StdEncoding.AppendEncode(nil, damaged)) // it must end, and not panic
			}
		}
	}
}

func TestSparksOldCalendar(t *testing.T) {
	dates := primitive("c", arrow.Repetitions.Required, arrow.Types.Int32, schema.DateLogicalType{}, -1)
	days := plain[int32](-719164, -354221, -141428, -141427, 19723)
	rebased := []string{"0001-01-01", "1000-03-01", "1582-10-04", "1582-10-15", "2024-01-01"}
	for _, notes := range [][]string{
		{sparkVersionKey, "2.4.8"}, {sparkVersionKey, "3.5.0", sparkDateTimeKey, ""}, {sparkSchemaKey, "{}"},
	} {
		s := new(scan).must(t, buildNoted(t, dates, days, "parquet-mr version 1.10.1", notes...))
		s.expect(t, "date", rebased...)
		if least := s.described.Parts[0].Chunks[0].Min; least != s.values[0] {
			t.Errorf("the minimum is %v", least)
		}
	}
	modern := buildNoted(t, dates, plain[int32](-719162), "parquet-mr", sparkVersionKey, "3.5.0")
	new(scan).must(t, modern).expect(t, "date", "0001-01-01")

	utc := schema.NewTimestampLogicalType(true, schema.TimeUnitMicros)
	moments := primitive("c", arrow.Repetitions.Required, arrow.Types.Int64, utc, -1)
	inZone := func(zone string) []byte {
		values := plain[int64](-719164*datetime.Day+1e6, 0)
		return buildNoted(t, moments, values, "parquet-mr", sparkVersionKey, "3.5.0", sparkDateTimeKey, "", sparkZoneKey, zone)
	}
	new(scan).must(t, inZone("UTC")).expect(t, "timestamp with time zone", "0001-01-01 00:00:01+00", "1970-01-01 00:00:00+00")
	expectCode(t, new(scan), inZone("Europe/Paris"), pgerror.FeatureNotSupported)
}

func TestRebasingFollowsTheJulianCalendarDayByDay(t *testing.T) {
	year, month, day := int64(1582), int64(10), int64(4)
	for days := gregorianReform - 1; year > -500; days-- {
		if got, want := rebaseDate(days), datetime.DateOf(year, month, 1)+day-1; got != want {
			t.Fatalf("%d-%d-%d: got day %d, want %d", year, month, day, got, want)
		}
		if day--; day > 0 {
			continue
		}
		if month--; month == 0 {
			year, month = year-1, 12
		}
		day = datetime.DaysInMonth(2000+year&3, month)
	}
}

func TestStoredTypesGoByNameInARewrittenFile(t *testing.T) {
	column := primitive("c", arrow.Repetitions.Required, arrow.Types.ByteArray, schema.StringLogicalType{}, -1)
	const unnamed = `[{"oid":1700,"typmod":-1}]`
	for _, c := range []struct{ createdBy, note, sqlType, want string }{
		{ownName, unnamed, "numeric", "501"},
		{"other", unnamed, "text", "00501"},
		{"other", `[{"name":"b","oid":1700,"typmod":-1}]`, "text", "00501"},
		{"other", `[{"name":"b","oid":25,"typmod":-1},{"name":"c","oid":1700,"typmod":-1}]`, "numeric", "501"},
	} {
		contents := buildNoted(t, column, plain(byteArrays("00501")...), c.createdBy, typesKey, c.note)
		new(scan).must(t, contents).expect(t, c.sqlType, c.want)
	}
}

func TestTextHoldsNoZeroByte(t *testing.T) {
	column := primitive("c", arrow.Repetitions.Required, arrow.Types.ByteArray, schema.StringLogicalType{}, -1)
	for _, other := range []string{"", "b", strings.Repeat("c", 257)} {
		values := plain(byteArrays(other, "a\x00b", other+other)...)
		for _, dictionary := range []bool{false, true} {
			contents := build(t, column, []leafData{values}, arrow.WithDictionaryDefault(dictionary))
			expectCode(t, new(scan), contents, pgerror.CharacterNotInRepertoire)
			(&scan{inTable: types.Bytea}).must(t, contents)
		}
		new(scan).must(t, buildNoted(t, column, values, ownName)).expect(t, "text", other, "a\x00b", other+other)
	}
}

func TestPolarsIsBelievedOnlyWhereItIsRight(t *testing.T) {
	optional := func(p arrow.Type, l schema.LogicalType, length int) schema.Node {
		return primitive("c", arrow.Repetitions.Optional, p, l, length)
	}
	decimal := schema.NewDecimalLogicalType(38, 2)
	for name, c := range map[string]struct {
		column schema.Node
		values leafData
		ranged bool
	}{
		"integers": {optional(arrow.Types.Int64, nil, -1), data([]int64{1}, []int16{1}, nil), true},
		"floats":   {optional(arrow.Types.Double, nil, -1), data([]float64{1}, []int16{1}, nil), false},
		"decimals": {optional(arrow.Types.FixedLenByteArray, decimal, 16), data([]arrow.FixedLenByteArray{make([]byte, 16)}, []int16{1}, nil), false},
		"NULLs":    {optional(arrow.Types.Int64, nil, -1), data([]int64{}, []int16{0}, nil), false},
	} {
		stats := new(scan).must(t, buildNoted(t, c.column, c.values, "Polars")).described.Parts[0].Chunks[0].Stats
		if stats.HasRange != c.ranged || stats.NoNulls || stats.OnlyNulls {
			t.Errorf("%s: got %+v", name, stats)
		}
	}
}

func TestTheRangesOfCategoriesDependOnTheWriter(t *testing.T) {
	column := primitive("c", arrow.Repetitions.Required, arrow.Types.Int64, nil, -1)
	for createdBy, want := range map[string]bool{
		"fastparquet-python version 2025.12.0 (build 0)": false,
		"parquet-cpp-arrow version 10.0.1":               false,
		"parquet-cpp-arrow version 25.0.0":               true,
	} {
		contents := buildNoted(t, column, plain[int64](1), createdBy, pandasKey, `{"columns": [{"pandas_type": "categorical"}]}`)
		if got := new(scan).must(t, contents).described.Parts[0].Chunks[0].HasRange; got != want {
			t.Errorf("%s: trusted is %v", createdBy, got)
		}
	}
}

// The footer's maximum is lowered, as by a writer whose fault nobody knows of yet.
func TestAValueBeyondTheDigitsThatArithmeticReliesOnIsAnError(t *testing.T) {
	const large, small = "\x11\x22\x33\x04", "\x63\x00\x00\x00"
	bigEndian := func(s string) arrow.FixedLenByteArray {
		b := []byte(s + strings.Repeat("\x00", 12))
		slices.Reverse(b)
		return b
	}
	for _, c := range []struct {
		physical          arrow.Type
		length, precision int
		values            leafData
		truth, lie        []byte
	}{
		{arrow.Types.Int32, -1, 9, plain[int32](1, 0x04332211), []byte(large), []byte(small)},
		{arrow.Types.Int64, -1, 18, plain(append(make([]int64, 20), 0x04332211, 1, 1, 1)...), []byte(large), []byte(small)},
		{arrow.Types.FixedLenByteArray, 16, 38, plain(bigEndian(small), bigEndian(large)), bigEndian(large), bigEndian(small)},
	} {
		for _, dictionary := range []bool{false, true} {
			t.Run(fmt.Sprint(c.physical, dictionary), func(t *testing.T) {
				column := primitive("c", arrow.Repetitions.Required, c.physical, schema.NewDecimalLogicalType(int32(c.precision), 2), c.length)
				contents := build(t, column, []leafData{c.values}, arrow.WithDictionaryDefault(dictionary))
				(&scan{inTable: types.Fixed(8, 2)}).must(t, contents)
				footer := contents[bytes.LastIndex(contents, []byte("schema")):]
				copy(footer, bytes.ReplaceAll(footer, c.truth, c.lie))
				expectCode(t, &scan{inTable: types.Fixed(2, 2)}, contents, pgerror.DataCorrupted)
				(&scan{inTable: types.Text}).must(t, contents)
			})
		}
	}
}
