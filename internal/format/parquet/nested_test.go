package parquet

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	arrow "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/dfd-sql/dfd/pgerror"
)

func group(name string, r arrow.Repetition, c schema.ConvertedType, fields ...schema.Node) schema.Node {
	return schema.MustGroup(schema.NewGroupNodeConverted(name, r, fields, c, -1))
}

func integer(name string, r arrow.Repetition) schema.Node {
	return primitive(name, r, arrow.Types.Int32, nil, -1)
}

func list(name string, element schema.Node) schema.Node {
	return group(name, arrow.Repetitions.Optional, schema.ConvertedTypes.List,
		group("list", arrow.Repetitions.Repeated, schema.ConvertedTypes.None, element))
}

func mapOfLists() (schema.Node, []leafData) {
	r, c := arrow.Repetitions, schema.ConvertedTypes
	return group("m", r.Optional, c.Map, group("key_value", r.Repeated, c.None, integer("key", r.Required), list("value", integer("element", r.Optional)))),
		[]leafData{
			data([]int32{1, 2, 3}, []int16{2, 2, 0, 1, 2}, []int16{0, 1, 0, 0, 0}),
			data([]int32{7}, []int16{5, 4, 2, 0, 1, 3}, []int16{0, 2, 1, 0, 0, 0}),
		}
}

func TestNestedLayouts(t *testing.T) {
	r, c := arrow.Repetitions, schema.ConvertedTypes
	twoInOne := []leafData{data([]int32{1, 2}, []int16{2, 2, 1, 0}, []int16{0, 1, 0, 0})}
	maps, mapLeaves := mapOfLists()
	for name, test := range map[string]struct {
		column  schema.Node
		leaves  []leafData
		sqlType string
		want    string
	}{
		"list": {list("l", integer("element", r.Optional)), []leafData{data([]int32{1, 2}, []int16{3, 2, 0, 1, 3}, []int16{0, 1, 0, 0, 0})},
			"integer[]", "{1,NULL}|NULL|{}|{2}"},
		"decimals": {list("l", primitive("element", r.Required, arrow.Types.Int32, schema.NewDecimalLogicalType(3, 1), -1)), twoInOne,
			"numeric(3,1)[]", "{0.1,0.2}|{}|NULL"},
		"two levels":    {group("l", r.Optional, c.List, integer("item", r.Repeated)), twoInOne, "integer[]", "{1,2}|{}|NULL"},
		"bare repeated": {integer("l", r.Repeated), []leafData{data([]int32{1, 2}, []int16{1, 1, 0}, []int16{0, 1, 0})}, "integer[]", "{1,2}|{}"},
		"tuples": {group("l", r.Optional, c.List, group("l_tuple", r.Repeated, c.None, integer("x", r.Required))), twoInOne,
			"jsonb", `[{"x": 1}, {"x": 2}]|[]|NULL`},
		"lists of lists": {list("l", list("element", integer("element", r.Required))),
			[]leafData{data([]int32{1, 2, 3}, []int16{4, 4, 2, 3, 4}, []int16{0, 2, 1, 1, 0})}, "jsonb", "[[1, 2], null, []]|[[3]]"},
		"map": {maps, mapLeaves, "jsonb", `{"1": [7, null], "2": null}|NULL|{}|{"3": []}`},
		"struct": {
			group("s", r.Optional, c.None, primitive("f", r.Optional, arrow.Types.Double, nil, -1),
				primitive("t", r.Required, arrow.Types.Int64, schema.NewTimestampLogicalType(false, schema.TimeUnitMillis), -1)),
			[]leafData{data([]float64{1e20, math.NaN()}, []int16{2, 0, 1, 2}, nil), data([]int64{0, 0, 1}, []int16{1, 0, 1, 1}, nil)}, "jsonb",
			`{"f": 100000000000000000000, "t": "1970-01-01T00:00:00"}|NULL|{"f": null, "t": "1970-01-01T00:00:00"}|{"f": "NaN", "t": "1970-01-01T00:00:00.001"}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			new(scan).must(t, build(t, test.column, test.leaves)).expect(t, test.sqlType, strings.Split(test.want, "|")...)
		})
	}
}

func TestSomeListsAcrossPages(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var want, values []string
	var definitions, repetitions []int16
	for row := range 9000 {
		first := len(values)
		for i := range 1 + random.IntN(6) {
			values = append(values, fmt.Sprint("element_number_", row+i))
			definitions, repetitions = append(definitions, 2), append(repetitions, int16(min(i, 1)))
		}
		want = append(want, "{"+strings.Join(values[first:], ",")+"}")
	}
	column := list("l", primitive("element", arrow.Repetitions.Required, arrow.Types.ByteArray, schema.StringLogicalType{}, -1))
	contents := build(t, column, []leafData{data(byteArrays(values...), definitions, repetitions)},
		arrow.WithDataPageSize(3000), arrow.WithDictionaryPageSizeLimit(50_000))
	for _, s := range []*scan{{}, {pick: pickRandomly(random)}, {pick: pickRandomly(random)}} {
		for i, got := range s.must(t, contents).texts() {
			if got != want[s.positions[i]] {
				t.Fatalf("row %d: got %s, want %s", s.positions[i], got, want[s.positions[i]])
			}
		}
	}
}

func TestHugeNestedValueIsRefused(t *testing.T) {
	const n = 3000
	column := primitive("l", arrow.Repetitions.Repeated, arrow.Types.ByteArray, nil, -1)
	ones := slices.Repeat([]int16{1}, n)
	values := slices.Repeat(byteArrays(strings.Repeat("x", 100_000)), n)
	contents := build(t, column, []leafData{data(append(values, nil), append(ones, 1), slices.Concat([]int16{0}, ones[1:], []int16{0}))})
	// Passing over the row meets the limit without building the value.
	s := &scan{pick: func(int64, int) []int32 { return []int32{1} }}
	if err := s.run(t.Context(), contents); pgerror.CodeOf(err) != pgerror.ProgramLimitExceeded {
		t.Errorf("got %v", err)
	}
}
