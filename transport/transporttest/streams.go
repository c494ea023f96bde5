package transporttest

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dfd-sql/dfd/transport"
)

// endless is more records than any test reads.
const endless = 1 << 40

// producer is a worker's reader. Record i is rows of the number first+i, in
// memory that the next record overwrites, as the engine's may.
type producer struct {
	array.RecordReader // for the schema
	ctx                context.Context
	first, records     int64
	failure            error
	values             []int64

	record   arrow.RecordBatch
	err      error
	produced atomic.Int64
	released chan struct{}
}

func newProducer(first, records int64, rows int) *producer {
	schema := arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil)
	empty, _ := array.NewRecordReader(schema, nil) // no record can differ from the schema
	return &producer{RecordReader: empty, first: first, records: records, values: make([]int64, rows), released: make(chan struct{})}
}

// serve makes producers the partitions of every task.
func (w *worker) serve(producers ...*producer) {
	w.execute = func(ctx context.Context, _ transport.OpenRequest, partition int) (array.RecordReader, error) {
		producers[partition].ctx = ctx
		return producers[partition], nil
	}
}

func (p *producer) Next() bool {
	if p.err = p.ctx.Err(); p.err != nil {
		return false
	}
	if p.produced.Load() == p.records {
		p.err = p.failure
		return false
	}
	value := p.first + p.produced.Add(1) - 1
	for i := range p.values {
		p.values[i] = value
	}
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(p.values))}
	column := array.NewInt64Data(array.NewData(arrow.PrimitiveTypes.Int64, len(p.values), buffers, nil, 0, 0))
	p.record = array.NewRecordBatch(p.Schema(), []arrow.Array{column}, int64(len(p.values)))
	return true
}

func (p *producer) RecordBatch() arrow.RecordBatch { return p.record }
func (p *producer) Record() arrow.RecordBatch      { return p.record }
func (p *producer) Err() error                     { return p.err }
func (p *producer) Release()                       { close(p.released) }

func open(t *testing.T, l Link, req transport.OpenRequest) transport.Connection {
	t.Helper()
	req.To = l.To
	c, err := l.From.Open(t.Context(), req)
	if err != nil {
		t.Fatalf("Open: %v", err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

// wide is a request for as many partitions as any test has.
func wide() transport.OpenRequest {
	return transport.OpenRequest{Partitions: transport.Range{End: 8}, Head: transport.HeadRepartition}
}

// begin returns the reader of a partition, having read one record.
func begin(ctx context.Context, t *testing.T, c transport.Connection, partition int) array.RecordReader {
	t.Helper()
	r, err := c.Execute(ctx, partition)
	if err != nil {
		t.Fatalf("Execute: %v", err)
	}
	if !r.Next() {
		t.Fatalf("partition %d has no first record: %v", partition, r.Err())
	}
	return r
}

// drain reads r to its end, and releases it.
func drain(r array.RecordReader) error {
	defer r.Release()
	for r.Next() {
		continue
	}
	return r.Err()
}

// expectRecords reads a partition, and returns the error that ends it. It looks
// at the records only afterwards, because retained ones must stay as they are.
func expectRecords(t *testing.T, c transport.Connection, partition int, first, count int64, rows int) error {
	t.Helper()
	var records []arrow.RecordBatch
	r, err := c.Execute(t.Context(), partition)
	if err == nil {
		for r.Next() {
			r.RecordBatch().Retain()
			records = append(records, r.RecordBatch())
		}
		err = r.Err()
		r.Release()
	}
	if int64(len(records)) != count {
		t.Errorf("partition %d has %d records, want %d", partition, len(records), count)
	}
	for i, record := range records {
		values, want := record.Column(0).(*array.Int64).Int64Values(), first+int64(i)
		if len(values) != rows || values[0] != want || values[rows-1] != want {
			t.Errorf("record %d of partition %d is not %d rows of %d", i, partition, rows, want)
		}
		record.Release()
	}
	return err
}

func testRouting(t *testing.T, w *worker, l Link) {
	requests := make(chan transport.OpenRequest, 1)
	w.execute = func(ctx context.Context, req transport.OpenRequest, partition int) (array.RecordReader, error) {
		requests <- req
		p := newProducer(int64(100*partition), 3, 10)
		p.ctx = ctx
		return p, nil
	}
	for head, partitions := range map[transport.Head]transport.Range{
		transport.HeadNone: {End: 1}, transport.HeadBroadcast: {First: 2, End: 3}, transport.HeadRepartition: {First: 4, End: 8},
	} {
		req := transport.OpenRequest{To: l.To, Task: transport.TaskID{Query: "q", Stage: 3, Task: 5}, Partitions: partitions, Head: head}
		c := open(t, l, req)
		for partition := partitions.First; partition < partitions.End; partition++ {
			if err := expectRecords(t, c, partition, int64(100*partition), 3, 10); err != nil {
				t.Fatal(err)
			}
			if got := <-requests; got != req {
				t.Errorf("the worker was asked for %+v, want %+v", got, req)
			}
		}
	}
}

// testPullDriven reads one partition of many. Asking for another would start work that nobody wants.
func testPullDriven(t *testing.T, w *worker, l Link) {
	w.execute = func(ctx context.Context, _ transport.OpenRequest, partition int) (array.RecordReader, error) {
		if partition != 5 {
			t.Errorf("partition %d was executed, though nobody asked for it", partition)
		}
		p := newProducer(0, 2, 10)
		p.ctx = ctx
		return p, nil
	}
	if err := expectRecords(t, open(t, l, wide()), 5, 0, 2, 10); err != nil {
		t.Error(err)
	}
}

func testEmptyStream(t *testing.T, w *worker, l Link) {
	w.serve(newProducer(0, 0, 1))
	if err := expectRecords(t, open(t, l, wide()), 0, 0, 0, 1); err != nil {
		t.Error(err)
	}
}

func testLargeRecord(t *testing.T, w *worker, l Link) {
	w.serve(newProducer(1, 2, large/8))
	if err := expectRecords(t, open(t, l, wide()), 0, 1, 2, large/8); err != nil {
		t.Error(err)
	}
}

func testStreamFailure(t *testing.T, w *worker, l Link) {
	w.execute = func(ctx context.Context, _ transport.OpenRequest, partition int) (array.RecordReader, error) {
		if partition == 7 {
			return nil, errWorker
		}
		p := newProducer(0, int64(partition), 10)
		p.ctx, p.failure = ctx, errWorker
		return p, nil
	}
	c := open(t, l, wide())
	for partition, records := range map[int]int64{0: 0, 3: 3, 7: 0} {
		expectWorkerError(t, expectRecords(t, c, partition, 0, records, 10))
	}
}

// testStalledStream reads one stream to its end while nobody reads another,
// whose producer must neither run on nor be in the way.
func testStalledStream(t *testing.T, w *worker, l Link) {
	const rows, records = 1 << 15, 400 // 100 MB
	stalled := newProducer(0, endless, rows)
	w.serve(stalled, newProducer(0, records, rows))
	c := open(t, l, wide())
	defer begin(t.Context(), t, c, 0).Release()
	if err := drain(begin(t.Context(), t, c, 1)); err != nil {
		t.Fatal(err)
	}
	if ahead := stalled.produced.Load(); ahead > records/4 {
		t.Errorf("the producer of a stalled stream ran %d MB ahead", ahead*rows*8>>20)
	}
}

func testEarlyClose(t *testing.T, w *worker, l Link) {
	first, second := newProducer(0, endless, 1000), newProducer(0, endless, 1000)
	w.serve(first, second)
	c := open(t, l, wide())
	unwanted, wanted := begin(t.Context(), t, c, 0), begin(t.Context(), t, c, 1)
	unwanted.Release()
	<-first.released
	for range 1000 {
		if !wanted.Next() {
			t.Fatalf("closing one partition ended another: %v", wanted.Err())
		}
	}
	c.Close()
	<-second.released
	if drain(wanted) == nil {
		t.Error("closing the connection looked like the end of its stream")
	}
}

func testStreamCancellation(t *testing.T, w *worker, l Link) {
	p := newProducer(0, endless, 1000)
	w.serve(p)
	ctx, cancel := context.WithCancelCause(t.Context())
	r := begin(ctx, t, open(t, l, wide()), 0)
	cancel(errCause)
	<-p.released
	expectCause(t, drain(r))
}

func testLostNode(t *testing.T, w *worker, l Link) {
	w.serve(newProducer(0, endless, 1000))
	w.call = func([]byte) ([]byte, error) { return nil, nil }
	w.run = func(ctx context.Context, s transport.Session) error {
		_ = s.Send([]byte("started")) // the answer is the loss
		<-ctx.Done()
		return ctx.Err()
	}
	r := begin(t.Context(), t, open(t, l, wide()), 0)
	started, session := make(chan struct{}), make(chan error)
	go func() {
		session <- l.From.Dispatcher(t.Context(), "q").Dispatch(t.Context(), transport.DispatchRequest{
			To: l.To, Outbox: make(chan []byte), Deliver: func([]byte) { close(started) },
		})
	}()
	<-started
	l.Break()
	expectLost(t, "a stream", drain(r))
	expectLost(t, "a session", <-session)
	_, err := l.From.Call(t.Context(), l.To, nil)
	expectLost(t, "a later call", err)
}
