package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
)

// tracker adds the columns of SEARCH and CYCLE to the terms of a recursive
// query. Each is computed from the row's own columns and from its value in the
// row that this one was derived from.
type tracker struct {
	*binder
	search *pg.CTESearchClause
	cycle  *pg.CTECycleClause
	// searched and cycled are the positions of the columns that the clauses list.
	searched, cycled []int
	// marks are the values of the cycle mark in a row that closes a cycle, and in any other.
	marks []plan.Expr
	// names are those of the added columns: the sequence, and then the mark and the path.
	names []string
}

// track checks the SEARCH and CYCLE of c against its columns. It returns nil if there is neither.
func (b *binder) track(c *cte, stmt *pg.SelectStmt, columns []column) *tracker {
	t := &tracker{binder: b, search: c.syntax.SearchClause, cycle: c.syntax.CycleClause}
	if t.search == nil && t.cycle == nil {
		return nil
	}
	if stmt.Larg.Op != pg.SetOperation_SETOP_NONE {
		b.unsupported(nowhere, "SEARCH or CYCLE with a set operation on the left of the UNION")
	}
	if stmt.Rarg.Op != pg.SetOperation_SETOP_NONE {
		b.fail(nowhere, pgerror.SyntaxError, "with a SEARCH or CYCLE clause, the right side of the UNION must be a SELECT")
	}
	if t.search != nil {
		t.searched = t.positions("search", t.search.SearchColList, columns, t.search.Location)
		t.addName(t.search.SearchSeqColumn, columns, t.search.Location)
	}
	if t.cycle != nil {
		t.marks, _ = b.unify("CYCLE", b.exprs([]*pg.Node{t.cycle.CycleMarkValue, t.cycle.CycleMarkDefault}))
		b.checkEquality(t.marks[0].Type(), nowhere)
		t.cycled = t.positions("cycle", t.cycle.CycleColList, columns, t.cycle.Location)
		t.addName(t.cycle.CycleMarkColumn, columns, t.cycle.Location)
		t.addName(t.cycle.CyclePathColumn, columns, t.cycle.Location)
	}
	return t
}

func columnNamed(columns []column, name string) int {
	return slices.IndexFunc(columns, func(c column) bool { return c.name == name })
}

func (t *tracker) positions(kind string, names []*pg.Node, columns []column, at int32) []int {
	var positions []int
	for _, name := range stringsOf(names) {
		i := columnNamed(columns, name)
		if i < 0 {
			t.fail(at, pgerror.SyntaxError, "%s column \"%s\" not in WITH query column list", kind, name)
		} else if slices.Contains(positions, i) {
			t.fail(at, pgerror.DuplicateColumn, "%s column \"%s\" specified more than once", kind, name)
		}
		positions = append(positions, i)
	}
	return positions
}

func (t *tracker) addName(name string, columns []column, at int32) {
	if columnNamed(columns, name) >= 0 || slices.Contains(t.names, name) {
		t.fail(at, pgerror.SyntaxError, "column name \"%s\" of SEARCH or CYCLE is already used in the WITH query", name)
	}
	t.names = append(t.names, name)
}

// pick returns the listed columns of row as the fields of a record.
func pick(row []plan.Column, positions []int) []target {
	return mapSlice(positions, func(i int) target { return target{name: row[i].Name, expr: row[i].Ref()} })
}

func (t *tracker) pathOf(row []plan.Column, positions []int) plan.Expr {
	step := t.record(pick(row, positions))
	return t.arrayOf([]plan.Expr{step}, step.Type())
}

func (t *tracker) levelOf(depth plan.Expr, row []plan.Column) plan.Expr {
	return t.record(append([]target{{name: "*DEPTH*", expr: depth}}, pick(row, t.searched)...))
}

// seed returns the first term with the added columns after those of row.
func (t *tracker) seed(node plan.Node, row []plan.Column) (plan.Node, []plan.Column) {
	var added []plan.Expr
	if t.search.GetSearchBreadthFirst() {
		added = append(added, t.levelOf(plan.Int8(0), row))
	} else if t.search != nil {
		added = append(added, t.pathOf(row, t.searched))
	}
	if t.cycle != nil {
		added = append(added, t.marks[1], t.pathOf(row, t.cycled))
	}
	return t.extend(node, row, added)
}

// step is seed for the second term, whose row ends with the added columns of the row before.
func (t *tracker) step(node plan.Node, row []plan.Column) (plan.Node, []plan.Column) {
	own := len(row) - len(t.names)
	var added []plan.Expr
	if sequence := row[own].Ref(); t.search.GetSearchBreadthFirst() {
		added = append(added, t.levelOf(t.operator("+", t.field(sequence, 0), plan.Int8(1), nowhere), row))
	} else if t.search != nil {
		added = append(added, t.call("array_cat", nowhere, sequence, t.pathOf(row, t.searched)))
	}
	if t.cycle != nil {
		mark, trail := row[len(row)-2].Ref(), row[len(row)-1].Ref()
		node = filter(node, t.compare(plan.Ne, mark, t.marks[0], nowhere))
		seen := &plan.AnyElement{Array: trail, Element: t.ids.Column("element", trail.T.Element())}
		seen.Test = t.compare(plan.Eq, t.record(pick(row, t.cycled)), seen.Element.Ref(), nowhere)
		added = append(added,
			&plan.Case{Whens: []plan.When{{Cond: seen, Result: t.marks[0]}}, Else: t.marks[1], T: mark.T},
			t.call("array_cat", nowhere, trail, t.pathOf(row, t.cycled)))
	}
	return t.extend(node, row[:own], added)
}

func (t *tracker) extend(node plan.Node, row []plan.Column, added []plan.Expr) (plan.Node, []plan.Column) {
	p := t.project(node)
	row = slices.Clip(row)
	for i, e := range added {
		row = append(row, p.fresh(t.names[i], e))
	}
	return p.node(), row
}

// carriedTargets returns the added columns of c as the current query reads
// them, for the second term to pass on.
func (b *binder) carriedTargets(c *cte) []target {
	for _, table := range b.level.declared {
		if table.recursion != c {
			continue
		}
		var targets []target
		for i := range table.columns {
			if column := &table.columns[i]; column.hidden {
				targets = append(targets, target{name: column.name, expr: b.read(b.level, table, column)})
			}
		}
		return targets
	}
	if c.selfUses > 0 {
		b.unsupported(nowhere, "SEARCH or CYCLE where the recursive reference to \"%s\" is not in the top-level SELECT", c.syntax.Ctename)
	}
	return nil
}
