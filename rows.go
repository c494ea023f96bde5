package dfd

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd/internal/session"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/internal/vector/sqlarrow"
)

// TypeKey is the key under which a field's metadata names its SQL type, such as
// "numeric(12,2)". On a field of strings that an extension declares, it says
// that they are the text of that type.
const TypeKey = sqlarrow.TypeKey

// Rows streams the result of a statement as Arrow batches. The statement runs
// only as fast as they are read. Read to the end and check [Rows.Err], or call
// [Rows.Close]. One goroutine uses it at a time.
//
// Columns have these Arrow types:
//
//	boolean, smallint, integer, bigint   bool, int16, int32, int64
//	real, double precision, oid          float32, float64, uint32
//	numeric, if its scale is known       decimal128
//	bytea                                binary
//	date, time                           date32, time64[us]
//	timestamp, timestamptz               timestamp[us], timestamp[us, UTC]
//	interval                             month_day_nano_interval
//	arrays of one dimension, records     list, struct
//	nested columns, which show as jsonb  struct, list, map
//	any other, and any other numeric     utf8, in PostgreSQL's text form
//
// An infinite date or timestamp is the least or greatest integer of its type.
type Rows struct {
	stream *stream
	refs   atomic.Int64

	schema *arrow.Schema
	record arrow.RecordBatch
	// ahead is an event that was received and not yet acted on.
	ahead     *event
	tag       Tag
	complete  bool
	stoppable bool
	err       error
}

var _ array.RecordReader = (*Rows)(nil)

// query starts work on a goroutine of its own, and waits for its first event.
func (s *Session) query(ctx context.Context, work func() error) (*Rows, error) {
	if err := s.takeTurn(ctx); err != nil {
		return nil, err
	}
	running, stop := context.WithCancelCause(ctx)
	st := &stream{session: s, ctx: running, stop: stop, events: make(chan event, 1), schema: noColumns}
	go func() {
		defer close(st.events)
		defer stop(nil)
		st.err = s.run(running, st, work)
	}()
	r := &Rows{stream: st, schema: noColumns}
	r.refs.Store(1)
	if !r.startResult() && r.err != nil {
		return nil, r.err
	}
	return r, nil
}

// Schema returns the columns, of which a statement without rows has none.
func (r *Rows) Schema() *arrow.Schema { return r.schema }

// Next moves to the next batch, which is never empty, and reports whether there is one.
func (r *Rows) Next() bool {
	r.record = nil
	if r.complete || !r.peek() {
		return false
	}
	e := r.ahead
	if r.record, r.ahead = e.record, nil; r.record != nil {
		return true
	}
	r.tag, r.complete = e.tag, true
	r.peek() // so that the session is free if this was the last statement
	return false
}

// RecordBatch returns the current batch. Retain it to keep it past the next call of Next.
func (r *Rows) RecordBatch() arrow.RecordBatch { return r.record }

// Record is [Rows.RecordBatch] under the name that Arrow used to give it.
func (r *Rows) Record() arrow.RecordBatch { return r.record }

// Err returns what ended the rows early, if anything did.
func (r *Rows) Err() error { return r.err }

// Tag returns the statement's tag, once Next has returned false.
func (r *Rows) Tag() Tag { return r.tag }

// NextResult skips what is left of the rows and moves to the result of the
// text's next statement. It reports whether there is one.
func (r *Rows) NextResult() bool {
	for r.Next() {
		continue
	}
	return r.startResult()
}

// Close frees the session for its next statement, and returns [Rows.Err]. It
// stops a last query if that leaves nothing to commit, and otherwise waits for the end.
func (r *Rows) Close() error {
	for r.record = nil; !r.stoppable && r.peek(); r.ahead = nil {
		r.stoppable = r.ahead.stoppable
	}
	r.stream.stop(session.ErrRowsClosed)
	for r.peek() {
		r.ahead = nil
	}
	return r.err
}

// Retain adds a reference.
func (r *Rows) Retain() { r.refs.Add(1) }

// Release drops a reference, and closes the rows with the last.
func (r *Rows) Release() {
	if r.refs.Add(-1) == 0 {
		_ = r.Close() // Err keeps it
	}
}

func (r *Rows) startResult() bool {
	if !r.peek() {
		return false
	}
	r.schema, r.stoppable, r.tag, r.complete = r.ahead.schema, r.ahead.stoppable, "", false
	if r.ahead.record == nil {
		r.Next()
	}
	return true
}

// peek waits until there is an event ahead, and reports false if the stream ends instead.
func (r *Rows) peek() bool {
	if r.ahead == nil {
		if e, ok := <-r.stream.events; ok {
			r.ahead = &e
		} else {
			r.err = r.stream.err
		}
	}
	return r.ahead != nil
}

// event is a batch of a result or, with no record, its end.
type event struct {
	schema    *arrow.Schema
	record    arrow.RecordBatch
	stoppable bool
	tag       Tag
}

// stream is the receiver that passes results to the goroutine which reads them.
type stream struct {
	session *Session
	ctx     context.Context
	stop    context.CancelCauseFunc
	events  chan event // closed once err is set
	err     error
	schema  *arrow.Schema // of the result that is being sent
}

var noColumns = arrow.NewSchema(nil, nil)

func (st *stream) Describe(result *session.Result) { st.schema = st.session.schemaOf(result) }

func (st *stream) Rows(result *session.Result, b *vector.Batch) error {
	if b.Rows == 0 {
		return nil
	}
	record, err := sqlarrow.Record(st.schema, withShapes(b, result), &result.Settings)
	if err != nil {
		return err
	}
	return st.send(event{schema: st.schema, record: record, stoppable: result.Stoppable})
}

// withShapes returns b with the types of the result's nested columns. A cast
// among jsonb types does no work, so a vector may have another's.
func withShapes(b *vector.Batch, result *session.Result) *vector.Batch {
	shaped := &vector.Batch{Rows: b.Rows, Columns: slices.Clone(b.Columns)}
	for i, v := range b.Columns {
		if t := result.Columns[i].Type; t.IsNested() {
			shaped.Columns[i] = vector.New(t)
			shaped.Columns[i].Slice(v, 0, b.Rows)
		}
	}
	return shaped
}

func (st *stream) Complete(tag string) {
	_ = st.send(event{schema: st.schema, tag: Tag(tag)}) // the reader has gone
	st.schema = noColumns
}

func (st *stream) send(e event) error {
	select {
	case st.events <- e:
		return nil
	case <-st.ctx.Done():
		return context.Cause(st.ctx)
	case <-st.session.ctx.Done():
		return st.session.Err()
	}
}

func (s *Session) schemaOf(result *session.Result) *arrow.Schema {
	if result == nil {
		return noColumns
	}
	fields := make([]arrow.Field, len(result.Columns))
	for i, column := range result.Columns {
		fields[i] = sqlarrow.ResultField(column.Name, column.Type)
		if asText := s.client.options.AsText; asText != nil && asText(types.FormatType(column.Type)) {
			fields[i].Type = arrow.BinaryTypes.String
		}
	}
	return arrow.NewSchema(fields, nil)
}
