// Package warehouse keeps a state that any number of nodes share, as a log of
// numbered commits in an object store. It does not know what the state is.
//
// The store is the only arbiter. To commit, a node writes the next number with
// put-if-absent; whoever loses reads the winner's record and tries the number
// after. To catch up, a node asks whether the next number exists. Checkpoints
// spare a starting node the whole history.
//
// Deleting is the hard part, since a missing record then need not mean the end
// of the log. Two things make it safe. Each node renews a lease that names the
// oldest version it uses, and nothing is deleted that a live lease needs. And a
// floor is published before any record up to it is deleted, so that a node that
// slept through its lease finds out: it checks the floor before it believes a
// gap, and every writer checks it before it acknowledges a commit.
//
// An [Archivist] sees records before they are deleted, and can keep data files
// for longer, so that history costs the log itself nothing.
package warehouse

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// Machine gives commits their meaning. States are immutable, and the zero S is
// that of an empty log.
type Machine[S any] interface {
	// Apply returns the state after a commit. It must give every node the same.
	Apply(state S, commit []byte) (S, error)
	Save(state S) ([]byte, error)
	Load(checkpoint []byte) (S, error)
	// Files returns the names of the data files that a state needs.
	Files(state S) map[string]bool
}

// Config says where a warehouse is.
type Config struct {
	Store objstore.Store
	Root  string
	// Now is the clock that times this node's lease. Nil means time.Now.
	Now func() time.Time
	// Retention is how much history this node wants kept, which its lease tells the others.
	Retention time.Duration
	// Reserve holds space back for the day that the disk is full.
	Reserve bool
}

// Version is the state after so many commits.
type Version[S any] struct {
	Number uint64
	State  S
	// size is the bytes of the commits that this node has applied to reach it.
	size int
}

// Log is one node's handle on a warehouse. It is safe for concurrent use.
type Log[S any] struct {
	records
	machine Machine[S]
	id      string
	lease   leaseholder
	reserve reserve

	retention time.Duration
	archivist Archivist[S] // nil if no history is kept

	head atomic.Pointer[Version[S]]
	// claimed is the number of this node's last commit. The log is durable up to it.
	claimed atomic.Uint64
	// reading and writing keep a node's goroutines from repeating each other's
	// work, and from racing each other for a number.
	reading sync.Mutex
	writing chan struct{}
	queue   commitQueue[S]

	// tidying guards what Checkpoint and Collect remember.
	tidying        sync.Mutex
	saved          *Version[S] // as of the last checkpoint, without its state
	checkpointSize int
	// checkpointEvery is the least number of commits between checkpoints.
	checkpointEvery int
	// collected and trimmed are the versions at which Collect last ran, and last deleted records.
	collected, trimmed uint64
	// floor is the last beneath which this node has deleted everything.
	floor uint64
	// garbage has the version at which each data file was first found useless.
	garbage map[string]uint64
}

// Open opens a warehouse, which it creates if there is none.
func Open[S any](ctx context.Context, config Config, machine Machine[S]) (*Log[S], error) {
	l := &Log[S]{records: records{config.Store, config.Root}, machine: machine, writing: make(chan struct{}, 1), checkpointEvery: checkpointCommits}
	l.lease.now, l.lease.pins = config.Now, map[*Pin]bool{}
	if config.Now == nil {
		l.lease.now = time.Now
	}
	l.retention = config.Retention
	l.reserve.records, l.reserve.enabled = l.records, config.Reserve
	l.head.Store(&Version[S]{})
	id, err := l.read(ctx, identityFile)
	if errors.Is(err, fs.ErrNotExist) {
		if err = l.write(ctx, identityFile, []byte(rand.Text()), true); err == nil || errors.Is(err, fs.ErrExist) {
			id, err = l.read(ctx, identityFile)
		}
	}
	if err != nil {
		return nil, err
	}
	l.id = string(id)
	if err := l.checkExclusion(ctx); err != nil {
		return nil, err
	}
	if err := l.start(ctx); err != nil {
		return nil, errors.Join(err, l.Close(ctx))
	}
	return l, nil
}

// checkExclusion makes sure that the store refuses a put-if-absent of what is
// there. One that does not would let two nodes overwrite each other's commits.
func (l *Log[S]) checkExclusion(ctx context.Context) error {
	if objstore.Scheme(l.root) == "" {
		return nil
	}
	switch err := l.write(ctx, identityFile, []byte(l.id), true); {
	case errors.Is(err, fs.ErrExist):
		return nil
	case err != nil:
		return err
	}
	return pgerror.New(pgerror.FeatureNotSupported, "the store of warehouse \"%s\" ignores If-None-Match, so it could lose commits", l.root).
		WithHint("Use a store that has conditional writes. External tables can stay in this one.")
}

// start reads the log, and makes sure that it did not stop at a lost record.
func (l *Log[S]) start(ctx context.Context) error {
	last, err := l.last(ctx, logFolder)
	if err != nil {
		return err
	}
	if err := l.restore(ctx); err != nil {
		return err
	}
	l.saved = &Version[S]{Number: l.head.Load().Number}
	l.collected, l.trimmed = l.saved.Number, l.saved.Number
	// On a full disk the node starts all the same. Even without a lease it can read.
	if err := l.Renew(ctx); err != nil && !isFull(err) {
		return err
	}
	if err := l.reserve.refill(ctx); err != nil && !isFull(err) {
		return err
	}
	head, err := l.Head(ctx)
	if err == nil && head.Number < last {
		return damaged(l.locate(numbered(logFolder, head.Number+1)), "it is missing, though later commits exist")
	}
	return err
}

// ID tells this warehouse from every other.
func (l *Log[S]) ID() string { return l.id }

// DataFolder returns the location of the data files.
func (l *Log[S]) DataFolder() string { return l.locate(dataFolder) }

// Latest returns the newest version that this node has seen.
func (l *Log[S]) Latest() *Version[S] { return l.head.Load() }

// Head returns a version that holds every commit acknowledged before the call.
// If this node has seen them all, that costs one probe of the store.
func (l *Log[S]) Head(ctx context.Context) (*Version[S], error) {
	for {
		head := l.head.Load()
		protected := l.lease.current()
		err := l.probe(ctx, numbered(logFolder, head.Number+1))
		switch {
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return nil, err
		case err != nil && l.lease.holds(protected):
			return head, nil
		}
		if done, err := l.catchUp(ctx); done || err != nil {
			return l.head.Load(), err
		}
	}
}

// catchUp applies commits up to the first gap, and reports whether that is the end.
func (l *Log[S]) catchUp(ctx context.Context) (bool, error) {
	l.reading.Lock()
	defer l.reading.Unlock()
	from, protected := l.head.Load(), l.lease.current()
	to, err := l.replay(ctx, from)
	if !l.lease.holds(protected) {
		// Beneath the floor a gap means nothing, and a record may be one that
		// a sleeper wrote into a deleted slot.
		switch floor, err := l.last(ctx, floorFolder); {
		case err != nil:
			return false, err
		case floor > from.Number:
			return false, l.restoreTo(ctx, floor)
		}
	}
	l.advance(to)
	return true, err
}

func (l *Log[S]) replay(ctx context.Context, v *Version[S]) (*Version[S], error) {
	for ctx.Err() == nil {
		name := numbered(logFolder, v.Number+1)
		commit, err := l.read(ctx, name)
		if errors.Is(err, fs.ErrNotExist) {
			return v, nil
		} else if err != nil {
			return v, err
		}
		state, err := l.apply(v.State, commit)
		if err != nil {
			return v, damaged(l.locate(name), err.Error())
		}
		v = &Version[S]{Number: v.Number + 1, State: state, size: v.size + len(commit)}
	}
	return v, context.Cause(ctx)
}

// apply returns the state after the commits of a record. An empty one only takes up its number.
func (l *Log[S]) apply(state S, record []byte) (_ S, err error) {
	for commit := range bytes.SplitSeq(record, []byte("\n")) {
		if len(commit) == 0 {
			continue
		}
		if state, err = l.machine.Apply(state, commit); err != nil {
			return state, err
		}
	}
	return state, nil
}

func (l *Log[S]) advance(v *Version[S]) {
	for head := l.head.Load(); head.Number < v.Number && !l.head.CompareAndSwap(head, v); {
		head = l.head.Load()
	}
}

// claim writes a commit under a number, and reports whether it got it. The lease
// is the one that this node had when it found the number free.
func (l *Log[S]) claim(ctx context.Context, lease string, number uint64, commit []byte) (bool, error) {
	name := numbered(logFolder, number)
	put := objstore.PutRequest{Path: l.locate(name), Data: seal(name, commit), IfAbsent: true, Private: true}
	won, err := l.put(ctx, put)
	// Without a lease even a loss is in doubt: the record that was found may be
	// a sleeper's, in the slot from which this node's own was deleted.
	if err != nil || !won && l.lease.holds(lease) {
		return false, err
	}
	switch floor, err := l.last(ctx, floorFolder); {
	case err != nil:
		return false, outcomeUnknown(put.Path, err.Error())
	case floor >= number:
		return false, outcomeUnknown(put.Path, "this node was paused, and the log has been trimmed past that record")
	}
	return won, nil
}

// put settles whether a put-if-absent won. A put that reports an error may have
// succeeded, or may yet, so only what is found in its place decides. Even its
// own record may not be durable, until a put has said that it exists.
func (l *Log[S]) put(ctx context.Context, put objstore.PutRequest) (won bool, err error) {
	refused := true
	for attempt := range putAttempts {
		time.Sleep(time.Duration(attempt) * putPause)
		if err = l.store.Put(ctx, put); err == nil {
			return true, nil
		}
		found, readErr := objstore.Get(ctx, l.store, put.Path)
		if own := bytes.Equal(found, put.Data); readErr == nil && (!own || errors.Is(err, fs.ErrExist)) {
			return own, nil
		}
		code := pgerror.CodeOf(err)
		missing := errors.Is(readErr, fs.ErrNotExist)
		refused = refused && readErr != nil && (code == pgerror.DiskFull || code == pgerror.InsufficientPrivilege)
		if refused && missing {
			return false, err
		}
	}
	return false, outcomeUnknown(put.Path, err.Error())
}

const (
	putAttempts = 4
	putPause    = 20 * time.Millisecond
)

func outcomeUnknown(location, cause string) error {
	return pgerror.New(pgerror.StatementCompletionUnknown, "could not tell whether commit \"%s\" took effect: %s", location, cause).
		WithHint("Look for its changes before you run the transaction again.")
}
