// Package memory hands out large blocks, and counts them against a limit.
//
// A node has one [Pool]. Each query opens an [Account] on it, and takes from
// that whatever grows with the data: hash tables, sort buffers, queued batches.
// Blocks hold no pointers, so the collector never scans them, and they are
// recycled between queries, so a warm node takes no page faults for them.
// Closing the account returns everything, which makes leaks on error paths
// impossible.
package memory

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/dfd-sql/dfd/internal/budget"
	"github.com/dfd-sql/dfd/pgerror"
)

// Pool is the memory that the queries of one node share.
type Pool struct {
	limit int64
	used  atomic.Int64
	// large counts the accounts that hold a noticeable part of the limit.
	large atomic.Int64
}

// NewPool returns a pool that refuses to reserve more than limit bytes.
func NewPool(limit int64) *Pool { return &Pool{limit: limit} }

// Limit returns the size of the pool in bytes.
func (p *Pool) Limit() int64 { return p.limit }

// Used returns the bytes that open accounts hold.
func (p *Pool) Used() int64 { return p.used.Load() }

// Open returns a new, empty account.
func (p *Pool) Open() *Account { return p.OpenFor(context.Background()) }

// OpenFor is Open for work that ends with ctx. Filling a large block takes long
// enough to delay a cancellation, so the account gives that up when ctx ends.
// The account also counts against the budget of ctx, if that has one.
func (p *Pool) OpenFor(ctx context.Context) *Account {
	return &Account{pool: p, ctx: ctx, budget: budget.From(ctx)}
}

// Account is one query's share of a pool. It is safe for concurrent use.
type Account struct {
	pool   *Pool
	ctx    context.Context
	budget *budget.Budget
	// pager, if not nil, supplies the large blocks.
	pager *pager

	mu         sync.Mutex
	used, peak int64
	blocks     map[*byte]int // size by first byte
}

// Reserve counts n bytes that the caller holds by other means. It fails with
// 53400 if the budget is exhausted, and with 53200 if the pool is.
func (a *Account) Reserve(n int64) error {
	if err := a.budget.TakeMemory(n); err != nil {
		return err
	}
	if a.pool.used.Add(n) > a.pool.limit {
		a.giveBack(n)
		return pgerror.New(pgerror.OutOfMemory, "out of memory: a request for %d bytes exceeds the node's limit of %d", n, a.pool.limit).
			WithHint("Raise --memory-limit.")
	}
	a.mu.Lock()
	a.setUsed(a.used + n)
	a.peak = max(a.peak, a.used)
	a.mu.Unlock()
	return nil
}

// Release undoes a Reserve.
func (a *Account) Release(n int64) {
	a.mu.Lock()
	a.setUsed(a.used - n)
	a.mu.Unlock()
	a.giveBack(n)
}

func (a *Account) giveBack(n int64) {
	a.pool.used.Add(-n)
	a.budget.ReturnMemory(n)
}

// Budget returns what the account counts against, or nil.
func (a *Account) Budget() *budget.Budget { return a.budget }

func (a *Account) setUsed(used int64) {
	switch noticeable := a.pool.limit / 64; {
	case a.used <= noticeable && used > noticeable:
		a.pool.large.Add(1)
	case a.used > noticeable && used <= noticeable:
		a.pool.large.Add(-1)
	}
	a.used = used
}

// growth is how many times its size a structure may need before it is done:
// to double, to be merged with its siblings, or to be indexed.
const growth = 3

// Comfortable returns how many bytes an operator can hold without risking a
// refusal. Past that, it should spill. The first few are always worth keeping.
// The large accounts may all want to grow at once, so they share what is free equally.
func (a *Account) Comfortable() int {
	const least = 64 << 10
	share := (a.pool.limit - a.pool.used.Load()) / max(1, a.pool.large.Load())
	return int(max(min(share, a.budget.FreeMemory())/growth, least))
}

// Peak returns the most bytes that the account has held at once.
func (a *Account) Peak() int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.peak
}

// Close frees all that the account holds. Nothing may use its blocks afterwards.
func (a *Account) Close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for first, size := range a.blocks {
		recycle(first, size)
	}
	a.giveBack(a.used)
	a.setUsed(0)
	a.blocks = nil
	if a.pager != nil {
		a.pager.close()
		a.pager = nil
	}
}

func (a *Account) alloc(n int) (first *byte, size int, err error) {
	size = blockSize(n)
	if a.pager != nil && size >= minPagedSize {
		first, err = a.pager.alloc(size)
		return first, size, err
	}
	if err := a.Reserve(int64(size)); err != nil {
		return nil, 0, err
	}
	first = obtain(size)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.blocks == nil {
		a.blocks = map[*byte]int{}
	}
	a.blocks[first] = size
	return first, size, nil
}

func (a *Account) free(first *byte) {
	if a.pager != nil && a.pager.free(first) {
		return
	}
	a.mu.Lock()
	size, ok := a.blocks[first]
	delete(a.blocks, first)
	a.mu.Unlock()
	if ok {
		a.Release(int64(size))
		recycle(first, size)
	}
}
