package format

import (
	"context"
	"errors"
	"io"

	"github.com/dfd-sql/dfd/objstore"
)

const (
	leastWindow = 64 << 10
	mostWindow  = 4 << 20
)

// Buffered turns small reads of a file into few large ones, since a remote store
// takes as long for each. It reads further ahead for as long as the reads move
// forward in small steps. It is not safe for concurrent use.
type Buffered struct {
	objstore.Reader
	ctx context.Context
	// window is the file's bytes from start on.
	window []byte
	start  int64
}

// NewBuffered returns a reader of file that fails once ctx ends.
func NewBuffered(ctx context.Context, file objstore.Reader) *Buffered {
	return &Buffered{Reader: file, ctx: ctx}
}

// ReadAt implements [io.ReaderAt].
func (b *Buffered) ReadAt(p []byte, offset int64) (int, error) {
	if b.ctx.Err() != nil {
		return 0, context.Cause(b.ctx)
	}
	if offset < 0 || offset >= b.Size() {
		return 0, io.EOF
	}
	if len(p) > leastWindow {
		return b.Reader.ReadAt(p, offset)
	}
	end := min(offset+int64(len(p)), b.Size())
	if offset < b.start || end > b.start+int64(len(b.window)) {
		if err := b.fill(offset); err != nil {
			return 0, err
		}
	}
	n := copy(p, b.window[offset-b.start:])
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (b *Buffered) fill(offset int64) error {
	const smallStep = 256 << 10
	size := int64(leastWindow)
	if held := int64(len(b.window)); offset >= b.start && offset-b.start-held < smallStep {
		size = min(max(size, 2*held), mostWindow)
	}
	size = min(size, b.Size()-offset)
	if int64(cap(b.window)) < size {
		b.window = make([]byte, size)
	}
	b.window, b.start = b.window[:size], offset
	if err := ReadFull(b.Reader, b.window, offset); err != nil {
		b.window = b.window[:0]
		return err
	}
	return nil
}

// ReadFull fills dst from an offset, or fails.
func ReadFull(file io.ReaderAt, dst []byte, offset int64) error {
	n, err := file.ReadAt(dst, offset)
	switch {
	case n == len(dst):
		return nil
	case err == nil || errors.Is(err, io.EOF):
		return ErrCutShort
	}
	return err
}
