package custom

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/internal/vector/sqlarrow"
)

// stream lets any number of readers pull the rows of an operator, which starts
// when the first is wanted. Each batch goes to one of them.
type stream struct {
	task    *pipe.Task
	source  pipe.Operator
	schema  *arrow.Schema
	start   sync.Once
	closed  chan struct{}
	records chan arrow.RecordBatch // closed once err is set
	err     error
}

var errClosed = errors.New("the input of a custom node is closed")

func newStream(task *pipe.Task, source pipe.Operator, columns []plan.Column) *stream {
	fields := make([]types.Field, len(columns))
	for i, c := range columns {
		fields[i] = types.Field{Name: c.Name, Type: c.T}
	}
	return &stream{task: task, source: source, schema: sqlarrow.Schema(fields), closed: make(chan struct{}), records: make(chan arrow.RecordBatch)}
}

func (s *stream) produce() {
	defer close(s.records)
	defer pipe.Recover(&s.err)
	s.err = s.source.Run(func(t *pipe.Thread, b *vector.Batch) error {
		record, err := sqlarrow.Record(s.schema, b, &s.task.Env.Settings)
		if err != nil {
			return err
		}
		return t.Block(func() error {
			select {
			case s.records <- record:
				return nil
			case <-s.closed:
				return errClosed
			}
		})
	})
}

// close stops the operator, and waits for it.
func (s *stream) close() {
	close(s.closed)
	s.start.Do(func() { s.err = errClosed; close(s.records) })
	for range s.records { //nolint:revive // the batches are dropped
	}
}

// reader is one partition's array.RecordReader of a stream. Its records are the
// collector's to free, so it counts no references.
type reader struct {
	*stream
	record arrow.RecordBatch
	ended  atomic.Bool
}

func (r *reader) Next() bool {
	r.start.Do(func() { go r.produce() })
	r.record = <-r.records
	r.ended.Store(r.record == nil)
	return r.record != nil
}

func (r *reader) Err() error {
	if r.ended.Load() {
		return r.err
	}
	return nil
}

func (r *reader) Schema() *arrow.Schema          { return r.schema }
func (r *reader) RecordBatch() arrow.RecordBatch { return r.record }
func (r *reader) Record() arrow.RecordBatch      { return r.record }
func (*reader) Retain()                          {}
func (*reader) Release()                         {}
