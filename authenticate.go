package dfd

import (
	"context"
	"log/slog"
	"net"

	"github.com/dfd-sql/dfd/internal/door"
	"github.com/dfd-sql/dfd/internal/session"
	"github.com/dfd-sql/dfd/pgerror"
)

// Connection describes how a client has reached a front door.
type Connection struct {
	// Local and Remote are the two ends. Local is nil for a call within the process.
	Local, Remote net.Addr
	// Socket is the connection as it was accepted, if the door has it. Only that
	// can tell who is at the other end of a Unix socket.
	Socket    net.Conn
	Encrypted bool
}

// Admit returns why a client may not log in over a connection, with 28000, or
// nil if it may. A front door calls it before it asks for a password.
//
// While no password is configured, it admits only the process's own OS user and
// root; on other systems than Linux, any user of this machine. Once one is, it
// admits everybody but those who would send it over a network in the clear.
// [Options.TLS], [Options.BehindTLSProxy] and [Options.Insecure] change that.
func (e *Engine) Admit(ctx context.Context, c Connection) error {
	return e.door.Admit(ctx, door.Connection{
		Local: c.Local, Remote: c.Remote, Socket: c.Socket, Encrypted: c.Encrypted, SendsPassword: true,
	})
}

// Authenticate checks a user's password, for a front door that has called
// [Engine.Admit] and then calls [Engine.NewSession]. A wrong password and an unknown
// user fail alike, with 28P01. While no password is configured, it accepts everybody.
//
// After wrong passwords, it makes the user's next attempts wait. A door that knows the
// client's address calls [Engine.AuthenticateFrom], so that only that host has to.
func (e *Engine) Authenticate(ctx context.Context, user, password string) error {
	return e.AuthenticateFrom(ctx, "", user, password)
}

// AuthenticateFrom is [Engine.Authenticate] for a client whose host and port are known.
func (e *Engine) AuthenticateFrom(ctx context.Context, address, user, password string) error {
	return e.sessions.CheckPassword(ctx, user, address, password)
}

func newDoorPolicy(options Options, sessions *session.Engine) *door.Policy {
	return &door.Policy{
		RequireTLS:     options.TLS != nil && !options.TLSOptional,
		BehindTLSProxy: options.BehindTLSProxy,
		TrustEverybody: options.Insecure,
		HasPassword: func(ctx context.Context) (bool, error) {
			verifier, err := sessions.Verifier(ctx, "")
			if err != nil {
				// The cause names the warehouse, which is no stranger's business.
				slog.Warn("cannot tell whether clients need a password", "cause", err)
				return false, pgerror.New(pgerror.CodeOf(err), "the server cannot read its catalog")
			}
			return verifier != nil, nil
		},
	}
}
