package bind

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql/internal/parse"
)

// target is a named expression: an item of a select list, or a field of a row.
type target struct {
	name    string
	expr    plan.Expr
	anyCase bool
}

func exprsOf(targets []target) []plan.Expr {
	return mapSlice(targets, func(t target) plan.Expr { return t.expr })
}

// targetList binds a select list or a RETURNING list.
func (b *binder) targetList(place clause, nodes []*pg.Node) []target {
	defer b.switchTo(place)()
	var targets []target
	for i := 0; i < len(nodes); i++ {
		item := nodes[i].GetResTarget()
		if exclude := exclusion(nodes, i); exclude != nil {
			targets = append(targets, b.expandStarExcept(item.Val, exclude)...)
			i++
			if len(targets) == 0 && i == len(nodes)-1 {
				b.fail(exclude.Location, pgerror.SyntaxError, "EXCLUDE leaves no column to select")
			}
			continue
		}
		if expanded, ok := b.expandStar(item.Val); ok {
			targets = append(targets, expanded...)
			continue
		}
		t := target{name: item.Name, expr: b.expr(item.Val)}
		if t.name == "" {
			name, _ := b.nameOf(item.Val)
			t.name = cmp.Or(name, "?column?")
		}
		targets = append(targets, t)
	}
	if len(targets) > maxColumns {
		b.fail(nowhere, pgerror.TooManyColumns, "target lists can have at most %d entries", maxColumns)
		return nil
	}
	return targets
}

// output describes the column that t will be, apart from the plan's column.
func (b *binder) output(t target) column {
	c := column{name: t.name, anyCase: t.anyCase, source: b.sources[t.expr], collation: b.derive(t.expr)}
	if ref, ok := t.expr.(*plan.Ref); ok {
		if from := b.origins[ref.ID].column; from != nil {
			c.table, c.number = from.table, from.number
		}
	}
	return c
}

// valueOf returns what reads an output of a query that kept its untyped literals.
func (b *binder) valueOf(c column) plan.Expr {
	if c.literal != nil {
		return c.literal
	}
	ref := b.derived(c.Ref(), c.collation)
	b.sources[ref] = c.source
	return ref
}

// nameOf returns the name that an expression gives its column, if any. A name
// that is not firm gives way to that of a cast or CASE around it.
func (b *binder) nameOf(node *pg.Node) (name string, firm bool) {
	if name := jsonColumnName(node); name != "" {
		return name, true
	}
	switch n := node.GetNode().(type) {
	case *pg.Node_ColumnRef:
		return lastString(n.ColumnRef.Fields), true
	case *pg.Node_AIndirection:
		if name := lastString(n.AIndirection.Indirection); name != "" {
			return name, true
		}
		return b.nameOf(n.AIndirection.Arg)
	case *pg.Node_FuncCall:
		if name := lastString(n.FuncCall.Funcname); name != parse.TryCast || len(n.FuncCall.Args) != 1 {
			return name, true
		}
		return b.nameOf(n.FuncCall.Args[0])
	case *pg.Node_TypeCast:
		if name, firm := b.nameOf(n.TypeCast.Arg); firm {
			return name, true
		}
		return lastString(n.TypeCast.TypeName.Names), false
	case *pg.Node_CaseExpr:
		if name, firm := b.nameOf(n.CaseExpr.Defresult); firm {
			return name, true
		}
		return "case", false
	case *pg.Node_CollateClause:
		return b.nameOf(n.CollateClause.Arg)
	case *pg.Node_SubLink:
		name = b.subqueryNames[n.SubLink]
	default:
		name = keywordOf(node)
	}
	return name, name != ""
}

// keywordOf returns the word that starts syntax that reads like a call.
func keywordOf(node *pg.Node) string {
	switch n := node.GetNode().(type) {
	case *pg.Node_AExpr:
		if n.AExpr.Kind == pg.A_Expr_Kind_AEXPR_NULLIF {
			return "nullif"
		}
	case *pg.Node_MinMaxExpr:
		return strings.ToLower(strings.TrimPrefix(n.MinMaxExpr.Op.String(), "IS_"))
	case *pg.Node_SqlvalueFunction:
		return strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(n.SqlvalueFunction.Op.String(), "SVFOP_"), "_N"))
	case *pg.Node_GroupingFunc:
		return "grouping"
	case *pg.Node_MergeSupportFunc:
		return "merge_action"
	case *pg.Node_AArrayExpr:
		return "array"
	case *pg.Node_RowExpr:
		return "row"
	case *pg.Node_CoalesceExpr:
		return "coalesce"
	}
	return ""
}

func lastString(nodes []*pg.Node) string {
	for _, node := range slices.Backward(nodes) {
		if name := stringOf(node); name != "" {
			return name
		}
	}
	return ""
}

// same reports whether two expressions mean the same, as ORDER BY and GROUP BY
// ask. Those that define columns of their own differ in them however alike
// they are written, so where one is inside an expression it compares the syntax.
func (b *binder) same(x, y plan.Expr) bool {
	if plan.Equal(x, y) {
		return true
	}
	switch x := x.(type) {
	case *plan.Let:
		y, ok := y.(*plan.Let)
		return ok && b.same(x.Value, y.Value) && b.same(x.Body, replacing(y.Body, y.Name, x.Name))
	case *plan.AnyElement:
		y, ok := y.(*plan.AnyElement)
		return ok && b.same(x.Array, y.Array) && b.same(x.Test, replacing(y.Test, y.Element, x.Element))
	}
	xSource, ySource := b.sources[x], b.sources[y]
	if xSource == nil || ySource == nil || !plan.Contains(x, definesColumns) || !sameSyntax(xSource.ProtoReflect(), ySource.ProtoReflect()) {
		return false
	}
	if isStar(xSource) { // All the fields of a record have that one source.
		return false
	}
	xReads, yReads := plan.Reads(x), plan.Reads(y)
	return xReads.SubsetOf(yReads) && yReads.SubsetOf(xReads)
}

func replacing(e plan.Expr, old, with plan.Column) plan.Expr {
	return plan.Substitute(e, map[plan.ColumnID]plan.Expr{old.ID: with.Ref()})
}

// sameSyntax reports whether two trees differ only in their locations.
func sameSyntax(x, y protoreflect.Message) bool {
	same, fields := true, 0
	x.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		if field.Name() == "location" {
			return true
		}
		fields++
		switch other := y.Get(field); {
		case !y.Has(field):
			same = false
		case field.Message() == nil:
			same = value.Equal(other)
		case field.IsList():
			same = value.List().Len() == other.List().Len()
			for i := 0; same && i < value.List().Len(); i++ {
				same = sameSyntax(value.List().Get(i).Message(), other.List().Get(i).Message())
			}
		default:
			same = sameSyntax(value.Message(), other.Message())
		}
		return same
	})
	y.Range(func(field protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
		if field.Name() != "location" {
			fields--
		}
		return same
	})
	return same && fields == 0
}
