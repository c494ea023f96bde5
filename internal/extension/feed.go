package extension

import (
	"context"
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/source"
)

// Splits implements [plan.Table]. It ignores the request's condition, of which
// the source was told in Offer.
func (t *foreignTable) Splits(ctx context.Context, _ plan.SplitRequest) plan.SplitBatches {
	return func(yield func(plan.SplitBatch, error) bool) {
		feeder, feeds := t.inner.(source.Feeder)
		// Whoever only wants to know how much work there is learns that it is open
		// ended, and stops here before the source has been asked for any.
		if feeds && !yield(plan.SplitBatch{}, nil) {
			return
		}
		batch, err := t.listSplits(ctx)
		batch.Last = !feeds
		if yield(batch, err) && err == nil && feeds {
			t.feed(ctx, feeder, yield)
		}
	}
}

func (t *foreignTable) listSplits(ctx context.Context) (plan.SplitBatch, error) {
	scan, err := t.source.scan()
	if err != nil {
		return plan.SplitBatch{}, err
	}
	var listed []source.Split
	err = t.source.Owner.call(ctx, func() (err error) {
		listed, err = t.inner.Splits(ctx, scan)
		return err
	})
	batch := plan.SplitBatch{Pruned: int64(max(t.stats.Splits-len(listed), 0))}
	guess := int64(t.Rows()) / int64(max(t.stats.Splits, len(listed), 1))
	for _, s := range listed {
		batch.Splits = append(batch.Splits, Split{Data: s.Data, Count: s.Rows, Guess: guess})
	}
	return batch, err
}

// feed yields the splits that a feeder finds, one by one. The feeder has a
// goroutine of its own, since it may call back from several, or after an error.
func (t *foreignTable) feed(ctx context.Context, feeder source.Feeder, yield func(plan.SplitBatch, error) bool) {
	scan, err := t.source.scan()
	if err != nil {
		yield(plan.SplitBatch{}, err)
		return
	}
	ctx, stop := context.WithCancel(ctx)
	found, ended := make(chan Split), make(chan struct{})
	defer func() {
		stop()
		<-ended
	}()
	send := func(s source.Split) error {
		select {
		// The split may be read after the feeder has reused its buffer.
		case found <- Split{Data: slices.Clone(s.Data), Count: s.Rows}:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	go func() {
		defer close(ended)
		err = t.source.Owner.call(ctx, func() error { return feeder.Feed(ctx, scan, send) })
	}()
	for {
		select {
		case split := <-found:
			if !yield(plan.SplitBatch{Splits: []plan.Split{split}}, nil) {
				return
			}
		case <-ended:
			yield(plan.SplitBatch{Last: true}, err)
			return
		}
	}
}
