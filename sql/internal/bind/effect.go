package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// Write is a part of a statement that changes or locks rows: the statement
// itself, a query of its WITH, or a query with FOR UPDATE.
//
// It stands for a [plan.Write], whose Target the caller fills in. That gets a
// value of just the right type for each of the table's columns, unless the part
// only deletes or locks. If HasActions is set, three more columns follow: the
// old row's origin and locator, which are NULL for an insert, and an action such
// as [plan.UpdateRow]. The plan itself fills in defaults, enforces NOT NULL and
// CHECK, and changes no row twice.
type Write struct {
	// Command is INSERT, UPDATE, DELETE, MERGE, or SELECT with its locking clause.
	Command string
	Table   *Relation
	// Receipt is the one column of the node's receipts, by which it is recognised.
	Receipt    plan.Column
	HasActions bool

	Inserts, Deletes bool
	// Assigned has the positions of the columns that an update sets.
	Assigned []int
	// DoNothing says that the rows to lock are those that kept ON CONFLICT DO NOTHING from inserting.
	DoNothing bool

	// The rest is for a locking clause. RowID is the locator in the scan of its
	// table, and Origin the origin of a row of that scan.
	Lock               LockStrength
	NoWait, SkipLocked bool
	RowID              plan.Column
	Origin             plan.Expr

	main bool
	// sharesRows says that an ON CONFLICT of the same statement needs the rows that it stores.
	sharesRows bool
}

// OnlyLocks reports whether w stands for a locking clause.
func (w *Write) OnlyLocks() bool { return w.Lock != 0 }

func (w *Write) removesRows() bool { return w.Deletes || len(w.Assigned) > 0 }

// Main returns the write that the statement itself is, or nil for a SELECT.
func (q *Query) Main() *Write {
	if last := len(q.Writes) - 1; last >= 0 && q.Writes[last].main {
		return q.Writes[last]
	}
	return nil
}

// ChangesRows reports whether any part of the query does more than read and lock.
func (q *Query) ChangesRows() bool {
	return slices.ContainsFunc(q.Writes, func(w *Write) bool { return !w.OnlyLocks() })
}

// Into returns a plan that gives the query's result to the node that store
// makes, and yields only receipts: that node's, and those of the query's own writes.
func (q *Query) Into(ids *plan.IDs, store func(rows plan.Node) plan.Node) plan.Node {
	if len(q.Writes) == 0 {
		return store(q.Plan.Root)
	}
	all := &effect{name: "query", key: ids.Next(), columns: q.Plan.Root.Columns()}
	stored := store(all.rows(ids))
	return &plan.With{
		Key: all.key, Name: all.name, Def: q.Plan.Root, Materialize: true,
		Body: union(ids, []plan.Node{all.receipts(ids), stored}),
	}
}

// effect is a part of a statement that writes, and that the rest may read. It is
// a WITH query of the outermost level, so it runs once and to its end, however
// often and however far it is read. Its rows are results and receipts, as a
// [plan.Write] yields them.
type effect struct {
	name string
	key  int32
	// columns are those of the result, and then the receipt.
	columns []plan.Column
	// part is nil for a locking clause. Its result ends with the columns that [writer.traces] gives.
	part *Write
}

// read returns the rows of an effect that are receipts, or else those that are not.
func (e *effect) read(ids *plan.IDs, receipts bool) plan.Node {
	shared := &plan.Shared{Key: e.key, Name: e.name, From: e.columns}
	for _, c := range e.columns {
		shared.Cols = append(shared.Cols, ids.Column(c.Name, c.T))
	}
	last := len(shared.Cols) - 1
	if receipts {
		return only(filter(shared, isNotNull(shared.Cols[last].Ref())), shared.Cols[last:])
	}
	return only(filter(shared, &plan.IsNull{Arg: shared.Cols[last].Ref()}), shared.Cols[:last])
}

func (e *effect) rows(ids *plan.IDs) plan.Node { return e.read(ids, false) }

func (e *effect) receipts(ids *plan.IDs) plan.Node { return e.read(ids, true) }

// relation returns the result of an effect under the names of some columns, which may be fewer than it has.
func (e *effect) relation(ids *plan.IDs, columns []column) relation {
	node := e.rows(ids)
	columns = slices.Clone(columns)
	for i := range columns {
		columns[i].Column = node.Columns()[i]
	}
	return relation{only(node, planColumns(columns)), columns}
}

// addEffect makes an effect of a node whose last column is a receipt.
func (b *binder) addEffect(name string, node plan.Node) *effect {
	e := &effect{name: name, key: b.ids.Next(), columns: node.Columns()}
	b.effects = append(b.effects, e)
	syntax := &pg.CommonTableExpr{Ctename: name, Ctematerialized: pg.CTEMaterialize_CTEMaterializeAlways}
	b.root.boundCTEs = append(b.root.boundCTEs, &cte{syntax: syntax, key: e.key, def: relation{node: node}, uses: 1})
	return e
}

// withReceipts returns the rows of the statement's body after the receipts of
// all its effects. The last column is for receipts, which the body may have of its own.
func (b *binder) withReceipts(body plan.Node, hasReceipts bool) plan.Node {
	if len(b.effects) == 0 {
		return body
	}
	if !hasReceipts {
		p := b.project(body)
		p.fresh("receipt", plan.Null(types.Bytea))
		body = p.node()
	}
	results := body.Columns()[:len(body.Columns())-1]
	var inputs []plan.Node
	for _, e := range b.effects {
		padded := &plan.Project{Input: e.receipts(b.ids)}
		for _, c := range results {
			padded.Items = append(padded.Items, plan.Item{Column: b.ids.Column(c.Name, c.T), Expr: plan.Null(c.T)})
		}
		padded.Items = append(padded.Items, plan.Keep(padded.Input.Columns()...)...)
		inputs = append(inputs, padded)
	}
	return union(b.ids, append(inputs, body))
}

// union returns the rows of inputs whose columns have the same types.
func union(ids *plan.IDs, inputs []plan.Node) plan.Node {
	u := &plan.Union{Inputs: inputs, From: mapSlice(inputs, plan.Node.Columns)}
	for _, c := range u.From[0] {
		u.Cols = append(u.Cols, ids.Column(c.Name, c.T))
	}
	return u
}

// newWrite returns the node for w, which it adds to the statement.
func (b *binder) newWrite(w *Write, input plan.Node, from, pass []plan.Column) *plan.Write {
	w.Receipt = b.ids.Column("receipt", types.Bytea)
	b.writes = append(b.writes, w)
	return &plan.Write{
		Name: w.Command + " on " + w.Table.Name, Input: input, From: from, Cols: []plan.Column{w.Receipt},
		Pass: pass, Passed: b.renumber(pass),
	}
}

// identity is what tells the rows of a writable table apart. The locator is
// valid for one snapshot, and the origin for the life of the row.
type identity struct {
	locator plan.Column
	origin  plan.Expr
}

// identify makes the scan of a writable table read each row's identity.
func (b *binder) identify(table *Relation, scan *plan.Scan) identity {
	stored, locator := b.ids.Column("origin", types.Int8), b.ids.Column("row_id", types.Int8)
	scan.Cols = append(scan.Cols, stored, locator)
	scan.Fields = append(scan.Fields, len(table.Columns), len(table.Columns)+1)
	committed := &plan.Compare{Op: plan.Lt, Left: stored.Ref(), Right: plan.Int8(plan.FirstDraftID)}
	origin := &plan.Case{Whens: []plan.When{{Cond: committed, Result: stored.Ref()}}, Else: locator.Ref(), T: types.Int8}
	return identity{locator, origin}
}
