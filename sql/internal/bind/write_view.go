package bind

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql/internal/parse"
)

// A write to a view is a write to the one table beneath it. The writer works on that table's
// rows throughout, and presents them as the view does wherever the statement can read them.

// viewLayer is one of the views that a statement writes through.
type viewLayer struct {
	view  *Relation
	query *pg.SelectStmt
	// below is the table or view in its FROM, and seen is the same with the columns that the query knows.
	below, seen *Relation
	// checks says that new rows must satisfy its WHERE.
	checks bool
	// stored has, for each of its columns, the position of the table's that it shows, or -1.
	stored []int
}

// NotUpdatable says why a view with some query cannot be written, or returns "" if it can.
func NotUpdatable(query *pg.SelectStmt, functions *function.Table) string {
	switch {
	case len(query.DistinctClause) > 0:
		return "Views containing DISTINCT are not automatically updatable."
	case len(query.GroupClause) > 0:
		return "Views containing GROUP BY are not automatically updatable."
	case query.HavingClause != nil:
		return "Views containing HAVING are not automatically updatable."
	case query.Op != pg.SetOperation_SETOP_NONE:
		return "Views containing UNION, INTERSECT, or EXCEPT are not automatically updatable."
	case query.WithClause != nil:
		return "Views containing WITH are not automatically updatable."
	case query.LimitCount != nil || query.LimitOffset != nil:
		return "Views containing LIMIT or OFFSET are not automatically updatable."
	case len(query.WindowClause) > 0 || callsOverRows(query.TargetList, functions):
		return overRows
	case len(query.FromClause) != 1 || query.FromClause[0].GetRangeVar() == nil:
		return "Views that do not select from a single table or view are not automatically updatable."
	}
	return ""
}

const overRows = "Views that return aggregate, window or set-returning functions are not automatically updatable."

// callsOverRows reports whether a select list, outside its subqueries, calls a built-in function that is not scalar.
func callsOverRows(targets []*pg.Node, functions *function.Table) (found bool) {
	inSubquery := map[*pg.Node]bool{}
	isScalar := func(f *function.Func) bool { return f.Aggregate == nil && f.Set == nil && !f.Window }
	for _, target := range targets {
		pgtree.EachNode(target.ProtoReflect(), func(node *pg.Node) {
			if link := node.GetSubLink(); link != nil && !inSubquery[node] {
				pgtree.EachNode(link.Subselect.ProtoReflect(), func(inner *pg.Node) { inSubquery[inner] = true })
			}
			call := node.GetFuncCall()
			if call == nil || inSubquery[node] || len(call.Funcname) > 1 && stringOf(call.Funcname[0]) != "pg_catalog" {
				return
			}
			overloads := functions.Named(lastString(call.Funcname))
			found = found || call.Over != nil || len(overloads) > 0 && !slices.ContainsFunc(overloads, isScalar)
		})
	}
	return found
}

func (w *writer) refuseView(view *Relation, reason string) {
	verb := map[string]string{
		"INSERT": "insert into", "UPDATE": "update", "DELETE": "delete from", "MERGE": "merge into",
	}
	w.report(pgerror.New(pgerror.ObjectNotInPrerequisiteState, "cannot %s view \"%s\"", verb[w.command], view.Name).
		WithDetail("%s", reason), nowhere)
}

// inView runs bind where the names of a view's query mean what they should.
func (b *binder) inView(view *Relation, bind func()) {
	if slices.ContainsFunc(b.views, func(v *Relation) bool { return v.Schema == view.Schema && v.Name == view.Name }) {
		b.report(errViewRecursion(view), nowhere)
	}
	b.grow(len(view.View))
	level, catalog, views := b.level, b.catalog, b.views
	b.level, b.views = nil, append(b.views, view)
	if view.ViewCatalog != nil {
		b.catalog = view.ViewCatalog
	}
	b.inStoredText(bind)
	b.level, b.catalog, b.views = level, catalog, views
}

func errViewRecursion(view *Relation) error {
	return pgerror.New(pgerror.InvalidObjectDefinition,
		"infinite recursion detected in rules for relation \"%s\"", view.Name)
}

// viewQuery parses the query of a view. It returns nil if that fails.
func (b *binder) viewQuery(view *Relation) *pg.SelectStmt {
	statements, err := parse.Statements(view.View)
	if err == nil && (len(statements) != 1 || statements[0].Node.GetSelectStmt() == nil) {
		err = pgerror.Internal("the text of view \"%s\" is not a query", view.Name)
	}
	if err != nil {
		b.report(err, nowhere)
		return nil
	}
	return statements[0].Node.GetSelectStmt()
}

// current returns a relation that stored text has named, with the columns that it has today.
func (w *writer) current(seen *Relation) *Relation {
	if seen != nil && seen.Reopen != nil {
		return w.reopen(seen)
	}
	if seen == nil || seen.Current == nil {
		return seen
	}
	w.isTransient = true
	now, err := seen.Current(w.ctx)
	if err != nil {
		w.report(err, nowhere)
	}
	return now
}

// descend makes the relation in the FROM of a view the one to be written.
func (w *writer) descend() {
	layer := &viewLayer{view: w.table, checks: w.table.CheckOption != ""}
	for _, above := range w.layers {
		layer.checks = layer.checks || above.view.CheckOption == "cascaded"
		if above.view.OID == layer.view.OID {
			w.report(errViewRecursion(layer.view), nowhere)
		}
	}
	w.inView(layer.view, func() {
		if layer.query = w.viewQuery(layer.view); layer.query == nil {
			return
		}
		if reason := NotUpdatable(layer.query, w.env.Functions); reason != "" {
			w.refuseView(layer.view, reason)
			return
		}
		layer.seen = w.lookup(layer.query.FromClause[0].GetRangeVar(), w.catalog.Target)
		layer.below = w.current(layer.seen)
		if layer.below != nil && layer.below.External != nil {
			layer.seen = layer.below // It has the same columns, but for a hidden one.
		}
	})
	if w.err == nil && layer.below.Table != nil && !layer.below.Writable {
		w.refuseView(layer.view,
			"Views that do not select from a table that can be written are not automatically updatable.")
	}
	if w.err == nil {
		w.layers, w.table = append(w.layers, layer), layer.below
	}
}

// restriction applies the WHERE of a view, which bind returns and which may be nil, to some rows.
type restriction func(layer *viewLayer, node plan.Node, bind func() plan.Expr) plan.Node

// present returns a row of the table as the statement's own target shows it. restrict may be nil.
func (w *writer) present(node plan.Node, row []column, restrict restriction) (plan.Node, []column) {
	stored := planColumns(row)
	for _, layer := range slices.Backward(w.layers) {
		w.inView(layer.view, func() {
			w.level = &level{clause: inSelectList}
			w.level.visible = w.declare(relation{node, layer.known(row)}, layer.rangeVar(), layer.from().Alias).entries
			if restrict != nil {
				node = restrict(layer, node, func() plan.Expr { return w.where(layer.query.WhereClause) })
			}
			node, row = w.viewColumns(layer, node)
		})
		layer.stored = mapSlice(row, func(c column) int { return plan.IndexOf(stored, c.ID) })
	}
	return node, row
}

func (l *viewLayer) from() *pg.RangeVar { return l.query.FromClause[0].GetRangeVar() }

func (l *viewLayer) rangeVar() *rangeVar {
	return &rangeVar{name: l.from().Relname, schema: l.seen.Schema}
}

// known returns a row of the relation below with the columns that the view's query knows.
func (l *viewLayer) known(row []column) []column {
	return mapSlice(l.seen.Columns, func(seen Column) column {
		i := slices.IndexFunc(l.below.Columns, func(c Column) bool {
			return c.Number == seen.Number && (c.Number != 0 || c.Name == seen.Name) // A catalog need not number them.
		})
		if i < 0 || i >= len(row) {
			return column{hidden: true} // It has been dropped, so the query does not read it.
		}
		c := row[i]
		c.name, c.hidden, c.denied = seen.Name, seen.Hidden, nil
		return c
	})
}

// viewColumns computes the select list of a view over node.
func (w *writer) viewColumns(layer *viewLayer, node plan.Node) (plan.Node, []column) {
	targets, view := w.targetList(inSelectList, layer.query.TargetList), layer.view
	if lv := w.level; len(lv.aggregates)+len(lv.windows)+len(lv.sets) > 0 {
		w.refuseView(view, overRows)
	}
	if w.err != nil {
		return node, nil
	}
	p := w.project(node)
	row := make([]column, min(len(targets), len(view.Columns)))
	for i := range row {
		row[i] = w.output(targets[i])
		row[i].Column, row[i].name = p.named(targets[i].name, w.typed(targets[i].expr)), view.Columns[i].Name
		row[i].table, row[i].number, row[i].source, row[i].denied = view.OID, int16(i+1), nil, view.refusal("SELECT", i)
	}
	return p.node(), row
}

// showsOnly is the restriction for the rows that a statement can find.
func showsOnly(layer *viewLayer, node plan.Node, where func() plan.Expr) plan.Node {
	if node = filter(node, where()); layer.view.Barrier {
		return &plan.Barrier{Input: node}
	}
	return node
}

// checkOption returns the restriction for new rows. exempt, which may be nil, is true for those that are not stored.
func (w *writer) checkOption(exempt plan.Expr) restriction {
	return func(layer *viewLayer, node plan.Node, where func() plan.Expr) plan.Node {
		if !layer.checks || layer.query.WhereClause == nil || w.command == "DELETE" {
			return node
		}
		failure := pgerror.New(pgerror.WithCheckOptionViolation,
			"new row violates check option for view \"%s\"", layer.view.Name)
		terms := []plan.Expr{where(), w.reject(failure, plan.Null(types.Text))}
		if exempt != nil {
			terms = slices.Insert(terms, 0, exempt)
		}
		return &plan.Filter{Input: node, Conds: []plan.Expr{anyOf(terms...)}}
	}
}

// named returns the relation that the statement names.
func (w *writer) named() *Relation {
	if len(w.layers) > 0 {
		return w.layers[0].view
	}
	return w.table
}

// storedIn returns the position in the table of the column at index i of the relation that the statement names.
func (w *writer) storedIn(i int, at int32) int {
	if len(w.layers) == 0 || i < 0 {
		return i
	}
	top := w.layers[0]
	if top.stored[i] < 0 {
		w.report(pgerror.New(pgerror.FeatureNotSupported, "cannot %s column \"%s\" of view \"%s\"",
			cmp.Or(map[string]string{"UPDATE": "update"}[w.command], strings.ToLower(w.command)+" into"),
			top.view.Columns[i].Name, top.view.Name).
			WithDetail("View columns that are not columns of their base relation are not updatable."), at)
	}
	return top.stored[i]
}

// demandOfViews fails unless each view lets a command use the table's column at a position, or [AnyColumn].
func (w *writer) demandOfViews(command string, position int) {
	for _, layer := range w.layers {
		i := AnyColumn
		if position != AnyColumn {
			i = slices.Index(layer.stored, position)
		}
		if err := layer.view.refusal(command, i); err != nil {
			w.report(err, nowhere)
		}
	}
}

// demandReads fails if the statement reads through views whose owners may not read what they show.
func (w *writer) demandReads() {
	if len(w.layers) == 0 || !w.target.top().isRead {
		return
	}
	// Binding the view as a query checks each reader's right to every column that it uses.
	w.view(w.named())
}

// viewDefault returns the default that the outermost view to have any gives the table's column at a position, or "".
func (w *writer) viewDefault(position int) string {
	for _, layer := range w.layers {
		for i, stored := range layer.stored {
			if text := layer.view.Columns[i].Default; stored == position && text != "" {
				return text
			}
		}
	}
	return ""
}

// hidesDefault reports whether SET ... = DEFAULT makes the table's column at a position NULL.
// As in PostgreSQL, it means the default of the view that is named, even if that has none.
func (w *writer) hidesDefault(position int) bool {
	if c := w.table.Columns[position]; len(w.layers) == 0 || c.Generated || c.AlwaysIdentity {
		return false
	}
	top := w.layers[0]
	return top.view.Columns[slices.Index(top.stored, position)].Default == ""
}
