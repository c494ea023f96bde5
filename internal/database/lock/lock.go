// Package lock lets the writers of a cluster wait for each other.
//
// One node, the keeper, has every lock in one [table], so a deadlock is found
// by a search of its memory. Every node has a [Service], which finds the keeper
// or becomes it, and each session has a [Holder].
//
// Locks protect nothing by themselves: the warehouse's log stays the only
// arbiter. They are safe to rely on because of two rules.
//
//   - A node becomes the keeper by committing a new epoch, and a transaction
//     can commit only in the epoch in which it took its locks. So when two nodes
//     both believe that they are the keeper, only one of them counts.
//   - When the keeper loses touch with a node, it commits a fence against that
//     connection before it frees the connection's locks. So a node that was
//     only paused cannot wake up and commit under locks that others now have.
//
// A statement locks rows and keys in two steps, and keeps them when it runs
// again. So two statements can deadlock where PostgreSQL, which takes row after
// row, would not. Such a cycle runs through a lock that a waiting statement has
// taken itself, and that statement then yields: see [ErrYield].
//
// Two designs were rejected. Locks in the log itself would cost each statement
// a write to the store. Locks spread over the nodes by hash would need a
// distributed search for deadlocks, and the loss of any node would end every
// transaction.
package lock

import "github.com/dfd-sql/dfd/pgerror"

// Kind says what the numbers of a lock stand for.
type Kind uint8

// The kinds of lock.
const (
	// Object is a table, a schema or a role as a whole. Its only number is zero.
	Object Kind = iota
	// Name is the hash of a name that is being given to an object.
	Name
	// Row is the rows of a table, by their origins.
	Row
	// Key is the values of a unique key, by their hashes.
	Key
	// Advisory is a number whose meaning is the application's, and AdvisoryPair two smaller ones.
	Advisory
	AdvisoryPair
)

// isPart reports whether a kind stands for parts of a table, which a statement locks as it meets them.
func (k Kind) isPart() bool { return k == Row || k == Key }

// Mode is one of PostgreSQL's eight modes, under the number that it has there, or one of two more for rows.
type Mode uint8

// The modes, from the weakest.
const (
	AccessShare Mode = iota + 1
	RowShare
	RowExclusive
	ShareUpdateExclusive
	Share
	ShareRowExclusive
	Exclusive
	AccessExclusive
)

// The modes of a row. These four conflict with each other as PostgreSQL's row locks do.
const (
	ForKeyShare    = AccessShare
	ForShare       = RowShare
	ForNoKeyUpdate = Exclusive
	ForUpdate      = AccessExclusive
)

// A writer whose key a row has must wait for whoever is taking that key away, but
// not for one who has only locked the row. PostgreSQL sees that in the row itself.
const (
	// RemovingKey is ForUpdate, for a delete or for an update that may change a unique key.
	RemovingKey = AccessExclusive + 1 + iota
	// AwaitingKey conflicts with RemovingKey alone.
	AwaitingKey
)

// conflicts has a row and a column for each mode, in order.
var conflicts = [...]string{
	AccessShare:          ".......xx.",
	RowShare:             "......xxx.",
	RowExclusive:         "....xxxxx.",
	ShareUpdateExclusive: "...xxxxxx.",
	Share:                "..xx.xxxx.",
	ShareRowExclusive:    "..xxxxxxx.",
	Exclusive:            ".xxxxxxxx.",
	AccessExclusive:      "xxxxxxxxx.",
	RemovingKey:          "xxxxxxxxxx",
	AwaitingKey:          "........x.",
}

// ConflictsWith reports whether two sessions cannot hold the modes at once.
func (m Mode) ConflictsWith(other Mode) bool { return conflicts[m][other-1] == 'x' }

// String returns the name that pg_locks shows.
func (m Mode) String() string {
	names := [...]string{
		"AccessShare", "RowShare", "RowExclusive", "ShareUpdateExclusive",
		"Share", "ShareRowExclusive", "Exclusive", "AccessExclusive",
		"AccessExclusive", "AccessShare",
	}
	return names[m-1] + "Lock"
}

// Space is a range of numbers that can be locked, such as the rows of one table.
type Space struct {
	Kind Kind
	// OID is that of the object, the table, the key's index or the database.
	OID uint32
}

// Lock is some numbers of one space, in one mode. It is granted whole or not at all.
type Lock struct {
	Space
	Mode    Mode
	Numbers Set
}

// OnObject returns the lock on a whole object.
func OnObject(oid uint32, mode Mode) Lock {
	return Lock{Space: Space{Kind: Object, OID: oid}, Mode: mode, Numbers: SetOf(0)}
}

// The ways in which a request fails.
var (
	// ErrBusy is the answer to a request that would have had to wait.
	ErrBusy = pgerror.New(pgerror.LockNotAvailable, "could not obtain lock")
	// ErrTimeout ends a wait that has outlasted lock_timeout.
	ErrTimeout = pgerror.New(pgerror.LockNotAvailable, "canceling statement due to lock timeout")
	// ErrYield asks a statement to end a deadlock by releasing its own locks, and to run again.
	ErrYield = pgerror.New(pgerror.DeadlockDetected, "the statement must give up its locks")
	// ErrLost fails a transaction whose locks no longer count.
	ErrLost = pgerror.New(pgerror.SerializationFailure, "could not serialize access because the transaction's locks were lost").
		WithDetail("The node that kept the locks has stopped, or could not be reached.").
		WithHint("Run the transaction again.")
)
