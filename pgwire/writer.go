package pgwire

import (
	"context"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
)

// flushSize is how much output is gathered before it is written unasked.
const flushSize = 64 << 10

// writer gathers messages for the client. A failure to write ends the connection.
type writer struct {
	socket net.Conn
	end    context.CancelCauseFunc
	buffer []byte
	err    error
}

func (w *writer) send(message pgproto3.BackendMessage) {
	buffer, err := message.Encode(w.buffer)
	if err != nil {
		w.end(err)
		return
	}
	w.buffer = buffer
	_ = w.flushIfFull()
}

func (w *writer) flushIfFull() error {
	if len(w.buffer) < flushSize {
		return nil
	}
	return w.flush()
}

func (w *writer) flush() error {
	if w.err == nil && len(w.buffer) > 0 {
		if _, err := w.socket.Write(w.buffer); err != nil {
			w.err = errGone
			w.end(errGone)
		}
	}
	if w.buffer = w.buffer[:0]; cap(w.buffer) > maxIdleBuffer {
		w.buffer = nil
	}
	return w.err
}

// printable makes text that may quote bad input safe to send as a string of
// the protocol, which is UTF-8 and ends at the first zero.
func printable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", `\0`)
}
