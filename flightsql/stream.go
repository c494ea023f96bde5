package flightsql

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"

	"github.com/dfd-sql/dfd"
)

// messageSize is what a batch is cut down to. Clients refuse messages of more than 4 MB.
const messageSize = 1 << 20

// DoGetStatement runs the command in a ticket. The query has a goroutine of its
// own, so that cancelling it frees the session even while the client reads nothing.
func (s *service) DoGetStatement(call context.Context, ticket flightsql.StatementQueryTicket) (*arrow.Schema, <-chan flight.StreamChunk, error) {
	c, err := commandOf(ticket)
	if err != nil {
		return nil, nil, err
	}
	described, chunks := make(chan *arrow.Schema, 1), make(chan flight.StreamChunk)
	go func() {
		defer close(chunks)
		ctx, done := s.queries.start(call, c.ID)
		err := c.stream(ctx, described, chunks)
		done()
		if close(described); err != nil {
			chunks <- flight.StreamChunk{Err: err} // the channel is always read to its end
		}
	}()
	if schema := <-described; schema != nil {
		return schema, chunks, nil
	}
	return nil, nil, (<-chunks).Err
}

// stream sends the command's schema, and then its rows.
func (c command) stream(ctx context.Context, described chan<- *arrow.Schema, chunks chan<- flight.StreamChunk) error {
	if c.Kept {
		return c.replay(ctx, described, chunks)
	}
	return clientOf(ctx).useAny(ctx, func(session *dfd.Session) error {
		return c.with(ctx, session, func(statement *dfd.Statement) error {
			described <- statement.Schema()
			return c.eachBatch(ctx, session, statement, func(batch arrow.RecordBatch) error {
				return send(ctx, batch, chunks)
			})
		})
	})
}

func send(ctx context.Context, batch arrow.RecordBatch, chunks chan<- flight.StreamChunk) error {
	rows, size := batch.NumRows(), uint64(0)
	for _, column := range batch.Columns() {
		size += column.Data().SizeInBytes()
	}
	step := max(1, rows/(1+int64(size/messageSize)))
	for first := int64(0); first < rows; first += step {
		select {
		case chunks <- flight.StreamChunk{Data: batch.NewSlice(first, min(first+step, rows))}:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}
