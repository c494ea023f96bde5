package session

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/dfd-sql/dfd/internal/memory"
)

const (
	// treeBytesPerByte is about what the parse tree and the plans of a statement take for each byte of its text.
	treeBytesPerByte = 96
	// longText is the length from which that is worth counting.
	longText = 32 << 10
	// treePatience is how long statements wait while no other ends, before one goes ahead regardless.
	treePatience = 2 * time.Second
)

// treeBudget makes long statements take turns, so that their trees stay within half of the node's memory.
//
// A statement keeps its share while it waits for a lock or for its client, and whoever has that lock
// may be waiting here. So the queue never stands still for long, even if that overdraws the budget.
type treeBudget struct {
	pool  *memory.Pool
	size  int64
	room  *semaphore.Weighted
	moves atomic.Int64
}

func newTreeBudget(pool *memory.Pool) *treeBudget {
	size := pool.Limit() / 2
	return &treeBudget{pool: pool, size: size, room: semaphore.NewWeighted(size)}
}

// take waits for room for the trees of a text of so many bytes.
func (b *treeBudget) take(ctx context.Context, length int) (release func(), err error) {
	bytes := min(int64(length)*treeBytesPerByte, b.size)
	for {
		moves := b.moves.Load()
		patient, cancel := context.WithTimeout(ctx, treePatience)
		err := b.room.Acquire(patient, bytes)
		cancel()
		switch {
		case err == nil:
			// Counted in the pool, the trees make queries spill sooner. If it is full, they are spilling already.
			account := b.pool.Open()
			_ = account.Reserve(bytes)
			return func() {
				account.Close()
				b.moves.Add(1)
				b.room.Release(bytes)
			}, nil
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case b.moves.CompareAndSwap(moves, moves+1):
			return func() { b.moves.Add(1) }, nil
		}
	}
}

// countTrees takes room for a long text, which the session keeps until its client is next told that it is ready.
func (s *Session) countTrees(ctx context.Context, text string) (err error) {
	if len(text) >= longText {
		s.releaseTrees()
		s.treeRoom, err = s.engine.trees.take(ctx, len(text))
	}
	return err
}

func (s *Session) releaseTrees() {
	if s.treeRoom != nil {
		s.treeRoom()
		s.treeRoom = nil
	}
}
