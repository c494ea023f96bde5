// Package budget counts what one statement takes of one node, and holds it to its role's limits.
//
// A session makes a [Budget] for each statement, and a worker makes one for its
// share of it. The budget travels in the context, so every memory account, spill
// file and thread that serves the statement finds the same one. Work that belongs
// to no statement has a nil budget, which counts nothing and refuses nothing.
package budget

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dfd-sql/dfd/pgerror"
)

// The settings that hold the limits.
const (
	MemorySetting = "dfd.query_memory_limit"
	DiskSetting   = "temp_file_limit"
)

// Limits are the bytes that a statement may hold on each node. Zero is no limit.
type Limits struct{ Memory, Disk int64 }

// Usage is what a statement has taken.
type Usage struct {
	// CPU is the time for which its threads have held their slots.
	CPU time.Duration
	// PeakMemory is the most that it has held at once on any one node.
	PeakMemory int64

	ScannedBytes, ExchangedBytes, SpilledBytes int64
}

// Add counts other towards u.
func (u *Usage) Add(other Usage) {
	u.CPU += other.CPU
	u.PeakMemory = max(u.PeakMemory, other.PeakMemory)
	u.ScannedBytes += other.ScannedBytes
	u.ExchangedBytes += other.ExchangedBytes
	u.SpilledBytes += other.SpilledBytes
}

// Budget is one statement's on one node. It is safe for concurrent use.
type Budget struct {
	limits            Limits
	memory, disk, cpu atomic.Int64

	mu    sync.Mutex
	usage Usage
}

// New returns a budget of which nothing is taken.
func New(limits Limits) *Budget { return &Budget{limits: limits} }

type contextKey struct{}

// Into returns a context whose work counts against b.
func Into(ctx context.Context, b *Budget) context.Context {
	return context.WithValue(ctx, contextKey{}, b)
}

// From returns the budget of a context, or nil.
func From(ctx context.Context) *Budget {
	b, _ := ctx.Value(contextKey{}).(*Budget)
	return b
}

// Limits returns what the budget was made with.
func (b *Budget) Limits() Limits {
	if b == nil {
		return Limits{}
	}
	return b.limits
}

// TakeMemory counts n bytes, unless they would pass the limit.
func (b *Budget) TakeMemory(n int64) error {
	if b == nil {
		return nil
	}
	held, ok := take(&b.memory, n, b.limits.Memory)
	if !ok {
		return exceeded("the statement's memory", MemorySetting, b.limits.Memory)
	}
	b.Add(Usage{PeakMemory: held})
	return nil
}

// ReturnMemory undoes TakeMemory.
func (b *Budget) ReturnMemory(n int64) {
	if b != nil {
		b.memory.Add(-n)
	}
}

// FreeMemory returns how many more bytes the limit allows.
func (b *Budget) FreeMemory() int64 {
	if b == nil || b.limits.Memory == 0 {
		return math.MaxInt64
	}
	return b.limits.Memory - b.memory.Load()
}

// TakeDisk counts n bytes of temporary files, unless they would pass the limit.
func (b *Budget) TakeDisk(n int64) error {
	if b == nil {
		return nil
	}
	if _, ok := take(&b.disk, n, b.limits.Disk); !ok {
		return exceeded("temporary file size", DiskSetting, b.limits.Disk)
	}
	return nil
}

// ReturnDisk undoes TakeDisk.
func (b *Budget) ReturnDisk(n int64) {
	if b != nil {
		b.disk.Add(-n)
	}
}

func take(counter *atomic.Int64, n, limit int64) (held int64, ok bool) {
	held = counter.Add(n)
	if limit > 0 && held > limit {
		counter.Add(-n)
		return held, false
	}
	return held, true
}

func exceeded(what, setting string, limit int64) error {
	return pgerror.New(pgerror.ConfigurationLimitExceeded, "%s exceeds %s (%dkB)", what, setting, limit>>10)
}

// AddCPU counts one turn of a thread.
func (b *Budget) AddCPU(d time.Duration) {
	if b != nil {
		b.cpu.Add(int64(d))
	}
}

// IsWithin reports whether there is a statement, and its threads on this node have so far taken less than cpu.
func (b *Budget) IsWithin(cpu time.Duration) bool { return b != nil && b.cpu.Load() < int64(cpu) }

// Add counts what was measured elsewhere, such as on other nodes.
func (b *Budget) Add(u Usage) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.usage.Add(u)
}

// Usage returns what has been counted so far.
func (b *Budget) Usage() Usage {
	if b == nil {
		return Usage{}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	u := b.usage
	u.CPU += time.Duration(b.cpu.Load())
	return u
}
