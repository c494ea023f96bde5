package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// LockStrength is that of a locking clause. Zero means none.
type LockStrength uint8

// The strengths, from the weakest.
const (
	ForKeyShare LockStrength = iota + 1
	ForShare
	ForNoKeyUpdate
	ForUpdate
)

func (s LockStrength) String() string {
	return [...]string{"", "FOR KEY SHARE", "FOR SHARE", "FOR NO KEY UPDATE", "FOR UPDATE"}[s]
}

func strengthOf(clause *pg.LockingClause) LockStrength {
	return LockStrength(clause.Strength - pg.LockClauseStrength_LCS_NONE)
}

// lockedTable is an item of FROM that a locking clause applies to.
type lockedTable struct {
	*Write
	table *rangeVar
}

// checkLockable refuses a locking clause on a query whose rows are not those of its tables.
func (b *binder) checkLockable(stmt *pg.SelectStmt) {
	if len(stmt.LockingClause) == 0 {
		return
	}
	lv, cause := b.level, ""
	switch {
	case stmt.Op != pg.SetOperation_SETOP_NONE:
		cause = "UNION/INTERSECT/EXCEPT"
	case len(stmt.ValuesLists) > 0:
		cause = "VALUES"
	case len(stmt.DistinctClause) > 0:
		cause = "DISTINCT clause"
	case len(stmt.GroupClause) > 0:
		cause = "GROUP BY clause"
	case stmt.HavingClause != nil:
		cause = "HAVING clause"
	case len(lv.aggregates) > 0:
		cause = "aggregate functions"
	case len(lv.windows) > 0:
		cause = "window functions"
	case len(lv.sets) > 0:
		cause = "set-returning functions in the target list"
	default:
		return
	}
	strength := strengthOf(stmt.LockingClause[0].GetLockingClause())
	b.fail(nowhere, pgerror.FeatureNotSupported, "%s is not allowed with %s", strength, cause)
}

// lockingOf returns what the current level's locking clauses ask of an item of FROM, or nil.
func (b *binder) lockingOf(name string) *Write {
	var w *Write
	for _, node := range b.level.locking {
		clause := node.GetLockingClause()
		isNamed := func(named *pg.Node) bool { return named.GetRangeVar().Relname == name }
		if len(clause.LockedRels) > 0 && !slices.ContainsFunc(clause.LockedRels, isNamed) {
			continue
		}
		if w == nil {
			w = &Write{HasActions: true}
		}
		w.Lock = max(w.Lock, strengthOf(clause))
		w.NoWait = w.NoWait || clause.WaitPolicy == pg.LockWaitPolicy_LockWaitError
		w.SkipLocked = !w.NoWait && (w.SkipLocked || clause.WaitPolicy == pg.LockWaitPolicy_LockWaitSkip)
		w.Command = "SELECT " + w.Lock.String()
	}
	return w
}

// lockedRelation binds the name of a table whose rows are to be locked.
func (b *binder) lockedRelation(name *pg.RangeVar, w *Write) source {
	w.Table = b.lookup(name, b.catalog.Target)
	switch {
	case w.Table == nil:
	case w.Table.Table == nil:
		b.unsupported(name.Location, "%s on view \"%s\"", w.Lock, w.Table.Name)
	case !w.Table.Writable:
		b.fail(name.Location, pgerror.WrongObjectType, "cannot lock rows in \"%s\"", w.Table.Name)
	default:
		for _, command := range []string{"SELECT", "UPDATE"} {
			if err := w.Table.refusal(command, AnyColumn); err != nil {
				b.report(err, nowhere)
			}
		}
		item := b.allRows(w.Table, name)
		row := b.identify(w.Table, item.node.(*plan.Scan))
		w.RowID, w.Origin = row.locator, row.origin
		b.level.locked = append(b.level.locked, lockedTable{w, item.top()})
		return b.secured(w.Table, item, "UPDATE", "SELECT")
	}
	return b.declare(noRelation(), &rangeVar{}, nil)
}

// lockTargets returns the outputs that a query needs besides its own, to lock its rows.
func (b *binder) lockTargets() (targets []target) {
	lv := b.level
	for _, node := range lv.locking {
		clause := node.GetLockingClause()
		for _, named := range clause.LockedRels {
			b.checkLockedName(named.GetRangeVar(), strengthOf(clause))
		}
	}
	for _, locked := range lv.locked {
		if locked.table.padded != nil {
			b.fail(nowhere, pgerror.FeatureNotSupported, "%s cannot be applied to the nullable side of an outer join", locked.Lock)
		}
		targets = append(targets, target{name: "origin", expr: locked.Origin}, target{name: "row_id", expr: locked.RowID.Ref()})
	}
	return targets
}

func (b *binder) checkLockedName(name *pg.RangeVar, strength LockStrength) {
	lv := b.level
	switch {
	case name.Schemaname != "":
		b.fail(name.Location, pgerror.SyntaxError, "%s must specify unqualified relation names", strength)
	case !slices.ContainsFunc(lv.declared, func(v *rangeVar) bool { return v.name == name.Relname }):
		b.fail(name.Location, pgerror.UndefinedTable, "relation \"%s\" in %s clause not found in FROM clause", name.Relname, strength)
	case !slices.ContainsFunc(lv.locked, func(l lockedTable) bool { return l.table.name == name.Relname }):
		b.fail(name.Location, pgerror.FeatureNotSupported, "%s cannot be applied to \"%s\", which is not a table", strength, name.Relname)
	}
}

// lockRows makes an effect of a query whose last outputs are those of lockTargets, and returns its own.
func (b *binder) lockRows(rel relation) relation {
	lv := b.level
	if lv != b.root {
		rel.node = lv.underCTEs(rel.node)
		lv.boundCTEs = nil
	}
	if !b.isSelfContained(rel.node) {
		b.unsupported(nowhere, "%s in a subquery that reads the queries around it", lv.locked[0].Lock)
		return noRelation()
	}
	own := rel.columns[:len(rel.columns)-2*len(lv.locked)]
	p := b.project(rel.node)
	action := p.fresh("action", integer(plan.LockRow))
	node, columns := p.node(), append(planColumns(rel.columns), action)

	// Each table's node passes on the receipts of those before it, which have no locator.
	width := len(columns)
	for i, locked := range lv.locked {
		origin := len(own) + 2*i
		node = b.newWrite(locked.Write, node, []plan.Column{columns[origin], columns[origin+1], columns[width-1]}, columns)
		columns = node.Columns()
	}
	p = b.project(node)
	receipt := p.fresh("receipt", &plan.Coalesce{Args: mapSlice(columns[width:], refTo), T: types.Bytea})
	node = only(p.node(), append(slices.Clone(columns[:len(own)]), receipt))
	return b.addEffect("locked", node).relation(b.ids, own)
}

func refTo(c plan.Column) plan.Expr { return c.Ref() }

// isSelfContained reports whether a plan can move to the WITH of the outermost level.
func (b *binder) isSelfContained(node plan.Node) bool {
	inReach := map[int32]bool{}
	for _, c := range b.root.boundCTEs {
		inReach[c.key] = true
	}
	var read []int32
	plan.Walk(node, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.With:
			inReach[n.Key] = true
		case *plan.Recursive:
			inReach[n.Key] = true
		case *plan.Shared:
			read = append(read, n.Key)
		}
	})
	return len(plan.OuterColumns(node)) == 0 && !slices.ContainsFunc(read, func(key int32) bool { return !inReach[key] })
}
