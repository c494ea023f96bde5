package planner_test

import (
	"context"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/dfd-sql/dfd/internal/explain"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/builtin"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/planner"
	"github.com/dfd-sql/dfd/sql"
)

// shop is a catalog of 5 regions, 200 customers, 5,000 orders and 5,000 visits. Only
// the last has statistics.
type shop map[string]plan.Table

func newShop() shop {
	table := func(rows int, row func(i int) []types.Value, fields ...types.Field) plan.Table {
		values := make([][]types.Value, rows)
		for i := range values {
			values[i] = row(i)
		}
		return memory.New(fields, values)
	}
	n, name := types.IntValue[int], func(i int) types.Value { return types.TextValue("name " + strconv.Itoa(i)) }
	integer := func(name string) types.Field { return types.Field{Name: name, Type: types.Int4} }
	return shop{
		"regions": table(5, func(i int) []types.Value { return []types.Value{n(i), name(i)} },
			integer("r_id"), types.Field{Name: "r_name", Type: types.Text}),
		"customers": table(200, func(i int) []types.Value { return []types.Value{n(i), n(i % 5), name(i)} },
			integer("c_id"), integer("c_region"), types.Field{Name: "c_name", Type: types.Text}),
		"orders": table(5000, func(i int) []types.Value {
			items := n(i % 7)
			items.Null = i%11 == 0
			return []types.Value{n(i), n(i % 200), items, n(i * 37 % 10000), n(19000 + i%1000)}
		}, integer("o_id"), integer("o_customer"), integer("o_items"),
			types.Field{Name: "o_total", Type: types.Fixed(6, 2)}, types.Field{Name: "o_day", Type: types.Date}),
		"visits": counted{distinct: 200, Table: table(5000, func(i int) []types.Value {
			return []types.Value{n(i % 200), n(i * 7 % 200)}
		},
			integer("v_customer"), integer("v_seconds"))},
	}
}

// addKeyed adds 300 parts, 3,000 stocks of them in 10 stores, and 100 counts of such stocks.
// Parts have a primary key and a unique code that can be NULL, and stocks a key of two columns.
func (s shop) addKeyed() {
	table := func(rows int, keys []plan.UniqueKey, row func(i int) []int, names ...string) plan.Table {
		fields, values := make([]types.Field, len(names)), make([][]types.Value, rows)
		for j, name := range names {
			fields[j] = types.Field{Name: name, Type: types.Int4}
			for i := range values {
				values[i] = append(values[i], types.IntValue(row(i)[j]))
			}
		}
		return &keyed{Table: memory.New(fields, values), keys: keys}
	}
	s["parts"] = table(300, []plan.UniqueKey{{Fields: []int{0}}, {Fields: []int{1}, NullsRepeat: true}},
		func(i int) []int { return []int{i, -i, i % 9} }, "p_id", "p_code", "p_size")
	s["stocks"] = table(3000, []plan.UniqueKey{{Fields: []int{0, 1}}},
		func(i int) []int { return []int{i / 10, i % 10, i % 17} }, "s_part", "s_store", "s_count")
	s["counts"] = table(100, nil, func(i int) []int { return []int{i, i % 10} }, "n_part", "n_store")
}

// keyed is a table that has unique keys.
type keyed struct {
	plan.Table
	keys []plan.UniqueKey
}

func (k *keyed) Traits() plan.TableTraits { return plan.TableTraits{Keys: k.keys} }

// counted is a table whose columns all have so many distinct values.
type counted struct {
	plan.Table
	distinct float64
}

func (c counted) Stats(context.Context, int) plan.FieldStats {
	return plan.FieldStats{Distinct: c.distinct}
}

// ascending is a table that claims a million rows, in the order of its first column.
type ascending struct{ plan.Table }

func (ascending) Rows() float64 { return 1e6 }

func (ascending) Stats(_ context.Context, field int) plan.FieldStats {
	return plan.FieldStats{
		HasRange: true, Min: types.IntValue(0), Max: types.IntValue(4999), Distinct: 5000, Clustered: field == 0,
	}
}

func (s shop) Relation(_ context.Context, _, name string) (*sql.Relation, error) {
	if name == "own_orders" {
		const query = "SELECT * FROM orders WHERE o_customer IN (SELECT c_id FROM customers WHERE c_region = 1)"
		return &sql.Relation{Name: name, View: query, Barrier: true}, nil
	}
	relation := &sql.Relation{Name: name, Table: s[name]}
	for _, f := range s[name].Fields() {
		relation.Columns = append(relation.Columns, sql.Column{Name: f.Name, Type: f.Type})
	}
	return relation, nil
}

func (s shop) Target(ctx context.Context, schema, name string) (*sql.Relation, error) {
	return s.Relation(ctx, schema, name)
}

func (shop) Files(context.Context, sql.Files) (plan.Table, error) {
	return nil, pgerror.Unsupported("a file")
}

func (s shop) explain(t *testing.T, query string, disabled ...string) string {
	t.Helper()
	planned, err := s.plan(t, query, disabled...)
	if err != nil {
		return "error " + string(pgerror.CodeOf(err)) + "\n"
	}
	return strings.Join(explain.Lines(planned.Root, explain.Options{}), "\n") + "\n"
}

func (s shop) plan(t *testing.T, query string, disabled ...string) (plan.Query, error) {
	t.Helper()
	statements, err := sql.Parse(query)
	if err != nil {
		t.Fatal(err)
	}
	env := &function.Env{Functions: builtin.Table()}
	bound, err := sql.BindQuery(t.Context(), statements[0].Node, sql.Scope{Env: env, Catalog: s})
	if err != nil {
		t.Fatal(err)
	}
	return planner.Plan(t.Context(), bound.Plan, planner.Options{Env: env, Disabled: disabled})
}

func TestKeysGuideEstimates(t *testing.T) {
	catalog := newShop()
	catalog.addKeyed()
	// These statistics are far off, as those of a sample can be.
	parts := catalog["parts"].(*keyed)
	parts.Table = counted{Table: parts.Table, distinct: 20}
	for query, want := range map[string]float64{
		"SELECT p_id, count(*) FROM parts GROUP BY 1":                                    300,
		"SELECT * FROM parts WHERE p_id = 7":                                             1,
		"SELECT * FROM counts JOIN parts ON p_id = n_part":                               100,
		"SELECT * FROM counts JOIN stocks ON (s_part, s_store) = (n_part, n_store)":      100,
		"SELECT * FROM counts LEFT JOIN stocks ON s_part = n_part AND s_store = n_store": 100,
		"SELECT * FROM orders JOIN customers ON o_id BETWEEN c_id AND c_id + 3":          4 * 5000,
	} {
		planned, err := catalog.plan(t, query)
		if err != nil {
			t.Fatal(err)
		}
		if got := planned.Root.Meta().Estimate; math.Round(got) != want {
			t.Errorf("%s: got an estimate of %v rows, want %v", query, got, want)
		}
	}
}

// TestGoldenPlans runs testdata/RULE for each rule. "plan" shows a query's plan,
// and "compare" also shows it without that rule. Renew the files with -rewrite.
func TestGoldenPlans(t *testing.T) {
	catalog := newShop()
	catalog["clicks"], catalog["carts"] = openClicks(t), newCarts()
	catalog["log"] = ascending{catalog["orders"]}
	catalog.addKeyed()
	for _, rule := range planner.Rules() {
		t.Run(rule, func(t *testing.T) {
			datadriven.RunTest(t, "testdata/"+rule, func(t *testing.T, d *datadriven.TestData) string {
				with := catalog.explain(t, d.Input)
				if d.Cmd == "plan" {
					return with
				}
				without := catalog.explain(t, d.Input, rule)
				if with == without {
					d.Fatalf(t, "%s changes nothing in\n%s", rule, with)
				}
				return "without:\n" + without + "with:\n" + with
			})
		})
	}
}
