package pipe

import (
	"context"
	"sync/atomic"

	"github.com/dfd-sql/dfd/internal/plan"
)

// SplitFeed hands a scan its work while it runs, so that a slow thread or node
// takes less. Threads call it concurrently, and each split goes to one of them.
type SplitFeed interface {
	// Next returns a split, or nil when none is left. It waits within t.Block.
	Next(t *Thread) (plan.Split, error)
}

// Peeker is a SplitFeed that can show its next splits without handing them out.
type Peeker interface {
	// Peek waits until it has some splits, or knows of none, or ctx ends.
	Peek(ctx context.Context) []plan.Split
}

// FeedOf returns a feed of the given splits, in order.
func FeedOf(splits []plan.Split) SplitFeed { return &listFeed{splits: splits} }

type listFeed struct {
	splits []plan.Split
	taken  atomic.Int64
}

func (f *listFeed) Next(*Thread) (plan.Split, error) {
	if i := int(f.taken.Add(1)) - 1; i < len(f.splits) {
		return f.splits[i], nil
	}
	return nil, nil
}
