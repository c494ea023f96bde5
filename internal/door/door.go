// Package door decides which connections may go on to log in. Every front door
// asks it, so that they all have the same two rules.
//
// The first rule is that, until there is a password, a client is trusted only if
// it could have read the warehouse anyway: it is a process of the server's own OS
// user, or of root. The kernel says who owns the other end of a connection.
//
// The second is that secrets do not cross a network in the clear. A connection
// over loopback crosses none.
package door

import (
	"context"
	"errors"
	"net"
	"os"
	"sync/atomic"

	"github.com/dfd-sql/dfd/pgerror"
)

// Connection describes how a client has reached the server.
type Connection struct {
	// Local and Remote are the two ends. Local is nil for a call within the process.
	Local, Remote net.Addr
	// Socket is the connection as it was accepted, if the caller has it. Only
	// that can tell who is at the other end of a Unix socket.
	Socket    net.Conn
	Encrypted bool
	// SendsPassword says that the protocol carries the password itself, and not a proof of it.
	SendsPassword bool
}

// Policy holds a server's terms. It is safe for concurrent use.
type Policy struct {
	// RequireTLS refuses every plain connection from another machine, and not
	// only those that would carry a password.
	RequireTLS bool
	// BehindTLSProxy takes every connection for an encrypted one.
	BehindTLSProxy bool
	// TrustEverybody lets anybody in while there is no password.
	TrustEverybody bool
	// HasPassword reports whether clients need a password. Once they do, they always will.
	HasPassword func(context.Context) (bool, error)

	sawPassword atomic.Bool
}

var (
	errNeedsTLS = pgerror.New(pgerror.InvalidAuthorization, "a connection from another machine must use TLS").
			WithHint("Turn TLS on in the client. " + proxyHint)
	errPlainPassword = pgerror.New(pgerror.InvalidAuthorization,
		"a password from another machine is taken only over TLS").
		WithHint("Connect with https:// or grpc+tls://. " + proxyHint)
)

// errNoOwners is the answer of a system that cannot say who owns a connection.
var errNoOwners = errors.New("the system does not tell who owns a connection")

const proxyHint = "If a proxy in front of the server ends TLS, start the server with --behind-tls-proxy."

// Admit returns why a connection may not log in, or nil if it may.
func (p *Policy) Admit(ctx context.Context, c Connection) error {
	if err := p.CheckEncryption(c); err != nil {
		return err
	}
	wouldLeak := c.SendsPassword && p.exposed(c)
	if !p.sawPassword.Load() {
		// This comes first because reading the catalog can cost a request to the store.
		distrust := p.checkOwner(c)
		if distrust == nil && !wouldLeak {
			return nil
		}
		switch hasPassword, err := p.HasPassword(ctx); {
		case err != nil:
			return err
		case !hasPassword:
			return distrust
		}
		p.sawPassword.Store(true)
	}
	if wouldLeak {
		return errPlainPassword
	}
	return nil
}

// CheckEncryption is the part of Admit that does not depend on who the client is.
func (p *Policy) CheckEncryption(c Connection) error {
	if p.RequireTLS && p.exposed(c) {
		return errNeedsTLS
	}
	return nil
}

// exposed reports whether somebody on a network could read the connection.
func (p *Policy) exposed(c Connection) bool {
	return !c.Encrypted && !p.BehindTLSProxy && !c.staysOnMachine()
}

func (c Connection) staysOnMachine() bool {
	if remote, ok := c.Remote.(*net.TCPAddr); ok && !c.inProcess() {
		return remote.IP.IsLoopback()
	}
	return c.inProcess() || c.Local.Network() == "unix"
}

// inProcess knows the networks of net.Pipe and of gRPC's bufconn.
func (c Connection) inProcess() bool {
	return c.Local == nil || c.Local.Network() == "pipe" || c.Local.Network() == "bufconn"
}

// checkOwner returns why a client is not trusted without a password, or nil if it is.
func (p *Policy) checkOwner(c Connection) error {
	if p.TrustEverybody || c.inProcess() {
		return nil
	}
	const root = 0
	switch owner, err := ownerOf(c); {
	case errors.Is(err, errNoOwners) && c.staysOnMachine():
		return nil
	case err != nil:
		return refuseStranger().WithDetail("The OS user of this connection cannot be found.")
	case owner != root && int(owner) != os.Geteuid():
		return refuseStranger().WithDetail("This connection is from the OS user %d.", owner)
	}
	return nil
}

func refuseStranger() *pgerror.Error {
	const message = "the server has no password (DFD_PASSWORD), so only its own OS user and root may connect"
	return pgerror.New(pgerror.InvalidAuthorization, message).
		WithHint("Start the server with DFD_PASSWORD set, and log in as dfd with that password.")
}
