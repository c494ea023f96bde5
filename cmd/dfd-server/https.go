package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync/atomic"

	"github.com/dfd-sql/dfd"
)

// serveHTTP serves plain HTTP and, given a certificate, HTTPS too. They share the
// port, so that probes and scrapers need not change when passwords get TLS.
func serveHTTP(server *http.Server, listener net.Listener, config *tls.Config) error {
	if config != nil {
		listener = eitherListener{listener, config}
		server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		}
	}
	return server.Serve(listener)
}

type connKey struct{}

// preferHTTPS sends a browser to HTTPS, if the node has that and would admit it
// only there, before it is asked for a password.
func (s site) preferHTTPS(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, hasCertificate := r.Context().Value(connKey{}).(*eitherConn)
		switch {
		case !hasCertificate:
		case conn.secure.Load() != nil:
			r = r.Clone(r.Context())
			r.TLS = new(conn.secure.Load().ConnectionState())
		case (r.Method == http.MethodGet || r.Method == http.MethodHead) && s.needsTLS(r.Context(), conn):
			http.Redirect(w, r, "https://"+r.Host+r.URL.RequestURI(), http.StatusSeeOther)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (s site) needsTLS(ctx context.Context, conn net.Conn) bool {
	plain := dfd.Connection{Local: conn.LocalAddr(), Remote: conn.RemoteAddr()}
	encrypted := plain
	encrypted.Encrypted = true
	return s.admit(ctx, plain) != nil && s.admit(ctx, encrypted) == nil
}

type eitherListener struct {
	net.Listener
	config *tls.Config
}

func (l eitherListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &eitherConn{peekedConn: peekedConn{conn, bufio.NewReader(conn)}, undecided: l.config}, nil
}

// eitherConn speaks TLS if its client begins with a handshake.
type eitherConn struct {
	peekedConn
	undecided *tls.Config // nil after the first byte
	secure    atomic.Pointer[tls.Conn]
}

func (c *eitherConn) Read(p []byte) (int, error) {
	const handshakeRecord = 22
	if c.undecided != nil {
		first, err := c.buffer.Peek(1)
		if err != nil {
			return 0, err
		}
		if first[0] == handshakeRecord {
			c.secure.Store(tls.Server(c.peekedConn, c.undecided))
		}
		c.undecided = nil
	}
	return c.current().Read(p)
}

func (c *eitherConn) Write(p []byte) (int, error) { return c.current().Write(p) }

func (c *eitherConn) Close() error { return c.current().Close() }

func (c *eitherConn) current() net.Conn {
	if secure := c.secure.Load(); secure != nil {
		return secure
	}
	return c.peekedConn
}

type peekedConn struct {
	net.Conn
	buffer *bufio.Reader
}

func (c peekedConn) Read(p []byte) (int, error) { return c.buffer.Read(p) }
