package keyfilter

import "sync"

// Board carries filters from the joins that build them to the scans that use them.
type Board interface {
	// Shares returns how many tasks publish keys that are merged into one filter.
	Shares(id int32) int
	// Publish is called by a join before it starts its probe side, with the
	// keys that this task holds.
	Publish(id int32, f *Filter)
	// Lookup is called by a scan before each split. It returns a filter that
	// covers every key the scan's rows could meet, or nil if there is none yet.
	Lookup(id int32) *Filter
}

// LocalBoard is the Board for joins and scans in one task. The zero value is empty.
type LocalBoard struct {
	mu      sync.Mutex
	filters map[int32]*Filter
}

// Shares implements Board.
func (*LocalBoard) Shares(int32) int { return 1 }

// Publish implements Board.
func (b *LocalBoard) Publish(id int32, f *Filter) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.filters == nil {
		b.filters = map[int32]*Filter{}
	}
	b.filters[id] = f
}

// Lookup implements Board.
func (b *LocalBoard) Lookup(id int32) *Filter {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.filters[id]
}
