package write

// In PostgreSQL, whoever makes a row refer to another locks that one FOR KEY SHARE,
// so programs use FOR UPDATE to keep new children from a parent. Here children
// lock only the hash of the key (foreign.go), so FOR UPDATE locks that too.

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/function/conditional"
	"github.com/dfd-sql/dfd/internal/table/managed"
	"github.com/dfd-sql/dfd/internal/vector"
)

// excludeReferrers locks the rows of a FOR UPDATE together with the keys by which others can refer to them.
func (s *Statement) excludeReferrers(ctx context.Context, view txn.View, p *part, wait txn.Wait) error {
	keys := foreignKeysTo(view.Catalog, p.table)
	if len(keys) == 0 || s.isPrivate(view, p.table) {
		return nil
	}
	locked, data := p.receipt.Locked, view.Data(p.table.OID)
	named := map[string]rowsOf{"locked": {p.table, data.Only(data.Identify(&locked.Locators.Bitmap))}}
	lockRows := func(wait txn.Wait) error {
		return s.lockOrigins(ctx, p.table, managed.Committed(&locked.Origins.Bitmap), lock.ForUpdate, wait)
	}
	lockKeys := func(wait txn.Wait) error {
		for _, fk := range keys {
			hashes, err := s.hashKeys(ctx, view, fk.hashed(true), fk.parents().from("locked"), named)
			if err == nil {
				err = s.lockAll(ctx, fk.space(), hashes.numbers, lock.Exclusive, wait)
			}
			hashes.release()
			if err != nil {
				return err
			}
		}
		return nil
	}
	if err := s.lockBoth(lockRows, lockKeys, wait); !errors.Is(err, errSecondBusy) {
		return err
	}
	if p.SkipLocked {
		for _, fk := range keys {
			if err := s.noteReferred(ctx, view, fk); err != nil {
				return err
			}
		}
	}
	return lock.ErrBusy
}

var errSecondBusy = errors.New("the second of two locks is taken")

// lockBoth never waits for one lock while it holds the other. They stand for one
// lock of PostgreSQL's, so that would deadlock where PostgreSQL does not.
func (s *Statement) lockBoth(first, second func(txn.Wait) error, wait txn.Wait) error {
	for {
		mark := s.Txn.Locks().Mark()
		if err := first(wait); err != nil {
			return err
		}
		if err := second(txn.Wait{Never: true}); !errors.Is(err, lock.ErrBusy) {
			return err
		}
		s.Txn.Locks().ReleaseTo(mark)
		if wait.Never {
			return errSecondBusy
		}
		first, second = second, first
	}
}

// noteReferred finds the rows whose key another transaction has locked, for the next attempt to skip.
func (s *Statement) noteReferred(ctx context.Context, view txn.View, fk foreignKey) error {
	taken, err := s.Txn.Locks().Taken(ctx, fk.space(), lock.Exclusive)
	if err != nil || len(taken) == 0 {
		return err
	}
	oid := fk.parent.OID
	text := fmt.Sprintf("SELECT %s(%s), origin FROM %s k",
		conditional.KeyHash, fk.hashed(true), fk.parents().from("parent"))
	named := map[string]rowsOf{"parent": {fk.parent, view.Data(oid)}}
	return s.query(ctx, view, text, named, func(b *vector.Batch) error {
		for i, hash := range b.Columns[0].Int64s() {
			if _, isTaken := slices.BinarySearch(taken, numberOf(hash)); isTaken {
				s.referred[oid] = append(s.referred[oid], uint64(b.Columns[1].Int64s()[i]))
			}
		}
		return nil
	})
}
