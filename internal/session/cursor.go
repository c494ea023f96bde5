package session

import (
	"context"

	"github.com/dfd-sql/dfd/internal/budget"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/telemetry"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// cursor is a place among the rows of a command. It takes them from a stream
// as they are wanted, until something needs them all; then it keeps the rest
// in memory, and can move back among those.
type cursor struct {
	session *Session
	command *command
	// position is the number of the current row, from 1. It is 0 before the
	// first row, and one more than the last after that.
	position int64

	stream *stream // nil before the first row is wanted
	// rows follow the first passed of the result. They are a batch of the
	// stream or, if account is set, all that is left.
	rows    *vector.Batch
	passed  int64
	account *memory.Account
	ended   bool
	failed  bool
	// scroll says that the cursor may move back.
	scroll bool
}

func (s *Session) newCursor(c *command) *cursor {
	return &cursor{session: s, command: c, rows: &vector.Batch{}}
}

func (c *cursor) close() {
	if c.stream != nil {
		c.stream.close()
	}
	if c.account != nil {
		c.account.Close()
	}
}

// reached returns the number of the last row that the cursor has at hand.
func (c *cursor) reached() int64 { return c.passed + int64(c.rows.Rows) }

// refill moves on to the stream's next batch.
func (c *cursor) refill(ctx context.Context) error {
	if c.failed {
		return errCursorFailed
	}
	if c.stream == nil {
		c.stream = newStream(c.outlasting(ctx), c.command)
	}
	c.passed, c.rows = c.reached(), &vector.Batch{}
	b, err := c.stream.next(ctx)
	if b != nil {
		c.rows = b
	}
	c.ended, c.failed = b == nil && err == nil, err != nil
	return err
}

// outlasting returns a context for work that counts as that of a statement, but goes on after it.
func (c *cursor) outlasting(statement context.Context) context.Context {
	b := budget.From(statement)
	if b == nil { // It is the commit that needs the rows.
		b = budget.New(c.session.values().Limits.Budget())
	}
	ctx := telemetry.Carry(c.session.ctx, statement)
	return budget.Into(carryReport(ctx, statement), b)
}

var errCursorFailed = pgerror.New(pgerror.ObjectNotInPrerequisiteState, "the cursor cannot be run, because its query failed")

// keep appends b to store, which it makes if that is nil. The types are the
// batches' own, since planning may have narrowed those of the result.
func (c *cursor) keep(ctx context.Context, store *vector.Store, b *vector.Batch) (*vector.Store, error) {
	if store == nil {
		columns := make([]types.Type, len(b.Columns))
		for i, v := range b.Columns {
			columns[i] = v.Type
		}
		c.account = c.session.engine.memory.OpenFor(c.outlasting(ctx))
		store = vector.NewStore(c.account, columns)
	}
	return store, store.Append(b)
}

// runToEnd runs the command on the caller's goroutine, and keeps its rows.
func (c *cursor) runToEnd(ctx context.Context) (tag string, err error) {
	var store *vector.Store
	tag, err = c.command.run(ctx, func(b *vector.Batch) (err error) {
		store, err = c.keep(ctx, store, b)
		return err
	})
	if c.ended, c.failed = err == nil, err != nil; c.ended && store != nil {
		c.rows = &store.Batch
	}
	return tag, err
}

// keepRest ends the query, keeping the rows that the cursor has not passed.
func (c *cursor) keepRest(ctx context.Context) (err error) {
	var store *vector.Store
	passed := c.passed
	for !c.ended {
		if c.rows.Rows > 0 {
			store, err = c.keep(ctx, store, c.rows)
		}
		if err == nil {
			err = c.refill(ctx)
		}
		if err != nil {
			c.failed = true
			return err
		}
	}
	if store != nil {
		c.passed, c.rows = passed, &store.Batch
	}
	return nil
}

// forward sends out up to n rows after the current one, and returns how many.
func (c *cursor) forward(ctx context.Context, n int64, out output) (count int64, err error) {
	if c.failed {
		return 0, errCursorFailed
	}
	var slice *vector.Batch
	for count < n && ctx.Err() == nil {
		if c.position >= c.reached() {
			if c.ended {
				c.position = c.reached() + 1
				break
			}
			if err := c.refill(ctx); err != nil {
				return count, err
			}
			continue
		}
		if slice == nil {
			slice = c.rows.Like()
		}
		from, size := int(c.position-c.passed), min(n-count, c.reached()-c.position, vector.BatchSize)
		slice.Slice(c.rows, from, from+int(size))
		if err := out(slice); err != nil {
			return count, err
		}
		c.position, count = c.position+size, count+size
	}
	return count, context.Cause(ctx)
}

var errForwardOnly = pgerror.New(pgerror.ObjectNotInPrerequisiteState, "cursor can only scan forward").
	WithHint("Declare it with SCROLL option to enable backward scan.")

// backward sends out up to n rows before the current one, last first.
func (c *cursor) backward(n int64, out output) (count int64, err error) {
	if !c.scroll {
		return 0, errForwardOnly
	}
	gathered := c.rows.Like()
	var rows []int32
	for count < n && c.position > 1 {
		rows = rows[:0]
		for range min(n-count, c.position-1, vector.BatchSize) {
			c.position--
			rows = append(rows, int32(c.position-1))
		}
		gathered.Gather(c.rows, rows)
		if err := out(gathered); err != nil {
			return count, err
		}
		count += int64(len(rows))
	}
	if count < n {
		c.position = 0
	}
	return count, nil
}

// seek sends out the row of the given number, if there is one.
func (c *cursor) seek(ctx context.Context, row int64, out output) (int64, error) {
	switch {
	case row > c.position:
		if _, err := c.forward(ctx, row-c.position-1, discard); err != nil {
			return 0, err
		}
	case !c.scroll && c.position > 0:
		return 0, errForwardOnly
	case row <= 0:
		c.position = 0
		return 0, nil
	default:
		c.position = row - 1
	}
	return c.forward(ctx, 1, out)
}

// onRow reports whether the cursor is at a row, rather than before or after them all.
func (c *cursor) onRow() bool { return c.position > 0 && c.position <= c.reached() }
