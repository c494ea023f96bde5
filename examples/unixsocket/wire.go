// Package unixsocket is a transport over Unix sockets, with no gRPC in it. A
// node's address is the path of its socket.
//
// Each call, session and stream has a connection of its own, which settles most
// of the contract. The socket's buffer is a stream's credit, a stalled stream is
// in no other's way, and closing a connection cancels its work.
package unixsocket

import (
	"encoding/gob"
	"net"

	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

type kind uint8

const (
	call kind = iota
	session
	stream
)

// request opens a connection.
type request struct {
	Kind      kind
	Data      []byte // the message of a call, or the plan of a session
	Query     transport.QueryID
	Open      transport.OpenRequest
	Partition int
}

// frame is all that follows, in either direction. A connection that ends before
// a last frame has failed.
type frame struct {
	Data []byte
	Last bool
	Err  *pgerror.Error
}

// wire is a connection, with one reader and one writer at a time.
type wire struct {
	net.Conn
	in  *gob.Decoder
	out *gob.Encoder
}

func newWire(conn net.Conn) *wire { return &wire{conn, gob.NewDecoder(conn), gob.NewEncoder(conn)} }

// Write sends a frame.
func (w *wire) Write(data []byte) (int, error) { return len(data), w.out.Encode(frame{Data: data}) }
