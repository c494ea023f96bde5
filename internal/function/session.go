package function

import (
	"context"
	"time"
)

// Session is what Local functions reach the client's session through. A
// query's threads may call it concurrently.
type Session interface {
	// Setting returns the value of a setting, as SHOW does.
	Setting(name string) (string, error)
	// Set changes a setting for the session or, if local, for the transaction.
	// A nil value resets it.
	Set(name string, value *string, local bool) error
	// Schemas returns the schemas of the search path that exist and, if
	// implicit, before them those that are searched without being named.
	Schemas(ctx context.Context, implicit bool) ([]string, error)
	// Signal cancels the statement of the session that has the given PID on
	// any node, or ends that session. It reports whether there is one.
	Signal(ctx context.Context, pid int32, terminate bool) (bool, error)
	Backend() Backend
	Sequences() Sequences
	AdvisoryLocks() AdvisoryLocks
}

// AdvisoryLocks takes locks across the cluster, on numbers whose meaning is the application's.
type AdvisoryLocks interface {
	// Lock reports whether it got the lock, which it always does if it waits.
	Lock(ctx context.Context, l AdvisoryLock, wait bool) (bool, error)
	// Unlock reports whether the session had the lock.
	Unlock(l AdvisoryLock) bool
	UnlockAll()
}

// AdvisoryLock names a lock.
type AdvisoryLock struct {
	Key uint64
	// Pair says that the key is two integers, which never conflict with one bigint.
	Pair   bool
	Shared bool
	// ForTransaction ends the lock with the transaction. Any other lasts until it is unlocked.
	ForTransaction bool
}

// Sequences draws numbers from sequences, which it knows by OID.
type Sequences interface {
	// NextValues fills values, of which there is at least one.
	NextValues(ctx context.Context, oid uint32, values []int64) error
	// SetValue makes value the last one drawn or, unless called, the next.
	SetValue(ctx context.Context, oid uint32, value int64, called bool) error
	// CurrentValue returns what the session last drew from a sequence, and LastValue from any.
	CurrentValue(ctx context.Context, oid uint32) (int64, error)
	LastValue(ctx context.Context) (int64, error)
}

// Backend describes a session and its server.
type Backend struct {
	PID           int32
	Version       string
	ServerStarted time.Time
}
