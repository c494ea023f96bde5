package dfd

import (
	"context"
	"io"
)

// CopyTo is like [Session.Exec], and writes the data of a COPY ... TO STDOUT to w.
// If it fails, w may have been given part of the data.
func (s *Session) CopyTo(ctx context.Context, w io.Writer, sql string) (Tag, error) {
	if err := s.takeTurn(ctx); err != nil {
		return "", err
	}
	to := &copyReceiver{Writer: w}
	if err := s.run(ctx, to, func() error { return s.core.Query(sql) }); err != nil {
		return "", err
	}
	return Tag(to.lastTag), nil
}

// copyReceiver is the receiver of a caller that stands in for STDOUT.
type copyReceiver struct {
	lastTag
	io.Writer
}

// Close leaves the writer open, since it is the caller's.
func (*copyReceiver) Close() error { return nil }

func (c *client) CopyOut(int, bool) io.WriteCloser {
	if to, ok := c.receiver.(*copyReceiver); ok {
		return to
	}
	return noStream{}
}
