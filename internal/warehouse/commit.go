package warehouse

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync"
)

// A node writes one record at a time. The commits that arrive meanwhile queue
// up, and whichever of them next gets the turn writes them all as one record,
// a line for each. So a slow store costs each commit one wait, and not one for
// every commit ahead of it.

// pendingCommit is a call of [Log.Commit].
type pendingCommit[S any] struct {
	ctx     context.Context
	urgency Urgency
	pin     *Pin
	prepare func(S) ([]byte, error)
	// refusal is why the latest attempt at a record leaves it out.
	refusal error
	done    chan error
}

type commitQueue[S any] struct {
	mu      sync.Mutex
	waiting []*pendingCommit[S]
}

func (q *commitQueue[S]) add(commits ...*pendingCommit[S]) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, commits...)
}

func (q *commitQueue[S]) take() []*pendingCommit[S] {
	q.mu.Lock()
	defer q.mu.Unlock()
	commits := q.waiting
	q.waiting = nil
	return commits
}

// withdraw reports whether c was still waiting.
func (q *commitQueue[S]) withdraw(c *pendingCommit[S]) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.Index(q.waiting, c)
	if i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
	}
	return i >= 0
}

// Commit appends what prepare returns for the newest state, which must be one
// line. It calls prepare again, perhaps on another goroutine, for as long as
// other nodes get there first. It fails if pin, which may be nil, has expired.
// Any error but 40003 means that nothing was committed.
func (l *Log[S]) Commit(ctx context.Context, pin *Pin, prepare func(S) ([]byte, error)) error {
	return l.CommitAs(ctx, Ordinary, pin, prepare)
}

// CommitAs is like [Log.Commit], for a commit that may need the reserve.
func (l *Log[S]) CommitAs(ctx context.Context, urgency Urgency, pin *Pin, prepare func(S) ([]byte, error)) error {
	if urgency == Ordinary && l.reserve.short.Load() {
		if err := l.reserve.refill(ctx); err != nil {
			return err
		}
	}
	c := &pendingCommit[S]{ctx: ctx, urgency: urgency, pin: pin, prepare: prepare, done: make(chan error, 1)}
	l.queue.add(c)
	cancelled := ctx.Done()
	for {
		select {
		case err := <-c.done:
			return err
		case <-cancelled:
			if l.queue.withdraw(c) {
				return context.Cause(ctx)
			}
			cancelled = nil // Once the put has begun, its outcome is worth more than a prompt cancel.
		case l.writing <- struct{}{}:
			l.lead(c)
		}
	}
}

// lead writes the waiting commits, if c is still among them. The caller has the turn.
func (l *Log[S]) lead(c *pendingCommit[S]) {
	defer func() { <-l.writing }()
	if len(c.done) > 0 {
		return
	}
	for batch := l.queue.take(); ; batch = append(batch, l.queue.take()...) {
		lease := l.lease.current()
		head, err := l.Head(c.ctx)
		if c.ctx.Err() != nil {
			// The others have not been cancelled, so one of them leads next.
			l.queue.add(slices.DeleteFunc(batch, func(other *pendingCommit[S]) bool { return other == c })...)
			c.done <- context.Cause(c.ctx)
			return
		}
		if err != nil {
			finish(batch, err)
			return
		}
		if settled, err := l.attempt(context.WithoutCancel(c.ctx), lease, head, batch); settled {
			finish(batch, err)
			return
		}
	}
}

// attempt tries to write a batch after head. It reports false if another node has
// taken the number, or if the disk was full and the reserve has made room.
func (l *Log[S]) attempt(ctx context.Context, lease string, head *Version[S], batch []*pendingCommit[S]) (settled bool, err error) {
	state := head.State
	var lines [][]byte
	urgency := Ordinary
	for _, c := range batch {
		var line []byte
		if line, state, c.refusal = l.prepare(c, state); c.refusal == nil {
			lines = append(lines, line)
			urgency = max(urgency, c.urgency)
		}
	}
	if len(lines) == 0 {
		return true, nil
	}
	record := bytes.Join(lines, []byte("\n"))
	next := &Version[S]{Number: head.Number + 1, State: state, size: head.size + len(record)}
	won, err := l.claim(ctx, lease, next.Number, record)
	if won {
		l.advance(next)
		l.claimed.Store(next.Number)
	}
	if isFull(err) && l.reserve.enabled {
		return !l.reserve.release(ctx, urgency), l.reserve.errFull()
	}
	return won || err != nil, err
}

// prepare returns a commit's line, and the state after it. If it fails, the state is as it was.
func (l *Log[S]) prepare(c *pendingCommit[S], state S) (line []byte, next S, err error) {
	// The order matters. Whoever ends a lease first makes a commit of its
	// own, so if the lease ends after this check, the number is taken.
	if err := cmp.Or(context.Cause(c.ctx), c.pin.Err()); err != nil {
		return nil, state, err
	}
	if c.urgency == Ordinary && l.reserve.short.Load() {
		return nil, state, l.reserve.errFull()
	}
	if line, err = c.prepare(state); err != nil {
		return nil, state, err
	}
	if next, err = l.apply(state, line); err != nil {
		return nil, state, err
	}
	return line, next, nil
}

// finish gives each commit of a batch its own refusal, or else the outcome of the record.
func finish[S any](batch []*pendingCommit[S], outcome error) {
	for _, c := range batch {
		c.done <- cmp.Or(c.refusal, outcome)
	}
}
