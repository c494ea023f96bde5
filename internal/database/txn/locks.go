package txn

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/pgerror"
)

// ErrStale says that something that a statement has locked changed after its
// snapshot was taken. The caller undoes the statement with [Txn.Undo], and runs
// it again. It keeps its locks, so the same thing cannot change a second time.
var ErrStale = pgerror.New(pgerror.SerializationFailure, "could not serialize access due to concurrent update")

// UseLocks makes the session's transactions wait for others. Without that, which
// suits only the engine's own small changes to the catalog, a conflict fails the commit.
func (t *Txn) UseLocks(pid uint32, onLoss func()) { t.locks = t.store.locks.NewHolder(pid, onLoss) }

// Locks returns the session's locks.
func (t *Txn) Locks() *lock.Holder { return t.locks }

// AllowYield says whether the caller would go back to a savepoint to end a deadlock. See [lock.ErrYield].
func (t *Txn) AllowYield(point Savepoint, allowed bool) { t.locks.AllowYield(point.locks, allowed) }

// Wait says how long a statement waits for a lock.
type Wait struct {
	// Never is NOWAIT, and Timeout is lock_timeout.
	Never   bool
	Timeout time.Duration
}

// Lock takes a lock until the transaction ends. What it protects may have
// changed since the snapshot, which [Txn.Latest] shows.
func (t *Txn) Lock(ctx context.Context, l lock.Lock, wait Wait) error {
	if t.locks == nil {
		return nil
	}
	for {
		err := t.locks.Acquire(ctx, l, lock.Options{NoWait: wait.Never, Timeout: wait.Timeout})
		if !errors.Is(err, lock.ErrLost) {
			return err
		}
		t.mu.Lock()
		_, err = t.renew(ctx)
		t.mu.Unlock()
		if err != nil {
			return err
		}
	}
}

// Latest returns the transaction's changes on top of everything committed so
// far, whatever its snapshot is. It fails as [Txn.Outdated] does if they no longer fit.
func (t *Txn) Latest(ctx context.Context) (View, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	head, err := t.head(ctx)
	if err != nil {
		return View{}, err
	}
	latest, err := t.view.rebase(head)
	if err != nil && t.frozen == nil {
		return View{}, ErrStale
	}
	return latest, err
}

// head returns the newest state, unless the transaction has lost its locks for good.
func (t *Txn) head(ctx context.Context) (state, error) {
	head, err := t.store.head(ctx)
	if err != nil || head.term().Honours(t.ticket()) && !t.lost {
		return head, err
	}
	return t.renew(ctx)
}

// maxRenewals stops nodes that cannot reach each other from taking the post in turn for ever.
const maxRenewals = 8

// renew takes the transaction's locks from a new keeper, if nothing that they
// guarded has changed since it lost them. It returns the newest state.
func (t *Txn) renew(ctx context.Context) (state, error) {
	for tries := 0; tries < maxRenewals && !t.lost; tries++ {
		t.lost = true
		tables, err := t.locks.Renew(ctx)
		if err != nil {
			return state{}, err
		}
		head, err := t.store.head(ctx)
		if err != nil {
			return state{}, err
		}
		t.lost = slices.ContainsFunc(tables, func(oid uint32) bool { return !sameDefinition(t.view.base.catalog, head.catalog, oid) })
		if !t.lost && head.term().Honours(t.ticket()) {
			return head, nil
		}
	}
	return state{}, lock.ErrLost
}

// head returns the newest state, and tells the node's locks of its term.
func (s *Store) head(ctx context.Context) (state, error) {
	version, err := s.log.Head(ctx)
	if err != nil {
		return state{}, err
	}
	head := version.State
	head.commits = version.Number
	s.locks.Observe(head.term())
	return head, nil
}

func (t *Txn) ticket() lock.Ticket {
	if t.locks == nil {
		return lock.Ticket{}
	}
	return t.locks.Ticket()
}

// Repeatable reports whether the transaction has a snapshot that it keeps to.
func (t *Txn) Repeatable() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.frozen != nil
}

// Outdated returns the error of a statement that has missed a change to a
// relation: [ErrStale], or 40001 if the transaction can take no newer snapshot.
func (t *Txn) Outdated(r *catalog.Relation) error {
	if t.Repeatable() {
		return conflict("Another transaction has changed \"%s\" since this one's snapshot.", r.Name)
	}
	return ErrStale
}

// LockRelation locks a relation that the statement has found in its snapshot,
// and makes sure that the snapshot is as good as one taken after the lock.
func (t *Txn) LockRelation(ctx context.Context, r *catalog.Relation, mode lock.Mode, wait Wait) error {
	seen := t.View().base
	if t.locks == nil || seen.catalog.Relation(r.OID) == nil || t.locks.Has(r.OID, mode) {
		return nil // Nobody else knows of it, or it has been locked since before the snapshot.
	}
	l := lock.OnObject(r.OID, mode)
	err := t.Lock(ctx, l, Wait{Never: true})
	waited := errors.Is(err, lock.ErrBusy)
	switch {
	case waited && wait.Never:
		return pgerror.New(pgerror.LockNotAvailable, "could not obtain lock on relation \"%s\"", r.Name)
	case waited:
		err = t.Lock(ctx, l, wait)
	}
	if err != nil {
		return err
	}

	latest, err := t.Latest(ctx)
	if err != nil {
		return err
	}
	if !sameDefinition(seen.catalog, latest.base.catalog, r.OID) {
		return t.Outdated(r)
	}
	rowsChanged := seen.tables.Get(r.OID).writes != latest.base.tables.Get(r.OID).writes
	edited := seen.catalog.Revision(r.OID) != latest.base.catalog.Revision(r.OID)
	if !t.Repeatable() && (waited || edited || rowsChanged && mode > lock.RowShare) {
		return ErrStale
	}
	return nil
}

// sameDefinition reports whether two catalogs ask the same of whoever writes to a relation.
func sameDefinition(a, b catalog.Snapshot, oid uint32) bool {
	if a == b {
		return true
	}
	before, after := a.Relation(oid), b.Relation(oid)
	return before != nil && after != nil && before.Shape == after.Shape && before.Name == after.Name && before.Schema == after.Schema &&
		maps.Equal(constrainers(a, oid), constrainers(b, oid))
}

// constrainers returns the shapes of a table's unique indexes, and of the tables that refer to it.
func constrainers(c catalog.Snapshot, oid uint32) map[uint32]uint64 {
	shapes := map[uint32]uint64{}
	for r := range c.Dependents(oid) {
		if r.Kind == catalog.KindTable || r.Index != nil && r.Index.Unique {
			shapes[r.OID] = r.Shape
		}
	}
	return shapes
}

// LockEdits takes the locks that the statement's changes to the catalog call for, and then checks that they still fit.
func (t *Txn) LockEdits(ctx context.Context, wait Wait) error {
	t.mu.Lock()
	wanted := t.wanted
	t.wanted = nil
	t.mu.Unlock()
	if len(wanted) == 0 {
		return nil
	}
	for _, l := range wanted {
		if err := t.Lock(ctx, l, wait); err != nil {
			return err
		}
	}
	_, err := t.Latest(ctx)
	return err
}

// locksFor returns the locks that keep others from undermining a change, which v has yet to make.
func (v View) locksFor(c catalog.Change) (locks []lock.Lock) {
	if v.temporary(c.OID) || c.OID == catalog.TemporarySchema || c.Relation != nil && c.Relation.Temporary() {
		return nil
	}
	committed := v.base.catalog
	if committed.Revision(c.OID) > 0 {
		locks = append(locks, lock.OnObject(c.OID, modeOfChange(committed.Relation(c.OID), c)))
	}
	if name := c.QualifiedName(); name != "" && name != v.Catalog.Object(c.OID).QualifiedName() {
		numbers := lock.SetOf(xxh3.HashString(name))
		locks = append(locks, lock.Lock{Space: lock.Space{Kind: lock.Name}, Mode: lock.Exclusive, Numbers: numbers})
	}
	needed := append(c.Mentions(), c.Relation.Dependencies()...)
	if c.Relation != nil {
		needed = append(needed, c.Relation.Schema)
	}
	for _, oid := range needed {
		if committed.Revision(oid) > 0 {
			locks = append(locks, lock.OnObject(oid, lock.AccessShare))
		}
	}
	return locks
}

// modeOfChange keeps writers out only where the change matters to them.
func modeOfChange(old *catalog.Relation, c catalog.Change) lock.Mode {
	now := c.Relation
	if c.Drops() || old != nil && (now.Shape != old.Shape || now.Name != old.Name || now.Schema != old.Schema) {
		return lock.AccessExclusive
	}
	return lock.ShareUpdateExclusive
}

// LockAdvisory takes a lock whose meaning is the application's, and reports whether it got it.
func (t *Txn) LockAdvisory(ctx context.Context, l lock.Lock, wait Wait, session bool) (bool, error) {
	for {
		first := t.locks.Ticket() == lock.Ticket{}
		err := t.locks.Acquire(ctx, l, lock.Options{NoWait: wait.Never, Timeout: wait.Timeout, Session: session})
		if errors.Is(err, lock.ErrBusy) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		term, err := terms{t.store}.Term(ctx)
		if err == nil && term.Honours(t.locks.Ticket()) {
			return true, nil
		}
		if first {
			t.locks.Close()
		} else if session {
			t.locks.Unlock(l)
		}
		t.store.locks.Observe(term)
		switch {
		case err != nil:
			return false, err
		case !first:
			return false, lock.ErrLost
		}
	}
}
