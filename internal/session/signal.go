package session

import (
	"context"
	"encoding/json"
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
	Secret    *uint32
	Terminate bool
}

// Cancel cancels the running statement of the session that has the key, on
// this node or another.
func (e *Engine) Cancel(ctx context.Context, key Key) {
	e.send(ctx, signal{PID: key.PID, Secret: &key.Secret})
}

// send reports whether some node had the session.
func (e *Engine) send(ctx context.Context, sig signal) bool {
	if e.deliver(sig) {
		return true
	}
	message, _ := json.Marshal(sig) // plain data
	return slices.ContainsFunc(e.node.AskPeers(ctx, message), func(answer []byte) bool { return len(answer) > 0 })
}

// answer acts on a message from another node's engine. The answer is empty
// unless this node has the session.
func (e *Engine) answer(message []byte) []byte {
	var sig signal
	if json.Unmarshal(message, &sig) == nil && e.deliver(sig) {
		return []byte{1}
	}
	return nil
}

func (e *Engine) deliver(sig signal) bool {
	e.mu.Lock()
	s := e.sessions[sig.PID]
	e.mu.Unlock()
	if s == nil || sig.Secret != nil && *sig.Secret != s.key.Secret {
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
