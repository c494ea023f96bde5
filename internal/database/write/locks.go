package write

import (
	"context"
	"errors"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/table/managed"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// LockTable keeps the definition of a table that the statement is going to write as its snapshot has it.
func (s *Statement) LockTable(ctx context.Context, table *sql.Relation) error {
	return s.Txn.LockRelation(ctx, s.Txn.View().Catalog.Relation(table.OID), lock.RowExclusive, s.Wait)
}

// lockTables locks the table of a part, and those that its foreign keys will make it read.
func (s *Statement) lockTables(ctx context.Context, c catalog.Snapshot, p *part) error {
	if p.OnlyLocks() {
		return s.Txn.LockRelation(ctx, p.table, lock.RowShare, s.Wait)
	}
	if err := s.Txn.LockRelation(ctx, p.table, lock.RowExclusive, s.Wait); err != nil || s.Replica {
		return err
	}
	var related []*catalog.Relation
	assigned := assignedBy(p)
	for _, fk := range foreignKeysFrom(c, p.table) {
		if p.Inserts || overlap(assigned, fk.Columns) {
			related = append(related, fk.parent)
		}
	}
	for _, fk := range foreignKeysTo(c, p.table) {
		if p.Deletes || overlap(assigned, fk.Foreign.Columns) {
			related = append(related, fk.child)
		}
	}
	for _, table := range related {
		if err := s.Txn.LockRelation(ctx, table, lock.RowShare, s.Wait); err != nil {
			return err
		}
	}
	return nil
}

// rowLock is a mode in which rows of a table are locked.
type rowLock struct {
	table uint32
	mode  lock.Mode
}

func modeOf(strength sql.LockStrength) lock.Mode {
	switch strength {
	case sql.ForKeyShare:
		return lock.ForKeyShare
	case sql.ForShare:
		return lock.ForShare
	case sql.ForNoKeyUpdate:
		return lock.ForNoKeyUpdate
	}
	return lock.ForUpdate
}

// modeOfChanges returns the mode for the rows that a part updates or deletes.
func modeOfChanges(c catalog.Snapshot, p *part) lock.Mode {
	assigned := assignedBy(p)
	changesKey := func(k key) bool { return k.reads(p.table, assigned) }
	if p.Deletes || slices.ContainsFunc(keysOf(c, p.table), changesKey) {
		return lock.RemovingKey
	}
	return lock.ForNoKeyUpdate
}

// lockRows locks the rows that a part has changed or selected in a snapshot, and checks that they are still the latest.
func (s *Statement) lockRows(ctx context.Context, snapshot txn.View, p *part) error {
	deleted, locked := p.receipt.Deleted, p.receipt.Locked
	if deleted.Empty() && locked.Empty() {
		return nil
	}
	mode, wait := modeOf(p.Lock), s.Wait
	if !p.OnlyLocks() {
		mode = modeOfChanges(snapshot.Catalog, p)
	}
	wait.Never = p.NoWait || p.SkipLocked
	var err error
	if p.Lock == sql.ForUpdate {
		err = s.excludeReferrers(ctx, snapshot, p, wait)
	} else {
		err = s.lockLatest(ctx, snapshot, p.table, deleted, mode, wait)
	}
	switch {
	case err != nil:
	case p.DoNothing:
		err = s.awaitConflicts(ctx, snapshot, p)
	default:
		err = s.lockLatest(ctx, snapshot, p.table, locked, mode, wait)
	}
	switch {
	case !errors.Is(err, lock.ErrBusy):
		return err
	case p.SkipLocked:
		return txn.ErrStale // The next attempt skips the rows that have been taken meanwhile.
	}
	return pgerror.New(pgerror.LockNotAvailable, "could not obtain lock on row in relation \"%s\"", p.table.Name)
}

func (s *Statement) lockLatest(ctx context.Context, snapshot txn.View, table *catalog.Relation, rows managed.RowSet, mode lock.Mode, wait txn.Wait) error {
	if rows.Empty() || table.Temporary() {
		return nil
	}
	held := s.locked[rowLock{table.OID, mode}]
	if held == nil {
		held = roaring64.New()
		s.locked[rowLock{table.OID, mode}] = held
	}
	// Rows that an earlier attempt locked were safe before this one took its snapshot.
	wanted := roaring64.AndNot(managed.Committed(&rows.Origins.Bitmap), held)
	if wanted.IsEmpty() {
		return nil
	}
	if err := s.lockOrigins(ctx, table, wanted, mode, wait); err != nil {
		return err
	}
	held.Or(wanted)
	return s.checkUnchanged(ctx, snapshot, table, rows)
}

func (s *Statement) checkUnchanged(ctx context.Context, snapshot txn.View, table *catalog.Relation, rows managed.RowSet) error {
	latest, err := s.Txn.Latest(ctx)
	if err != nil {
		return err
	}
	before, now := snapshot.CommittedRows(table.OID), latest.CommittedRows(table.OID)
	if before != now && !now.Has(before.Identify(managed.Committed(&rows.Locators.Bitmap))) {
		return s.Txn.Outdated(table)
	}
	return nil
}

func (s *Statement) lockOrigins(ctx context.Context, table *catalog.Relation, origins *roaring64.Bitmap, mode lock.Mode, wait txn.Wait) error {
	numbers := s.Store.Locks().NewBuilder()
	defer numbers.Close()
	for it := origins.Iterator(); it.HasNext(); {
		if err := numbers.Add(it.Next()); err != nil {
			return err
		}
	}
	return s.lockAll(ctx, lock.Space{Kind: lock.Row, OID: table.OID}, numbers, mode, wait)
}

func (s *Statement) lockAll(ctx context.Context, space lock.Space, numbers *lock.Builder, mode lock.Mode, wait txn.Wait) error {
	err := numbers.Each(func(set lock.Set) error {
		return s.Txn.Lock(ctx, lock.Lock{Space: space, Mode: mode, Numbers: set}, wait)
	})
	if errors.Is(err, lock.ErrYield) {
		clear(s.locked) // The next attempt starts without them.
	}
	return err
}

// awaitConflicts waits for whoever is removing the rows that made ON CONFLICT do nothing.
func (s *Statement) awaitConflicts(ctx context.Context, snapshot txn.View, p *part) error {
	rows := p.receipt.Locked
	err := s.touch(ctx, p.table, &rows.Origins.Bitmap, lock.AwaitingKey, txn.Wait{Never: true})
	switch {
	case errors.Is(err, lock.ErrBusy):
		err = s.touch(ctx, p.table, &rows.Origins.Bitmap, lock.AwaitingKey, s.Wait)
	case !s.Txn.Repeatable():
		return err // The rows were there when the statement began.
	}
	if err != nil {
		return err
	}
	return s.checkUnchanged(ctx, snapshot, p.table, rows)
}

// touch locks some rows, and releases them at once.
func (s *Statement) touch(ctx context.Context, table *catalog.Relation, origins *roaring64.Bitmap, mode lock.Mode, wait txn.Wait) error {
	if table.Temporary() {
		return nil
	}
	defer s.Txn.Locks().ReleaseTo(s.Txn.Locks().Mark())
	return s.lockOrigins(ctx, table, managed.Committed(origins), mode, wait)
}

// findLasting returns a row that find gives, and that no other transaction has in conflict with a mode.
//
// Such a transaction may be removing the row, so it is waited for, and find is
// called again. The locks that find took are released meanwhile, since the other
// may want them to put a new row in the old one's place.
func (s *Statement) findLasting(ctx context.Context, table *catalog.Relation, mode lock.Mode, find func() (*offender, error)) (*offender, error) {
	for {
		mark := s.Txn.Locks().Mark()
		row, err := find()
		if err != nil || row == nil {
			return nil, err
		}
		origin := roaring64.BitmapOf(row.origin)
		if err := s.touch(ctx, table, origin, mode, txn.Wait{Never: true}); !errors.Is(err, lock.ErrBusy) {
			return row, err
		}
		s.Txn.Locks().ReleaseTo(mark)
		if err := s.touch(ctx, table, origin, mode, s.Wait); err != nil {
			return nil, err
		}
	}
}
