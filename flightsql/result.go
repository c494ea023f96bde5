package flightsql

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
)

// maxResults is how many unread results a session keeps.
const maxResults = 16

var errResultGone = pgerror.New(pgerror.ObjectNotInPrerequisiteState, "the statement has run, and its rows are gone").
	WithDetail("They can be read once, in the session that ran it, which keeps the last %d.", maxResults)

// result holds the rows of a statement that is more than a query, such as INSERT
// with RETURNING. It must run exactly once, however often its ticket is used.
type result struct {
	id string
	// file has no name, and holds a stream of Arrow's.
	file *os.File
}

// runAndKeep runs a command, and keeps its rows for the ticket with its ID.
func (c command) runAndKeep(ctx context.Context, folder string) error {
	file, err := createUnnamed(folder)
	if err != nil {
		return pgerror.New(pgerror.IOError, "could not create a file for the statement's rows: %v", err)
	}
	// Ending the context first keeps a statement from committing when its rows cannot be kept.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err = clientOf(ctx).use(ctx, func(session *dfd.Session) error {
		return c.with(ctx, session, func(statement *dfd.Statement) error {
			writer := ipc.NewWriter(file, ipc.WithSchema(statement.Schema()))
			err := c.eachBatch(ctx, session, statement, func(batch arrow.RecordBatch) error {
				if err := writer.Write(batch); err != nil {
					cancel()
					return pgerror.New(pgerror.IOError, "could not keep the statement's rows: %v", err)
				}
				return nil
			})
			return errors.Join(err, writer.Close())
		})
	})
	if err != nil {
		file.Close()
		return err
	}
	clientOf(ctx).keepResult(result{c.ID, file})
	return nil
}

func createUnnamed(folder string) (*os.File, error) {
	if folder != "" {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return nil, err
		}
	}
	file, err := os.CreateTemp(folder, "dfd-result-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// replay sends the schema and the rows that runAndKeep has kept.
func (c command) replay(ctx context.Context, described chan<- *arrow.Schema, chunks chan<- flight.StreamChunk) error {
	file, err := clientOf(ctx).takeResult(c.ID)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	reader, err := ipc.NewReader(bufio.NewReader(file))
	if err != nil {
		return err
	}
	defer reader.Release()
	described <- reader.Schema()
	for reader.Next() {
		if err := send(ctx, reader.RecordBatch(), chunks); err != nil {
			return err
		}
	}
	return reader.Err()
}

func (c *client) keepResult(r result) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session.Err() != nil {
		r.file.Close()
		return
	}
	if len(c.results) == maxResults {
		c.results[0].file.Close()
		c.results = c.results[1:]
	}
	c.results = append(c.results, r)
}

func (c *client) takeResult(id string) (*os.File, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.results, func(r result) bool { return r.id == id })
	if i < 0 {
		return nil, errResultGone
	}
	file := c.results[i].file
	c.results = slices.Delete(c.results, i, i+1)
	return file, nil
}
