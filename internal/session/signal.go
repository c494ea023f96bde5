package session

import (
	"context"
	"slices"

	"github.com/dfd-sql/dfd/pgerror"
)

// Key lets a client cancel a session's statement from another connection.
type Key struct{ PID, Secret uint32 }

var (
	errCanceled   = pgerror.New(pgerror.QueryCanceled, "canceling statement due to user request")
	errTimeout    = pgerror.New(pgerror.QueryCanceled, "canceling statement due to statement timeout")
	errTerminated = pgerror.New(pgerror.AdminShutdown, "terminating connection due to administrator command")
)

// signal asks a session, on whichever node, to stop.
type signal struct {
	PID uint32
	// Secret must match the session's, unless it is nil: SQL needs none.
	Secret *uint32
	// Role, if set, must be the one that logged in: the sender has checked its rights over that.
	Role      *uint32
	Terminate bool
}

// Cancel cancels the running statement of the session that has the key, on
// this node or another.
func (e *Engine) Cancel(ctx context.Context, key Key) {
	e.send(ctx, signal{PID: key.PID, Secret: &key.Secret})
}

// send reports whether some node had the session.
func (e *Engine) send(ctx context.Context, sig signal) bool {
	return e.deliver(sig) || slices.ContainsFunc(e.ask(ctx, request{Signal: &sig}), func(r reply) bool { return r.Delivered })
}

func (e *Engine) deliver(sig signal) bool {
	e.mu.Lock()
	s := e.sessions[sig.PID]
	e.mu.Unlock()
	if s == nil || sig.Secret != nil && *sig.Secret != s.key.Secret || sig.Role != nil && *sig.Role != s.user.OID {
		return false
	}
	if sig.Terminate {
		s.client.Disconnect(errTerminated)
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.interrupt != nil {
		s.interrupt(errCanceled)
	}
	return true
}
