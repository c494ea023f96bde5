package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function/json"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/pgerror"
)

// jsonTable binds JSON_TABLE. One function lists the items of all its
// paths, and each column is a JSON_VALUE, JSON_QUERY or JSON_EXISTS of one.
type jsonTable struct {
	*binder
	variables plan.Expr
	// paths are arguments of the function, and items are its columns: two of each for a path.
	paths  []plan.Expr
	items  []plan.Column
	fields []target
	// names has those of the columns and the paths, which must all differ.
	names map[string]bool
}

func (b *binder) jsonTable(syntax *pg.JsonTable) source {
	defer b.switchTo(inFromFunction)()
	onError := syntax.OnError.GetBtype()
	allowed := []pg.JsonBehaviorType{
		pg.JsonBehaviorType_JSON_BEHAVIOR_ERROR, pg.JsonBehaviorType_JSON_BEHAVIOR_EMPTY,
		pg.JsonBehaviorType_JSON_BEHAVIOR_EMPTY_ARRAY,
	}
	if syntax.OnError != nil && !slices.Contains(allowed, onError) {
		b.report(pgerror.New(pgerror.SyntaxError, "invalid ON ERROR behavior").
			WithDetail("Only EMPTY [ ARRAY ] or ERROR is allowed in the top-level ON ERROR clause."),
			syntax.OnError.Location)
	}
	inputs := b.project(plan.OneRow())
	document := inputs.column(b.jsonDocument(syntax.ContextItem, types.JSONB))
	variables := inputs.column(b.jsonVariables(syntax.Passing, syntax.Location))
	t := &jsonTable{binder: b, variables: variables.Ref(), names: map[string]bool{}}
	t.addPath(syntax.Pathspec, syntax.Columns, -1)
	if b.err != nil {
		return b.declare(noRelation(), &rangeVar{}, nil)
	}
	fails := plan.Bool(onError == pg.JsonBehaviorType_JSON_BEHAVIOR_ERROR)
	args := append([]plan.Expr{document.Ref(), variables.Ref(), fails}, t.paths...)
	call := &setCall{resolved: resolved{b.builtin(json.Table), args, types.JSONB}, columns: t.items}

	p := b.project(b.unnest(inputs.node(), []*setCall{call}))
	columns := mapSlice(t.fields, func(field target) column { return column{name: field.name} })
	b.fill(p, columns, exprsOf(t.fields))
	return b.declare(relation{only(p.node(), planColumns(columns)), columns},
		&rangeVar{name: "json_table"}, syntax.Alias)
}

func (t *jsonTable) claim(name string, at int32) {
	if name != "" && t.names[name] {
		t.fail(at, pgerror.DuplicateAlias, "duplicate JSON_TABLE column or path name: %s", name)
	}
	t.names[name] = true
}

// addPath adds a path with its own columns, and then those that are nested in it.
func (t *jsonTable) addPath(path *pg.JsonTablePathSpec, definitions []*pg.Node, parent int) {
	if !t.enter() {
		return
	}
	defer t.leave()
	t.claim(path.Name, path.NameLocation)
	index := len(t.items) / 2
	item, number := t.ids.Column("item", types.JSONB), t.ids.Column("ordinality", types.Int4)
	t.items = append(t.items, item, number)
	t.paths = append(t.paths, t.cast(t.expr(path.String_), types.JSONPath, path.Location), integer(parent))

	columns, numbered := mapSlice(definitions, (*pg.Node).GetJsonTableColumn), false
	for _, c := range columns {
		t.claim(c.Name, c.Location)
		switch c.Coltype {
		case pg.JsonTableColumnType_JTC_NESTED:
		case pg.JsonTableColumnType_JTC_FOR_ORDINALITY:
			if numbered {
				t.fail(c.Location, pgerror.SyntaxError, "only one FOR ORDINALITY column is allowed")
			}
			numbered = true
			t.fields = append(t.fields, target{name: c.Name, expr: number.Ref()})
		default:
			t.fields = append(t.fields,
				target{name: c.Name, expr: t.jsonQueryOf(t.queryFor(c), item.Ref(), t.variables)})
		}
	}
	if len(t.fields) > maxColumns {
		t.fail(path.Location, pgerror.TooManyColumns, "JSON_TABLE can have at most %d columns", maxColumns)
	}
	for _, c := range columns {
		if c.Coltype == pg.JsonTableColumnType_JTC_NESTED {
			t.addPath(c.Pathspec, c.Columns, index)
		}
	}
}

// queryFor returns the call that a column stands for, without its document.
func (t *jsonTable) queryFor(c *pg.JsonTableColumn) *pg.JsonFuncExpr {
	query := &pg.JsonFuncExpr{
		Op: pg.JsonExprOp_JSON_VALUE_OP, Pathspec: c.Pathspec.GetString_(),
		Output:  &pg.JsonOutput{TypeName: c.TypeName},
		OnEmpty: c.OnEmpty, OnError: c.OnError, Wrapper: c.Wrapper, Quotes: c.Quotes, Location: c.Location,
	}
	if c.Pathspec == nil {
		query.Pathspec = pg.MakeAConstStrNode("$."+jsonb.String(c.Name).JSON(), c.Location)
	}
	to := t.typeName(c.TypeName)
	isScalar := !to.IsArray() && !to.Is(types.KindRecord) && !to.Is(types.KindJSON) && !to.Is(types.KindJSONB)
	isFormatted := c.Coltype == pg.JsonTableColumnType_JTC_FORMATTED ||
		c.Wrapper > pg.JsonWrapper_JSW_UNSPEC || c.Quotes > pg.JsonQuotes_JS_QUOTES_UNSPEC
	switch {
	case c.Coltype == pg.JsonTableColumnType_JTC_EXISTS:
		query.Op = pg.JsonExprOp_JSON_EXISTS_OP
	case isFormatted || !isScalar:
		query.Op = pg.JsonExprOp_JSON_QUERY_OP
	}
	return query
}
