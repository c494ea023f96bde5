package session

import (
	"context"
	"io"
	"strconv"
	"strings"
	"sync"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/session/copydata"
	"github.com/dfd-sql/dfd/internal/types"
)

// loader inserts the rows of a COPY a chunk at a time. It fills one chunk on the
// session's own goroutine, so that waiting for a slow client holds no thread
// slot, while another goroutine stores the chunk before it.
type loader struct {
	execution        *execution
	insert           *pg.Node
	filling, storing *copydata.Chunk

	storer sync.WaitGroup
	// These are the storer's while it runs.
	count int64
	err   error
}

func (x *execution) newLoader(insert *pg.Node, columns []copydata.Column) *loader {
	pool := x.session.engine.memory
	return &loader{execution: x, insert: insert, filling: copydata.NewChunk(pool, columns), storing: copydata.NewChunk(pool, columns)}
}

func (l *loader) close() {
	l.filling.Close()
	l.storing.Close()
}

// all loads the data, and returns the number of rows.
func (l *loader) all(ctx context.Context, data io.Reader, options copydata.Options) (int64, error) {
	defer l.storer.Wait()
	for decoder := copydata.NewDecoder(data, options); ctx.Err() == nil; {
		b, err := decoder.Next()
		if err == nil && b.Rows > 0 {
			err = l.filling.Append(b)
		}
		if err == nil && b.Rows > 0 && !l.filling.Full() {
			continue
		}
		// The chunk being stored has earlier rows, so its error comes first.
		if l.storer.Wait(); l.err != nil {
			return 0, l.err
		}
		if err != nil {
			return 0, err
		}
		if b.Rows == 0 {
			err := l.store(ctx, l.filling)
			return l.count, err
		}
		l.filling, l.storing = l.storing, l.filling
		l.storer.Go(func() { l.err = l.store(ctx, l.storing) })
	}
	return 0, context.Cause(ctx)
}

// store inserts the rows of a chunk, and empties it.
func (l *loader) store(ctx context.Context, chunk *copydata.Chunk) (err error) {
	defer pipe.Recover(&err)
	defer chunk.Clear()
	x := l.execution.session.newExecution(&Statement{parsed: l.execution.statement.parsed}, []types.Value{})
	x.input = chunk
	insert, err := x.compileQuery(ctx, l.insert)
	if err != nil {
		return err
	}
	tag, err := insert.run(ctx, discard)
	if err != nil {
		return err
	}
	count, err := strconv.ParseInt(tag[strings.LastIndexByte(tag, ' ')+1:], 10, 64)
	l.count += count
	return err
}
