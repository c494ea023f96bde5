package warehouse

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"path"
	"sync"
	"sync/atomic"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// Freeing space takes commits, and a commit takes space. So a warehouse on a
// disk holds some back, in files that it deletes one by one when a write that
// matters finds the disk full. Until all of them are back, the node refuses
// ordinary commits, which would only use up what it has gained.

const (
	reservePieces = 4
	reservePiece  = 64 << 10
)

// Urgency says how much of the reserve a write may use.
type Urgency uint8

const (
	// Ordinary writes get none of it.
	Ordinary Urgency = iota
	// Freeing is for those that let data go. They leave the last piece, since
	// nothing is gained until that data is deleted.
	Freeing
	// Vital is for those without which the node cannot run or delete anything.
	Vital
)

type reserve struct {
	records
	// enabled is false for a store that cannot be full.
	enabled bool
	// short says that a piece is known to be missing.
	short atomic.Bool
	mu    sync.Mutex
}

func isFull(err error) bool { return pgerror.CodeOf(err) == pgerror.DiskFull }

func (r *reserve) errFull() error {
	return pgerror.New(pgerror.DiskFull, "the disk of warehouse \"%s\" is full", r.root).
		WithHint("Free space with DROP TABLE or TRUNCATE, and then PURGE HISTORY.")
}

// refill writes the pieces that are missing.
func (r *reserve) refill(ctx context.Context) error {
	if !r.enabled {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	present, err := r.list(ctx, reserveFolder)
	if err != nil {
		return err
	}
	// Pieces are given up from the last, so those that are there are the first.
	for i := len(present); i < reservePieces; i++ {
		filler := make([]byte, reservePiece)
		rand.Read(filler) // A file system that compresses would keep no room for zeros.
		put := objstore.PutRequest{
			Path: r.locate(numbered(reserveFolder, uint64(i))), Data: filler, IfAbsent: true, Private: true,
		}
		switch err := r.store.Put(ctx, put); {
		case isFull(err):
			r.short.Store(true)
			return r.errFull()
		case err != nil && !errors.Is(err, fs.ErrExist):
			return err
		}
	}
	r.short.Store(false)
	return nil
}

// release gives up a piece, and reports whether it could.
func (r *reserve) release(ctx context.Context, urgency Urgency) bool {
	if !r.enabled || urgency == Ordinary {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	present, err := r.list(ctx, reserveFolder)
	if err != nil || len(present) == 0 || len(present) == 1 && urgency < Vital {
		return false
	}
	r.short.Store(true)
	return r.remove(ctx, reserveFolder+"/"+path.Base(present[len(present)-1].Path)) == nil
}

// writeVital is like write, but draws on the reserve if the disk is full.
func (l *Log[S]) writeVital(ctx context.Context, name string, payload []byte) error {
	for {
		err := l.write(ctx, name, payload, false)
		if !isFull(err) || !l.reserve.release(ctx, Vital) {
			return err
		}
	}
}
