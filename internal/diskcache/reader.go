package diskcache

import (
	"context"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// mostOpen is how many segments a reader keeps open.
	mostOpen = 4
	// mostOpenEarly bounds the process's files that stay open for a read that is yet to come.
	mostOpenEarly = 256
)

var pagePool = sync.Pool{New: func() any { return new([pageSize]byte) }}

// reader serves an object from the disk where it can, and stores what it has to fetch.
type reader struct {
	ctx      context.Context
	cache    *Cache
	source   remoteReader
	path     string
	name     digest
	leaseKey digest

	mu sync.Mutex
	// version, and its seal, are set once there is a lease.
	version  string
	seal     seal
	segments []numberedSegment // the most recent last
	// edge holds the last page of which only a part was wanted, if edgeData is set.
	edge     *[pageSize]byte
	edgePage int64
	edgeData []byte
}

type numberedSegment struct {
	*segment
	number int64
}

func (r *reader) Size() int64 { return r.source.Size() }

func (r *reader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.segments {
		s.close()
	}
	if r.edge != nil {
		pagePool.Put(r.edge)
	}
	r.segments, r.edge, r.edgeData = nil, nil, nil
	return r.source.Close()
}

func (r *reader) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 || offset >= r.Size() || len(p) == 0 {
		return r.source.ReadAt(p, offset)
	}
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	n := int(min(int64(len(p)), r.Size()-offset))
	if err := r.askForLease(offset); err != nil {
		return 0, err
	}
	if held := r.ReadCached(p[:n], offset); held < n {
		if err := r.fetch(p[held:n], offset+int64(held)); err != nil {
			return 0, err
		}
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// hasLease needs the mutex.
func (r *reader) hasLease() bool {
	if r.version == "" {
		r.adopt(r.cache.leased(r.leaseKey))
	}
	return r.version != ""
}

func (r *reader) adopt(version string) {
	if version != "" {
		r.version, r.seal = version, sealOf(r.name, version)
	}
}

// askForLease reads one byte from the store, if only a lease is lacking for a read from the disk.
func (r *reader) askForLease(offset int64) error {
	r.mu.Lock()
	worthwhile := !r.hasLease() && r.segmentWith(offset/pageSize, false) != nil
	r.mu.Unlock()
	if !worthwhile {
		return nil
	}
	_, err := r.request([][]byte{{0}}, offset)
	return err
}

// request reads from the store, whose answer renews or ends the lease. It reports
// whether the bytes have a version to be cached under.
func (r *reader) request(parts [][]byte, offset int64) (cacheable bool, err error) {
	if err := r.source.ReadParts(parts, offset); err != nil {
		if r.ctx.Err() == nil {
			r.cache.leases.Forget(r.leaseKey)
		}
		return false, err
	}
	version := r.source.Version()
	r.cache.leases.Put(r.leaseKey, lease{version: version, ends: r.cache.now().Add(leaseTime)})
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.version == "" {
		r.adopt(version)
	}
	if r.version != version {
		return false, pgerror.New(pgerror.IOError, "file \"%s\" has changed since it was listed", r.path).
			WithHint("Run the statement again.")
	}
	return version != "", nil
}

// fetch fills p from the store, and caches the pages that it touches.
func (r *reader) fetch(p []byte, offset int64) error {
	end := offset + int64(len(p))
	from, to := offset/pageSize*pageSize, min(roundUp(end), r.Size())
	// The whole pages go straight to p, and those at its edges to buffers of their own.
	innerFrom, innerTo := roundUp(offset), r.wholeUpTo(end)
	var parts [][]byte
	if innerFrom < innerTo {
		head, tail := make([]byte, innerFrom-from), make([]byte, to-innerTo)
		parts = [][]byte{head, p[innerFrom-offset : innerTo-offset], tail}
	} else {
		parts = [][]byte{make([]byte, to-from)}
	}
	cacheable, err := r.request(parts, from)
	if err != nil {
		return err
	}
	copy(p, parts[0][offset-from:])
	if innerFrom < innerTo {
		copy(p[innerTo-offset:], parts[2])
	}
	if cacheable {
		r.cache.folder.store(r.ctx, r.name, r.seal, parts, from)
	}
	return nil
}

func roundUp(offset int64) int64 { return (offset + pageSize - 1) / pageSize * pageSize }

// wholeUpTo returns the end of the last page that ends by an offset. The object's last page may be short.
func (r *reader) wholeUpTo(offset int64) int64 {
	if offset == r.Size() {
		return offset
	}
	return offset / pageSize * pageSize
}

// Holds reports whether ReadCached is likely to serve all of a range.
func (r *reader) Holds(offset, length int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.hasLease() {
		return false
	}
	for page := offset / pageSize; page*pageSize < offset+length; page++ {
		if r.segmentWith(page, false) == nil {
			return false
		}
	}
	return true
}

// ReadCached fills as much of the start of p, which lies within the object, as the disk has.
func (r *reader) ReadCached(p []byte, offset int64) (n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.hasLease() {
		return 0
	}
	whole := r.wholeUpTo(offset + int64(len(p)))
	for n < len(p) {
		at, got := offset+int64(n), 0
		if at%pageSize == 0 && at < whole {
			got = r.readPages(p[n:min(whole, (at/segmentSize+1)*segmentSize)-offset], at/pageSize)
		} else if data := r.readEdge(at / pageSize); data != nil {
			got = copy(p[n:], data[at%pageSize:])
		}
		if got == 0 {
			break
		}
		n += got
	}
	return n
}

// readEdge returns a page, or nil.
func (r *reader) readEdge(page int64) []byte {
	if r.edgeData != nil && r.edgePage == page {
		return r.edgeData
	}
	if r.edge == nil {
		r.edge = pagePool.Get().(*[pageSize]byte)
	}
	r.edgePage, r.edgeData = page, r.edge[:min(pageSize, r.Size()-page*pageSize)]
	if r.readPages(r.edgeData, page) == 0 {
		r.edgeData = nil
	}
	return r.edgeData
}

// readPages fills the start of p with whole pages of one segment, and removes the segment if it is no good.
func (r *reader) readPages(p []byte, first int64) int {
	s := r.segmentWith(first, true)
	if s == nil {
		return 0
	}
	n, err := s.read(p, first, r.seal)
	if err != nil {
		os.Remove(r.cache.folder.pathOf(r.name, first))
		r.forget(first / segmentPages)
	}
	return n
}

// segmentWith returns the segment whose index has a page, or nil. Its file may be closed unless
// open is set, since a scan looks ahead at far more files than it may keep open.
func (r *reader) segmentWith(page int64, open bool) *segment {
	number := page / segmentPages
	for _, s := range r.segments {
		if s.number == number && s.has(page) && (s.file != nil || !open) {
			return s.segment
		}
	}
	r.forget(number)
	s, err := openSegment(r.cache.folder.pathOf(r.name, page), os.O_RDONLY)
	if err != nil {
		return nil
	}
	if !s.has(page) || !open && openSegments.Load() > mostOpenEarly {
		s.close()
	}
	if !s.has(page) {
		return nil
	}
	if len(r.segments) == mostOpen {
		r.forget(r.segments[0].number)
	}
	r.segments = append(r.segments, numberedSegment{s, number})
	return s
}

func (r *reader) forget(number int64) {
	if i := slices.IndexFunc(r.segments, func(s numberedSegment) bool { return s.number == number }); i >= 0 {
		r.segments[i].close()
		r.segments = slices.Delete(r.segments, i, i+1)
	}
}
