package dfd

import "context"

// Drain prepares the engine to stop without failing anybody's work. It refuses
// new sessions with SQLSTATE 57P03, and ends each of the others with 57P01 as
// soon as it is outside a transaction, or has been idle in one for five seconds.
// It returns nil once none is at work and the node runs no task for a peer, or
// else the cause of ctx.
//
// In a cluster, first have the membership list the node as draining, so that its
// peers give it no more tasks.
func (e *Engine) Drain(ctx context.Context) error { return e.sessions.Drain(ctx) }

// Draining reports whether [Engine.Drain] has been called.
func (e *Engine) Draining() bool { return e.sessions.Draining() }
