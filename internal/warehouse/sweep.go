package warehouse

import (
	"context"
	"errors"
	"time"
)

const (
	// RenewEvery is how often a node should call [Log.Renew].
	RenewEvery = LeaseTime / 6
	// A node that has not renewed for so long is not worth waiting for.
	stalledAfter = RenewEvery * 3 / 2
	sweepPoll    = 200 * time.Millisecond
)

// Sweep does at once what rounds of [Log.Collect] would, and reports whether it
// could do it all: no lease held an older version than this node had at the call.
// It waits for the running nodes to renew their leases, which prompt may hasten.
func (l *Log[S]) Sweep(ctx context.Context, prompt func(context.Context)) (complete bool, err error) {
	var live leases
	began := l.head.Load().Number
	// The first pass marks files, and the second deletes them.
	for range 2 {
		if live, err = l.awaitRenewals(ctx, prompt); err != nil {
			return false, err
		}
		// Trimming may fail for want of the space that the second pass frees.
		if err = l.collect(ctx, true); err != nil && !isFull(err) {
			return false, err
		}
	}
	return live.oldest() >= began, err
}

// awaitRenewals returns the leases once every node that is running has seen this node's newest version.
func (l *Log[S]) awaitRenewals(ctx context.Context, prompt func(context.Context)) (leases, error) {
	version, deadline := l.head.Load().Number, time.Now().Add(stalledAfter)
	prompt(ctx)
	for {
		renewal := l.Renew(ctx)
		live, _, err := l.readLeases(ctx)
		if err := errors.Join(renewal, err); err != nil {
			return nil, err
		}
		behind := false
		for _, held := range live {
			behind = behind || held.Seen < version && held.age < stalledAfter
		}
		if !behind || time.Now().After(deadline) {
			return live, nil
		}
		select {
		case <-time.After(sweepPoll):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
