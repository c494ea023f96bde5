package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function/array"
	"github.com/dfd-sql/dfd/internal/function/json"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// columnIndex returns the position of the column that an INSERT or a SET names.
func (w *writer) columnIndex(item *pg.ResTarget) int {
	i := slices.IndexFunc(w.named().Columns, func(c Column) bool { return c.Name == item.Name })
	if i < 0 {
		missing := pgerror.New(pgerror.UndefinedColumn,
			"column \"%s\" of relation \"%s\" does not exist", item.Name, w.named().Name)
		w.report(w.hintAtTarget(missing, item.Name), item.Location)
	}
	return w.storedIn(i, item.Location)
}

// valueOrDefault binds a value to be stored, or returns nil for DEFAULT.
func (b *binder) valueOrDefault(node *pg.Node) plan.Expr {
	if node.GetSetToDefault() != nil {
		return nil
	}
	return b.expr(node)
}

// valuesOrDefaults binds a row to be stored, with nil for each DEFAULT.
func (b *binder) valuesOrDefaults(nodes []*pg.Node) []plan.Expr {
	values := make([]plan.Expr, 0, len(nodes))
	for _, node := range nodes {
		if targets, ok := b.expandStar(node); ok {
			values = append(values, exprsOf(targets)...)
		} else {
			values = append(values, b.valueOrDefault(node))
		}
	}
	return values
}

// store returns the new value of column i, given its current one, when value is
// assigned to the part of it that item names. A nil value means DEFAULT.
func (w *writer) store(i int, current plan.Expr, item *pg.ResTarget, value plan.Expr) plan.Expr {
	switch {
	case value != nil:
		return w.assignPart(current, w.table.Columns[i].Type, item.Indirection, value, item)
	case len(item.Indirection) > 0:
		return w.fail(item.Location, pgerror.FeatureNotSupported, "cannot set an array element or a field to DEFAULT")
	}
	return w.defaultOf(i)
}

// assignPart returns whole, which is of type t, with value in the place that steps lead to.
func (w *writer) assignPart(whole plan.Expr, t types.Type, steps []*pg.Node, value plan.Expr, item *pg.ResTarget) plan.Expr {
	if len(steps) == 0 {
		return w.assign(value, t, item.Name)
	}
	if !w.enter() {
		return invalid()
	}
	defer w.leave()
	t = t.Base() // A domain checks the value once it is whole.
	indices, rest := leadingSubscripts(steps)
	switch {
	case t.IsNested():
		return w.assignMember(whole, t, steps, value, item)
	case len(indices) == 0:
		i := fieldIndex(t, stringOf(steps[0]))
		if !t.Is(types.KindRecord) {
			return w.fail(item.Location, pgerror.DatatypeMismatch,
				"cannot assign to field \"%s\" of column \"%s\" because its type %s is not a composite type", stringOf(steps[0]), item.Name, t)
		} else if i < 0 {
			return w.fail(item.Location, pgerror.UndefinedColumn, "column \"%s\" has no field \"%s\"", item.Name, stringOf(steps[0]))
		}
		part := w.assignPart(w.cloneSubqueries(w.field(whole, i)), t.Fields()[i].Type, steps[1:], value, item)
		return w.builtinCall(array.AssignField, t, whole, w.assign(part, t.Fields()[i].Type, item.Name), integer(i))
	case t.Is(types.KindJSONB):
		part := w.assignPart(plan.Null(t), t, rest, value, item)
		return w.builtinCall(json.AssignSubscript, t, append([]plan.Expr{whole, part}, w.jsonSubscripts(indices)...)...)
	}
	bounds, slice := w.arraySubscripts(t, indices, item.Location)
	name, partType := array.AssignElement, t.Element()
	if slice {
		name, partType = array.AssignSlice, t
	}
	current := w.cloneSubqueries(w.builtinCall(array.Subscript, partType, append([]plan.Expr{whole}, bounds...)...))
	part := w.assign(w.assignPart(current, partType, rest, value, item), partType, item.Name)
	return w.builtinCall(name, t, append([]plan.Expr{whole, part}, bounds...)...)
}

func (w *writer) update(stmt *pg.UpdateStmt) change {
	rows := w.project(w.withTables(stmt.FromClause, stmt.WhereClause))
	values := w.setClause(stmt.TargetList, func(row plan.Expr) plan.Expr { return rows.fresh("row", row).Ref() })
	return w.changeTarget(rows.node(), integer(plan.UpdateRow), values)
}

// setClause returns the new row that SET gives. A subquery that sets several
// columns goes through once, which returns what reads its row.
func (w *writer) setClause(items []*pg.Node, once func(plan.Expr) plan.Expr) []plan.Expr {
	defer w.switchTo(inUpdate)()
	values := w.oldValues()
	assigned := map[int]*pg.ResTarget{}
	var row []plan.Expr
	for _, node := range items {
		item := node.GetResTarget()
		var value plan.Expr
		if several := item.Val.GetMultiAssignRef(); several == nil {
			value = w.valueOrDefault(item.Val)
		} else {
			if several.Colno == 1 {
				row = w.assignedRow(several, once)
			}
			if w.err == nil {
				value = row[several.Colno-1]
			}
		}
		i := w.columnIndex(item)
		if w.err != nil {
			break
		}
		w.demand("UPDATE", i)
		w.part.Assigned = append(w.part.Assigned, i)
		if c := w.table.Columns[i]; value != nil && (c.AlwaysIdentity || c.Generated) {
			w.fail(nowhere, pgerror.GeneratedAlways, "column \"%s\" can only be updated to DEFAULT", c.Name)
		}
		if value == nil && w.hidesDefault(i) {
			value = plan.Null(types.Unknown)
		}
		if before := assigned[i]; before != nil && (len(before.Indirection) == 0 || len(item.Indirection) == 0) {
			w.fail(nowhere, pgerror.SyntaxError, "multiple assignments to same column \"%s\"", item.Name)
		}
		assigned[i], values[i] = item, w.store(i, values[i], item, value)
	}
	return w.checkAssembled(values)
}

// assignedRow binds the right side of SET (a, b) = ....
func (w *writer) assignedRow(several *pg.MultiAssignRef, once func(plan.Expr) plan.Expr) []plan.Expr {
	var row []plan.Expr
	switch link, at := several.Source.GetSubLink(), startOf(several.Source); {
	case several.Source.GetRowExpr() != nil:
		row = w.valuesOrDefaults(several.Source.GetRowExpr().Args)
	case link.GetSubLinkType() == pg.SubLinkType_EXPR_SUBLINK:
		rel := w.subquery(link.Subselect, at)
		row = exprsOf(w.fieldsOfRecord(once(w.scalar(rel.node, w.record(anonymous(refsOf(rel.columns)))))))
	default:
		w.fail(at, pgerror.FeatureNotSupported, "source for a multiple-column UPDATE item must be a sub-SELECT or ROW() expression")
	}
	if len(row) != int(several.Ncolumns) {
		w.fail(startOf(several.Source), pgerror.SyntaxError, "number of columns does not match number of values")
	}
	return row
}
