package session

import (
	"context"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// stream lets a session pull the batches of a command that pushes them. The
// command runs on a goroutine of its own, and waits within each batch until
// the next is asked for, so nothing is copied or buffered.
type stream struct {
	stop    context.CancelCauseFunc
	resume  chan struct{}
	batches chan *vector.Batch // closed once err is set
	err     error
	holding bool // the command waits for resume
}

var errPortalClosed = pgerror.New(pgerror.QueryCanceled, "canceling statement because its portal was closed")

func newStream(ctx context.Context, c *command) *stream {
	ctx, stop := context.WithCancelCause(ctx)
	st := &stream{stop: stop, resume: make(chan struct{}, 1), batches: make(chan *vector.Batch)}
	go func() {
		defer close(st.batches)
		defer stop(nil) // What the query holds, such as another server's snapshot, need not wait for the cursor.
		defer pipe.Recover(&st.err)
		_, st.err = c.run(ctx, func(b *vector.Batch) error {
			// The session may be reading b, so only it can end these waits.
			st.batches <- b
			<-st.resume
			return context.Cause(ctx)
		})
	}()
	return st
}

// next returns a batch that is valid until the next call, or nil at the end.
// If ctx ends first, so does the command.
func (st *stream) next(ctx context.Context) (*vector.Batch, error) {
	defer context.AfterFunc(ctx, func() { st.stop(context.Cause(ctx)) })()
	if st.holding {
		st.resume <- struct{}{}
	}
	var b *vector.Batch
	if b, st.holding = <-st.batches; st.holding {
		return b, nil
	}
	return nil, st.err
}

// close ends the command, and waits for it.
func (st *stream) close() {
	st.stop(errPortalClosed)
	close(st.resume)
	for range st.batches { //nolint:revive // the batches are dropped
	}
}
