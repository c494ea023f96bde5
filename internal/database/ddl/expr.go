package ddl

import (
	"slices"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/collation"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/managed"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// columnsIn returns the columns of a table that a stored expression reads.
func columnsIn(table *catalog.Relation, text string) (numbers []int16, err error) {
	if text == "" {
		return nil, nil
	}
	expr, err := sql.ParseExpr(text)
	if err != nil {
		return nil, err
	}
	pgtree.EachColumnName(expr, func(_ *pg.ColumnRef, name *pg.String) {
		if c := table.ColumnNamed(name.Sval); c != nil && !slices.Contains(numbers, c.Number) {
			numbers = append(numbers, c.Number)
		}
	})
	return numbers, nil
}

// renameIn returns a stored expression with a column renamed.
func renameIn(text, from, to string) (string, error) {
	if text == "" {
		return "", nil
	}
	expr, err := sql.ParseExpr(text)
	if err != nil {
		return "", err
	}
	pgtree.EachColumnName(expr, func(_ *pg.ColumnRef, name *pg.String) {
		if name.Sval == from {
			name.Sval = to
		}
	})
	return sql.DeparseExpr(expr)
}

// storedText returns the text of an expression that has been bound, such that
// it means the same whatever is renamed and whatever the search path is.
func (d *definer) storedText(table *catalog.Relation, expr *pg.Node) (text string, err error) {
	expr = withBareColumns(table, d.pinned(expr))
	pgtree.EachNode(expr.ProtoReflect(), func(node *pg.Node) {
		call := node.GetFuncCall()
		if call == nil || len(call.Args) == 0 || err != nil {
			return
		}
		argument, name := call.Args[0], pgtree.Strings(call.Funcname)[len(call.Funcname)-1]
		if cast := argument.GetTypeCast(); cast != nil && slices.Contains(pgtree.Strings(cast.TypeName.Names), "regclass") {
			argument = cast.Arg
		}
		if literal := argument.GetAConst().GetSval(); literal != nil && (name == "nextval" || name == "currval" || name == "setval") {
			var sequence types.Value
			if sequence, err = types.Parse(types.RegClass, literal.Sval, &d.req.Scope.Env.Settings); err == nil {
				call.Args[0], err = sql.ParseExpr(regclass(sequence.ObjectID()))
			}
		}
	})
	if err != nil {
		return "", err
	}
	return sql.DeparseExpr(expr)
}

// withBareColumns returns a copy of a bound expression in which each reference is just a
// column's name. So t.id becomes id, and the field geo.lat of a nested column (geo).lat.
func withBareColumns(table *catalog.Relation, expr *pg.Node) *pg.Node {
	expr = proto.CloneOf(expr)
	pgtree.EachNode(expr.ProtoReflect(), func(node *pg.Node) {
		ref := node.GetColumnRef()
		if len(ref.GetFields()) < 2 {
			return
		}
		names := pgtree.Strings(ref.Fields)
		if names[0] == table.Name && (len(names) == 2 || table.ColumnNamed(names[1]) != nil) {
			if ref.Fields[1].GetAStar() != nil {
				return
			}
			ref.Fields = ref.Fields[1:]
		}
		if fields := ref.Fields[1:]; len(fields) > 0 {
			column := pg.MakeColumnRefNode(ref.Fields[:1], ref.Location)
			node.Node = &pg.Node_AIndirection{AIndirection: &pg.A_Indirection{Arg: column, Indirection: fields}}
		}
	})
	return expr
}

func regclass(oid uint32) string { return "'" + strconv.FormatUint(uint64(oid), 10) + "'::regclass" }

// The places where expressions stand, as errors name them.
const (
	inDefault   = "DEFAULT expressions"
	inGenerated = "column generation expressions"
	inCheck     = "check constraints"
	inTransform = "transform expressions"
)

// bind binds an expression over the given columns, which req need not list.
func (d *definer) bind(req sql.ExprRequest, table *catalog.Relation) (plan.Expr, error) {
	return d.bindIn(d.scope(d.req.Scope.Catalog), req, table)
}

// check is like bind, for an expression that is to be stored. The result cannot be run.
func (d *definer) check(req sql.ExprRequest, table *catalog.Relation) (plan.Expr, error) {
	return d.bindIn(d.notingScope(d.req.Scope.Catalog), req, table)
}

// isImmutable reports whether an expression that has been checked is declared immutable, or is so once inlined.
func (d *definer) isImmutable(checked plan.Expr, req sql.ExprRequest, table *catalog.Relation) bool {
	if plan.IsImmutable(checked) {
		return true
	}
	inlined, err := d.bind(req, table)
	return err == nil && plan.IsImmutable(inlined)
}

func (d *definer) bindIn(scope sql.Scope, req sql.ExprRequest, table *catalog.Relation) (plan.Expr, error) {
	req.Table = table.Name
	if req.IDs == nil {
		req.IDs = &plan.IDs{}
		for _, c := range table.Columns {
			req.Columns = append(req.Columns, req.IDs.Column(c.Name, managed.Form(c.Type)))
		}
	}
	req.Collations = map[string]collation.Name{}
	for _, c := range table.Columns {
		req.Collations[c.Name] = c.Collation
	}
	return sql.BindExpr(d.ctx, req, scope)
}

// condition checks a condition on a table's rows, and returns its stored text.
func (d *definer) condition(table *catalog.Relation, expr *pg.Node, clause, keyword string) (string, error) {
	bound, err := d.check(sql.ExprRequest{Expr: expr, Clause: clause}, table)
	if err == nil && !bound.Type().Is(types.KindBool) {
		_, err = d.check(sql.ExprRequest{Expr: expr, Clause: clause, Type: types.Bool}, table)
		if pgerror.CodeOf(err) == pgerror.DatatypeMismatch {
			err = pgerror.New(pgerror.DatatypeMismatch,
				"argument of %s must be type boolean, not type %s", keyword, bound.Type())
		}
	}
	if err != nil {
		return "", err
	}
	return d.storedText(table, expr)
}

// defaultText checks a column's default, and returns its stored text.
func (d *definer) defaultText(table *catalog.Relation, c *catalog.Column, expr *pg.Node) (text string, err error) {
	pgtree.EachColumnName(expr, func(ref *pg.ColumnRef, _ *pg.String) {
		err = pgerror.New(pgerror.FeatureNotSupported, "cannot use column reference in DEFAULT expression").
			At(int(ref.Location))
	})
	if err != nil || expr.GetAConst().GetIsnull() && c.Type.Domain() == nil {
		return "", err
	}
	value := sql.ExprRequest{Expr: expr, Clause: inDefault, Type: managed.Form(c.Type), Target: c.Name}
	if _, err := d.check(value, table); err != nil {
		return "", err
	}
	return d.storedText(table, expr)
}

// generationText is defaultText for a generated column.
func (d *definer) generationText(table *catalog.Relation, c *catalog.Column, expr *pg.Node) (string, error) {
	req := sql.ExprRequest{Expr: expr, Clause: inGenerated, Type: managed.Form(c.Type), Target: c.Name}
	bound, err := d.check(req, table)
	if err != nil {
		return "", err
	}
	pgtree.EachColumnName(withBareColumns(table, expr), func(ref *pg.ColumnRef, name *pg.String) {
		if read := table.ColumnNamed(name.Sval); read != nil && read.Generated {
			err = pgerror.New(pgerror.InvalidObjectDefinition,
				"cannot use generated column \"%s\" in column generation expression", read.Name).
				At(int(ref.Location))
		}
	})
	if err != nil {
		return "", err
	}
	if !d.isImmutable(bound, req, table) {
		return "", pgerror.New(pgerror.InvalidObjectDefinition, "generation expression is not immutable")
	}
	return d.storedText(table, expr)
}
