package exchange

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd/distributed/internal/health"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/internal/vector/arrowconv"
	"github.com/dfd-sql/dfd/transport"
)

// Stream is the reading end of one partition. One goroutine uses it at a time.
type Stream interface {
	// next returns a chunk that the caller releases, or nil at the end.
	next() (*chunk, error)
	// Close says that no more rows are wanted.
	Close()
}

// chunk is a frame in a consumer's hands: a store on this node, or else a record.
type chunk struct {
	rows, bytes int
	store       *vector.Store
	record      arrow.RecordBatch
	release     func()
}

// recordChunk takes over record.
func recordChunk(record arrow.RecordBatch) *chunk {
	c := &chunk{rows: int(record.NumRows()), record: record, release: record.Release}
	for _, column := range record.Columns() {
		c.bytes += int(column.Data().SizeInBytes())
	}
	return c
}

// read makes b a batch of the rows from index from on.
func (c *chunk) read(b *vector.Batch, from int) {
	if to := min(from+vector.BatchSize, c.rows); c.store != nil {
		b.Slice(&c.store.Batch, from, to)
	} else {
		arrowconv.Read(b, c.record, from, to)
	}
}

// Stream opens a partition for a consumer on this node, until ctx ends.
func (o *Output) Stream(ctx context.Context, partition int) (Stream, error) {
	return &localStream{ctx, o, partition}, o.open(partition)
}

type localStream struct {
	ctx       context.Context
	output    *Output
	partition int
}

func (s *localStream) next() (*chunk, error) {
	f, err := s.output.borrow(s.ctx, s.partition)
	if f == nil {
		return nil, err
	}
	if f.store != nil {
		return &chunk{rows: f.store.Rows, bytes: f.bytes, store: f.store, release: func() { s.output.giveBack(f) }}, nil
	}
	defer s.output.giveBack(f)
	record, err := readRecord(s.output.file, f.extent)
	if err != nil {
		return nil, err
	}
	return recordChunk(record), nil
}

func (s *localStream) Close() { s.output.Close(s.partition) }

// Records opens a partition for a transport, until ctx ends. The last record has
// no rows, and marks the end. Each is valid until the reader's next call.
func (o *Output) Records(ctx context.Context, partition int) (array.RecordReader, error) {
	stream, err := o.Stream(ctx, partition)
	if err != nil {
		return nil, err
	}
	return &recordReader{output: o, stream: stream}, nil
}

type recordReader struct {
	output   *Output
	stream   Stream
	retained atomic.Int32

	chunk  *chunk
	record arrow.RecordBatch
	ended  bool
	err    error
}

func (r *recordReader) Next() bool {
	r.discard()
	if r.ended {
		return false
	}
	r.chunk, r.err = r.stream.next()
	r.ended = r.chunk == nil
	switch {
	case r.err != nil:
		return false
	case r.ended:
		r.record = arrowconv.Record(r.output.schema, vector.NewBatch(r.output.Types))
	case r.chunk.store != nil:
		r.record = arrowconv.Record(r.output.schema, &r.chunk.store.Batch)
	default:
		r.record = r.chunk.record
		r.record.Retain()
	}
	return true
}

func (r *recordReader) discard() {
	if r.record != nil {
		r.record.Release()
	}
	if r.chunk != nil {
		r.chunk.release()
	}
	r.record, r.chunk = nil, nil
}

func (r *recordReader) Release() {
	if r.retained.Add(-1) < 0 {
		r.discard()
		r.stream.Close()
	}
}

func (r *recordReader) Retain()                        { r.retained.Add(1) }
func (r *recordReader) Schema() *arrow.Schema          { return r.output.schema }
func (r *recordReader) RecordBatch() arrow.RecordBatch { return r.record }
func (r *recordReader) Record() arrow.RecordBatch      { return r.record }
func (r *recordReader) Err() error                     { return r.err }

// Remote returns the stream of what [Output.Records] gave a transport on the
// node from. It takes over records and their connection.
func Remote(connection io.Closer, records array.RecordReader, columns []types.Type, from transport.Node) Stream {
	return &remoteStream{connection, records, columns, from}
}

type remoteStream struct {
	connection io.Closer
	records    array.RecordReader
	columns    []types.Type
	from       transport.Node
}

func (s *remoteStream) next() (*chunk, error) {
	if !s.records.Next() {
		if err := s.records.Err(); err != nil {
			return nil, health.Blame(s.from, err)
		}
		return nil, health.Lost(s.from, errors.New("its rows ended without their end marker"))
	}
	record := s.records.RecordBatch()
	if err := arrowconv.Check(record, s.columns); err != nil || record.NumRows() == 0 {
		return nil, err
	}
	record.Retain()
	return recordChunk(record), nil
}

func (s *remoteStream) Close() {
	s.records.Release()
	s.connection.Close()
}
