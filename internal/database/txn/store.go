// Package txn gives transactions over the catalog and the managed tables. It
// knows no SQL.
//
// A [Store] is a node's copy of the committed state, which it keeps in step with
// the warehouse's log. A [Txn] holds a [View]: a committed state with its own
// changes on top. For each statement under READ COMMITTED, and once more to
// commit, it moves those changes onto the newest state. All of it is immutable,
// so a savepoint is just an older View.
//
// Changes that no longer fit the newest state are a conflict. A transaction
// locks whatever it changes (package lock), so a conflict can come only from a
// commit between a statement's snapshot and its locks. The statement finds that
// out with [Txn.Latest], and runs again or, under REPEATABLE READ, fails with 40001.
//
// Temporary objects are changes that are never committed, and stay in the View
// from one transaction to the next.
//
// [Store.Past] returns the View of an earlier time. history.go says how.
package txn

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/memory"
	tables "github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/managed"
	"github.com/dfd-sql/dfd/internal/warehouse"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// Config says where a store is.
type Config struct {
	// Warehouse is a folder or a URL.
	Warehouse string
	Stores    *objstore.Resolver
	Cache     *tables.Cache
	// SpillDir takes the large sets of locks, and the rows that compaction cannot sort in Memory.
	SpillDir string
	// Memory is the node's. Nil means no limit.
	Memory *memory.Pool
	// Retention is how long this node wants history kept. Zero keeps none.
	Retention time.Duration
	// Now is the clock that times the node's lease and its commits. Nil means time.Now.
	Now func() time.Time
}

// Store is one node's access to a warehouse. It is safe for concurrent use.
type Store struct {
	log    *warehouse.Log[state]
	locks  *lock.Service
	files  managed.Files
	opened *managed.OpenTables

	memory   *memory.Pool
	spillDir string

	now       func() time.Time
	retention time.Duration
	archives  *archivist
	recalled  recalledStates

	reserving        sync.Mutex
	nextOID, lastOID uint32 // reserved by this node, the last excluded

	mu sync.Mutex
	// written holds the tables that may have become worth compacting.
	written map[uint32]bool
	wake    chan struct{}
}

// Open opens a warehouse, which it creates if there is none. The caller runs
// [Store.Maintain] and closes the store.
func Open(ctx context.Context, config Config) (*Store, error) {
	root, err := objstore.Absolute(config.Warehouse)
	if err != nil {
		return nil, err
	}
	objects, err := config.Stores.Resolve(ctx, objstore.ResolveRequest{Location: root})
	if err != nil {
		return nil, err
	}
	if config.Now == nil {
		config.Now = time.Now
	}
	log, err := warehouse.Open[state](ctx, warehouse.Config{
		Store: objects, Root: root, Now: config.Now, Retention: config.Retention, Reserve: objstore.Scheme(root) == "",
	}, machine{})
	if err != nil {
		return nil, err
	}
	s := &Store{
		log: log, files: managed.Files{Cache: config.Cache, Stores: config.Stores, Folder: log.DataFolder()},
		written: map[uint32]bool{}, wake: make(chan struct{}, 1),
		now: config.Now, retention: config.Retention,
		memory: cmp.Or(config.Memory, memory.NewPool(math.MaxInt64)), spillDir: config.SpillDir,
	}
	s.archives = &archivist{store: s}
	log.UseArchivist(s.archives)
	s.opened = managed.NewOpenTables()
	s.locks = lock.NewService(terms{s}, config.SpillDir)
	if err := s.initialise(ctx); err != nil {
		return nil, errors.Join(err, s.Close(ctx))
	}
	for oid := range log.Latest().State.tables.All() {
		s.written[oid] = true
	}
	return s, nil
}

// initialise gives a new warehouse its first commit, and one of format version 1 the start of its history.
func (s *Store) initialise(ctx context.Context) error {
	if s.log.Latest().State.time != 0 {
		return nil
	}
	err := s.commitAs(ctx, warehouse.Vital, nil, func(head state) (commit, error) {
		if head.nextOID != 0 {
			return commit{}, nil
		}
		public := access.PublicSchema(catalog.PublicSchema, catalog.DefaultDatabase)
		return commit{NextOID: catalog.FirstOID, Catalog: []catalog.Change{{OID: public.OID, Revision: 1, Schema: public}}}, nil
	})
	if pgerror.CodeOf(err) == pgerror.DiskFull && s.log.Latest().State.nextOID != 0 {
		return nil // It can be read, and the history starts with the next commit.
	}
	return err
}

// ID tells the warehouse from every other.
func (s *Store) ID() string { return s.log.ID() }

// Catalog returns the catalog as the latest commit left it.
func (s *Store) Catalog(ctx context.Context) (catalog.Snapshot, error) {
	head, err := s.log.Head(ctx)
	return head.State.catalog, err
}

// Close gives up the node's locks and its lease. Nothing may be using the store.
func (s *Store) Close(ctx context.Context) error {
	s.locks.Close()
	return s.log.Close(ctx)
}

func (s *Store) commit(ctx context.Context, pin *warehouse.Pin, prepare func(head state) (commit, error)) error {
	return s.commitAs(ctx, warehouse.Ordinary, pin, prepare)
}

// urgency lets DROP and TRUNCATE through on a full disk.
func (c commit) urgency() warehouse.Urgency {
	appends := slices.ContainsFunc(c.Tables, func(t tableChange) bool { return t.Append != nil })
	truncates := c.Catalog != nil && c.Tables != nil
	if !appends && (truncates || slices.ContainsFunc(c.Catalog, catalog.Change.Drops)) {
		return warehouse.Freeing
	}
	return warehouse.Ordinary
}

func (s *Store) commitAs(
	ctx context.Context, urgency warehouse.Urgency, pin *warehouse.Pin, prepare func(head state) (commit, error),
) error {
	var c commit
	err := s.log.CommitAs(ctx, urgency, pin, func(head state) (_ []byte, err error) {
		if c, err = prepare(head); err != nil {
			return nil, err
		}
		head.stamp(&c.historyChange, s.now())
		return json.Marshal(c)
	})
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range c.Tables {
		s.written[t.OID] = true
	}
	for _, change := range c.Catalog {
		if change.Relation != nil && len(change.Relation.SortedBy) > 0 {
			s.written[change.OID] = true // Its order may be new.
		}
	}
	select {
	case s.wake <- struct{}{}:
	default:
	}
	return nil
}

// reservedOIDs is how many OIDs a node takes at a time.
const reservedOIDs = 256

// NewOID returns an OID that nothing has had, and that no other node will give out.
func (s *Store) NewOID(ctx context.Context) (uint32, error) {
	s.reserving.Lock()
	defer s.reserving.Unlock()
	if s.nextOID == s.lastOID {
		var first uint32
		err := s.commit(ctx, nil, func(head state) (commit, error) {
			if first = head.nextOID; first > math.MaxUint32-reservedOIDs {
				return commit{}, pgerror.New(pgerror.ProgramLimitExceeded, "the warehouse has run out of OIDs")
			}
			return commit{NextOID: first + reservedOIDs}, nil
		})
		if err != nil {
			return 0, err
		}
		s.nextOID, s.lastOID = first, first+reservedOIDs
	}
	s.nextOID++
	return s.nextOID - 1, nil
}
