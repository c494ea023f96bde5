package memory

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/dfd-sql/dfd/internal/budget"
	"github.com/dfd-sql/dfd/internal/host"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// minPagedSize is the smallest block that is worth a place in the file.
	minPagedSize = 256 << 10
	// evictEvery bounds resident memory to the pages touched within that time.
	evictEvery = 10 * time.Millisecond
)

// Paged returns an account on the same pool whose large blocks lie in file, and
// so count against no limit. The kernel reads a page when it is touched, and the
// account keeps dropping them again. That makes it the last resort for work that
// cannot be partitioned, and that goes through its data mostly in order.
//
// The account counts the file's bytes in written, unless that is nil. The
// caller closes the account, and then the file.
func (a *Account) Paged(file *os.File, written *atomic.Int64) (*Account, error) {
	space, err := mapFile(file)
	if err != nil {
		return nil, errUnpageable(err)
	}
	p := &pager{
		file: file, written: written, budget: a.budget, space: space,
		sizes: map[*byte]int64{}, stop: make(chan struct{}),
	}
	p.evicting.Go(p.evict)
	paged := a.pool.OpenFor(a.ctx)
	paged.pager = p
	return paged, nil
}

func errUnpageable(cause error) error {
	if host.IsDiskFull(cause) {
		return pgerror.New(pgerror.DiskFull, "could not spill rows to disk: %v", cause).WithHint("Give --spill-dir more room.")
	}
	return pgerror.New(pgerror.OutOfMemory, "out of memory: one group, window partition or subquery is too large, and cannot be kept on disk: %v", cause).
		WithHint("Raise --memory-limit.")
}

// pager cuts blocks from a file that is mapped into memory.
type pager struct {
	file    *os.File
	written *atomic.Int64
	budget  *budget.Budget
	space   []byte
	used    atomic.Int64

	mu    sync.Mutex
	sizes map[*byte]int64 // of each block, by its first byte

	stop     chan struct{}
	evicting sync.WaitGroup
}

func (p *pager) alloc(size int) (*byte, error) {
	if err := p.budget.TakeDisk(int64(size)); err != nil {
		return nil, err
	}
	offset := p.used.Add(int64(size)) - int64(size)
	if err := p.extend(offset, int64(size)); err != nil {
		p.budget.ReturnDisk(int64(size))
		return nil, errUnpageable(err)
	}
	if p.written != nil {
		p.written.Add(int64(size))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sizes[&p.space[offset]] = int64(size)
	return &p.space[offset], nil
}

// extend takes the disk space now, which turns a full disk into an error here, and not a fault later.
func (p *pager) extend(offset, size int64) error {
	if offset+size > int64(len(p.space)) {
		return errors.New("the file would be too large")
	}
	return allocateRange(p.file, offset, size)
}

// writeZeros is the way to take disk space that every system has.
func writeZeros(file *os.File, offset, size int64) error {
	zeros := make([]byte, min(size, minPagedSize))
	for end := offset + size; offset < end; offset += int64(len(zeros)) {
		if _, err := file.WriteAt(zeros[:min(end-offset, int64(len(zeros)))], offset); err != nil {
			return err
		}
	}
	return nil
}

// free reports whether first starts one of the pager's blocks.
func (p *pager) free(first *byte) bool {
	p.mu.Lock()
	size, ok := p.sizes[first]
	delete(p.sizes, first)
	p.mu.Unlock()
	if ok {
		p.budget.ReturnDisk(size)
		releaseRange(p.file, int64(uintptr(unsafe.Pointer(first))-uintptr(unsafe.Pointer(&p.space[0]))), size)
	}
	return ok
}

func (p *pager) evict() {
	ticker := time.NewTicker(evictEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			dropPages(p.space[:min(p.used.Load(), int64(len(p.space)))])
		case <-p.stop:
			return
		}
	}
}

func (p *pager) close() {
	close(p.stop)
	p.evicting.Wait()
	unmap(p.space)
	for _, size := range p.sizes {
		p.budget.ReturnDisk(size)
	}
}
