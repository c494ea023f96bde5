package bind

import (
	"context"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql/internal/parse"
)

// RowSecurity is the policies of a table, as they apply to whoever has opened it.
type RowSecurity struct {
	// Refusal, if set, is why the table may not be used at all.
	Refusal error
	// Policies may be empty, which lets no row pass.
	Policies []Policy
	// Row qualifies the table's columns in a condition. Names has what the first of
	// [Relation.Columns] are called there, since a view or the past may know them by others.
	Row   string
	Names []string
}

// Policy is a policy that applies.
type Policy struct {
	Name string
	// Command is ALL, SELECT, INSERT, UPDATE or DELETE.
	Command     string
	Restrictive bool
	// Either may be nil.
	Using, Check *Condition
}

// Condition is a query that selects one boolean, and what finds the names in it.
type Condition struct {
	Query   string
	Catalog Catalog
}

const inPolicy clause = "policy expressions"

// appliedPolicy is a condition that is being bound.
type appliedPolicy struct {
	table uint32
	query string
}

// verdict is one thing that a row must satisfy. It has a name if it stems from one restrictive policy.
type verdict struct {
	name  string
	holds plan.Expr
}

// verdicts binds what the policies for a command ask of an existing row or, if isNew, of one that is to be stored.
func (b *binder) verdicts(table *Relation, command string, isNew bool, row []column) []verdict {
	security := table.RowSecurity
	if b.Opaque { // No row will be read.
		return nil
	}
	if security.Refusal != nil {
		b.report(security.Refusal, nowhere)
	}
	row = slices.Clone(row)
	for i := range row {
		if row[i].denied = nil; i < len(security.Names) {
			row[i].name, row[i].hidden = security.Names[i], security.Names[i] == ""
		}
	}
	var permissive []plan.Expr
	var restrictive []verdict
	for _, p := range security.Policies {
		condition := p.Using
		if isNew && p.Check != nil {
			condition = p.Check
		}
		switch {
		case condition == nil || p.Command != "ALL" && p.Command != command:
		case p.Restrictive:
			restrictive = append(restrictive, verdict{p.Name, b.policyCondition(table, condition, row)})
		default:
			permissive = append(permissive, b.policyCondition(table, condition, row))
		}
	}
	if permissive == nil {
		return []verdict{{holds: plan.Bool(false)}}
	}
	return append([]verdict{{holds: anyOf(permissive...)}}, restrictive...)
}

func (b *binder) policyCondition(table *Relation, condition *Condition, row []column) plan.Expr {
	applied := appliedPolicy{table.OID, condition.Query}
	if slices.Contains(b.policies, applied) {
		b.fail(nowhere, pgerror.InvalidObjectDefinition,
			"infinite recursion detected in policy for relation \"%s\"", table.Name)
	}
	var e plan.Expr = plan.Bool(false)
	lv, catalog, policies, scans := b.level, b.catalog, b.policies, b.scans
	b.inStoredText(func() {
		statements, err := parse.Statements(condition.Query)
		if err != nil {
			b.report(err, nowhere)
			return
		}
		b.grow(len(condition.Query))
		b.catalog, b.policies = condition.Catalog, append(b.policies, applied)
		b.level = &level{
			clause: inPolicy, visible: []entry{{rangeVar: &rangeVar{name: table.RowSecurity.Row, columns: row}}},
		}
		e = b.condition("POLICY", b.expr(statements[0].Node.GetSelectStmt().TargetList[0].GetResTarget().Val))
	})
	b.level, b.catalog, b.policies = lv, catalog, policies
	b.isTransient = b.isTransient || b.scans > scans
	return e
}

// permitted returns the conditions under which some commands may all use an existing row.
func (b *binder) permitted(table *Relation, row []column, commands ...string) (conds []plan.Expr) {
	for _, command := range commands {
		for _, v := range b.verdicts(table, command, false, row) {
			if !slices.ContainsFunc(conds, func(e plan.Expr) bool { return plan.Equal(e, v.holds) }) {
				conds = append(conds, v.holds)
			}
		}
	}
	return conds
}

// secured returns the rows of a table that some commands may all use.
func (b *binder) secured(table *Relation, rows source, commands ...string) source {
	if table.RowSecurity != nil {
		cond := plan.AllOf(b.permitted(table, rows.top().columns, commands...))
		rows.node = &plan.Barrier{Input: filter(rows.node, cond)}
	}
	return rows
}

// scanOf returns where the scan is in what [binder.secured] has made.
func scanOf(node *plan.Node) *plan.Node {
	if barrier, ok := (*node).(*plan.Barrier); ok {
		if policies, ok := barrier.Input.(*plan.Filter); ok {
			return &policies.Input
		}
	}
	return node
}

// CheckPolicy binds a condition of a policy that is being made. It also returns
// the references in it, and in its subqueries, to the row that it judges.
func CheckPolicy(
	ctx context.Context, condition *pg.Node, table *Relation, scope Scope,
) (*Query, []*pg.ColumnRef, error) {
	scope.Calls.Opaque = true
	b := newBinder(ctx, scope, &plan.IDs{})
	b.judged = b.push()
	rows := b.allRows(table, &pg.RangeVar{Relname: table.Name})
	b.judged.clause, b.judged.visible = inPolicy, rows.entries
	node := filter(rows.node, b.condition("POLICY", b.expr(condition)))
	switch {
	case b.err != nil:
		return nil, nil, b.err
	case len(b.writes) > 0:
		return nil, nil, pgerror.Unsupported("locking rows in a policy")
	}
	return b.finishQuery(relation{node: only(node, nil)}), b.judgedRefs, nil
}

// noteJudged returns what notes a reference, once it is bound, if it has read the row of a policy that is being made.
func (b *binder) noteJudged(ref *pg.ColumnRef) func() {
	if b.judged == nil {
		return func() {}
	}
	reads := b.judged.reads
	return func() {
		if b.judged.reads != reads {
			b.judgedRefs = append(b.judgedRefs, ref)
		}
	}
}

// The rest is for writes. Those must also pass the policies for SELECT if they read any column of their table,
// which is only known once RETURNING is bound. So their filters are put in place first, and filled in last.

// lateFilter returns node under conditions that are bound after the rest of the statement.
func (w *writer) lateFilter(node plan.Node, conds func() []plan.Expr) plan.Node {
	filtered := &plan.Filter{Input: node}
	w.late = append(w.late, func() { filtered.Conds = plan.Conjuncts(plan.AllOf(conds())) })
	return filtered
}

// andSelect returns commands, and SELECT if the statement reads its table.
func (w *writer) andSelect(commands ...string) []string {
	if w.target.top().isRead {
		return append(commands, "SELECT")
	}
	return commands
}

// usableRows returns the rows of the table that an UPDATE, DELETE or MERGE can find.
func (w *writer) usableRows() plan.Node {
	if w.table.RowSecurity == nil || w.command == "INSERT" {
		return w.allStored
	}
	return &plan.Barrier{Input: w.lateFilter(w.allStored, func() []plan.Expr {
		if w.command == "MERGE" { // It fails on a row that it can see, and may not change.
			return w.permitted(w.table, w.old, w.andSelect()...)
		}
		return w.permitted(w.table, w.old, w.andSelect(w.command)...)
	})}
}

// policyCheck is a test of rows that fails the statement, where a scan would leave them out.
type policyCheck struct {
	command string
	// isNew says that the rows are to be stored, and andSelect that they must be visible if the statement reads.
	isNew, andSelect bool
	// subject is what the error calls a row.
	subject string
	// applies, if not nil, picks the rows.
	applies plan.Expr
}

func (w *writer) enforce(node plan.Node, row []column, check policyCheck) plan.Node {
	if w.table.RowSecurity == nil {
		return node
	}
	row = slices.Clone(row)
	return w.lateFilter(node, func() (conds []plan.Expr) {
		verdicts := w.verdicts(w.table, check.command, check.isNew, row)
		if check.andSelect && w.target.top().isRead {
			verdicts = append(verdicts, w.verdicts(w.table, "SELECT", false, row)...)
		}
		for _, v := range verdicts {
			terms := []plan.Expr{v.holds, w.reject(check.failure(v, w.table), plan.Null(types.Text))}
			if check.applies != nil {
				terms = slices.Insert(terms, 0, not(orElse(check.applies, false)))
			}
			conds = append(conds, anyOf(terms...))
		}
		return conds
	})
}

func (c policyCheck) failure(v verdict, table *Relation) *pgerror.Error {
	policy := "policy"
	if v.name != "" {
		policy += " \"" + v.name + "\""
	}
	if !c.isNew {
		policy += " (USING expression)"
	}
	return pgerror.New(pgerror.InsufficientPrivilege,
		"%s row violates row-level security %s for table \"%s\"", c.subject, policy, table.Name)
}

// enforceOnNew checks the rows that are to be stored. action is nil if they are all inserted.
func (w *writer) enforceOnNew(node plan.Node, row []column, action plan.Expr, returns bool) plan.Node {
	inserted := policyCheck{command: "INSERT", isNew: true, andSelect: w.command != "MERGE" || returns, subject: "new"}
	if action == nil {
		return w.enforce(node, row, inserted)
	}
	if w.command == "MERGE" && w.part.Inserts { // ON CONFLICT has checked all that it proposes.
		inserted.applies = equals(action, plan.InsertRow)
		node = w.enforce(node, row, inserted)
	}
	if len(w.part.Assigned) == 0 {
		return node
	}
	applies := equals(action, plan.UpdateRow)
	return w.enforce(node, row,
		policyCheck{command: "UPDATE", isNew: true, andSelect: true, subject: "new", applies: applies})
}

// enforceOnMatched checks the rows that a MERGE is to update or delete.
func (w *writer) enforceOnMatched(node plan.Node, action plan.Expr) plan.Node {
	if len(w.part.Assigned) > 0 {
		node = w.enforce(node, w.old,
			policyCheck{command: "UPDATE", subject: "target", applies: equals(action, plan.UpdateRow)})
	}
	if w.part.Deletes {
		node = w.enforce(node, w.old,
			policyCheck{command: "DELETE", subject: "target", applies: equals(action, plan.DeleteRow)})
	}
	return node
}
