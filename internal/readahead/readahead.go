// Package readahead hides the latency of a remote store from code that reads a
// file a page at a time.
//
// A [Batch] holds what is fetched for one unit of work. Its files are told which
// ranges to expect. Ranges that lie close together become one request, long ones
// become several, and all are made at once. A read then waits only for the block
// that holds it. A long range is a stream: a few blocks are kept ahead of its
// reader, and those behind are freed. So is any run of reads that follow each other.
//
// All of it is only a hint. A read that nobody expected, or for which there is
// no memory, goes straight to the store. What the disk cache holds is not fetched
// ahead, but read as a local file is.
package readahead

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/objstore"
)

const (
	// blockSize is the longest request, and mostGap the bytes worth fetching to save one.
	blockSize = 4 << 20
	mostGap   = 128 << 10
	// A batch makes so many requests at once, and holds so many bytes.
	mostRequests = 32
	mostHeld     = 256 << 20
)

// Range is some consecutive bytes of a file.
type Range struct{ Offset, Length int64 }

func (r Range) end() int64 { return r.Offset + r.Length }

func (r Range) holds(other Range) bool { return r.Offset <= other.Offset && other.end() <= r.end() }

// coalesce sorts ranges, and joins those that one request should fetch.
func coalesce(ranges []Range) (joined []Range) {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Offset, b.Offset) })
	for _, r := range ranges {
		if n := len(joined); n > 0 {
			if last := &joined[n-1]; r.Offset <= last.end()+mostGap && r.end()-last.Offset <= blockSize {
				last.Length = max(last.Length, r.end()-last.Offset)
				continue
			}
		}
		joined = append(joined, r)
	}
	return joined
}

// Batch is the remote files of one unit of work. It is safe for concurrent use
// as far as Wait is.
type Batch struct {
	// Wait, if set, runs whatever waits for the store.
	Wait func(wait func() error) error

	ctx      context.Context
	cancel   context.CancelFunc
	account  *memory.Account
	requests chan struct{}
	fetching sync.WaitGroup

	mu          sync.Mutex // also guards the files
	files       map[string]*File
	lender      *Batch
	held, limit int64
}

// NewBatch returns an empty batch, which must be closed before the account is.
func NewBatch(ctx context.Context, account *memory.Account) *Batch {
	b := &Batch{account: account, requests: make(chan struct{}, mostRequests), files: map[string]*File{}}
	b.ctx, b.cancel = context.WithCancel(ctx)
	b.limit = min(mostHeld, int64(account.Comfortable())/4)
	return b
}

// Limit lowers the bytes that an empty batch may hold.
func (b *Batch) Limit(bytes int64) { b.limit = min(b.limit, bytes) }

// Borrow lets an empty batch use what another, which may be nil, has fetched of
// the same versions of files. The lender must stay as it is until the borrower is closed.
func (b *Batch) Borrow(lender *Batch) { b.lender = lender }

// cachingStore is a store that may read through the disk cache. If it does, it opens
// an object of a known size with no request.
type cachingStore interface{ Caches() bool }

// cachedReader is what such a store opens.
type cachedReader interface {
	// Holds reports whether ReadCached is likely to serve all of a range.
	Holds(offset, length int64) bool
	// ReadCached fills as much of the start of p as the disk has.
	ReadCached(p []byte, offset int64) int
}

// Open returns the batch's file for an object whose size is known. It makes no request.
func (b *Batch) Open(store objstore.Store, req objstore.OpenRequest) *File {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.files[req.Path] == nil {
		f := &File{batch: b, size: req.Size}
		if b.lender != nil {
			f.lent = b.lender.files[req.Path]
		}
		f.object = sync.OnceValues(func() (_ objstore.Reader, err error) {
			f.opened, err = store.Open(b.ctx, req)
			return f.opened, err
		})
		if caching, ok := store.(cachingStore); ok && caching.Caches() && req.Size > 0 {
			opened, _ := f.object() // the first read reports a failure
			f.cached, _ = opened.(cachedReader)
		}
		b.files[req.Path] = f
	}
	return b.files[req.Path]
}

// Empty reports whether the batch has no files.
func (b *Batch) Empty() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.files) == 0
}

// Held returns the bytes that are fetched or on their way.
func (b *Batch) Held() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.held
}

// Close ends the requests and frees the blocks. No read may be under way.
func (b *Batch) Close() {
	b.cancel()
	b.fetching.Wait()
	for _, f := range b.files {
		if f.Close(); f.opened != nil {
			f.opened.Close()
		}
	}
	clear(b.files)
}

func (b *Batch) wait(wait func() error) error {
	if b.Wait == nil {
		return wait()
	}
	return b.Wait(wait)
}
