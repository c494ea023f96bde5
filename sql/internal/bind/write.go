package bind

import (
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function/conditional"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql/internal/parse"
)

// writer binds one INSERT, UPDATE, DELETE or MERGE.
type writer struct {
	*binder
	command string
	table   *Relation
	// target reads the table, with rowID besides its columns.
	target source
	rowID  plan.Column
	// defaults holds the defaults bound so far, by column.
	defaults map[int]plan.Expr
}

// change says what happens to each row of node.
type change struct {
	node          plan.Node
	action, rowID plan.Expr
	// values has the new row or, for a delete, the old one.
	values []plan.Expr
}

// modification is what the trees of the four statements share.
type modification interface {
	GetRelation() *pg.RangeVar
	GetWithClause() *pg.WithClause
	GetReturningList() []*pg.Node
}

func (b *binder) write(node *pg.Node) *Query {
	stmt, ok := payload(node).Interface().(modification)
	if !ok {
		b.report(pgerror.Internal("%s is not a query", syntaxName(node)), nowhere)
		return nil
	}
	lv := b.push()
	defer b.pop()
	b.with(stmt.GetWithClause())
	w := &writer{binder: b, command: strings.ToUpper(strings.TrimSuffix(syntaxName(node), "Stmt")), defaults: map[int]plan.Expr{}}
	if w.open(stmt.GetRelation()); b.err != nil {
		return nil
	}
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
		return nil
	}
	root, returned := w.finish(c, stmt.GetReturningList())
	return &Query{Plan: plan.Query{Root: lv.underCTEs(root)}, Fields: fieldsOf(returned), Write: &Write{Command: w.command, Table: w.table}}
}

// open finds the table to be written.
func (w *writer) open(name *pg.RangeVar) {
	if w.table = w.lookup(name, w.catalog.Target); w.table != nil && w.command != "MERGE" {
		w.demand(w.command, AnyColumn)
	}
	switch {
	case w.err != nil:
	case w.table.Table == nil:
		w.unsupported(name.Location, "%s on view \"%s\"", w.command, w.table.Name)
	case !w.table.Writable:
		w.report(pgerror.New(pgerror.WrongObjectType, "cannot change the rows of \"%s\"", w.table.Name).
			WithDetail("Only tables made by CREATE TABLE can be written."), name.Location)
	default:
		w.target = w.binder.table(w.table, name)
		scan := w.target.node.(*plan.Scan)
		w.rowID = w.ids.Column("row_id", types.Int8)
		scan.Cols, scan.Fields = append(scan.Cols, w.rowID), append(scan.Fields, len(w.table.Columns))
	}
}

// withTables joins the target with the other tables of UPDATE or DELETE, and
// keeps one match for each of its rows.
func (w *writer) withTables(tables []*pg.Node, where *pg.Node) plan.Node {
	node := w.from(w.target, []entry{{rangeVar: w.target.top(), forbidden: true}}, tables)
	w.markPadding()
	if node = filter(node, w.where(where)); len(tables) == 0 {
		return node
	}
	return w.firstOfEach(node, []plan.Column{w.rowID}, nil)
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
	return change{w.withTables(stmt.UsingClause, stmt.WhereClause), integer(DeleteRow), w.rowID.Ref(), w.oldValues()}
}

func (w *writer) oldValues() []plan.Expr {
	values := refsOf(w.target.top().columns)
	for i, c := range w.table.Columns {
		values[i] = w.assign(values[i], c.Type, c.Name)
	}
	return values
}

// stored binds an expression from the table's definition, over the given
// row, all of which it may read.
func (w *writer) stored(text string, place clause, row []column) plan.Expr {
	row = mapSlice(row, func(c column) column { c.denied = nil; return c })
	e := invalid()
	w.inStoredText(func() {
		node, err := parse.Expr(text)
		if err != nil {
			w.report(err, nowhere)
			return
		}
		e = w.standalone(node, place, &rangeVar{name: w.table.Name, columns: row})
	})
	return e
}

// defaultOf returns the default of the column at index i. A generated column's is filled in last.
func (w *writer) defaultOf(i int) plan.Expr {
	c := w.table.Columns[i]
	if c.Default == "" || c.Generated {
		return plan.Null(c.Type)
	}
	if w.defaults[i] == nil {
		w.defaults[i] = w.assign(w.stored(c.Default, "DEFAULT expressions", nil), c.Type, c.Name)
	}
	return w.defaults[i]
}

// finish computes and checks the rows of c, and binds RETURNING over them.
func (w *writer) finish(c change, returning []*pg.Node) (plan.Node, []column) {
	p := w.project(c.node)
	action, rowID := p.fresh("action", c.action), p.fresh("row_id", c.rowID)
	row := slices.Clone(w.target.top().columns)
	for i, declared := range w.table.Columns {
		row[i].name, row[i].Column = declared.Name, p.fresh(declared.Name, c.values[i])
	}
	node := p.node()
	values := make([]plan.Expr, len(row))
	if w.command != "DELETE" {
		node = w.constrain(w.generate(node, row), row, action)
	}
	for i, c := range row {
		if values[i] = c.Ref(); w.command == "DELETE" {
			values[i] = plan.Null(c.T)
		}
	}

	w.target.top().columns, w.target.top().padded = row, nil
	if w.command == "MERGE" {
		w.mergeAction = actionName(action.Ref())
		defer func() { w.mergeAction = nil }()
	}
	targets := w.targetList(inReturning, returning)
	returned := mapSlice(targets, w.output)
	all := slices.Concat([]column{{name: action.Name}, {name: rowID.Name}}, row, returned)
	p = w.project(node)
	w.fill(p, all, slices.Concat([]plan.Expr{action.Ref(), rowID.Ref()}, values, mapSlice(exprsOf(targets), w.typed)))
	return only(p.node(), planColumns(all)), all[FirstValueColumn+len(row):]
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

// constrain makes node fail on a row that breaks NOT NULL or a CHECK.
func (w *writer) constrain(node plan.Node, row []column, action plan.Column) plan.Node {
	var conds []plan.Expr
	require := func(holds plan.Expr, code pgerror.Code, format string, args ...any) {
		var failing plan.Expr = plan.Null(types.Text)
		if w.command == "INSERT" || !slices.ContainsFunc(row, func(c column) bool { return c.denied != nil }) { // or the error would show what the role cannot read
			failing = w.cast(w.record(anonymous(refsOf(row))), types.Text, nowhere)
		}
		terms := []plan.Expr{holds, w.builtinCall(conditional.Reject, types.Bool, text(string(code)), text(fmt.Sprintf(format, args...)), failing)}
		if w.command == "MERGE" {
			terms = slices.Insert(terms, 0, equals(action.Ref(), DeleteRow))
		}
		conds = append(conds, anyOf(terms...))
	}
	for i, c := range w.table.Columns {
		if c.NotNull {
			require(isNotNull(row[i].Ref()), pgerror.NotNullViolation,
				"null value in column \"%s\" of relation \"%s\" violates not-null constraint", c.Name, w.table.Name)
		}
	}
	for _, check := range slices.SortedFunc(slices.Values(w.table.Checks), func(a, b Check) int { return strings.Compare(a.Name, b.Name) }) {
		require(isNotFalse(w.condition("CHECK", w.stored(check.Expr, "check constraints", row))), pgerror.CheckViolation,
			"new row for relation \"%s\" violates check constraint \"%s\"", w.table.Name, check.Name)
	}
	if len(conds) == 0 {
		return node
	}
	return &plan.Filter{Input: node, Conds: conds}
}

func equals(e plan.Expr, n int) plan.Expr {
	return &plan.Compare{Op: plan.Eq, Left: e, Right: &plan.Const{T: e.Type(), Value: types.IntValue(n)}}
}
