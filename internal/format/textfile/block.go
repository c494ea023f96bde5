package textfile

import (
	"errors"
	"io"
	"runtime"
	"sync"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// blockSize is how much text is tallied at once, and about how much a part has.
// Tests make it small.
var blockSize = 1 << 20

// blocksAhead has an element for each block that is in memory, other than the
// first of its survey. It limits all of a process's surveys together, and has
// enough to hide the latency of a bucket.
var blocksAhead = make(chan struct{}, max(16, 2*runtime.GOMAXPROCS(0)))

var spareBuffers = sync.Pool{New: func() any { return new([]byte) }}

// block is some text that was cut with no regard for records.
type block struct {
	text []byte
	// tally, if not nil, starts where a record is likely to. Only the text
	// before can prove that.
	tally *tally
	err   error

	buffer *[]byte
	ahead  bool // it has an element in blocksAhead
	done   chan struct{}
}

// blocks cuts a file's text into blocks, and tallies several at once.
type blocks struct {
	counter *counter
	file    objstore.Reader
	// stream is nil if the file's bytes are the text.
	stream *stream
	remote bool
	// unread is what has been taken from the stream already.
	unread []byte
	// The next block starts at this offset in the text, and none goes past end.
	offset, end int64
	started     bool
	queue       []*block
	current     *block
}

// next returns the next block, which is valid until the next call, or nil at the end.
func (bs *blocks) next() (*block, error) {
	bs.release()
	for bs.offset < bs.end {
		ahead := len(bs.queue) > 0
		if ahead && !tryAdd(blocksAhead) {
			break
		}
		bs.queue = append(bs.queue, bs.start(ahead))
	}
	if len(bs.queue) == 0 {
		return nil, nil
	}
	bs.current, bs.queue = bs.queue[0], bs.queue[1:]
	<-bs.current.done
	return bs.current, bs.current.err
}

func tryAdd(limited chan<- struct{}) bool {
	select {
	case limited <- struct{}{}:
		return true
	default:
		return false
	}
}

func (bs *blocks) start(ahead bool) *block {
	b := &block{ahead: ahead, done: make(chan struct{})}
	offset, size, fetch := bs.offset, int(min(int64(blockSize), bs.end-bs.offset)), false
	if len(bs.unread) > 0 {
		size = min(size, len(bs.unread))
		b.text, bs.unread = bs.unread[:size], bs.unread[size:]
	} else {
		b.buffer = spareBuffers.Get().(*[]byte)
		*b.buffer = extended(*b.buffer, size)
		if b.text, fetch = (*b.buffer)[:size], bs.stream == nil; !fetch {
			var n int
			if n, b.err = bs.unpack(b.text); n < size || b.err != nil {
				b.text, bs.end = b.text[:n], offset
			}
		}
	}
	first := !bs.started
	bs.offset, bs.started = bs.offset+int64(size), true
	go func() {
		defer close(b.done)
		defer func() {
			if cause := recover(); cause != nil {
				b.err = pgerror.Internal("internal error: %v", cause)
			}
		}()
		if fetch {
			b.err = readFull(bs.file, b.text, offset)
		}
		if b.err == nil {
			b.err = compute(bs.file, func() error {
				b.tally = bs.counter.speculate(b.text, first)
				return nil
			})
		}
	}()
	return b
}

// unpack reads from the stream. That of a remote file may wait for the network,
// and so takes no slot.
func (bs *blocks) unpack(text []byte) (n int, err error) {
	if bs.remote {
		return bs.stream.read(text)
	}
	err = compute(bs.file, func() (err error) {
		n, err = bs.stream.read(text)
		return err
	})
	return n, err
}

// compute runs work in one of the node's thread slots, if the file has any.
func compute(file objstore.Reader, work func() error) error {
	if metered, ok := file.(format.MeteredFile); ok {
		return metered.Compute(work)
	}
	return work()
}

func readFull(file io.ReaderAt, dst []byte, offset int64) error {
	switch n, err := file.ReadAt(dst, offset); {
	case n == len(dst):
		return nil
	case errors.Is(err, io.EOF):
		return errChanged
	default:
		return err
	}
}

// speculate tallies a block from where a record is likely to start. It returns
// nil for any fault, since a wrong start could be its cause.
func (c *counter) speculate(text []byte, first bool) *tally {
	start := 0
	if !first {
		start = c.Grammar.NewSplitter(c.shape.Dialect, c.shape.Names).Resync(text)
	}
	if start == Incomplete || len(text) == 0 {
		return nil
	}
	t, err := c.count(text, start, false, false)
	if err != nil {
		return nil
	}
	return &t
}

func (bs *blocks) release() {
	b := bs.current
	if bs.current = nil; b == nil {
		return
	}
	if <-b.done; b.buffer != nil {
		spareBuffers.Put(b.buffer)
	}
	if b.ahead {
		<-blocksAhead
	}
}

// close waits for the blocks that were started.
func (bs *blocks) close() {
	bs.release()
	for _, bs.current = range bs.queue {
		bs.release()
	}
}
