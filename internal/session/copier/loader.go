package copier

import (
	"context"
	"io"
	"sync"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/session/copydata"
)

// loader inserts the rows of a COPY a chunk at a time. It fills one chunk on the
// session's own goroutine, so that waiting for a slow client holds no thread
// slot, while another goroutine stores the chunk before it.
type loader struct {
	session          Session
	insert           *pg.Node
	filling, storing *copydata.Chunk

	storer sync.WaitGroup
	// These are the storer's while it runs.
	count int64
	err   error
}

func (c *Copier) newLoader(insert *pg.Node, columns []copydata.Column) *loader {
	return &loader{
		session: c.Session, insert: insert,
		filling: copydata.NewChunk(c.Memory, columns), storing: copydata.NewChunk(c.Memory, columns),
	}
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
		l.storer.Wait()
		if l.err != nil {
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
	count, err := l.session.Insert(ctx, l.insert, chunk)
	l.count += count
	return err
}
