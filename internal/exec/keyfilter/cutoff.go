package keyfilter

import (
	"sync/atomic"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// Cutoff is the runtime filter of a top-N sort: a value of its first key past
// which no row can be among the best. It tightens while the scan below it runs.
type Cutoff struct {
	Key  plan.SortKey
	last atomic.Pointer[types.Value]
}

// Tighten notes that there are enough rows no worse than value. It does nothing on a nil Cutoff.
func (c *Cutoff) Tighten(value types.Value) {
	if c == nil || value.Null {
		return
	}
	for {
		last := c.last.Load()
		if last != nil {
			if order := types.Compare(c.Key.T, value, *last); order == 0 || order > 0 != c.Key.Descending {
				return
			}
		}
		if c.last.CompareAndSwap(last, new(value.Clone())) {
			return
		}
	}
}

// Last returns the worst value that may still count, or nil if all may. The
// pointer changes only when the value does.
func (c *Cutoff) Last() *types.Value {
	if c == nil {
		return nil
	}
	return c.last.Load()
}
