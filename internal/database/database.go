// Package database is a session's way into the warehouse: its transaction, the
// snapshot of each statement, and the tables that the statement opens.
//
// A node has one [DB], a session has a [Conn], and each statement gets a
// [Statement], which takes its snapshot when it first needs one. Statements
// change only their transaction, and can leave it half changed when they fail:
// the session then rolls back, to a savepoint or altogether.
//
// The packages beneath it have one job each:
//
//   - namespace says what a name means. [Statement.Relation] checks a query's rights on what that finds.
//   - ddl runs definitions, and roles the statements on roles and grants.
//   - write runs the statements that change rows.
//   - history says what a name meant at an earlier time.
//   - watch follows the server's PATHs.
//   - txn keeps transactions, and lock makes them wait for each other.
package database

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/ddl"
	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/database/watch"
	"github.com/dfd-sql/dfd/internal/extension"
	"github.com/dfd-sql/dfd/internal/external"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/table/managed"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// Config describes a database.
type Config struct {
	// Warehouse is the folder or URL that holds the catalog and the managed tables.
	Warehouse string
	// Paths are files and folders to present as tables in the schema public.
	Paths  []string
	Stores *objstore.Resolver
	// PathStores reach the tables of Paths, and NamedStores the locations that SQL has named.
	PathStores, NamedStores *objstore.Resolver
	// Extensions has the formats of external tables. Nil means only the engine's own.
	Extensions *extension.Registry
	// SpillDir takes the large sets of locks, and the rows that compaction cannot sort in Memory.
	SpillDir string
	// Memory is the node's. Nil means no limit.
	Memory *memory.Pool
	// Retention is how long history is kept. Zero keeps none.
	Retention time.Duration
	// Password, if set, is the first superuser's, and makes every client need one.
	Password string
}

// DB is a node's access to the database. It is safe for concurrent use.
type DB struct {
	store                   *txn.Store
	stores                  *objstore.Resolver
	pathStores, namedStores *objstore.Resolver
	extensions              *extension.Registry
	providers               map[string]namespace.Namespace
	catalogs                *external.Connections

	stop       context.CancelFunc
	background sync.WaitGroup
}

// Open opens or creates the warehouse, and starts looking after it. ctx bounds
// only the start. The caller closes the database.
func Open(ctx context.Context, config Config) (*DB, error) {
	if config.Extensions == nil {
		config.Extensions = extension.NewRegistry(config.NamedStores, nil)
	}
	store, err := txn.Open(ctx, txn.Config{
		Warehouse: config.Warehouse, Stores: config.Stores, Cache: config.Extensions.Cache(), SpillDir: config.SpillDir,
		Retention: config.Retention, Memory: config.Memory,
	})
	if err != nil {
		return nil, err
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	db := &DB{store: store, stores: config.Stores, pathStores: config.PathStores, namedStores: config.NamedStores, stop: stop}
	db.extensions = config.Extensions
	db.providers = providersOf(db.extensions)
	db.catalogs = external.NewConnections(config.NamedStores, db.extensions.Formats())
	db.background.Go(func() { store.Maintain(life) })
	if config.Password != "" {
		configure := func(ctx context.Context, req ddl.Request) error {
			return ddl.ConfigurePassword(ctx, req, config.Password)
		}
		if err := db.transact(ctx, configure); err != nil {
			return nil, errors.Join(err, db.Close())
		}
	}
	paths := watch.New(config.Paths, pathTables{db})
	if err := paths.Start(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	db.background.Go(func() { paths.Watch(life) })
	return db, nil
}

// ID tells the warehouse from every other.
func (db *DB) ID() string { return db.store.ID() }

// Locks returns the node's access to the cluster's locks.
func (db *DB) Locks() *lock.Service { return db.store.Locks() }

// Scratch is [txn.Store.Scratch].
func (db *DB) Scratch(ctx context.Context) (prefix string, release func(), err error) {
	return db.store.Scratch(ctx)
}

// Catalog returns the catalog as the latest commit left it.
func (db *DB) Catalog(ctx context.Context) (catalog.Snapshot, error) { return db.store.Catalog(ctx) }

// transact does the engine's own work in a transaction of the default database,
// again for as long as that conflicts with others.
func (db *DB) transact(ctx context.Context, work chore) error {
	conn := db.Connect(catalog.DefaultDatabase)
	defer conn.Close()
	return Retry(ctx, func() error {
		defer conn.Rollback()
		if err := conn.tidy(ctx, work); err != nil {
			return err
		}
		return conn.Commit(ctx)
	})
}

// Close ends the work in the background. No Conn may be in use.
func (db *DB) Close() error {
	db.stop()
	db.background.Wait()
	return errors.Join(db.catalogs.Close(), db.store.Close(context.Background()))
}

// PlanTypes returns a value of each type that tables put in a plan, for the
// plan's encoding to register.
func PlanTypes() []any {
	return append([]any{managed.Target{}}, external.PlanTypes()...)
}

// Conn is one session's transaction and temporary objects. A transaction starts
// by itself, and costs nothing until a statement reads the catalog.
type Conn struct {
	db  *DB
	txn *txn.Txn
	// database is the OID of the one that the session works in.
	database uint32
	// dropped says that a statement has found that database gone.
	dropped atomic.Bool
	// onCommit has the temporary tables to drop (true) or empty at each commit.
	onCommit map[uint32]bool

	mu sync.Mutex
	// drawn has the latest value of each sequence, and lastDrawn the latest sequence.
	drawn     map[uint32]int64
	lastDrawn uint32

	// drawing makes the threads of a statement note their values in the order in which they drew them.
	drawing sync.Mutex
}

// Connect returns a handle for one session in a database. The session closes it.
func (db *DB) Connect(database uint32) *Conn {
	return &Conn{
		db: db, txn: db.store.NewTxn(), database: database,
		onCommit: map[uint32]bool{}, drawn: map[uint32]int64{},
	}
}

// ErrDropped fails every statement that reads the catalog of a database that has been dropped.
var ErrDropped = pgerror.New(pgerror.AdminShutdown, "terminating connection because its database has been dropped")

// Dropped reports whether a statement has met [ErrDropped], so that the session is of no more use.
func (c *Conn) Dropped() bool { return c.dropped.Load() }

// Close rolls back, and drops the temporary objects.
func (c *Conn) Close() { c.txn.Close() }

// Commit ends the transaction. If it fails, the transaction is rolled back.
func (c *Conn) Commit(ctx context.Context) error {
	defer c.txn.Rollback()
	if len(c.onCommit) > 0 {
		if err := c.tidy(ctx, ddl.ApplyOnCommit); err != nil {
			return err
		}
	}
	return c.txn.Commit(ctx)
}

// Rollback ends the transaction, and undoes it.
func (c *Conn) Rollback() { c.txn.Rollback() }

// Untouched reports whether the transaction has yet to change anything.
func (c *Conn) Untouched() bool { return c.txn.Untouched() }

// Counter returns the last value of a sequence, and whether it has been drawn.
func (c *Conn) Counter(sequence uint32) (last int64, drawn bool) {
	counter := c.txn.Counter(sequence)
	return counter.Last, counter.Called
}

// Savepoint returns the present moment.
func (c *Conn) Savepoint() txn.Savepoint { return c.txn.Savepoint() }

// RollbackTo undoes the changes since a moment of the same transaction, and releases their locks.
func (c *Conn) RollbackTo(point txn.Savepoint) { c.txn.RollbackTo(point) }

// Undo is like RollbackTo, but keeps the locks for a statement that is to run again.
func (c *Conn) Undo(point txn.Savepoint) { c.txn.Undo(point) }

// HasDeferredChecks reports whether constraints must be checked before the commit.
func (c *Conn) HasDeferredChecks() bool { return c.txn.View().Deferrals.Pending.Len() > 0 }

// HasTemporaryObjects reports whether a transaction that has ended left any.
func (c *Conn) HasTemporaryObjects() bool { return c.txn.HasTemporaryObjects() }

// Txn returns the session's transactions.
func (c *Conn) Txn() *txn.Txn { return c.txn }

// DiscardTemporary drops the temporary objects, as part of the transaction.
func (c *Conn) DiscardTemporary(ctx context.Context) error {
	return c.tidy(ctx, ddl.DropTemporary)
}

// DiscardSequences forgets what currval and lastval would return.
func (c *Conn) DiscardSequences() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.drawn)
	c.lastDrawn = 0
}

// chore is a change to the catalog that binds and runs no SQL.
type chore func(context.Context, ddl.Request) error

// tidy does a chore with a superuser's rights, as part of the transaction.
func (c *Conn) tidy(ctx context.Context, work chore) error {
	req, err := c.Statement(Request{Identity: Superuser}).definition(ctx)
	if err != nil {
		return err
	}
	return work(ctx, req)
}
