package bind

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// writer binds one INSERT, UPDATE, DELETE or MERGE.
type writer struct {
	*binder
	command string
	table   *Relation
	part    *Write
	// layers are the views that the table is written through, outermost first.
	layers []*viewLayer
	// allStored scans the table. It yields the columns old, and the identity of each row.
	allStored plan.Node
	old       []column
	row       identity
	// target has the rows that the statement can find, as it sees them.
	target source
	// late is what to bind after all else.
	late []func()
	// defaults holds the defaults bound so far, by column.
	defaults map[int]plan.Expr
}

// change says what happens to each row of node.
type change struct {
	node plan.Node
	// These three are nil if every row is inserted.
	action, rowID, origin plan.Expr
	// onlyLocks, if not nil, is true for the rows that are left as they are.
	onlyLocks plan.Expr
	// values has the new row or, for a delete, the old one.
	values []plan.Expr
}

// modification is what the trees of the four statements share.
type modification interface {
	GetRelation() *pg.RangeVar
	GetWithClause() *pg.WithClause
	GetReturningList() []*pg.Node
}

// write binds a statement that changes rows. The node yields the columns, and
// then those that [writer.finish] adds.
func (b *binder) write(node *pg.Node) (relation, *Write) {
	stmt, ok := payload(node).Interface().(modification)
	if !ok {
		b.report(pgerror.Internal("%s is not a query", syntaxName(node)), nowhere)
		return noRelation(), nil
	}
	lv := b.push()
	defer b.pop()
	b.with(stmt.GetWithClause())
	w := &writer{binder: b, command: strings.ToUpper(strings.TrimSuffix(syntaxName(node), "Stmt")), defaults: map[int]plan.Expr{}}
	w.open(stmt.GetRelation())
	if b.err != nil {
		return noRelation(), nil
	}
	w.part = &Write{Command: w.command, Table: w.table, HasActions: w.command != "INSERT", main: lv == b.root}
	w.part.sharesRows = !w.part.main && w.command != "DELETE" && b.hasOtherUpsert(node, stmt.GetRelation())
	var c change
	switch stmt := stmt.(type) {
	case *pg.InsertStmt:
		c = w.insert(stmt)
	case *pg.UpdateStmt:
		c = w.update(stmt)
	case *pg.DeleteStmt:
		c = w.delete(stmt)
	case *pg.MergeStmt:
		c = w.merge(stmt)
	}
	if b.err != nil {
		return noRelation(), nil
	}
	rel := w.finish(c, stmt.GetReturningList())
	w.demandReads()
	for _, bind := range w.late {
		bind()
	}
	if w.part.main {
		rel.node = b.withReceipts(rel.node, true)
	}
	rel.node = lv.underCTEs(rel.node)
	return rel, w.part
}

// open finds the table to be written.
func (w *writer) open(name *pg.RangeVar) {
	w.table = w.current(w.lookup(name, w.catalog.Target))
	for w.err == nil {
		if w.command != "MERGE" {
			w.demand(w.command, AnyColumn)
		}
		if w.table.Table != nil {
			break
		}
		w.descend()
	}
	switch {
	case w.err != nil:
	case !w.table.Writable:
		w.report(pgerror.New(pgerror.WrongObjectType, "cannot change the rows of \"%s\"", w.table.Name).
			WithDetail("Only tables made by CREATE TABLE can be written."), name.Location)
	default:
		w.openRows(name)
	}
}

func (w *writer) openRows(name *pg.RangeVar) {
	rows := w.scan(w.table)
	w.allStored, w.old = rows.node, rows.columns
	w.row = w.identify(w.table, rows.node.(*plan.Scan))
	rows.node, rows.columns = w.present(w.usableRows(), w.old, showsOnly)
	w.target = w.declare(rows, &rangeVar{name: name.Relname, schema: w.named().Schema}, name.Alias)
}

// reopen returns the version to write of an external schema's table, which was opened for reading.
func (w *writer) reopen(seen *Relation) *Relation {
	w.isTransient = true
	writable, err := seen.Reopen(w.ctx)
	if err != nil {
		w.report(err, nowhere)
		return nil
	}
	writable.Schema, writable.Permit = seen.Schema, seen.Permit
	return writable
}

// withTables joins the target with the other tables of UPDATE or DELETE, and
// keeps one match for each of its rows.
func (w *writer) withTables(tables []*pg.Node, where *pg.Node) plan.Node {
	node := w.from(w.target, []entry{{rangeVar: w.target.top(), forbidden: true}}, tables)
	w.markPadding()
	if node = filter(node, w.where(where)); len(tables) == 0 {
		return node
	}
	return w.firstOfEach(node, []plan.Column{w.row.locator}, nil)
}

// markPadding adds the markers of all outer joins now. RETURNING may need one,
// and is bound only after the nodes that must pass it on are built.
func (w *writer) markPadding() {
	for _, table := range w.level.declared {
		if table.padded != nil {
			table.padded.presence(w.ids)
		}
	}
}

func (w *writer) delete(stmt *pg.DeleteStmt) change {
	w.part.Deletes = true
	return w.changeTarget(w.withTables(stmt.UsingClause, stmt.WhereClause), integer(plan.DeleteRow), w.oldValues())
}

// changeTarget returns a change to the rows of the target that node has.
func (w *writer) changeTarget(node plan.Node, action plan.Expr, values []plan.Expr) change {
	return change{node: node, action: action, rowID: w.row.locator.Ref(), origin: w.row.origin, values: values}
}

func (w *writer) oldValues() []plan.Expr {
	values := refsOf(w.old)
	for i, c := range w.table.Columns {
		values[i] = w.assign(values[i], c.Type, c.Name)
	}
	return values
}

// stored binds an expression from the table's definition, over the given
// row, all of which it may read.
func (w *writer) stored(text string, place clause, row []column) plan.Expr {
	row = mapSlice(row, func(c column) column { c.denied = nil; return c })
	return w.storedExpr(text, place, &rangeVar{name: w.table.Name, columns: row})
}

// defaultOf returns the default of the column at index i. A generated column's is filled in last.
func (w *writer) defaultOf(i int) plan.Expr {
	c := w.table.Columns[i]
	c.Default = cmp.Or(w.viewDefault(i), c.Default)
	if c.Default == "" && c.Type.Domain() != nil {
		return w.domainDefault(c)
	}
	if c.Default == "" || c.Generated {
		return plan.Null(c.Type)
	}
	if w.defaults[i] == nil || plan.HasSubquery(w.defaults[i]) { // A subquery cannot be in a plan twice.
		w.defaults[i] = w.assign(w.stored(c.Default, "DEFAULT expressions", nil), c.Type, c.Name)
	}
	return w.defaults[i]
}

// newRow computes values over node, as a row of the table.
func (w *writer) newRow(node plan.Node, values []plan.Expr) (plan.Node, []column) {
	p := w.project(node)
	row := slices.Clone(w.old)
	for i, declared := range w.table.Columns {
		row[i].name, row[i].Column = declared.Name, p.fresh(declared.Name, values[i])
	}
	return p.node(), row
}

// finish computes, checks and writes the rows of c. The node yields the columns
// of RETURNING, those of [writer.traces], and receipts.
func (w *writer) finish(c change, returning []*pg.Node) relation {
	p := w.project(w.unlessChangedBefore(c))
	var control []plan.Column
	var action plan.Expr
	if w.part.HasActions {
		control = []plan.Column{p.fresh("origin", c.origin), p.fresh("row_id", c.rowID), p.fresh("action", c.action)}
		action = control[2].Ref()
	}
	node, row := w.newRow(p.node(), c.values)
	var stored []plan.Column
	if w.command != "DELETE" {
		var deleted plan.Expr
		if w.part.Deletes {
			deleted = equals(control[2].Ref(), plan.DeleteRow)
		}
		node = w.enforceOnNew(w.generate(node, row), row, action, len(returning) > 0)
		node = w.constrain(node, row, deleted)
		stored = planColumns(row)
	}
	var unchanged plan.Expr
	if action != nil {
		unchanged = anyOf(equals(action, plan.DeleteRow), equals(action, plan.LockRow))
	}

	node, w.target.top().columns = w.present(node, row, w.checkOption(unchanged))
	w.target.top().padded = nil
	if w.command == "MERGE" {
		w.mergeAction = actionName(control[2].Ref())
		defer func() { w.mergeAction = nil }()
	}
	targets := w.targetList(inReturning, returning)
	returned, outputs := mapSlice(targets, w.output), mapSlice(exprsOf(targets), w.typed)
	outputs = append(outputs, w.traces(row, control)...)
	write := w.passing(node, slices.Concat(stored, control), outputs, c.onlyLocks)
	for i := range returned {
		returned[i].Column = write.Columns()[i]
	}
	return relation{write, returned}
}

// passing returns a node that writes some columns. It yields outputs for each
// row but those that onlyLocks, which may be nil, is true for.
func (w *writer) passing(input plan.Node, from []plan.Column, outputs []plan.Expr, onlyLocks plan.Expr) plan.Node {
	p := w.project(input)
	var pass []plan.Column
	for _, e := range outputs {
		if onlyLocks != nil {
			e = onlyIf(not(onlyLocks), e)
		}
		pass = append(pass, p.column(e))
	}
	if onlyLocks == nil || len(pass) == 0 {
		return w.newWrite(w.part, p.node(), from, pass)
	}
	pass = append(pass, p.fresh("only_locks", onlyLocks))
	write := w.newWrite(w.part, p.node(), from, pass)
	affected := filter(write, isNotFalse(not(write.Passed[len(outputs)].Ref())))
	return only(affected, slices.Concat(write.Passed[:len(outputs)], write.Cols))
}

// secondTime returns an expression that fails on a row that the statement has already changed.
func (w *writer) secondTime() plan.Expr {
	command := w.command
	if command == "INSERT" {
		command = "ON CONFLICT DO UPDATE"
	}
	failure := pgerror.New(pgerror.CardinalityViolation, "%s command cannot affect row a second time", command)
	return w.reject(failure, plan.Null(types.Text))
}

// generate computes the generated columns of row.
func (w *writer) generate(node plan.Node, row []column) plan.Node {
	p := w.project(node)
	given := slices.Clone(row)
	for i, c := range w.table.Columns {
		if c.Generated {
			row[i].Column = p.fresh(c.Name, w.assign(w.stored(c.Default, "column generation expressions", given), c.Type, c.Name))
		}
	}
	return p.node()
}

// constrain makes node fail on a row that breaks NOT NULL or a CHECK, unless exempt, which may be nil, is true for it.
func (w *writer) constrain(node plan.Node, row []column, exempt plan.Expr) plan.Node {
	// An error must not show old values that the role cannot read.
	showsRow := len(w.part.Assigned) == 0 || !slices.ContainsFunc(row, func(c column) bool { return c.denied != nil })
	showsRow = showsRow && len(w.layers) == 0 && w.table.RowSecurity == nil && !w.table.HidesRows
	var conds []plan.Expr
	require := func(holds plan.Expr, failure *pgerror.Error) {
		var failing plan.Expr = plan.Null(types.Text)
		if showsRow {
			failing = w.cast(w.record(anonymous(refsOf(row))), types.Text, nowhere)
		}
		failure.Schema, failure.Table = w.table.Schema, w.table.Name
		terms := []plan.Expr{holds, w.reject(failure, failing)}
		if exempt != nil {
			terms = slices.Insert(terms, 0, exempt)
		}
		conds = append(conds, anyOf(terms...))
	}
	for i, c := range w.table.Columns {
		if c.NotNull {
			failure := pgerror.New(pgerror.NotNullViolation,
				"null value in column \"%s\" of relation \"%s\" violates not-null constraint", c.Name, w.table.Name)
			failure.Column = c.Name
			require(isNotNull(row[i].Ref()), failure)
		}
	}
	for _, check := range slices.SortedFunc(slices.Values(w.table.Checks), func(a, b Check) int { return strings.Compare(a.Name, b.Name) }) {
		failure := pgerror.New(pgerror.CheckViolation,
			"new row for relation \"%s\" violates check constraint \"%s\"", w.table.Name, check.Name)
		failure.Constraint = check.Name
		require(isNotFalse(w.condition("CHECK", w.stored(check.Expr, "check constraints", row))), failure)
	}
	if len(conds) == 0 {
		return node
	}
	return &plan.Filter{Input: node, Conds: conds}
}

func equals(e plan.Expr, n int) plan.Expr {
	return &plan.Compare{Op: plan.Eq, Left: e, Right: &plan.Const{T: e.Type(), Value: types.IntValue(n)}}
}
