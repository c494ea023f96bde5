package substrait_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
)

func open(t testing.TB, extensions ...dfd.Extension) *dfd.Session {
	t.Helper()
	engine, err := dfd.Open(t.Context(), dfd.Options{Warehouse: t.TempDir(), Extensions: extensions})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { engine.Close() })
	session, err := engine.NewSession(t.Context(), dfd.SessionOptions{AsText: func(string) bool { return true }})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	if _, err := session.Exec(t.Context(), setup); err != nil {
		t.Fatal(err)
	}
	return session
}

func lines(rows *dfd.Rows, err error) (found []string, _ error) {
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		for i := range int(rows.RecordBatch().NumRows()) {
			var values []string
			for _, column := range rows.RecordBatch().Columns() {
				values = append(values, column.ValueStr(i))
			}
			found = append(found, strings.Join(values, " | "))
		}
	}
	return found, rows.Err()
}

func TestPlansGiveTheRowsOfTheirQueries(t *testing.T) {
	session := open(t)
	for _, test := range equivalents {
		t.Run(test.name, func(t *testing.T) {
			want, err := lines(session.Query(t.Context(), test.sql))
			if err != nil {
				t.Fatal(err)
			}
			got, err := lines(session.QuerySubstrait(t.Context(), encode(t, parse(t, test.plan))))
			if !strings.Contains(test.sql, " FROM u ORDER BY") {
				slices.Sort(want)
				slices.Sort(got)
			}
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("got %v\n%s\nwant\n%s", err, strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
		})
	}
}

func TestNamesAndParameters(t *testing.T) {
	plan := `relations {root {names: ["list", "pair", "a", "b"] input {` +
		filter(nested, fn("equal", "selection {direct_reference {struct_field {child {list_element {}}}}}", "dynamic_parameter {type {i32 {}}}")) + "}}}"
	statement, err := open(t).PrepareSubstrait(t.Context(), encode(t, parse(t, plan)))
	if err != nil {
		t.Fatal(err)
	}
	if got := statement.Schema().Field(1).Name; got != "pair" {
		t.Errorf("the second column is called %s", got)
	}
	if got, err := lines(statement.Query(t.Context(), 4)); err != nil || !slices.Equal(got, []string{"{4,7,8} | (4,40)"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	const malformed, unsupported = pgerror.InvalidBinaryRepresentation, pgerror.FeatureNotSupported
	session := open(t)
	for _, test := range []struct {
		plan    string
		code    pgerror.Code
		message string
	}{
		{"", malformed, "no relation"},
		{root(""), malformed, "relation is missing"},
		{root(pick(readU, 2)), malformed, "field 2 where there are 2"},
		{root(filter(readU, outer(0))), malformed, "steps out"},
		{root(filter(readU, "scalar_function {function_reference: 9}")), malformed, "anchor 9"},
		{root(filter(readU, over("rank"))), malformed, "window function"},
		{root("reference {}"), malformed, "itself"},
		{`relations {root {names: "a" input {` + readU + "}}}", malformed, "1 names for 2 columns"},
		{root(unary("expand", readU, "")), unsupported, `relation "expand"`},
		{root("write {}"), unsupported, `relation "write"`},
		{root("read {local_files {}}"), unsupported, "local_files"},
		{root(`read {extension_table {detail {type_url: "x/y.Z"}}}`), unsupported, `extension table "x/y.Z"`},
		{root(`extension_leaf {detail {type_url: "x/y.Z"}}`), unsupported, `extension relation "x/y.Z"`},
		{root(read("u", `advanced_extension {enhancement {type_url: "x/y.Z"}}`)), unsupported, "enhancement x/y.Z"},
		{root(project(readU, fn("frobnicate:i32", col(0)))), unsupported, "function frobnicate"},
		{root(project(readU, fn("add", col(0), col(0), option("overflow", "SATURATE")))), unsupported, "overflow = SATURATE"},
		{root(project(readU, fn("abs", col(0), enum("FAST")))), unsupported, "FAST"},
		{root(project(readU, lit("empty_map {}"))), unsupported, "empty_map"},
		{root(unary("aggregate", readU, measure("sum", col(0), "+phase: AGGREGATION_PHASE_INITIAL_TO_INTERMEDIATE"))), unsupported, "INITIAL_TO_INTERMEDIATE"},
		{root(project(readU, fn("sum", col(0)))), pgerror.WrongObjectType, "sum is not a scalar function"},
		{root(project(readU, fn("not"))), pgerror.UndefinedFunction, "0 arguments"},
		{root(read("nowhere", "")), pgerror.UndefinedTable, "nowhere"},
		{root(read("u", schema("w i32 {}"))), pgerror.UndefinedColumn, `"w"`},
		{root(read("u", schema("k date {}"))), pgerror.DatatypeMismatch, "declares date"},
		{root(join("join", readT, readU, "type: JOIN_TYPE_LEFT_SINGLE"+sameKey)), pgerror.CardinalityViolation, "more than one row"},
		{root(strings.Repeat("fetch {input {", 4000) + readU + strings.Repeat("}}", 4000)), pgerror.StatementTooComplex, "too deeply"},
	} {
		_, err := lines(session.QuerySubstrait(t.Context(), encode(t, parse(t, test.plan))))
		if pgerror.CodeOf(err) != test.code || !strings.Contains(err.Error(), test.message) {
			t.Errorf("%.200s: got %v (%s), want %s with %q", test.plan, err, pgerror.CodeOf(err), test.code, test.message)
		}
	}
	if _, err := session.QuerySubstrait(t.Context(), []byte("SELECT 1")); pgerror.CodeOf(err) != malformed {
		t.Errorf("text as a plan: %v", err)
	}
	newer := parse(t, root(readU))
	newer.Relations[0].GetRoot().Input.GetRead().ProtoReflect().SetUnknown(protowire.AppendVarint(protowire.AppendTag(nil, 99, protowire.VarintType), 1))
	if _, err := session.QuerySubstrait(t.Context(), encode(t, newer)); pgerror.CodeOf(err) != unsupported {
		t.Errorf("a field from a later version: %v", err)
	}
}

func TestDeepPlansRun(t *testing.T) {
	const depth = 900
	session := open(t)
	nest := func(innermost string, wrap func(string) string) string {
		before, after, _ := strings.Cut(wrap("@"), "@")
		return strings.Repeat(before, depth) + innermost + strings.Repeat(after, depth)
	}
	for name, rel := range map[string]string{
		"calls":  filter(threes, nest(fn("equal", col(0), i32(3)), func(e string) string { return fn("and", e, lit("boolean: true")) })),
		"reused": filter(threes, fn("equal", i32(3), nest(col(0), func(e string) string { return fn("least", e, col(0)) }))),
		"projections": nest(threes, func(r string) string {
			return unary("project", r, emit(1)+each("expressions", fn("bitwise_or", col(0), col(0))))
		}),
	} {
		if got, err := lines(session.QuerySubstrait(t.Context(), encode(t, parse(t, root(rel))))); err != nil || !slices.Equal(got, []string{"3", "3"}) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestPlansHaveTheRightsOfTheirRole(t *testing.T) {
	session := open(t)
	if _, err := session.Exec(t.Context(), "CREATE ROLE reader; GRANT SELECT ON t TO reader; SET ROLE reader"); err != nil {
		t.Fatal(err)
	}
	for plan, want := range map[string]pgerror.Code{
		root(readT):         "",
		root(readU):         pgerror.InsufficientPrivilege,
		root(read("U", "")): pgerror.InsufficientPrivilege,
		root(filter(readT, "subquery {set_predicate {predicate_op: PREDICATE_OP_EXISTS tuples {"+readU+"}}}")): pgerror.InsufficientPrivilege,
	} {
		if _, err := lines(session.QuerySubstrait(t.Context(), encode(t, parse(t, plan)))); pgerror.CodeOf(err) != want {
			t.Errorf("%s: got %v, want %q", plan, err, want)
		}
	}
}

// damage clears, empties or changes one field somewhere in m.
func damage(random *rand.Rand, m protoreflect.Message) {
	type site struct {
		m     protoreflect.Message
		field protoreflect.FieldDescriptor
	}
	var sites []site
	var walk func(m protoreflect.Message)
	walk = func(m protoreflect.Message) {
		for i := range m.Descriptor().Fields().Len() {
			field := m.Descriptor().Fields().Get(i)
			if m.Has(field) || random.IntN(10) == 0 {
				sites = append(sites, site{m, field})
			}
			switch {
			case !m.Has(field) || field.Message() == nil:
			case field.IsList():
				for j := range m.Get(field).List().Len() {
					walk(m.Get(field).List().Get(j).Message())
				}
			default:
				walk(m.Get(field).Message())
			}
		}
	}
	walk(m)
	if len(sites) == 0 {
		return
	}
	at := sites[random.IntN(len(sites))]
	n := []int64{-1, 0, 1, 2, 3, 5, math.MaxInt32, math.MinInt64}[random.IntN(8)]
	switch field := at.field; {
	case field.IsList() && at.m.Has(field):
		list := at.m.Mutable(field).List()
		list.Truncate(list.Len() - 1)
	case field.IsList():
		list := at.m.Mutable(field).List()
		list.Append(list.NewElement())
	case field.Kind() == protoreflect.Int32Kind:
		at.m.Set(field, protoreflect.ValueOfInt32(int32(n)))
	case field.Kind() == protoreflect.Int64Kind:
		at.m.Set(field, protoreflect.ValueOfInt64(n))
	case field.Kind() == protoreflect.EnumKind:
		at.m.Set(field, protoreflect.ValueOfEnum(protoreflect.EnumNumber(random.IntN(14))))
	case n%2 == 0:
		at.m.Clear(field)
	default:
		at.m.Set(field, at.m.NewField(field))
	}
}

func TestDamagedPlansFailCleanly(t *testing.T) {
	session, random := open(t), rand.New(rand.NewPCG(1, 2))
	for _, test := range equivalents {
		for range 40 {
			plan := parse(t, test.plan)
			for range 1 + random.IntN(2) {
				damage(random, plan.Relations[len(plan.Relations)-1].ProtoReflect())
			}
			if _, err := lines(session.QuerySubstrait(t.Context(), encode(t, plan))); pgerror.CodeOf(err) == pgerror.InternalError {
				t.Fatalf("%s: %v\n%s", test.name, err, fmt.Sprint(plan.Relations))
			}
		}
	}
}

func FuzzPlan(f *testing.F) {
	session := open(f)
	for _, test := range equivalents {
		f.Add(encode(f, parse(f, test.plan)))
	}
	f.Fuzz(func(t *testing.T, plan []byte) {
		if _, err := lines(session.QuerySubstrait(t.Context(), plan)); pgerror.CodeOf(err) == pgerror.InternalError {
			t.Fatal(err)
		}
	})
}
