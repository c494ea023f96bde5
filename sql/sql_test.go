package sql_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/builtin"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// catalog holds empty tables. Any path is a table with columns in mixed case.
type catalog map[string]*sql.Relation

func (c catalog) Relation(_ context.Context, _, name string) (*sql.Relation, error) {
	return c[name], nil
}

func (c catalog) Target(ctx context.Context, schema, name string) (*sql.Relation, error) {
	return c.Relation(ctx, schema, name)
}

func (catalog) Files(context.Context, sql.Files) (plan.Table, error) {
	return memory.New([]types.Field{{Name: "Id", Type: types.Int4}, {Name: "Ab", Type: types.Text}, {Name: "aB", Type: types.Text}}, nil), nil
}

func table(t *testing.T, name, columns string, primaryKey ...int) *sql.Relation {
	t.Helper()
	statements, err := sql.Parse("create table t (" + columns + ")")
	if err != nil {
		t.Fatal(err)
	}
	r := &sql.Relation{OID: 20000, Schema: "public", Name: name, Writable: true, PrimaryKey: primaryKey}
	var fields []types.Field
	for _, element := range statements[0].Node.GetCreateStmt().TableElts {
		def := element.GetColumnDef()
		declared, err := sql.ResolveType(def.TypeName, &types.Settings{})
		if err != nil {
			t.Fatal(err)
		}
		if declared.Is(types.KindNumeric) {
			declared = types.NumericFor(declared.Typmod())
		}
		r.Columns = append(r.Columns, sql.Column{Name: def.Colname, Type: declared})
		fields = append(fields, types.Field{Name: def.Colname, Type: declared})
	}
	r.Table = memory.New(append(fields, types.Field{Name: "row_id", Type: types.Int8}), nil)
	return r
}

func newScope(t *testing.T) sql.Scope {
	t.Helper()
	return sql.Scope{Env: &function.Env{Functions: builtin.Table()}, Prepared: true, Catalog: catalog{
		"t": table(t, "t", `a int, b text, c numeric(10,2), d date, f float8, r real, v varchar(5), ch char(3), s smallint,
			g bigint, j json, jb jsonb, arr int[], ts timestamp, tz timestamptz, n name, bo bool`),
		"u":      table(t, "u", "a bigint, x text, y numeric", 0),
		"w":      {Schema: "public", Name: "w", View: "select a, c from t", Columns: []sql.Column{{Name: "a"}, {Name: "c"}}},
		"broken": {Schema: "public", Name: "broken", View: "select gone from t"},
		"loop":   {Schema: "public", Name: "loop", View: "select * from loop"},
	}}
}

func bind(ctx context.Context, scope sql.Scope, text string) (*sql.Query, error) {
	statements, err := sql.Parse(text)
	if err != nil {
		return nil, err
	}
	return sql.BindQuery(ctx, statements[0].Node, scope)
}

// TestDescriptions checks what a client is told of each statement in testdata:
// its columns and parameters, or its error and where that points.
func TestDescriptions(t *testing.T) {
	scope := newScope(t)
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			query, err := bind(t.Context(), scope, d.Input)
			if err != nil {
				e := pgerror.From(err)
				if e.Offset == 0 {
					return fmt.Sprintf("%s %s", e.Code, e.Message)
				}
				return fmt.Sprintf("%s %s\nat: %.30s", e.Code, e.Message, d.Input[e.Offset-1:])
			}
			checkPlan(t, query.Plan.Root)
			var out strings.Builder
			for _, f := range query.Fields {
				fmt.Fprintf(&out, "%s %s\n", f.Name, types.FormatType(f.Type))
			}
			for i, p := range query.Params {
				fmt.Fprintf(&out, "$%d %s\n", i+1, p)
			}
			return out.String()
		})
	})
}

// checkPlan checks what the planner relies on: each column is defined once,
// each operand comes from the node's input, and every expression has a real type.
func checkPlan(t *testing.T, root plan.Node) {
	t.Helper()
	if free := plan.OuterColumns(root); len(free) > 0 {
		t.Errorf("nothing defines %v", free)
	}
	var defined plan.ColumnSet
	plan.Walk(root, func(n plan.Node) {
		plan.EachDefined(n, func(c plan.Column) {
			if defined.Has(c.ID) {
				t.Errorf("%s is defined twice", c.Name)
			}
			defined.Add(c.ID)
		})
		var available plan.ColumnSet
		for _, input := range plan.Inputs(n) {
			available = available.Union(plan.SetOf(input.Columns()...))
		}
		plan.MapOperands(n, func(c plan.Column) plan.Column {
			if _, shared := n.(*plan.Shared); !shared && !available.Has(c.ID) {
				t.Errorf("the input of %T lacks %s", n, c.Name)
			}
			return c
		})
		plan.EachExpr(n, func(e plan.Expr) {
			if plan.Contains(e, func(e plan.Expr) bool { return e.Type().Element().Is(types.KindUnknown) || e.Type().Polymorphic() }) {
				t.Errorf("an expression of %T has no real type", n)
			}
		})
	})
}

func TestNumericsStayFixedWhereTheirScaleIsKnown(t *testing.T) {
	scope := newScope(t)
	for expr, want := range map[string]types.Type{
		"c * (1 - c)":                       types.Fixed(21, 4),
		"a::numeric(12,1)":                  types.Fixed(12, 1),
		"case when bo then c else 0.00 end": types.Fixed(10, 2),
		"case when bo then c end":           types.Fixed(10, 2),
		"case when bo then c else 0 end":    types.Numeric,
		"f::numeric(12,1)":                  types.Numeric,
		"'NaN'::numeric(12,1)":              types.Numeric,
	} {
		query, err := bind(t.Context(), scope, "select "+expr+" from t")
		if err != nil {
			t.Fatal(err)
		}
		if got := query.Fields[0].Type; got.Digits != want.Digits || got.Scale != want.Scale {
			t.Errorf("%s has %d digits and scale %d, want %d and %d", expr, got.Digits, got.Scale, want.Digits, want.Scale)
		}
	}
}

func TestFieldsAndRelationsNameTheirSources(t *testing.T) {
	query, err := bind(t.Context(), newScope(t), "select q.x, q.x || '' from (select x from u) q, w, u")
	if err != nil {
		t.Fatal(err)
	}
	if copied, computed := query.Fields[0], query.Fields[1]; copied.Table != 20000 || copied.Column != 2 || computed.Table != 0 {
		t.Errorf("got %+v", query.Fields)
	}
	if r := query.Relations; len(r) != 2 || r[0].Name != "u" || r[1].Name != "w" {
		t.Errorf("got relations %v, want u and w", r)
	}
}

// A plan that grew faster than its text would show as a count far above the bound.
func TestPlansGrowLinearly(t *testing.T) {
	const n = 200
	scope := newScope(t)
	for _, text := range []string{
		"select " + strings.Repeat("nullif(", n) + "a" + strings.Repeat(", 1)", n) + " from t",
		"select " + strings.Repeat("(", n) + "bo" + strings.Repeat(" between symmetric bo and true)", n) + " from t",
		"select " + strings.Repeat("case ", n) + "a" + strings.Repeat(" when 1 then 2 when 2 then 3 end", n) + " from t",
		"select 1" + strings.Repeat(" union all select 2.5", n),
		"select a in (0" + strings.Repeat(", 1", 100*n) + ") from t",
	} {
		query, err := bind(t.Context(), scope, text)
		if err != nil {
			t.Fatal(err)
		}
		size := 0
		plan.Walk(query.Plan.Root, func(n plan.Node) {
			plan.EachExpr(n, func(e plan.Expr) { plan.WalkExpr(e, func(plan.Expr) { size++ }) })
		})
		if size > 30*n {
			t.Errorf("%.40s gives %d expressions", text, size)
		}
	}
}

func TestStatementsThatDoubleAtEachLevelAreRefused(t *testing.T) {
	const n = 40
	scope := newScope(t)
	rows := "select from (select 1) q0"
	scope.Catalog.(catalog)["v0"] = &sql.Relation{Name: "v0", View: "select" + strings.Repeat(" ", 1000)}
	for i := range n {
		rows += fmt.Sprintf(", lateral (select row(q%d, q%[1]d)) q%d", i, i+1)
		name := fmt.Sprint("v", i+1)
		scope.Catalog.(catalog)[name] = &sql.Relation{Name: name, View: fmt.Sprintf("select from v%d a, v%[1]d b", i)}
	}
	stars := "select " + strings.Repeat("row((coalesce(", n) + "row(1, 2)" + strings.Repeat(")).*)", n)
	for _, text := range []string{rows, stars, fmt.Sprint("select from v", n)} {
		if _, err := bind(t.Context(), scope, text); pgerror.CodeOf(err) != pgerror.StatementTooComplex {
			t.Errorf("%.40s: got %v", text, err)
		}
	}
}

func TestBindingStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := bind(ctx, newScope(t), "values (0)"+strings.Repeat(", (1)", 10000)); pgerror.CodeOf(err) != pgerror.QueryCanceled {
		t.Errorf("got %v", err)
	}
}

func TestBindExpr(t *testing.T) {
	for text, want := range map[string]pgerror.Code{
		"t.a + 1.5":  "",
		"'7'":        "",
		"true":       pgerror.DatatypeMismatch,
		"b":          pgerror.UndefinedColumn,
		"(select 1)": pgerror.FeatureNotSupported,
		"sum(a)":     pgerror.GroupingError,
	} {
		node, err := sql.ParseExpr(text)
		if err != nil {
			t.Fatal(err)
		}
		var ids plan.IDs
		req := sql.ExprRequest{Expr: node, Clause: "a test", Table: "t", Columns: []plan.Column{ids.Column("a", types.Int4)}, IDs: &ids, Type: types.Int8}
		e, err := sql.BindExpr(t.Context(), req, newScope(t))
		if pgerror.CodeOf(err) != want || err == nil && !e.Type().Equal(types.Int8) {
			t.Errorf("%s: got %v, want code %q", text, err, want)
		}
	}
}
