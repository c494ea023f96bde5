package txn

import (
	"context"
	"errors"
	"strconv"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/lock"
	lake "github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/iceberg"
	"github.com/dfd-sql/dfd/internal/table/managed"
	"github.com/dfd-sql/dfd/internal/warehouse"
	"github.com/dfd-sql/dfd/pgerror"
)

// Txn is one session's transactions, one after another. Each starts with the
// first [Txn.Begin] after the last ended. It is safe for concurrent use, as a
// query's threads need.
type Txn struct {
	store *Store
	// locks is nil for the engine's own transactions.
	locks *lock.Holder

	mu sync.Mutex
	// start is view as it was between transactions: temporary objects alone.
	start, view View
	pin         *warehouse.Pin // nil between transactions
	// frozen is the state that a repeatable transaction keeps to.
	frozen *state
	// versions are those of the lakehouse tables that a repeatable transaction has read.
	versions *lake.Pins
	// lost says that the transaction's locks have been lost, and could not be renewed.
	lost bool
	// wanted are the locks that the statement's changes to the catalog call for.
	wanted []lock.Lock
	// temporaryPins keep the files of temporary tables. The last is for new ones.
	temporaryPins []*warehouse.Pin
	// drafted has every draft of an external table that the transaction has had.
	drafted []*iceberg.Draft
}

// NewTxn returns a handle for one session, which closes it.
func (s *Store) NewTxn() *Txn { return &Txn{store: s} }

// Begin starts a statement, and returns what it sees: everything committed so
// far or, if repeatable, up to the transaction's first statement.
func (t *Txn) Begin(ctx context.Context, repeatable bool) (View, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pin == nil {
		t.pin = t.store.log.Pin(ctx)
	}
	head := t.frozen
	if head == nil {
		latest, err := t.head(ctx)
		if err != nil {
			return View{}, err
		}
		head = &latest
		if repeatable {
			t.frozen = head
		}
	}
	var err error
	t.view, err = t.view.rebase(*head)
	return t.view, err
}

// View returns what the transaction sees now.
func (t *Txn) View() View {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.view
}

// Savepoint is a moment in a transaction.
type Savepoint struct {
	view  View
	locks lock.Mark
}

// Savepoint returns the present moment.
func (t *Txn) Savepoint() Savepoint {
	point := Savepoint{view: t.View()}
	if t.locks != nil {
		point.locks = t.locks.Mark()
	}
	return point
}

// Undo undoes the changes since a moment of the same transaction, and keeps the locks.
func (t *Txn) Undo(point Savepoint) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.view, t.wanted = point.view, nil
}

// RollbackTo is like Undo, but also releases the locks that were taken since.
func (t *Txn) RollbackTo(point Savepoint) {
	t.Undo(point)
	if t.locks != nil {
		t.locks.ReleaseTo(point.locks)
	}
}

// Untouched reports whether the transaction has yet to change anything.
func (t *Txn) Untouched() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.view.edits == t.start.edits && t.view.counters == t.start.counters && t.view.drafts == t.start.drafts &&
		t.view.external == nil
}

// PutSchema creates or replaces a schema.
func (t *Txn) PutSchema(s *catalog.Schema) error {
	return t.Edit(catalog.Change{OID: s.OID, Schema: s})
}

// Put creates or replaces a relation, which nobody may change afterwards.
func (t *Txn) Put(r *catalog.Relation) error { return t.Edit(catalog.Change{OID: r.OID, Relation: r}) }

// Drop removes an object, whatever depends on it.
func (t *Txn) Drop(oid uint32) error { return t.Edit(catalog.Change{OID: oid}) }

// Edit makes any change to the catalog.
func (t *Txn) Edit(c catalog.Change) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	view, err := t.view.edit(c)
	if err != nil {
		return err
	}
	t.wanted = append(t.wanted, t.view.locksFor(c)...)
	t.view = view
	return nil
}

// Target returns where to write rows for [Txn.Write].
func (t *Txn) Target(ctx context.Context, r *catalog.Relation) (managed.Target, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	pin := t.pin
	if r.Temporary() {
		if n := len(t.temporaryPins); n == 0 || t.temporaryPins[n-1].Err() != nil {
			t.temporaryPins = append(t.temporaryPins, t.store.log.Pin(ctx))
			t.temporaryPins[n].ReleaseVersion()
		}
		pin = t.temporaryPins[len(t.temporaryPins)-1]
	}
	return t.store.target(t.view.Catalog, r, pin)
}

func (s *Store) target(c catalog.Snapshot, r *catalog.Relation, pin *warehouse.Pin) (managed.Target, error) {
	columns, err := managedColumns(r.Columns)
	markKeys(c, r, columns)
	prefix := pin.FilePrefix(strconv.FormatUint(uint64(r.OID), 10))
	return managed.Target{Folder: s.files.Folder, Prefix: prefix, Columns: columns, SortedBy: sortedBy(r)}, err
}

// Write deletes rows of a table by their IDs, which may be nil, and adds others.
func (t *Txn) Write(r *catalog.Relation, deleted *roaring64.Bitmap, added []*managed.Segment) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	v := &t.view
	if now := v.Catalog.Relation(r.OID); now == nil || now.Shape != r.Shape {
		return v.changedMeanwhile(r.OID)
	}
	draft := v.drafts.Get(r.OID)
	if !v.drafts.Has(r.OID) {
		draft = managed.NewDraft(v.Data(r.OID))
	}
	draft, err := draft.Change(deleted, added)
	if err == nil {
		v.relyOn(r.OID)
		v.drafts = v.drafts.With(r.OID, draft)
	}
	return err
}

// Compact merges the transaction's own small writes to a table once there are
// many, so that a statement costs no more late in a transaction than early.
// It must come between statements, since it changes the locators of those rows.
func (t *Txn) Compact(ctx context.Context, r *catalog.Relation) error {
	drafts := t.View().drafts
	if !drafts.Has(r.OID) {
		return nil
	}
	draft, part := drafts.Get(r.OID).Untidy()
	if part.Rows() > 0 {
		target, err := t.Target(ctx, r)
		if err != nil {
			return err
		}
		merged, err := t.store.merge(ctx, part, target)
		if err != nil {
			return err
		}
		draft = draft.Replace(merged)
	}
	if draft != drafts.Get(r.OID) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.view.drafts = t.view.drafts.With(r.OID, draft)
	}
	return nil
}

// RelyOnRows makes the transaction fail if another changes a table's rows
// first, as one that has checked or rewritten them all must.
func (t *Txn) RelyOnRows(oid uint32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if v := &t.view; !v.writes.Has(oid) {
		v.writes = v.writes.With(oid, v.base.tables.Get(oid).writes)
	}
}

// Commit ends the transaction. If it fails, the transaction is rolled back.
func (t *Txn) Commit(ctx context.Context) error {
	if err := t.awaitTurn(ctx); err != nil {
		t.Rollback()
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	defer t.end()
	if t.view.external != nil {
		return t.commitWithExternal(ctx)
	}
	return t.commit(ctx)
}

func (t *Txn) commit(ctx context.Context) error {
	if t.view.changes == t.start.changes {
		t.start = t.view
		t.start.Deferrals = Deferrals{}
		return t.checkLocks(ctx)
	}
	c, temporary, err := t.view.lasting()
	if err == nil && len(c.Catalog)+len(c.Tables)+len(c.Counters) > 0 {
		err = t.publish(ctx, c)
	}
	if pgerror.CodeOf(err) == pgerror.StatementCompletionUnknown && t.locks != nil {
		t.locks.Abandon()
	}
	if err == nil {
		t.start = View{changes: temporary}
	}
	return err
}

// publish commits c, if the transaction's locks count and its changes still fit.
func (t *Txn) publish(ctx context.Context, c commit) error {
	for tries := 0; tries < maxRenewals && !t.lost; tries++ {
		ticket := t.ticket()
		err := t.store.commitAs(ctx, c.urgency(), t.pin, func(head state) (commit, error) {
			if !head.term().Honours(ticket) {
				return c, lock.ErrLost
			}
			_, err := t.view.rebase(head)
			return c, err
		})
		if !errors.Is(err, lock.ErrLost) {
			return err
		}
		if _, err := t.head(ctx); err != nil {
			return err
		}
	}
	return lock.ErrLost
}

// checkLocks fails if a transaction that has changed nothing has lost its locks, which may have guarded work elsewhere.
func (t *Txn) checkLocks(ctx context.Context) error {
	if t.locks == nil || t.locks.Mark() == (lock.Mark{}) {
		return nil
	}
	_, err := t.head(ctx)
	return err
}

// Rollback ends the transaction, and undoes it.
func (t *Txn) Rollback() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.end()
}

func (t *Txn) end() {
	t.discardDrafts()
	if t.start.changes == (changes{}) {
		t.start = View{} // an idle session keeps no old state alive
	}
	if t.pin != nil {
		t.pin.Release()
	}
	if t.locks != nil {
		t.locks.ReleaseTo(lock.Mark{})
	}
	t.view, t.pin, t.frozen = t.start, nil, nil
	t.wanted, t.versions, t.lost = nil, nil, false
	if t.start.drafts.Len() == 0 {
		for _, pin := range t.temporaryPins {
			pin.Release()
		}
		t.temporaryPins = nil
	}
}

// Close rolls back, and drops the temporary objects.
func (t *Txn) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.start = View{}
	t.end()
	if t.locks != nil {
		t.locks.UnlockAll()
	}
}
