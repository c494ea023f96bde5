package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function/conditional"
	textfunc "github.com/dfd-sql/dfd/internal/function/text"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// upsert binds ON CONFLICT. Like MERGE, it joins the proposed rows with the
// table, and gives each an action. PostgreSQL takes one row at a time, so that
// a row also conflicts with those before it; here window functions find those.
type upsert struct {
	*writer
	node     plan.Node
	proposed []column
	// position numbers the proposed rows. Its ID is zero if there is only one.
	position plan.Column
}

// indexedRow is a row as one key sees it.
type indexedRow struct {
	// values are NULL where the key does not cover the row.
	values []plan.Column
	// covered is true if the row can conflict with another.
	covered plan.Column
}

// onConflict returns what becomes of the rows that c would insert.
func (w *writer) onConflict(clause *pg.OnConflictClause, c change) change {
	arbiters := w.arbiters(clause)
	if w.err != nil || len(arbiters) == 0 {
		return c
	}
	w.part.HasActions = true
	u := &upsert{writer: w}
	// Policies, NOT NULL and CHECK hold for a proposed row even if it then conflicts.
	node, row := w.newRow(c.node, c.values)
	node = w.enforceOnNew(w.generate(node, row), row, nil, true)
	u.node, u.proposed = w.constrain(node, row, nil), row
	if values, ok := c.node.(*plan.Values); !ok || len(values.Rows) > 1 {
		u.node, u.position = w.rank(u.node, "row_number", nil, nil)
	}
	if clause.Action == pg.OnConflictAction_ONCONFLICT_NOTHING {
		return u.doNothing(arbiters)
	}
	return u.doUpdate(clause, broadest(arbiters))
}

// broadest returns the one of some keys on the same values that finds the most conflicts.
func broadest(keys []Key) Key {
	best := keys[0]
	for _, k := range keys[1:] {
		if k.Where == "" && (best.Where != "" || k.NullsNotDistinct) {
			best = k
		}
	}
	return best
}

// index computes a key of the proposed rows.
func (u *upsert) index(k Key) (row indexedRow) {
	values, where := u.bindKey(k, u.proposed)
	p := u.project(u.node)
	for _, value := range values {
		if where != nil {
			value = onlyIf(where, value)
		}
		row.values = append(row.values, p.column(value))
	}
	conds := []plan.Expr{}
	if where != nil {
		conds = append(conds, orElse(where, false))
	}
	for _, value := range row.values {
		if !k.NullsNotDistinct {
			conds = append(conds, isNotNull(value.Ref()))
		}
	}
	p = u.project(p.node())
	row.covered = p.fresh("covered", plan.AllOf(conds))
	u.node = p.node()
	return row
}

// join pairs each proposed row with the row of a table that has its key, if there is one.
func (u *upsert) join(k Key, row indexedRow, table relation) {
	values, where := u.bindKey(k, table.columns)
	join := &plan.Join{Kind: plan.LeftJoin, Left: u.node, Right: filter(table.node, where)}
	op := plan.Eq
	if k.NullsNotDistinct {
		op, join.On = plan.NotDistinct, []plan.Expr{row.covered.Ref()}
	}
	for i, value := range values {
		join.On = append(join.On, u.compare(op, row.values[i].Ref(), value, nowhere))
	}
	u.node = join
}

// first returns, for each row, the least position among those of its partition for which counts is true.
func (u *upsert) first(partition []plan.Column, counts plan.Expr) plan.Expr {
	p := u.project(u.node)
	position := p.fresh("position", onlyIf(counts, u.position.Ref()))
	call := plan.WindowCall{
		Column: u.ids.Column("first", types.Int8), Func: u.builtin("first_value"),
		Args: []plan.Column{position}, Frame: plan.DefaultFrame,
	}
	u.node = &plan.Window{
		Input: p.node(), PartitionBy: distinct(partition), OrderBy: []plan.SortKey{{Column: position}}, Calls: []plan.WindowCall{call},
	}
	return call.Ref()
}

// inOrder returns the rows to the order in which they were proposed.
func (u *upsert) inOrder() {
	u.node = &plan.Sort{Input: u.node, Keys: []plan.SortKey{{Column: u.position}}}
}

func (u *upsert) doNothing(arbiters []Key) change {
	u.part.DoNothing = true
	locators, origins := &plan.Coalesce{T: types.Int8}, &plan.Coalesce{T: types.Int8}
	var rows []indexedRow
	for _, k := range arbiters {
		rel := u.scan(u.table)
		existing := u.identify(u.table, rel.node.(*plan.Scan))
		rows = append(rows, u.index(k))
		rel.node = u.unlessRemoved(rel.node, existing.locator.Ref(), nil)
		u.unlessStored(k, rows[len(rows)-1], nil)
		u.join(k, rows[len(rows)-1], rel)
		locators.Args = append(locators.Args, existing.locator.Ref())
		origins.Args = append(origins.Args, existing.origin)
	}
	conflicts := isNotNull(locators)
	if u.position.ID != 0 {
		// A row that is skipped for one key leaves its others free, so the rows must take turns.
		var groups []plan.Expr
		for _, row := range rows {
			groups = append(groups, onlyIf(row.covered.Ref(), u.first(append(row.values, row.covered), row.covered.Ref())))
		}
		u.inOrder()
		u.node = filter(u.node, anyOf(conflicts, u.builtinCall(conditional.FirstClaim, types.Bool, groups...)))
	}
	action := either(conflicts, integer(plan.LockRow), integer(plan.InsertRow))
	return change{node: u.node, action: action, rowID: locators, origin: origins, values: refsOf(u.proposed), onlyLocks: conflicts}
}

func (u *upsert) doUpdate(clause *pg.OnConflictClause, k Key) change {
	u.target.top().isRead = true
	row := u.index(k)
	u.unlessStored(k, row, u.secondTime)
	u.join(k, row, relation{u.unlessRemoved(u.allStored, u.row.locator.Ref(), nil), u.old})
	conflicts := isNotNull(u.row.locator.Ref())
	// The statement's own WHERE must not see a row that the policies hide, so this comes first.
	u.node = u.enforce(u.node, u.old,
		policyCheck{command: "UPDATE", andSelect: true, subject: "new", applies: conflicts})

	excluded := source{entries: []entry{{rangeVar: &rangeVar{name: "excluded"}}}}
	u.node, excluded.top().columns = u.present(u.node, u.proposed, nil)
	u.node, u.target.top().columns = u.present(u.node, u.old, nil)
	u.level.visible = slices.Concat(u.target.entries, excluded.entries)
	defer func() { u.level.visible = u.target.entries }()

	action := either(conflicts, integer(plan.UpdateRow), integer(plan.InsertRow))
	if where := u.where(clause.WhereClause); where != nil {
		action = either(conflicts, either(where, integer(plan.UpdateRow), integer(plan.LockRow)), integer(plan.InsertRow))
	}
	p := u.project(u.node)
	c := change{action: p.fresh("action", action).Ref(), rowID: u.row.locator.Ref(), origin: u.row.origin}
	u.node = p.node()
	if clause.WhereClause != nil {
		c.onlyLocks = equals(c.action, plan.LockRow)
	}
	if u.position.ID != 0 {
		u.affectOnce(row, c.action)
	}

	updates := equals(c.action, plan.UpdateRow)
	p = u.project(u.node)
	updated := u.setClause(clause.TargetList, func(row plan.Expr) plan.Expr { return p.fresh("row", onlyIf(updates, row)).Ref() })
	for i, value := range updated {
		c.values = append(c.values, either(updates, value, u.proposed[i].Ref()))
	}
	c.node = p.node()
	return c
}

// affectOnce fails on a row whose key an earlier one has inserted or updated.
func (u *upsert) affectOnce(row indexedRow, action plan.Expr) {
	first := u.first(slices.Concat(row.values, []plan.Column{row.covered, u.row.locator}), not(equals(action, plan.LockRow)))
	u.inOrder()
	isFirst := isNotFalse(&plan.Compare{Op: plan.Le, Left: u.position.Ref(), Right: first})
	u.node = filter(u.node, anyOf(not(row.covered.Ref()), isFirst, u.secondTime()))
}

// either returns CASE WHEN cond THEN a ELSE b END.
func either(cond, a, b plan.Expr) plan.Expr {
	return &plan.Case{Whens: []plan.When{{Cond: cond, Result: a}}, Else: b, T: b.Type()}
}

// bindKey returns the values of a key over a row of the table, and the condition of a partial one or nil.
func (w *writer) bindKey(k Key, row []column) (values []plan.Expr, where plan.Expr) {
	for _, text := range k.Exprs {
		values = append(values, w.typed(w.stored(text, inIndex, row)))
	}
	if k.Where != "" {
		where = w.condition("WHERE", w.stored(k.Where, inIndex, row))
	}
	return values, where
}

const inIndex clause = "index expressions"

// arbiters returns the keys whose conflicts a clause deals with.
func (w *writer) arbiters(clause *pg.OnConflictClause) []Key {
	infer, keys := clause.Infer, w.table.Keys
	switch {
	case infer == nil && clause.Action == pg.OnConflictAction_ONCONFLICT_UPDATE:
		w.report(pgerror.New(pgerror.SyntaxError, "ON CONFLICT DO UPDATE requires inference specification or constraint name").
			WithHint("For example, ON CONFLICT (column_name)."), clause.Location)
	case infer == nil:
	case infer.Conname != "":
		keys = w.keyNamed(infer.Conname)
	default:
		keys = w.inferKeys(infer)
	}
	if slices.ContainsFunc(keys, func(k Key) bool { return k.Deferrable }) {
		w.fail(nowhere, pgerror.ObjectNotInPrerequisiteState,
			"ON CONFLICT does not support deferrable unique constraints/exclusion constraints as arbiters")
	}
	return keys
}

func (w *writer) keyNamed(name string) []Key {
	i := slices.IndexFunc(w.table.Keys, func(k Key) bool { return k.Constraint == name })
	switch {
	case i >= 0:
		w.target.top().isRead = true
		for position, c := range w.table.Columns {
			if slices.Contains(w.table.Keys[i].Exprs, textfunc.QuoteIdent(c.Name)) {
				w.demand("SELECT", position)
			}
		}
		return w.table.Keys[i : i+1]
	case slices.ContainsFunc(w.table.Checks, func(c Check) bool { return c.Name == name }):
		w.fail(nowhere, pgerror.WrongObjectType, "constraint in ON CONFLICT clause has no associated index")
	default:
		w.fail(nowhere, pgerror.UndefinedObject, "constraint \"%s\" for table \"%s\" does not exist", name, w.table.Name)
	}
	return nil
}

// inferKeys returns the keys that have just the listed values, in any order, and whose conditions follow from the one given.
func (w *writer) inferKeys(infer *pg.InferClause) (keys []Key) {
	table := w.target.top()
	listed := mapSlice(infer.IndexElems, func(node *pg.Node) plan.Expr { return w.inferredValue(node.GetIndexElem(), infer.Location) })
	var given []plan.Expr
	if infer.WhereClause != nil {
		given = plan.Conjuncts(w.condition("WHERE", w.standalone(infer.WhereClause, "index predicates", table)))
	}
	for _, k := range w.table.Keys {
		values, where := w.bindKey(k, w.old)
		if among(values, listed) && among(listed, values) && (where == nil || impliesAll(given, plan.Conjuncts(where))) {
			keys = append(keys, k)
		}
	}
	if len(keys) == 0 {
		w.fail(nowhere, pgerror.InvalidColumnReference, "there is no unique or exclusion constraint matching the ON CONFLICT specification")
	}
	return keys
}

func (w *writer) inferredValue(element *pg.IndexElem, at int32) plan.Expr {
	if element.Ordering != pg.SortByDir_SORTBY_DEFAULT || element.NullsOrdering != pg.SortByNulls_SORTBY_NULLS_DEFAULT {
		return w.fail(at, pgerror.InvalidColumnReference, "ASC/DESC and NULLS FIRST/LAST are not allowed in ON CONFLICT clause")
	}
	node := element.Expr
	if node == nil {
		node = pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(element.Name)}, at)
	}
	return w.typed(w.standalone(node, inIndex, w.target.top()))
}

// among reports whether each of some expressions is also one of the others.
func among(some, others []plan.Expr) bool {
	for _, e := range some {
		if !slices.ContainsFunc(others, func(other plan.Expr) bool { return plan.Equal(e, other) }) {
			return false
		}
	}
	return true
}
