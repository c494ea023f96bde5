// Package remote is what the stores that speak HTTP have in common: their
// connections, their retries, reading one version of an object by range, and
// folders over flat keys. [Store] is all of a store but the calls of its SDK.
package remote

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"time"
)

const (
	dialTimeout = 5 * time.Second
	// stallTimeout ends a connection on which nothing moves, in use or idle.
	stallTimeout = 20 * time.Second
	connections  = 256
)

// Transport carries the requests of all stores. It speaks HTTP/1.1, since
// object stores limit the speed of each connection.
var Transport http.RoundTripper = newTransport()

// TransportTrusting returns one like [Transport] that trusts only the given authorities.
func TransportTrusting(roots *x509.CertPool) http.RoundTripper {
	t := newTransport()
	t.TLSClientConfig = &tls.Config{RootCAs: roots}
	return t
}

func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         dial,
		MaxConnsPerHost:     connections,
		MaxIdleConnsPerHost: connections,
		IdleConnTimeout:     stallTimeout / 2,
		// Offsets count the stored bytes.
		DisableCompression: true,
	}
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return watchedConn{conn}, nil
}

// watchedConn fails once it has made no progress, either way, for stallTimeout.
type watchedConn struct{ net.Conn }

func (c watchedConn) Read(p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

// Attempts is how often a request is made before its failure is reported.
const Attempts = 6

const firstPause = 50 * time.Millisecond

// transient is a failure that another attempt may not meet.
type transient struct{ error }

func (t transient) Unwrap() error { return t.error }

// Transient marks err as worth another attempt.
func Transient(err error) error { return transient{err} }

// Lasting returns err without the mark of [Transient].
func Lasting(err error) error {
	if failure, ok := errors.AsType[transient](err); ok {
		return failure.error
	}
	return err
}

// Retry calls attempt for as long as it fails with a [Transient] error, up to
// [Attempts] times, with ever longer pauses.
func Retry(ctx context.Context, attempt func() error) error {
	for n, pause := 1, firstPause; ; n, pause = n+1, 2*pause {
		err := attempt()
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		failure, again := errors.AsType[transient](err)
		if !again {
			return err
		} else if n == Attempts {
			return failure.error
		}
		select {
		case <-time.After(pause/2 + rand.N(pause)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
