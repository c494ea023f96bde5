package pgwire

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

// The longest messages: those that carry SQL or values, and the rest.
const (
	maxLongMessage  = 256 << 20
	maxShortMessage = 10_000
)

const (
	readBufferSize = 32 << 10
	// maxIdleBuffer is the largest buffer that a connection keeps between uses.
	maxIdleBuffer = 1 << 20
)

// longAgo is a deadline that interrupts a read at once.
var longAgo = time.Unix(1, 0)

// reader reads a client's messages. Between reads it can watch the socket, to
// notice a client that leaves while its query runs.
type reader struct {
	ctx      context.Context
	end      context.CancelCauseFunc
	socket   net.Conn
	buffered *bufio.Reader
	body     []byte
	copyData pgproto3.CopyData
	// syncFollows says that a Sync has arrived right behind the last message.
	syncFollows bool

	watcher watcher
}

func newReader(ctx context.Context, socket net.Conn, end context.CancelCauseFunc) *reader {
	return &reader{ctx: ctx, end: end, socket: socket, buffered: bufio.NewReaderSize(socket, readBufferSize)}
}

// next returns a message that is valid until the next call. Any error is the
// end of the connection.
func (r *reader) next() (pgproto3.FrontendMessage, error) {
	r.stopWatching()
	if r.ctx.Err() != nil {
		return nil, r.failed()
	}
	kind, err := r.buffered.ReadByte()
	if err != nil {
		return nil, r.failed()
	}
	message, limit := r.messageOf(kind)
	if message == nil {
		return nil, violation("invalid frontend message type %d", kind)
	}
	body, err := r.packet(limit)
	if err != nil {
		return nil, err
	}
	if message.Decode(body) != nil {
		return nil, violation("invalid format of message %q", kind)
	}
	ahead, _ := r.buffered.Peek(min(1, r.buffered.Buffered()))
	r.syncFollows = string(ahead) == "S"
	return message, nil
}

func (r *reader) messageOf(kind byte) (message pgproto3.FrontendMessage, limit int) {
	switch kind {
	case 'Q':
		return &pgproto3.Query{}, maxLongMessage
	case 'P':
		return &pgproto3.Parse{}, maxLongMessage
	case 'B':
		return &pgproto3.Bind{}, maxLongMessage
	case 'F':
		return &pgproto3.FunctionCall{}, maxLongMessage
	case 'd':
		return &r.copyData, maxLongMessage
	case 'D':
		return &pgproto3.Describe{}, maxShortMessage
	case 'E':
		return &pgproto3.Execute{}, maxShortMessage
	case 'C':
		return &pgproto3.Close{}, maxShortMessage
	case 'S':
		return &pgproto3.Sync{}, maxShortMessage
	case 'H':
		return &pgproto3.Flush{}, maxShortMessage
	case 'c':
		return &pgproto3.CopyDone{}, maxShortMessage
	case 'f':
		return &pgproto3.CopyFail{}, maxShortMessage
	case 'X':
		return &pgproto3.Terminate{}, maxShortMessage
	}
	return nil, 0
}

// packet reads a length and the body that follows it. The body grows as its
// bytes arrive, so a length alone takes no memory.
func (r *reader) packet(limit int) ([]byte, error) {
	header, err := r.buffered.Peek(4)
	if err != nil {
		return nil, r.failed()
	}
	size := int(int32(binary.BigEndian.Uint32(header))) - 4
	if size < 0 || size > limit {
		return nil, violation("invalid message length %d: the limit is %d bytes", size+4, limit)
	}
	_, _ = r.buffered.Discard(4)
	if r.body = r.body[:0]; cap(r.body) > maxIdleBuffer {
		r.body = nil
	}
	for len(r.body) < size {
		have := len(r.body)
		more := min(size-have, max(have, readBufferSize))
		r.body = slices.Grow(r.body, more)[:have+more]
		if _, err := io.ReadFull(r.buffered, r.body[have:]); err != nil {
			return nil, r.failed()
		}
	}
	return r.body, nil
}

// failed returns why reading stopped: the client left, unless something else
// ended the connection first.
func (r *reader) failed() error {
	r.end(errGone)
	return context.Cause(r.ctx)
}
