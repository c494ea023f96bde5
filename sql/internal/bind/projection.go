package bind

import (
	"cmp"
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// projection computes the operands of a node in a Project below it.
type projection struct {
	b     *binder
	input plan.Node
	has   plan.ColumnSet
	added []plan.Item
	// collated are computed from those, to order by.
	collated []plan.Item
}

func (b *binder) project(input plan.Node) *projection {
	return &projection{b: b, input: input, has: plan.SetOf(input.Columns()...)}
}

// column returns a column that holds e, which equal expressions share.
func (p *projection) column(e plan.Expr) plan.Column { return p.named("", e) }

func (p *projection) named(name string, e plan.Expr) plan.Column {
	if ref, ok := e.(*plan.Ref); ok && p.has.Has(ref.ID) {
		return ref.Column
	}
	for _, item := range p.added {
		if item.Expr == e || item.T.Equal(e.Type()) && plan.Equal(item.Expr, e) && !plan.IsVolatile(e) {
			return item.Column
		}
	}
	return p.fresh(name, e)
}

// fresh returns a new column that holds e.
func (p *projection) fresh(name string, e plan.Expr) plan.Column {
	c := p.b.ids.Column(cmp.Or(name, "expr"), e.Type())
	p.added = append(p.added, plan.Item{Column: c, Expr: e})
	if part, ok := p.b.partOf(e); ok {
		p.b.notePart(c, part)
	}
	return c
}

func (p *projection) columns(exprs []plan.Expr) []plan.Column { return mapSlice(exprs, p.column) }

func (p *projection) sortKeys(keys []sortKey) []plan.SortKey {
	return mapSlice(keys, func(k sortKey) plan.SortKey { return p.sortKey(p.column(k.expr), k) })
}

// sortKey orders by a column that holds the expression of k.
func (p *projection) sortKey(c plan.Column, k sortKey) plan.SortKey {
	if k.collated != types.Unknown {
		item := plan.Item{Column: p.b.ids.Column(c.Name, k.collated), Expr: &plan.Cast{Arg: c.Ref(), T: k.collated}}
		p.collated, c = append(p.collated, item), item.Column
	}
	return plan.SortKey{Column: c, Descending: k.descending, NullsFirst: k.nullsFirst}
}

// node returns the input with the added columns.
func (p *projection) node() plan.Node {
	node := p.input
	for _, items := range [...][]plan.Item{p.added, p.collated} {
		if len(items) > 0 {
			node = &plan.Project{Input: node, Items: append(plan.Keep(node.Columns()...), items...)}
		}
	}
	return node
}

// only returns a node that yields just the given columns of input.
func only(input plan.Node, columns []plan.Column) plan.Node {
	if slices.EqualFunc(input.Columns(), columns, func(a, b plan.Column) bool { return a.ID == b.ID }) {
		return input
	}
	return &plan.Project{Input: input, Items: plan.Keep(columns...)}
}

func filter(input plan.Node, cond plan.Expr) plan.Node {
	if cond == nil {
		return input
	}
	return &plan.Filter{Input: input, Conds: plan.Conjuncts(cond)}
}

// distinct returns columns with each only once.
func distinct(columns []plan.Column) []plan.Column {
	var seen plan.ColumnSet
	var kept []plan.Column
	for _, c := range columns {
		if !seen.Has(c.ID) {
			seen.Add(c.ID)
			kept = append(kept, c)
		}
	}
	return kept
}

// renumber returns a new column like each of columns.
func (b *binder) renumber(columns []plan.Column) []plan.Column {
	return mapSlice(columns, func(c plan.Column) plan.Column { return b.ids.Column(c.Name, c.T) })
}

// rank adds a column that numbers the rows of each partition, by the named window function.
func (b *binder) rank(input plan.Node, name string, partition []plan.Column, order []plan.SortKey) (plan.Node, plan.Column) {
	call := plan.WindowCall{Column: b.ids.Column(name, types.Int8), Func: b.builtin(name), Frame: plan.DefaultFrame}
	return &plan.Window{Input: input, PartitionBy: partition, OrderBy: order, Calls: []plan.WindowCall{call}}, call.Column
}

// firstOfEach keeps the first row of each partition.
func (b *binder) firstOfEach(input plan.Node, partition []plan.Column, order []plan.SortKey) plan.Node {
	numbered, number := b.rank(input, "row_number", partition, order)
	return filter(numbered, &plan.Compare{Op: plan.Eq, Left: number.Ref(), Right: plan.Int8(1)})
}
