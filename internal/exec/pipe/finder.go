package pipe

import (
	"context"
	"errors"

	"github.com/dfd-sql/dfd/internal/plan"
)

// Found hands out the splits of a [plan.SplitFinder], which runs only as far
// ahead as they are taken. It is safe for concurrent use.
type Found struct {
	splits chan plan.Split // closed once err is set
	err    error
	stop   context.CancelCauseFunc
}

var errNoMoreWanted = errors.New("no more splits are wanted")

// Find starts find, which may be nil. The caller closes the result.
func Find(ctx context.Context, find plan.SplitFinder) *Found {
	ctx, stop := context.WithCancelCause(ctx)
	f := &Found{splits: make(chan plan.Split), stop: stop}
	if find == nil {
		close(f.splits)
		return f
	}
	go func() {
		defer close(f.splits)
		defer Recover(&f.err)
		err := find(ctx, func(split plan.Split) error {
			select {
			case f.splits <- split:
				return nil
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		})
		// Only the finder's own end is the end of the splits, whatever it returns when stopped.
		if f.err = context.Cause(ctx); f.err == nil {
			f.err = err
		} else if errors.Is(f.err, errNoMoreWanted) {
			f.err = nil
		}
	}()
	return f
}

// Take waits for a split, and returns nil when there are no more.
func (f *Found) Take() (plan.Split, error) {
	if split, ok := <-f.splits; ok {
		return split, nil
	}
	return nil, f.err
}

// Close stops the finder and waits for it. To whoever is waiting in Take, the splits end.
func (f *Found) Close() {
	f.stop(errNoMoreWanted)
	for range f.splits { //nolint:revive // the splits are dropped
	}
}

// After returns a feed of the splits of first, and then those of f.
func (f *Found) After(first SplitFeed) SplitFeed { return foundFeed{first, f} }

type foundFeed struct {
	first SplitFeed
	found *Found
}

func (f foundFeed) Next(t *Thread) (split plan.Split, err error) {
	if split, err = f.first.Next(t); split != nil || err != nil {
		return split, err
	}
	err = t.Block(func() (err error) {
		split, err = f.found.Take()
		return err
	})
	return split, err
}
