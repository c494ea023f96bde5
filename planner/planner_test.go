package planner_test

import (
	"context"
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

// counted is a table whose columns all have so many distinct values.
type counted struct {
	plan.Table
	distinct float64
}

func (c counted) Stats(context.Context, int) plan.FieldStats {
	return plan.FieldStats{Distinct: c.distinct}
}

func (s shop) Relation(_ context.Context, _, name string) (*sql.Relation, error) {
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
	statements, err := sql.Parse(query)
	if err != nil {
		t.Fatal(err)
	}
	env := &function.Env{Functions: builtin.Table()}
	bound, err := sql.BindQuery(t.Context(), statements[0].Node, sql.Scope{Env: env, Catalog: s})
	if err != nil {
		t.Fatal(err)
	}
	planned, err := planner.Plan(t.Context(), bound.Plan, planner.Options{Env: env, Disabled: disabled})
	if err != nil {
		return "error " + string(pgerror.CodeOf(err)) + "\n"
	}
	return strings.Join(explain.Lines(planned.Root, explain.Options{}), "\n") + "\n"
}

// TestGoldenPlans runs testdata/RULE for each rule. "plan" shows a query's plan,
// and "compare" also shows it without that rule. Renew the files with -rewrite.
func TestGoldenPlans(t *testing.T) {
	catalog := newShop()
	catalog["clicks"] = openClicks(t)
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
