package flightsql

import (
	"bytes"
	"io"
	"net"
	"time"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

// acceptor sets up each socket for gRPC. Where TLS is optional, the client's first byte decides.
type acceptor struct {
	credentials.TransportCredentials
	tls credentials.TransportCredentials // nil without a certificate
	// optional is [Options.TLSOptional].
	optional bool
}

func newAcceptor(options Options) acceptor {
	a := acceptor{TransportCredentials: insecure.NewCredentials(), optional: options.TLSOptional}
	if options.TLS != nil {
		a.tls = credentials.NewTLS(options.TLS)
	}
	return a
}

func (a acceptor) Clone() credentials.TransportCredentials { return a }

func (a acceptor) ServerHandshake(socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	const tlsHandshake = 0x16
	c := newConnection(socket)
	first := make([]byte, 1)
	if _, err := io.ReadFull(socket, first); err != nil {
		return nil, nil, err
	}
	socket = rereadSocket{socket, io.MultiReader(bytes.NewReader(first), socket)}
	if a.tls != nil && (first[0] == tlsHandshake || !a.optional) {
		var err error
		if socket, _, err = a.tls.ServerHandshake(socket); err != nil {
			return nil, nil, err
		}
		c.Encrypted = true
	}
	return &watchedSocket{Conn: socket, connection: c, skip: prefaceSize}, c, nil
}

// rereadSocket is a socket whose first bytes have been read ahead.
type rereadSocket struct {
	net.Conn
	all io.Reader
}

func (s rereadSocket) Read(p []byte) (int, error) { return s.all.Read(p) }

// HTTP/2 is a preface and then frames. A frame's header has its length in three bytes, and then its type.
const (
	prefaceSize     = 24
	frameHeaderSize = 9
	goAwayFrame     = 7
)

// watchedSocket notes when the client sends GOAWAY, of which gRPC tells nobody.
type watchedSocket struct {
	net.Conn
	connection *connection
	// skip counts the bytes up to the next frame, and header holds what has come of its header.
	skip   int
	header []byte
}

func (s *watchedSocket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	for rest := p[:n]; len(rest) > 0; {
		skipped := min(s.skip, len(rest))
		s.skip -= skipped
		rest = rest[skipped:]

		taken := min(frameHeaderSize-len(s.header), len(rest))
		s.header = append(s.header, rest[:taken]...)
		rest = rest[taken:]
		if len(s.header) < frameHeaderSize {
			continue
		}
		if s.header[3] == goAwayFrame {
			s.connection.goodbye.Store(new(time.Now()))
		}
		s.skip = int(s.header[0])<<16 | int(s.header[1])<<8 | int(s.header[2])
		s.header = s.header[:0]
	}
	return n, err
}
