package session

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/dfd-sql/dfd/pgerror"
)

var errDrained = pgerror.New(pgerror.AdminShutdown, "terminating connection because the server is shutting down").
	WithHint("Connect to another node.")

// drainPatience is how long a draining engine waits for the next statement of a transaction.
const drainPatience = 5 * time.Second

// Drain refuses new sessions, and disconnects each of the others as soon as it
// is outside a transaction, or has abandoned one. It returns once the node has no
// work left, for them or for its peers, or else with the cause of ctx.
func (e *Engine) Drain(ctx context.Context) error {
	e.drainingSince.CompareAndSwap(nil, new(time.Now()))
	for {
		working := false
		for _, s := range e.allSessions() {
			working = !s.dismissIfIdle() || working
		}
		if !working {
			e.database.Locks().Resign(ctx)
			return e.node.Drain(ctx)
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Draining reports whether [Engine.Drain] has been called.
func (e *Engine) Draining() bool { return e.drainingSince.Load() != nil }

func (e *Engine) allSessions() []*Session {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Collect(maps.Values(e.sessions))
}

// dismissIfIdle disconnects the client of a draining engine, unless it is at
// work, and reports whether it did.
func (s *Session) dismissIfIdle() bool {
	since := s.engine.drainingSince.Load()
	if since == nil {
		return false
	}
	s.mu.Lock()
	a := s.activity
	s.mu.Unlock()
	inTransaction := a.status == StatusInBlock || a.status == StatusFailed
	if a.running || inTransaction && min(time.Since(a.changed), time.Since(*since)) < drainPatience {
		return false
	}
	s.client.Disconnect(errDrained)
	return true
}

// checkRoom returns why the engine takes no more sessions, if it does not. The caller holds its lock.
func (e *Engine) checkRoom() error {
	switch {
	case e.Draining():
		return pgerror.New(pgerror.CannotConnectNow, "the database system is shutting down").WithHint("Connect to another node.")
	case e.maxSessions > 0 && len(e.sessions) >= e.maxSessions:
		return pgerror.New(pgerror.TooManyConnections, "sorry, too many clients already").
			WithDetail("The node takes %d at a time.", e.maxSessions).WithHint("Raise --max-connections, or connect to another node.")
	}
	return nil
}
