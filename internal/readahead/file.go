package readahead

import (
	"context"
	"io"
	"slices"

	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// A stream stays up to mostAhead in front of its reader, who may step back by lookBack.
	mostAhead = 4 * blockSize
	lookBack  = 64 << 10
	// So many unexpected reads in sequence start a stream.
	sequenceLength = 3
)

// File is an [objstore.Reader] that serves reads from what it has fetched.
type File struct {
	batch  *Batch
	size   int64
	object func() (objstore.Reader, error)
	opened objstore.Reader
	cached cachedReader // or nil
	lent   *File        // the lender's, or nil

	streams []*stream
	// missed is the last read that no stream held, and the end of a sequence of so many.
	missed   Range
	sequence int
}

// stream is a range that is read from front to back.
type stream struct {
	Range
	// blocks are consecutive, and end at next.
	blocks []*block
	next   int64
}

// block is the outcome of one request.
type block struct {
	Range
	data []byte
	err  error
	done chan struct{}
	// users counts the stream, the request and the reads that need data.
	users int
}

// Size implements [objstore.Reader].
func (f *File) Size() int64 { return f.size }

// Expect starts fetching ranges that will soon be read, each from front to back.
func (f *File) Expect(ranges []Range) {
	ranges = slices.DeleteFunc(slices.Clone(ranges), func(r Range) bool {
		isWithin := r.Offset >= 0 && r.Length > 0 && r.Offset <= f.size-r.Length
		return !isWithin || f.cached != nil && f.cached.Holds(r.Offset, r.Length)
	})
	f.batch.mu.Lock()
	defer f.batch.mu.Unlock()
	ranges = slices.DeleteFunc(ranges, func(r Range) bool { return f.streamOf(r) != nil || f.borrowed(r) != nil })
	for _, r := range coalesce(ranges) {
		f.fetchUpTo(f.addStream(r), r.Offset+1)
	}
}

// borrowed returns the lender's block that holds all of a range, or nil.
func (f *File) borrowed(r Range) *block {
	if f.lent != nil {
		if s := f.lent.streamOf(r); s != nil && len(s.blocks) > 0 && s.blocks[0].holds(r) {
			return s.blocks[0]
		}
	}
	return nil
}

func (f *File) addStream(r Range) *stream {
	s := &stream{Range: r, next: r.Offset}
	f.streams = append(f.streams, s)
	return s
}

// streamOf returns the newest stream that holds a range and has not passed it.
func (f *File) streamOf(r Range) *stream {
	for _, s := range slices.Backward(f.streams) {
		if s.holds(r) && (len(s.blocks) == 0 || s.blocks[0].Offset <= r.Offset) {
			return s
		}
	}
	return nil
}

// fetchUpTo requests the blocks of a stream that start before an offset, as far
// as there is memory.
func (f *File) fetchUpTo(s *stream, offset int64) {
	b := f.batch
	for s.next < min(offset, s.end()) {
		r := Range{s.next, min(blockSize, s.end()-s.next)}
		if b.held+r.Length > b.limit {
			return
		}
		data, err := memory.Alloc[byte](b.account, int(r.Length))
		if err != nil {
			return
		}
		next := &block{Range: r, data: data, done: make(chan struct{}), users: 2}
		s.blocks, s.next, b.held = append(s.blocks, next), r.end(), b.held+r.Length
		b.fetching.Go(func() {
			b.requests <- struct{}{}
			next.err = f.read(data, r.Offset)
			<-b.requests
			close(next.done)
			b.mu.Lock()
			defer b.mu.Unlock()
			b.release(next)
		})
	}
}

func (b *Batch) release(blocks ...*block) {
	for _, held := range blocks {
		if held.users--; held.users == 0 {
			memory.Free(b.account, held.data)
			b.held -= held.Length
		}
	}
}

// read fills p from the store.
func (f *File) read(p []byte, offset int64) (err error) {
	defer func() {
		// A store is anybody's code, and this may not be the query's goroutine.
		if cause := recover(); cause != nil {
			err = pgerror.Internal("internal error: %v", cause)
		}
	}()
	if f.batch.ctx.Err() != nil {
		return context.Cause(f.batch.ctx)
	}
	object, err := f.object()
	if err != nil {
		return err
	}
	if n, err := object.ReadAt(p, offset); n < len(p) {
		return err
	}
	return nil
}

// ReadAt implements [objstore.Reader].
func (f *File) ReadAt(p []byte, offset int64) (n int, err error) {
	r := Range{offset, max(0, min(int64(len(p)), f.size-offset))}
	if r.Length > 0 {
		err = f.fill(p[:r.Length], r)
	}
	if err != nil {
		return 0, err
	} else if r.Length < int64(len(p)) {
		err = io.EOF
	}
	return int(r.Length), err
}

func (f *File) fill(p []byte, r Range) error {
	b, blocks := f.batch, []*block{f.borrowed(r)}
	if blocks[0] == nil {
		if f.readCached(p, r) {
			return nil
		}
		blocks = f.claim(r)
		defer func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.release(blocks...)
		}()
	}
	at := r.Offset
	for _, next := range blocks {
		select {
		case <-next.done:
		default:
			if err := b.wait(func() error { <-next.done; return nil }); err != nil {
				return err
			}
		}
		if next.err != nil {
			return next.err
		}
		at += int64(copy(p[at-r.Offset:], next.data[at-next.Offset:]))
	}
	if at == r.end() {
		return nil
	}
	return b.wait(func() error { return f.read(p[at-r.Offset:], at) })
}

// readCached reports whether it has filled p from the disk cache. It leaves a
// stream's bytes to the stream, which would otherwise stand still.
func (f *File) readCached(p []byte, r Range) bool {
	if f.cached == nil || r.Offset < 0 || f.batch.ctx.Err() != nil {
		return false
	}
	f.batch.mu.Lock()
	streamed := f.streamOf(r) != nil
	f.batch.mu.Unlock()
	return !streamed && f.cached.ReadCached(p, r.Offset) == len(p)
}

// claim moves a stream along to a read, and returns the blocks that hold the
// read, or the start of it. The caller releases them.
func (f *File) claim(r Range) (blocks []*block) {
	f.batch.mu.Lock()
	defer f.batch.mu.Unlock()
	s := f.streamOf(r)
	if s == nil {
		if r.Offset != f.missed.end() {
			f.sequence = 0
		}
		if f.missed, f.sequence = r, f.sequence+1; f.sequence < sequenceLength {
			return nil
		}
		s = f.addStream(Range{r.Offset, f.size - r.Offset})
	}
	for len(s.blocks) > 0 && s.blocks[0].end() <= r.Offset-lookBack {
		f.batch.release(s.blocks[0])
		s.blocks = s.blocks[1:]
	}
	if len(s.blocks) == 0 {
		s.next = r.Offset
	}
	// The lead grows with what has been read, so a reader that stops early wastes little.
	f.fetchUpTo(s, r.end()+min(2*(r.end()-s.Offset), mostAhead))
	for _, held := range s.blocks {
		if held.end() > r.Offset && held.Offset < r.end() {
			held.users++
			blocks = append(blocks, held)
		}
	}
	return blocks
}

// Close frees what has been fetched. The file can still be read.
func (f *File) Close() error {
	f.batch.mu.Lock()
	defer f.batch.mu.Unlock()
	for _, s := range f.streams {
		f.batch.release(s.blocks...)
	}
	f.streams = nil
	return nil
}
