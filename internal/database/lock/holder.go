package lock

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

// Holder takes one session's locks. It is safe for concurrent use, but asks for one lock at a time.
type Holder struct {
	service *Service
	id      uint64
	pid     uint32
	// onLoss is called if the locks of the session, as against its transaction's, are lost.
	onLoss func()

	mu sync.Mutex
	// connection is where the locks came from. It is nil while there are none.
	connection *connection
	// claims counts the requests for locks, and so gives each its ID.
	claims uint64
	// latest is the ID of the transaction's latest claim, or 0 if it has none.
	latest uint64
	// firstStrong is that of its first claim that [Holder.Renew] cannot take again, or 0.
	firstStrong uint64
	// yieldsFrom is that of the first claim that the running statement would give up, or 0.
	yieldsFrom uint64
	// objects has the claims on whole objects, which need not be asked for twice.
	objects map[held]uint64
	// lasting has the claims that outlast the transaction. One lock can have several.
	lasting      map[held][]uint64
	stopWatching func() bool
}

// held names a lock on a single number.
type held struct {
	Space
	mode   Mode
	number uint64
}

func heldAs(l Lock) held { return held{l.Space, l.Mode, l.Numbers[0].First} }

// NewHolder returns a holder for the session that has the given PID. The caller closes it.
func (s *Service) NewHolder(pid uint32, onLoss func()) *Holder {
	return &Holder{
		service: s, id: s.lastHolder.Add(1), pid: pid, onLoss: onLoss,
		objects: map[held]uint64{}, lasting: map[held][]uint64{},
	}
}

// Options say how to take a lock.
type Options struct {
	// NoWait fails with [ErrBusy] instead of waiting.
	NoWait bool
	// Timeout, if positive, is how long to wait before failing with [ErrTimeout].
	Timeout time.Duration
	// Session keeps the lock, which has one number, until it is unlocked.
	Session bool
}

// Acquire takes a lock until the transaction ends. The caller must then read
// the log, to see what earlier holders did and that the [Holder.Ticket] counts.
func (h *Holder) Acquire(ctx context.Context, l Lock, options Options) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(l.Numbers) == 0 || l.Kind == Object && h.objects[heldAs(l)] != 0 {
		return nil
	}
	if options.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, options.Timeout, ErrTimeout)
		defer cancel()
	}
	defer h.detachIfEmpty()
	h.claims++
	claim := h.claims
	r, err := h.call(ctx, request{
		Op: opAcquire, Claim: claim, Lock: l, NoWait: options.NoWait, Session: options.Session, YieldsFrom: h.yieldsFrom,
	})
	switch {
	case r.Yield:
		return ErrYield
	case err != nil && r.Failure != nil && options.NoWait && r.Failure.Code == ErrBusy.Code:
		return ErrBusy
	case err != nil && r.Failure == nil && h.connection != nil:
		// The keeper may have granted it meanwhile.
		h.connection.start(request{Op: opRelease, Owner: h.id, Claim: claim})
		return err
	case err != nil:
		return err
	case options.Session:
		h.keep(heldAs(l), claim)
		return nil
	}
	h.latest = claim
	if l.Kind == Object {
		h.objects[heldAs(l)] = claim
	}
	if h.firstStrong == 0 && (l.Kind != Object || l.Mode != RowExclusive) {
		h.firstStrong = claim
	}
	return nil
}

// Renew takes a transaction's lost locks again, if they only kept tables from
// being redefined. So a plain load outlasts its keeper. Renew returns those
// tables, and the caller must make sure that none was redefined in between.
func (h *Holder) Renew(ctx context.Context) (tables []uint32, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.firstStrong != 0 || len(h.lasting) > 0 || h.connection == nil {
		return nil, ErrLost
	}
	c, err := h.service.connect(ctx)
	if err != nil {
		return nil, err
	}
	c.holders.Add(1)
	h.connection.holders.Add(-1)
	h.connection = c
	for lock, claim := range h.objects {
		req := request{Op: opAcquire, Owner: h.id, PID: h.pid, Claim: claim, Lock: OnObject(lock.OID, lock.mode), NoWait: true}
		if _, err := c.call(ctx, req); err != nil {
			return nil, ErrLost
		}
		tables = append(tables, lock.OID)
	}
	return tables, nil
}

// call asks the keeper. A holder that has nothing to lose goes on with the next keeper.
func (h *Holder) call(ctx context.Context, req request) (reply, error) {
	req.Owner, req.PID = h.id, h.pid
	for {
		if h.connection == nil {
			c, err := h.service.connect(ctx)
			if err != nil {
				return reply{}, err
			}
			c.holders.Add(1)
			h.connection = c
		}
		r, err := h.connection.call(ctx, req)
		if !errors.Is(err, ErrLost) || !h.empty() {
			return r, err
		}
		h.detachIfEmpty()
	}
}

func (h *Holder) empty() bool { return h.latest == 0 && len(h.lasting) == 0 }

func (h *Holder) detachIfEmpty() {
	if h.connection != nil && h.empty() {
		h.connection.holders.Add(-1)
		h.connection = nil
	}
}

func (h *Holder) keep(lock held, claim uint64) {
	if len(h.lasting) == 0 {
		h.stopWatching = context.AfterFunc(h.connection.ctx, h.onLoss)
	}
	h.lasting[lock] = append(h.lasting[lock], claim)
}

// Taken returns the ascending numbers of a space that others have, or await, in conflict with a mode.
func (h *Holder) Taken(ctx context.Context, space Space, mode Mode) ([]uint64, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	defer h.detachIfEmpty()
	r, err := h.call(ctx, request{Op: opTaken, Lock: Lock{Space: space, Mode: mode}})
	if err != nil {
		return nil, err
	}
	return r.Numbers.numbers()
}

// Has reports whether the transaction has an object in the given mode.
func (h *Holder) Has(oid uint32, mode Mode) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.objects[heldAs(OnObject(oid, mode))] != 0
}

// Ticket returns what a term must honour for the locks to count.
func (h *Holder) Ticket() Ticket {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.connection == nil {
		return Ticket{}
	}
	return h.connection.ticket
}

// Mark is a moment in a transaction. The zero value is its start.
type Mark struct{ latest uint64 }

// Mark returns the present moment.
func (h *Holder) Mark() Mark {
	h.mu.Lock()
	defer h.mu.Unlock()
	return Mark{h.latest}
}

// AllowYield says whether a wait for rows or keys may end with [ErrYield], after
// which the caller releases the locks that it has taken since a mark.
func (h *Holder) AllowYield(mark Mark, allowed bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.yieldsFrom = 0
	if allowed {
		h.yieldsFrom = mark.latest + 1
	}
}

// ReleaseTo ends the locks that the transaction has taken since a mark.
func (h *Holder) ReleaseTo(mark Mark) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.latest <= mark.latest {
		return
	}
	h.latest = mark.latest
	if h.firstStrong > mark.latest {
		h.firstStrong = 0
	}
	maps.DeleteFunc(h.objects, func(_ held, claim uint64) bool { return claim > mark.latest })
	h.release(request{Op: opUndo, Claim: mark.latest + 1})
	h.detachIfEmpty()
}

// releaseWait bounds the wait for a keeper that has fallen silent.
const releaseWait = time.Second

// release waits for the keeper, so that whoever next hears from this session finds the locks free.
func (h *Holder) release(req request) {
	ctx, cancel := context.WithTimeout(context.Background(), releaseWait)
	defer cancel()
	req.Owner = h.id
	_, _ = h.connection.call(ctx, req) // If the connection is lost, the locks go with it.
}

// Unlock undoes one acquisition of a session's lock, and reports whether there was one.
func (h *Holder) Unlock(l Lock) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.unlock(heldAs(l))
}

func (h *Holder) unlock(lock held) bool {
	claims := h.lasting[lock]
	if len(claims) == 0 {
		return false
	}
	last := len(claims) - 1
	h.lasting[lock] = claims[:last]
	if last == 0 {
		delete(h.lasting, lock)
	}
	if len(h.lasting) == 0 {
		h.stopWatching()
	}
	h.release(request{Op: opRelease, Claim: claims[last]})
	h.detachIfEmpty()
	return true
}

// UnlockAll ends the session's locks, but not its transaction's.
func (h *Holder) UnlockAll() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, lock := range slices.Collect(maps.Keys(h.lasting)) {
		for range h.lasting[lock] {
			h.unlock(lock)
		}
	}
}

// Abandon gives up the connection, after a commit that may yet take effect. The
// keeper's fence then settles that commit before anybody else gets its locks.
func (h *Holder) Abandon() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.connection != nil {
		h.connection.end()
	}
}

// Close ends all the locks.
func (h *Holder) Close() {
	h.ReleaseTo(Mark{})
	h.UnlockAll()
}
