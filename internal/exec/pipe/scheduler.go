package pipe

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// Scheduler bounds how many threads compute at once on a node. A thread holds a
// slot while it works, and takes turns with those that wait.
//
// The turns go round the users first, and then round each user's threads, so nobody
// gains by running more queries. Threads that have done little so far go before
// the rest, so a short query is as quick beside a hundred long ones as beside one.
// A statement that has only just begun may also borrow one slot more than there are.
// Most end sooner than a running thread could finish its batch and make room.
type Scheduler struct {
	threads int
	// waiting counts the threads in the queues, and freshWaits says that one of them is fresh.
	// A borrowed slot counts as such a thread, so that it is soon paid back.
	waiting    atomic.Int32
	freshWaits atomic.Bool

	mu              sync.Mutex
	free            int
	fresh, seasoned fairQueue
	// overtaken counts the fresh threads served since the last seasoned one.
	overtaken int
}

// NewScheduler returns a scheduler with the given number of slots.
func NewScheduler(threads int) *Scheduler { return &Scheduler{threads: threads, free: threads} }

// Threads returns the number of slots.
func (s *Scheduler) Threads() int { return s.threads }

// Acquire takes a slot for work that belongs to no pipeline, or returns the cause of ctx.
func (s *Scheduler) Acquire(ctx context.Context) error { return s.acquire(ctx, "", false) }

// Release gives back the slot that Acquire took.
func (s *Scheduler) Release() { s.release() }

// acquire takes a slot for one of a user's threads, or returns the cause of ctx.
func (s *Scheduler) acquire(ctx context.Context, user string, fresh bool) error {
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
	queue.push(user, granted)
	s.count(1)
	s.mu.Unlock()

	select {
	case <-granted:
		return nil
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if queue.remove(user, granted) {
		s.count(-1)
	} else {
		s.passOn()
	}
	return context.Cause(ctx)
}

// borrow takes a free slot, or else the one that can be owed. It reports false if that is taken too.
func (s *Scheduler) borrow() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.free < 0 {
		return false
	}
	s.free--
	if s.free < 0 {
		s.count(1)
	}
	return true
}

// count tells the running threads that the queues have changed. The caller holds the lock.
func (s *Scheduler) count(change int32) {
	s.waiting.Add(change)
	s.freshWaits.Store(len(s.fresh) > 0 || s.free < 0)
}

func (s *Scheduler) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.passOn()
}

// passOn pays back a borrowed slot, or else gives the slot to the next thread, if one waits.
func (s *Scheduler) passOn() {
	// A stream of short queries must not starve the long ones.
	const maxOvertaking = 8
	queue := &s.seasoned
	switch {
	case s.free < 0:
		s.free++
		s.count(-1)
		return
	case len(s.fresh) > 0 && (len(s.seasoned) == 0 || s.overtaken < maxOvertaking):
		queue = &s.fresh
		s.overtaken++
	case len(s.seasoned) > 0:
		s.overtaken = 0
	default:
		s.free++
		return
	}
	close(queue.pop())
	s.count(-1)
}

// fairQueue has the users whose threads wait, in the order of their turns.
type fairQueue []waiters

// waiters has a channel for each of a user's threads, in the order of their arrival.
type waiters struct {
	user    string
	threads []chan struct{}
}

func (q fairQueue) indexOf(user string) int {
	return slices.IndexFunc(q, func(w waiters) bool { return w.user == user })
}

func (q *fairQueue) push(user string, thread chan struct{}) {
	i := q.indexOf(user)
	if i < 0 {
		i = len(*q)
		*q = append(*q, waiters{user: user})
	}
	(*q)[i].threads = append((*q)[i].threads, thread)
}

// pop returns the first user's first thread, and sends that user to the back.
func (q *fairQueue) pop() chan struct{} {
	first := (*q)[0]
	*q = slices.Delete(*q, 0, 1)
	if len(first.threads) > 1 {
		*q = append(*q, waiters{first.user, first.threads[1:]})
	}
	return first.threads[0]
}

// remove reports whether the thread was still waiting.
func (q *fairQueue) remove(user string, thread chan struct{}) bool {
	i := q.indexOf(user)
	if i < 0 {
		return false
	}
	w := &(*q)[i]
	position := slices.Index(w.threads, thread)
	if position < 0 {
		return false
	}
	w.threads = slices.Delete(w.threads, position, position+1)
	if len(w.threads) == 0 {
		*q = slices.Delete(*q, i, i+1)
	}
	return true
}
