package session

import (
	"context"

	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/pgerror"
)

// errLocksLost ends a session that has lost an advisory lock, since it has no other way to learn of that.
var errLocksLost = pgerror.New(pgerror.AdminShutdown, "terminating connection because its advisory locks were lost").
	WithDetail("The node that kept the locks has stopped, or could not be reached.")

// advisoryLocks implements [function.AdvisoryLocks].
type advisoryLocks struct{ x *execution }

// AdvisoryLocks implements [function.Session].
func (x *execution) AdvisoryLocks() function.AdvisoryLocks { return advisoryLocks{x} }

func (a advisoryLocks) lockOf(l function.AdvisoryLock) lock.Lock {
	named := lock.Lock{
		Space: lock.Space{Kind: lock.Advisory, OID: a.x.session.database.oid},
		Mode:  lock.Exclusive, Numbers: lock.SetOf(l.Key),
	}
	if l.Pair {
		named.Kind = lock.AdvisoryPair
	}
	if l.Shared {
		named.Mode = lock.Share
	}
	return named
}

func (a advisoryLocks) Lock(ctx context.Context, l function.AdvisoryLock, wait bool) (bool, error) {
	patience := txn.Wait{Never: !wait, Timeout: a.x.settings.LockTimeout}
	return a.x.session.stored.Txn().LockAdvisory(ctx, a.lockOf(l), patience, !l.ForTransaction)
}

func (a advisoryLocks) Unlock(l function.AdvisoryLock) bool {
	named := a.lockOf(l)
	if a.x.session.stored.Txn().Locks().Unlock(named) {
		return true
	}
	a.x.session.warn(pgerror.Warning, "you don't own a lock of type "+named.Mode.String())
	return false
}

func (a advisoryLocks) UnlockAll() { a.x.session.stored.Txn().Locks().UnlockAll() }

// Locks implements [pgcatalog.Session].
func (x *execution) Locks(ctx context.Context) ([]lock.Status, error) {
	return x.session.engine.database.Locks().List(ctx)
}
