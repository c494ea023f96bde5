package exchange

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/sort"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/internal/vector/wire"
)

// Opener opens one stream, which ends with ctx.
type Opener func(ctx context.Context) (Stream, error)

// Input is the operator of a [plan.Receive]. A goroutine for each stream opens
// it and waits for its frames, so that the task's threads only ever compute.
type Input struct {
	Task    *pipe.Task
	Node    *plan.Receive
	Openers []Opener
	// OnFailure, if not nil, hears of a stream's error before Run returns it.
	OnFailure func(error)

	bytes atomic.Int64
}

// Bytes returns the size of the frames that have come over the network so far.
func (in *Input) Bytes() int64 { return in.bytes.Load() }

// Run implements pipe.Operator.
func (in *Input) Run(out pipe.Sink) error {
	ctx, stop := context.WithCancelCause(in.Task.Context)
	var pumps sync.WaitGroup
	defer pumps.Wait()
	defer stop(ErrUnwanted)

	// lane returns a channel with the chunks of some streams, closed after their ends.
	lane := func(openers []Opener) <-chan *chunk {
		chunks := make(chan *chunk)
		var ended atomic.Int32
		for _, open := range openers {
			pumps.Go(func() {
				switch err := in.pump(ctx, open, chunks); {
				case err == nil && int(ended.Add(1)) == len(openers):
					close(chunks)
				case err != nil && ctx.Err() == nil:
					if in.OnFailure != nil {
						in.OnFailure(err)
					}
					stop(err)
				}
			})
		}
		return chunks
	}

	if len(in.Node.Order) > 0 && len(in.Openers) > 1 {
		sources := make([]sort.Stream, len(in.Openers))
		for i := range sources {
			c := in.newCursor(ctx, lane(in.Openers[i:i+1]))
			defer c.close()
			sources[i] = c.next
		}
		return sort.Merge(in.Task, in.Node.Cols, in.Node.Order, sources).Run(out)
	}
	threads := in.Task.Threads()
	if in.Node.InOrder || len(in.Node.Order) > 0 {
		threads = 1
	}
	chunks := lane(in.Openers)
	return in.Task.Parallel(threads, func(t *pipe.Thread) (err error) {
		defer func() {
			if err != nil {
				stop(err) // wakes the threads that wait for a chunk
			}
		}()
		defer pipe.Recover(&err)
		return in.newCursor(ctx, chunks).drain(t, out)
	})
}

// pump sends a stream's chunks, and returns nil only at its proper end.
func (in *Input) pump(ctx context.Context, open Opener, chunks chan<- *chunk) (err error) {
	defer pipe.Recover(&err)
	stream, err := open(ctx)
	if err != nil {
		return err
	}
	defer stream.Close()
	for {
		c, err := stream.next()
		if c == nil {
			return err
		}
		if c.remote {
			in.bytes.Add(int64(len(c.encoded)))
		}
		select {
		case chunks <- c:
		case <-ctx.Done():
			c.release()
			return context.Cause(ctx)
		}
	}
}

// cursor cuts chunks into batches for one thread.
type cursor struct {
	ctx     context.Context
	chunks  <-chan *chunk
	columns []types.Type
	chunk   *chunk
	// A frame in memory is read by slices, up to row so far, and any other by the decoder.
	slice   *vector.Batch
	row     int
	decoder *wire.Decoder
}

func (in *Input) newCursor(ctx context.Context, chunks <-chan *chunk) *cursor {
	columns := plan.TypesOf(in.Node.Cols)
	return &cursor{ctx: ctx, chunks: chunks, columns: columns, slice: vector.NewBatch(columns)}
}

func (c *cursor) drain(t *pipe.Thread, out pipe.Sink) error {
	defer c.close()
	for {
		b, err := c.next(t)
		if b == nil {
			return err
		}
		if err := out(t, b); err != nil {
			return err
		}
	}
}

// next returns a batch that is valid until the next call, or nil at the end.
func (c *cursor) next(t *pipe.Thread) (*vector.Batch, error) {
	if err := t.Check(); err != nil {
		return nil, err
	}
	for {
		if b, err := c.read(); b != nil || err != nil {
			return b, err
		}
		c.close()
		if err := t.Block(c.receive); err != nil || c.chunk == nil {
			return nil, err
		}
		if c.chunk.frame != nil {
			continue
		}
		if c.decoder == nil {
			c.decoder = wire.NewDecoder(c.columns)
		}
		if err := c.decoder.Reset(c.chunk.encoded); err != nil {
			return nil, err
		}
	}
}

// read returns the next batch of the current chunk, or nil if it has no more.
func (c *cursor) read() (*vector.Batch, error) {
	if c.chunk == nil {
		return nil, nil
	}
	if c.chunk.frame == nil {
		return c.decoder.Next()
	}
	rows := &c.chunk.frame.store.Batch
	if c.row == rows.Rows {
		return nil, nil
	}
	c.slice.Slice(rows, c.row, min(c.row+vector.BatchSize, rows.Rows))
	c.row += c.slice.Rows
	return c.slice, nil
}

func (c *cursor) receive() error {
	select {
	case c.chunk = <-c.chunks:
		return nil
	case <-c.ctx.Done():
		return context.Cause(c.ctx)
	}
}

func (c *cursor) close() {
	if c.chunk != nil {
		c.chunk.release()
	}
	c.chunk, c.row = nil, 0
}
