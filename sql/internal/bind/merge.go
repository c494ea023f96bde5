package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// merge joins the target with the source, and gives each row the action and
// the values of the first WHEN clause that applies to it.
func (w *writer) merge(stmt *pg.MergeStmt) change {
	clauses := mapSlice(stmt.MergeWhenClauses, (*pg.Node).GetMergeWhenClause)
	w.checkReachable(clauses)
	source := w.fromItem(stmt.SourceRelation, nil)
	w.checkDistinctNames(w.target.entries, source.entries)
	both := slices.Concat(source.entries, w.target.entries)
	w.level.visible = both
	join := &plan.Join{Left: source.node, Right: w.target.node}
	side := pad(&join.Left, slices.DeleteFunc(slices.Clone(w.level.declared), func(v *rangeVar) bool { return v == w.target.top() }))
	w.markPadding()
	inSource, inTarget := isNotNull(side.presence(w.ids).Ref()), isNotNull(w.row.locator.Ref())
	join.On = plan.Conjuncts(w.condition("JOIN/ON", w.exprIn(inJoin, stmt.JoinCondition)))

	// The values of the clause at index i apply where chosen is i.
	chosen := w.ids.Column("clause", types.Int4)
	choice := &plan.Case{Else: plan.Null(types.Int4), T: types.Int4}
	var rowSubqueries []plan.Item
	var actions []plan.When
	values := make([][]plan.When, len(w.table.Columns))
	var keepsSource, keepsTarget bool
	for i, when := range clauses {
		conds := []plan.Expr{inSource, inTarget}
		switch w.level.visible = both; when.MatchKind {
		case pg.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_TARGET:
			w.level.visible, conds, keepsSource = source.entries, []plan.Expr{not(inTarget)}, true
		case pg.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_SOURCE:
			w.level.visible, conds, keepsTarget = w.target.entries, []plan.Expr{not(inSource)}, true
		}
		if when.Condition != nil {
			conds = append(conds, w.condition("WHEN", w.exprIn(inMergeWhen, when.Condition)))
		}
		if when.CommandType == pg.CmdType_CMD_NOTHING {
			w.demand("SELECT", AnyColumn) // or a MERGE of nothing else would need no privilege
			choice.Whens = append(choice.Whens, plan.When{Cond: plan.AllOf(conds), Result: choice.Else})
			continue
		}
		w.demand(strings.TrimPrefix(when.CommandType.String(), "CMD_"), AnyColumn)
		choice.Whens = append(choice.Whens, plan.When{Cond: plan.AllOf(conds), Result: integer(i)})
		applies := equals(chosen.Ref(), i)
		action, row := w.mergeClause(when, func(row plan.Expr) plan.Expr {
			item := plan.Item{Column: w.ids.Column("row", row.Type()), Expr: onlyIf(applies, row)}
			rowSubqueries = append(rowSubqueries, item)
			return item.Ref()
		})
		actions = append(actions, plan.When{Cond: applies, Result: integer(action)})
		for j, value := range row {
			values[j] = append(values[j], plan.When{Cond: applies, Result: value})
		}
	}
	w.level.visible = both
	switch {
	case keepsSource && keepsTarget:
		join.Kind = plan.FullJoin
	case keepsSource:
		join.Kind = plan.LeftJoin
	case keepsTarget:
		join.Kind, join.Left, join.Right = plan.LeftJoin, join.Right, join.Left
	}
	p := w.project(join)
	p.added = []plan.Item{{Column: chosen, Expr: choice}}
	p = w.project(w.touchOnce(filter(p.node(), isNotNull(chosen.Ref())), inTarget))
	p.added = rowSubqueries
	c := w.changeTarget(p.node(), firstMatch(actions, types.Int4), nil)
	c.node = w.enforceOnMatched(c.node, c.action)
	for i, declared := range w.table.Columns {
		c.values = append(c.values, firstMatch(values[i], declared.Type))
	}
	return c
}

func firstMatch(whens []plan.When, t types.Type) plan.Expr {
	if len(whens) == 0 {
		return plan.Null(t)
	}
	return &plan.Case{Whens: whens, Else: plan.Null(t), T: t}
}

func (w *writer) checkReachable(clauses []*pg.MergeWhenClause) {
	closed := map[pg.MergeMatchKind]bool{}
	for _, when := range clauses {
		if closed[when.MatchKind] {
			w.fail(nowhere, pgerror.SyntaxError, "unreachable WHEN clause specified after unconditional WHEN clause")
		}
		closed[when.MatchKind] = when.Condition == nil
	}
}

// mergeClause returns the action of a WHEN clause, and the row that it writes.
func (w *writer) mergeClause(when *pg.MergeWhenClause, once func(plan.Expr) plan.Expr) (action int, row []plan.Expr) {
	switch when.CommandType {
	case pg.CmdType_CMD_UPDATE:
		return plan.UpdateRow, w.setClause(when.TargetList, once)
	case pg.CmdType_CMD_INSERT:
		defer w.switchTo(inValues)()
		w.part.Inserts = true
		return plan.InsertRow, w.withDefaults(w.insertion(when.TargetList, when.Override).given(w.valuesOrDefaults(when.Values)))
	}
	w.part.Deletes = true
	return plan.DeleteRow, w.oldValues()
}

// touchOnce makes node fail if it has one row of the target twice.
func (w *writer) touchOnce(node plan.Node, inTarget plan.Expr) plan.Node {
	node, number := w.rank(node, "row_number", []plan.Column{w.row.locator}, nil)
	return filter(node, anyOf(not(inTarget), equals(number.Ref(), 1), w.secondTime()))
}

// actionName returns the result of merge_action().
func actionName(action plan.Expr) plan.Expr {
	return &plan.Case{T: types.Text, Else: text("DELETE"), Whens: []plan.When{
		{Cond: equals(action, plan.InsertRow), Result: text("INSERT")},
		{Cond: equals(action, plan.UpdateRow), Result: text("UPDATE")},
	}}
}
