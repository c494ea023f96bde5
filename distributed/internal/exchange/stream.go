package exchange

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd/distributed/internal/health"
	"github.com/dfd-sql/dfd/transport"
)

// Stream is the reading end of one partition. One goroutine uses it at a time.
type Stream interface {
	// next returns a chunk that the caller releases, or nil at the end.
	next() (*chunk, error)
	// Close says that no more rows are wanted.
	Close()
}

// chunk is a frame in a consumer's hands: in this node's memory, or else encoded.
type chunk struct {
	frame   *frame
	encoded []byte
	// remote says that it came over the network.
	remote  bool
	release func()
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
		return &chunk{frame: f, release: func() { s.output.giveBack(f) }}, nil
	}
	defer s.output.giveBack(f)
	return s.output.load(f.extent)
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
	var encoded []byte
	switch {
	case r.ended:
	case r.chunk.frame != nil:
		encoded, r.err = r.output.encoding(r.chunk.frame)
	default:
		encoded = r.chunk.encoded
	}
	if r.err != nil {
		r.ended = true
		return false
	}
	r.record = recordOf(encoded)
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
func (r *recordReader) Schema() *arrow.Schema          { return recordSchema }
func (r *recordReader) RecordBatch() arrow.RecordBatch { return r.record }
func (r *recordReader) Record() arrow.RecordBatch      { return r.record }
func (r *recordReader) Err() error                     { return r.err }

// Remote returns the stream of what [Output.Records] gave a transport on the
// node from. It takes over records and their connection.
func Remote(connection io.Closer, records array.RecordReader, from transport.Node) Stream {
	return &remoteStream{connection, records, from}
}

type remoteStream struct {
	connection io.Closer
	records    array.RecordReader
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
	if record.NumRows() == 0 {
		return nil, nil
	}
	encoded, err := frameIn(record)
	if err != nil {
		// Another attempt takes another route.
		return nil, health.Lost(s.from, err)
	}
	record.Retain()
	return &chunk{encoded: encoded, remote: true, release: record.Release}, nil
}

func (s *remoteStream) Close() {
	s.records.Release()
	s.connection.Close()
}
