package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// Rows is a relation that a [Builder] works on.
type Rows struct {
	Node plan.Node
	// Columns are some of the node's, in any order and any number of times.
	Columns []plan.Column
}

// NoRows returns the stand-in for a relation that failed to bind.
func NoRows() Rows { return Rows{Node: plan.OneRow()} }

// Refs returns the expression that reads each column.
func (r Rows) Refs() []plan.Expr {
	return mapSlice(r.Columns, func(c plan.Column) plan.Expr { return c.Ref() })
}

func rowsOf(rel relation) Rows { return Rows{rel.node, planColumns(rel.columns)} }

// HasTable reports whether [Builder.Table] would find anything, even if it may not be read.
func (u Builder) HasTable(schema, name string) bool {
	found, err := u.b.catalog.Relation(u.b.ctx, schema, name)
	return found != nil || err != nil && pgerror.CodeOf(err) != pgerror.InvalidSchemaName
}

// Table reads a table or view of the catalog. Its columns have their own names.
func (u Builder) Table(database, schema, name string) Rows {
	found := u.b.namedRelation(&pg.RangeVar{Catalogname: database, Schemaname: schema, Relname: name, Location: nowhere})
	return Rows{found.node, mapSlice(found.top().columns, func(c column) plan.Column {
		c.Name = c.name
		return c.Column
	})}
}

// Scan reads a table that is in no catalog.
func (u Builder) Scan(name string, table plan.Table) Rows {
	return rowsOf(u.b.scan(&Relation{Name: name, Table: table}))
}

// Values yields rows, each of which has an expression for each of the types.
func (u Builder) Values(rows [][]plan.Expr, ts []types.Type) Rows {
	node := &plan.Values{Rows: rows}
	for i, t := range ts {
		if len(rows) > 0 {
			var cells []plan.Expr
			cells, t = u.b.unify("VALUES", mapSlice(rows, func(row []plan.Expr) plan.Expr { return u.Cast(row[i], t) }))
			for j, cell := range cells {
				rows[j][i] = cell
			}
		}
		node.Cols = append(node.Cols, u.b.ids.Column("column", t))
	}
	return Rows{node, node.Cols}
}

// Project yields a column for each of exprs.
func (u Builder) Project(input plan.Node, exprs []plan.Expr) Rows {
	p := u.b.project(input)
	columns := mapSlice(exprs, func(e plan.Expr) plan.Column {
		if ref, ok := e.(*plan.Ref); ok && p.has.Has(ref.ID) {
			return ref.Column
		}
		return p.fresh("expr", u.b.typed(e))
	})
	return Rows{only(p.node(), distinct(columns)), columns}
}

// Exact returns a node that yields just the columns of rows, all different and in order.
func (u Builder) Exact(rows Rows) plan.Node { return u.exactly(rows).node }

func (u Builder) exactly(rows Rows) relation {
	if len(rows.Columns) > maxColumns {
		u.b.fail(nowhere, pgerror.TooManyColumns, "target lists can have at most %d entries", maxColumns)
	}
	columns := mapSlice(rows.Columns, func(c plan.Column) column { return column{name: c.Name} })
	p := u.b.project(rows.Node)
	u.b.fill(p, columns, rows.Refs())
	return relation{only(p.node(), planColumns(columns)), columns}
}

// Filter keeps the rows for which cond is true.
func (u Builder) Filter(rows Rows, cond plan.Expr) Rows {
	return Rows{filter(rows.Node, u.Condition("a filter", cond)), rows.Columns}
}

// SortKey is an expression to order by.
type SortKey struct {
	Expr                   plan.Expr
	Descending, NullsFirst bool
}

func (u Builder) sortKeys(keys []SortKey) []sortKey {
	return mapSlice(keys, func(k SortKey) sortKey {
		return sortKey{expr: u.key(k.Expr), descending: k.Descending, nullsFirst: k.NullsFirst}
	})
}

// key returns e as something that rows are ordered or told apart by.
func (u Builder) key(e plan.Expr) plan.Expr {
	e = u.b.typed(e)
	u.b.checkEquality(e.Type(), nowhere)
	return e
}

// Sort orders rows.
func (u Builder) Sort(rows Rows, keys []SortKey) Rows {
	p := u.b.project(rows.Node)
	order := p.sortKeys(u.sortKeys(keys))
	return Rows{u.b.sortAndLimit(p.node(), order, limit{}, nil), rows.Columns}
}

// Limit skips offset rows and yields at most count. Either may be nil.
func (u Builder) Limit(rows Rows, count, offset plan.Expr) Rows {
	for _, bound := range []*plan.Expr{&count, &offset} {
		if *bound == nil {
			continue
		}
		if *bound = u.b.argumentOf("LIMIT", *bound, types.Int8); plan.HasSubquery(*bound) {
			u.b.unsupported(nowhere, "a subquery as a number of rows")
		}
	}
	return Rows{&plan.Limit{Input: rows.Node, Count: count, Offset: offset}, rows.Columns}
}

// Combine applies a set operation to one or more inputs, from left to right.
func (u Builder) Combine(op pg.SetOperation, all bool, inputs ...Rows) Rows {
	b := u.b
	if len(inputs) > maxDepth {
		b.fail(nowhere, pgerror.StatementTooComplex, "a set operation can have at most %d inputs", maxDepth)
		return NoRows()
	}
	result := b.branchesOf(u.exactly(inputs[0]))
	for _, input := range inputs[1:] {
		result = b.combine(&pg.SelectStmt{Op: op, All: all}, result, b.branchesOf(u.exactly(input)))
	}
	return rowsOf(b.finish(result))
}

// Measure is a call of an aggregate function.
type Measure struct {
	Name     string
	Args     []plan.Expr
	Distinct bool
	// Filter may be nil.
	Filter plan.Expr
	Order  []SortKey
}

// Grouping says how to group rows.
type Grouping struct {
	Keys []plan.Expr
	// Sets has, for each of one or more grouping sets, the positions of its keys.
	Sets [][]int
	// Labels, if not nil, has an integer for the rows of each set.
	Labels []int
}

// Aggregate yields the keys, the measures and, if there are any, the labels.
func (u Builder) Aggregate(input plan.Node, by Grouping, measures []Measure) Rows {
	b := u.b
	lv := b.push()
	defer b.pop()
	if len(by.Sets) > maxGroupingSets {
		b.fail(nowhere, pgerror.StatementTooComplex, "too many grouping sets present (maximum %d)", maxGroupingSets)
	}
	if len(by.Keys)+len(measures) > maxColumns {
		b.fail(nowhere, pgerror.TooManyColumns, "an aggregation can have at most %d columns", maxColumns)
	}
	g := &grouping{keys: mapSlice(by.Keys, u.key), sets: by.Sets}
	s := &selection{targets: anonymous(g.keys)}
	lv.aggregates = mapSlice(measures, u.aggregateCall)
	results := mapSlice(lv.aggregates, func(call *aggregateCall) plan.Column { return call.result })
	if by.Labels != nil {
		lv.groupings = []*groupingCall{{result: b.ids.Column("grouping", types.Int4), labels: by.Labels}}
		results = append(results, lv.groupings[0].result)
	}
	if !b.grow(len(by.Sets) * (len(by.Keys) + len(measures))) {
		return NoRows()
	}
	node := b.aggregate(input, g, s)
	return u.Project(node, append(exprsOf(s.targets), Rows{Columns: results}.Refs()...))
}

func (u Builder) aggregateCall(m Measure) *aggregateCall {
	r := u.resolve(m.Name, m.Args, "an aggregate", func(f *function.Func) bool { return f.Aggregate != nil })
	call := &aggregateCall{result: u.b.ids.Column(m.Name, r.result), f: r.f, args: r.args, distinct: m.Distinct, order: u.sortKeys(m.Order)}
	if r.f == nil {
		return call
	}
	if m.Filter != nil {
		call.filter = u.Condition("FILTER", m.Filter)
	}
	if r.f.Aggregate.WithinGroup {
		call.direct = r.f.Aggregate.DirectArgs
		call.order = mapSlice(r.args[call.direct:], func(arg plan.Expr) sortKey { return sortKey{expr: u.key(arg)} })
	}
	if m.Distinct {
		u.b.checkDistinctAggregate(call)
	}
	return call
}

// Over is the window of a call.
type Over struct {
	Partition []plan.Expr
	Order     []SortKey
	Frame     plan.Frame
	// Start and End are the offsets of the frame, where it has any.
	Start, End plan.Expr
}

// Windows collects the calls of window functions over one input. The zero value has none.
type Windows struct{ level level }

// WindowCall adds a call to w, and returns its result.
func (u Builder) WindowCall(w *Windows, name string, args []plan.Expr, over Over) plan.Expr {
	b := u.b
	r := u.resolve(name, args, "a window", func(f *function.Func) bool { return f.Window || f.Aggregate != nil && !f.Aggregate.WithinGroup })
	def := &window{partition: mapSlice(over.Partition, u.key), order: u.sortKeys(over.Order), frame: over.Frame}
	offset := func(e plan.Expr) plan.Expr {
		switch {
		case e == nil:
			return nil
		case def.frame.Unit != plan.FrameRange:
			return b.argumentOf("ROWS", e, types.Int8)
		case len(def.order) != 1:
			return b.fail(nowhere, pgerror.WindowingError, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column")
		}
		return b.rangeOffset(def.order[0].expr.Type(), e, nowhere)
	}
	if def.start, def.end = offset(over.Start), offset(over.End); !b.grow(len(w.level.windows)) {
		return invalid()
	}
	defer u.within(w)()
	shared := b.sharedWindow(def)
	call := &windowCall{result: b.ids.Column(name, r.result), f: r.f, args: slices.Clone(r.args), over: def}
	shared.calls = append(shared.calls, call)
	return call.result.Ref()
}

// ComputeWindows returns input with the results of the calls in w.
func (u Builder) ComputeWindows(w *Windows, input plan.Node) plan.Node {
	defer u.within(w)()
	return u.b.computeWindows(input)
}

// within makes the level of w the current one, and returns what switches back.
func (u Builder) within(w *Windows) func() {
	before := u.b.level
	u.b.level = &w.level
	return func() { u.b.level = before }
}
