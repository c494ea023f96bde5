package pipe

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// Scheduler bounds how many threads compute at once on a node. A thread holds a
// slot while it works, and takes turns with those that wait, which shares the
// slots fairly among queries. Threads that have done little so far go first, so a
// short query is as quick beside a hundred long ones as beside one.
type Scheduler struct {
	threads int
	waiting atomic.Int32

	mu   sync.Mutex
	free int
	// Each queue has a channel for each thread, in the order of their arrival.
	fresh, seasoned []chan struct{}
	// overtaken counts the fresh threads served since the last seasoned one.
	overtaken int
}

// NewScheduler returns a scheduler with the given number of slots.
func NewScheduler(threads int) *Scheduler { return &Scheduler{threads: threads, free: threads} }

// Threads returns the number of slots.
func (s *Scheduler) Threads() int { return s.threads }

// Acquire takes a slot for work that belongs to no pipeline, or returns the cause of ctx.
func (s *Scheduler) Acquire(ctx context.Context) error { return s.acquire(ctx, false) }

// Release gives back the slot that Acquire took.
func (s *Scheduler) Release() { s.release() }

// acquire takes a slot, or returns the cause of ctx.
func (s *Scheduler) acquire(ctx context.Context, fresh bool) error {
	s.mu.Lock()
	if s.free > 0 {
		s.free--
		s.mu.Unlock()
		return nil
	}
	queue, granted := &s.seasoned, make(chan struct{})
	if fresh {
		queue = &s.fresh
	}
	*queue = append(*queue, granted)
	s.waiting.Add(1)
	s.mu.Unlock()

	select {
	case <-granted:
		return nil
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(*queue, granted); i >= 0 {
		*queue = slices.Delete(*queue, i, i+1)
		s.waiting.Add(-1)
	} else {
		s.passOn()
	}
	return context.Cause(ctx)
}

func (s *Scheduler) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.passOn()
}

// passOn gives a slot to the next thread, if one waits.
func (s *Scheduler) passOn() {
	// A stream of short queries must not starve the long ones.
	const mostOvertaking = 8
	queue := &s.seasoned
	switch {
	case len(s.fresh) > 0 && (len(s.seasoned) == 0 || s.overtaken < mostOvertaking):
		queue = &s.fresh
		s.overtaken++
	case len(s.seasoned) > 0:
		s.overtaken = 0
	default:
		s.free++
		return
	}
	close((*queue)[0])
	*queue = (*queue)[1:]
	s.waiting.Add(-1)
}
