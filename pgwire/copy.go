package pgwire

import (
	"io"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/dfd-sql/dfd/pgerror"
)

// CopyIn asks the client for the data of a COPY, and returns it as one stream.
func (c *conn) CopyIn(columns int, isBinary bool) io.Reader {
	format, formats := copyFormats(columns, isBinary)
	c.out.send(&pgproto3.CopyInResponse{OverallFormat: format, ColumnFormatCodes: formats})
	return &copyReader{conn: c, err: c.out.flush()}
}

// CopyOut announces the data of a COPY. Each write is one message, which
// clients take for one row, and Close marks the end of the data.
func (c *conn) CopyOut(columns int, isBinary bool) io.WriteCloser {
	format, formats := copyFormats(columns, isBinary)
	c.out.send(&pgproto3.CopyOutResponse{OverallFormat: format, ColumnFormatCodes: formats})
	return &copyWriter{out: &c.out}
}

func copyFormats(columns int, isBinary bool) (format byte, formats []uint16) {
	if isBinary {
		format = pgproto3.BinaryFormat
	}
	return format, slices.Repeat([]uint16{uint16(format)}, columns)
}

type copyReader struct {
	conn *conn
	data []byte
	err  error
}

func (r *copyReader) Read(p []byte) (int, error) {
	for len(r.data) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.data, r.err = r.receive()
	}
	n := copy(p, r.data)
	r.data = r.data[n:]
	return n, nil
}

func (r *copyReader) receive() ([]byte, error) {
	message, err := r.conn.in.next()
	switch m := message.(type) {
	case nil:
	case *pgproto3.CopyData:
		return m.Data, nil
	case *pgproto3.CopyDone:
		return nil, io.EOF
	case *pgproto3.CopyFail:
		return nil, pgerror.New(pgerror.QueryCanceled, "COPY from stdin failed: %s", m.Message)
	case *pgproto3.Flush, *pgproto3.Sync:
		// Clients send these before they learn that their statement was a COPY.
		return nil, nil
	default:
		err = violation("unexpected message during COPY from stdin")
	}
	r.conn.end(err)
	return nil, err
}

type copyWriter struct {
	out     *writer
	message pgproto3.CopyData
}

func (w *copyWriter) Write(row []byte) (int, error) {
	w.message.Data = row
	w.out.send(&w.message)
	return len(row), w.out.err
}

func (w *copyWriter) Close() error {
	w.out.send(&pgproto3.CopyDone{})
	return w.out.err
}
