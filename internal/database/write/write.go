// Package write runs the statements that change rows, and keeps their keys.
//
// A write is bound, planned and run like any query. Its plan has a [plan.Write]
// for each part that changes or locks rows, on whichever nodes compute them,
// and yields their receipts among its result. Until those are added to the
// transaction nothing has happened, so the plan can be run again freely.
//
// A [Statement] goes through these steps:
//
//  1. It locks its tables against changes to their definitions.
//  2. It runs the plan, and adds the receipts to the transaction.
//  3. It locks the rows that it has changed, and checks that they are still the latest.
//  4. It locks the keys that it has added or removed, and checks them against
//     the latest commit, as sets, with queries of its own.
//  5. It runs the actions of foreign keys, each of which takes the same steps.
//
// Locking comes after running because a plan then needs nothing from the keeper
// of the locks, and a million rows cost a few messages. The price is that a
// statement which meets another's change runs again: see [txn.ErrStale].
package write

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/managed"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// Runner plans and runs queries.
type Runner interface {
	// RunAtomically gives out a query's rows in order, and none from an attempt that lost a node.
	RunAtomically(ctx context.Context, q plan.Query, out func(*vector.Batch) error) error
}

// Config is what a statement's writes work with.
type Config struct {
	Store  *txn.Store
	Txn    *txn.Txn
	Runner Runner
	Env    *function.Env
	// Routines finds the functions that keys, checks and defaults call.
	Routines sql.Routines
	// Role is the one that an error may show a key to.
	Role uint32
	Wait txn.Wait
	Mode
}

// Mode is what the session allows of writes.
type Mode struct {
	// Either of these forbids changes to all but temporary tables.
	ReadOnly, Serializable bool
	// Replica turns foreign keys off, as session_replication_role does.
	Replica bool
}

// MayChange says why the transaction cannot run a command that changes something lasting.
func (m Mode) MayChange(command string) error {
	switch {
	case m.ReadOnly:
		return pgerror.New(pgerror.ReadOnlyTransaction, "cannot execute %s in a read-only transaction", command)
	case m.Serializable:
		return pgerror.Unsupported("%s in a SERIALIZABLE transaction", command).
			WithHint("Use REPEATABLE READ or READ COMMITTED.")
	}
	return nil
}

// Statement is the writes of one statement, over all its attempts.
type Statement struct {
	Config
	// locked has the origins of the rows that it holds.
	locked map[rowLock]*roaring64.Bitmap
	// referred has, by table, the origins of the rows that SKIP LOCKED has found others making references to.
	referred map[uint32][]uint64
	// changes are those whose keys have yet to be checked.
	changes []*change
}

// Start returns a statement that has written nothing.
func Start(config Config) *Statement {
	return &Statement{Config: config, locked: map[rowLock]*roaring64.Bitmap{}, referred: map[uint32][]uint64{}}
}

// Run runs a query that has writes, and was bound against the transaction's
// present view. It gives the query's result to out, which must keep it from the
// client until [Statement.Finish] has succeeded. It returns how many rows the
// statement changed or, if it is a SELECT, yielded.
func (s *Statement) Run(ctx context.Context, q *sql.Query, out func(*vector.Batch) error) (int64, error) {
	view := s.Txn.View()
	parts, err := s.prepare(ctx, view, q.Writes)
	if err != nil {
		return 0, err
	}
	count, err := s.execute(ctx, view, parts, q.Plan, out)
	if main := q.Main(); main != nil {
		count = parts[slices.Index(q.Writes, main)].receipt.Count
	}
	return count, err
}

// Load appends the rows of a query to a table that the transaction has to
// itself, and counts them. The query's columns are the table's, but for their types.
func (s *Statement) Load(ctx context.Context, table *catalog.Relation, q *sql.Query) (int64, error) {
	view := s.Txn.View()
	parts, err := s.prepare(ctx, view, q.Writes)
	if err != nil {
		return 0, err
	}
	target, err := s.Txn.Target(ctx, table)
	if err != nil {
		return 0, err
	}
	target.Part = len(parts)
	loading := q.Plan
	receipt := loading.IDs.Column("receipt", types.Bytea)
	loading.Root = q.Into(&loading.IDs, func(rows plan.Node) plan.Node {
		values := convert(&loading.IDs, rows, target.Columns)
		return &plan.Write{Name: "Insert on " + table.Name, Input: values, From: values.Columns(), Cols: []plan.Column{receipt}}
	})
	load := &part{Write: &sql.Write{Receipt: receipt}, table: table, target: target}
	_, err = s.execute(ctx, view, append(parts, load), loading, nil)
	return load.receipt.Count, err
}

// convert casts the columns of rows to those of a target. A numeric of no
// declared scale is stored as a decimal where its values have one.
func convert(ids *plan.IDs, rows plan.Node, columns []managed.Column) plan.Node {
	project := &plan.Project{Input: rows}
	for i, from := range rows.Columns() {
		to := &columns[i]
		if from.T.IsFixed() && to.Type.Equal(types.Numeric) {
			to.Type = from.T.WithTypmod(-1)
		}
		var value plan.Expr = from.Ref()
		if !from.T.Equal(to.Type) {
			value = &plan.Cast{Arg: value, T: to.Type}
		}
		project.Items = append(project.Items, plan.Item{Column: ids.Column(to.Name, to.Type), Expr: value})
	}
	return project
}

// part is one write of a plan.
type part struct {
	*sql.Write
	table  *catalog.Relation
	target managed.Target
	// skipped are the origins of the rows that SKIP LOCKED passes over.
	skipped []uint64
	receipt managed.Receipt
	// external stands in for table and target, in an external schema. Of receipt, only the count is then kept.
	external *externalPart
}

// addsRows reports whether the part's node gets values for the table's columns.
func (p *part) addsRows() bool { return !p.HasActions || p.Inserts || len(p.Assigned) > 0 }

// prepare locks the tables of some writes, and finds where their rows go.
func (s *Statement) prepare(ctx context.Context, view txn.View, writes []*sql.Write) ([]*part, error) {
	parts := make([]*part, len(writes))
	for i, w := range writes {
		if w.Table.External != nil {
			var err error
			if parts[i], err = s.prepareExternal(ctx, w, w.Table.External, i); err != nil {
				return nil, err
			}
			continue
		}
		p := &part{Write: w, table: view.Catalog.Relation(w.Table.OID)}
		if err := s.MayChange(w.Command); err != nil && !p.table.Temporary() {
			return nil, err
		}
		if err := s.lockTables(ctx, view.Catalog, p); err != nil {
			return nil, err
		}
		var err error
		if p.target, err = s.Txn.Target(ctx, p.table); err != nil {
			return nil, err
		}
		p.target.Part = i
		p.target.HasActions = w.HasActions
		if len(w.Assigned) > 0 {
			p.target.Columns = append(p.target.Columns, managed.OriginColumn)
		}
		if w.SkipLocked && !p.table.Temporary() {
			space := lock.Space{Kind: lock.Row, OID: p.table.OID}
			if p.skipped, err = s.Txn.Locks().Taken(ctx, space, modeOf(w.Lock)); err != nil {
				return nil, err
			}
			p.skipped = append(p.skipped, s.referred[p.table.OID]...)
		}
		parts[i] = p
	}
	return parts, nil
}

// execute runs a plan whose last column holds the receipts of parts, and applies
// those. It gives the other rows to out, and counts them.
func (s *Statement) execute(ctx context.Context, view txn.View, parts []*part, q plan.Query, out func(*vector.Batch) error) (int64, error) {
	q.Root = aim(q.Root, parts)
	results := &resultSink{parts: parts, out: out}
	if err := s.Runner.RunAtomically(ctx, q, results.take); err != nil {
		return 0, err
	}
	own := slices.DeleteFunc(slices.Clone(parts), func(p *part) bool { return p.external != nil })
	for _, p := range own {
		if err := s.lockRows(ctx, view, p); err != nil {
			return 0, err
		}
	}
	if err := s.apply(view, own); err != nil {
		return 0, err
	}
	return results.count, s.applyExternal(ctx, parts)
}

// aim returns a plan in which each write has its part's target.
func aim(n plan.Node, parts []*part) plan.Node {
	n = plan.MapInputs(n, func(input plan.Node) plan.Node { return aim(input, parts) })
	for _, p := range parts {
		switch n := n.(type) {
		case *plan.Write:
			if n.Cols[0].ID == p.Receipt.ID {
				aimed := *n
				aimed.Target = p.target
				if p.addsRows() {
					aimed.SortedBy = p.target.SortKeys()
				}
				if p.external != nil {
					aimed.Target, aimed.SortedBy = p.external.target, p.external.target.SortedBy
				}
				return &aimed
			}
		case *plan.Scan:
			if len(p.skipped) > 0 && plan.IndexOf(n.Cols, p.RowID.ID) >= 0 {
				return withoutOrigins(n, p.Origin, p.skipped)
			}
		}
	}
	return n
}

func withoutOrigins(scan *plan.Scan, origin plan.Expr, skipped []uint64) plan.Node {
	list := &plan.InList{Arg: origin, Values: make([]types.Value, len(skipped))}
	for i, number := range skipped {
		list.Values[i] = types.IntValue(int64(number))
	}
	return &plan.Filter{Input: scan, Conds: []plan.Expr{&plan.Not{Arg: list}}}
}

// ForExplaining returns a query's plan as it would be spread if it ran.
func ForExplaining(q *sql.Query) plan.Query {
	parts := make([]*part, len(q.Writes))
	for i, w := range q.Writes {
		parts[i] = &part{Write: w}
	}
	explained := q.Plan
	explained.Root = aim(explained.Root, parts)
	return explained
}

// resultSink tells a plan's receipts from its result.
type resultSink struct {
	parts []*part
	out   func(*vector.Batch) error
	count int64

	rows     []int32
	gathered *vector.Batch
}

func (r *resultSink) take(b *vector.Batch) error {
	last := len(b.Columns) - 1
	r.rows = r.rows[:0]
	for i := range b.Rows {
		if b.Columns[last].IsNull(i) {
			r.rows = append(r.rows, int32(i))
			continue
		}
		receipt, err := managed.ReadReceipt(b.Columns[last].Value(i))
		if err != nil {
			return err
		}
		p := r.parts[receipt.Part]
		p.receipt.Merge(receipt)
		if p.external != nil {
			p.external.receipts = append(p.external.receipts, []byte(b.Columns[last].Value(i).S))
		}
	}
	r.count += int64(len(r.rows))
	results := &vector.Batch{Rows: b.Rows, Columns: b.Columns[:last]}
	switch len(r.rows) {
	case 0:
		return nil
	case b.Rows:
		return r.out(results)
	}
	if r.gathered == nil {
		r.gathered = results.Like()
	}
	r.gathered.Gather(results, r.rows)
	return r.out(r.gathered)
}

// apply adds the receipts to the transaction, and notes what they change.
func (s *Statement) apply(view txn.View, parts []*part) error {
	var changes []*change
	for _, p := range parts {
		if p.receipt.Count == 0 {
			continue
		}
		oid := p.table.OID
		deleted := roaring64.New()
		if !p.receipt.Deleted.Empty() {
			deleted = view.Data(oid).Identify(&p.receipt.Deleted.Locators.Bitmap)
		}
		if err := s.Txn.Write(p.table, deleted, p.receipt.Added); err != nil {
			return err
		}
		if p.Table == nil {
			continue // Whoever loads a table checks it whole.
		}
		i := slices.IndexFunc(changes, func(c *change) bool { return c.table == p.table })
		if i < 0 {
			i = len(changes)
			changes = append(changes, newChange(view, p.table))
		}
		changes[i].add(p, deleted)
	}
	after := s.Txn.View()
	for _, c := range changes {
		c.after = after.Data(c.table.OID)
		s.note(c)
	}
	return nil
}

// Tag returns the tag of a query that has changed or yielded so many rows.
func Tag(q *sql.Query, rows int64) string {
	words := []string{"SELECT"}
	if main := q.Main(); main != nil {
		words[0] = main.Command
	}
	if words[0] == "INSERT" {
		words = append(words, "0") // Once it was the OID of the new row.
	}
	return strings.Join(append(words, strconv.FormatInt(rows, 10)), " ")
}
