package sort

import (
	"bytes"
	"slices"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Stream returns the next batch of some sorted rows, or nil at their end. The
// batch is valid until the next call.
type Stream = func(t *pipe.Thread) (*vector.Batch, error)

// Merge returns an operator that pushes the rows of sorted streams in order,
// from one thread. Of rows that tie, those of the earlier stream come first.
func Merge(task *pipe.Task, columns []plan.Column, keys []plan.SortKey, streams []Stream) pipe.Operator {
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		m := newMerger(plan.TypesOf(columns), KeysOf(columns, keys), streams)
		return task.Serial(func(t *pipe.Thread) error { return m.run(t, out) })
	})
}

type merger struct {
	keys    []Key
	cursors []*cursor
	// heap holds the cursors that have rows left, the least first.
	heap         []*cursor
	output, rest *vector.Batch
	slice        vector.Vector
	lastKey      []byte
}

func newMerger(columns []types.Type, keys []Key, streams []Stream) *merger {
	m := &merger{keys: keys, output: vector.NewBatch(columns), rest: vector.NewBatch(columns)}
	for i, stream := range streams {
		m.cursors = append(m.cursors, &cursor{stream: stream, rank: i})
	}
	return m
}

// cursor is a place in a stream.
type cursor struct {
	stream Stream
	rank   int
	batch  *vector.Batch
	// next is the first row not yet taken, and key is its key.
	next int
	key  []byte
	// places says where in the output the rows taken since the last flush go.
	places []int32
}

func (m *merger) run(t *pipe.Thread, out pipe.Sink) error {
	for _, c := range m.cursors {
		if more, err := m.refill(t, c); err != nil {
			return err
		} else if more {
			m.heap = append(m.heap, c)
		}
	}
	for i := len(m.heap) / 2; i >= 0; i-- {
		m.sift(i)
	}
	for len(m.heap) > 0 {
		if err := out(t, m.nextBatch()); err != nil {
			return err
		}
		if c := m.heap[0]; c.next == c.batch.Rows {
			if more, err := m.refill(t, c); err != nil {
				return err
			} else if !more {
				m.heap[0], m.heap = m.heap[len(m.heap)-1], m.heap[:len(m.heap)-1]
			}
			m.sift(0)
		}
	}
	return nil
}

func (m *merger) refill(t *pipe.Thread, c *cursor) (more bool, err error) {
	for {
		if err := t.Check(); err != nil {
			return false, err
		}
		if c.batch, err = c.stream(t); err != nil || c.batch == nil {
			return false, err
		}
		if c.next = 0; c.batch.Rows > 0 {
			m.encode(c)
			return true, nil
		}
	}
}

// nextBatch passes the rest of the least cursor's batch on as it is, if no other
// row comes between. That is the rule where each stream has ranges of its own.
func (m *merger) nextBatch() *vector.Batch {
	c := m.heap[0]
	last := cursor{rank: c.rank, key: appendRowKey(m.lastKey[:0], m.keys, c.batch, c.batch.Rows-1)}
	m.lastKey = last.key
	if slices.ContainsFunc(m.heap[1:min(3, len(m.heap))], func(other *cursor) bool { return other.before(&last) }) {
		m.build(m.take())
		return m.output
	}
	m.rest.Slice(c.batch, c.next, c.batch.Rows)
	c.next = c.batch.Rows
	return m.rest
}

// take places rows until the output is full, or the least cursor needs a new
// batch, and returns how many.
func (m *merger) take() int {
	for n := range vector.BatchSize {
		c := m.heap[0]
		c.places = append(c.places, int32(n))
		if c.next++; c.next == c.batch.Rows {
			return n + 1
		}
		if len(m.heap) > 1 {
			m.encode(c)
			m.sift(0)
		}
	}
	return vector.BatchSize
}

func (m *merger) build(rows int) {
	m.output.Reset(rows)
	for _, c := range m.heap {
		if len(c.places) == 0 {
			continue
		}
		for i, column := range m.output.Columns {
			m.slice.Type = column.Type
			m.slice.Slice(c.batch.Columns[i], c.next-len(c.places), c.next)
			column.Scatter(&m.slice, c.places)
		}
		c.places = c.places[:0]
	}
}

// encode sets the cursor's key to that of its next row.
func (m *merger) encode(c *cursor) { c.key = appendRowKey(c.key[:0], m.keys, c.batch, c.next) }

// appendRowKey appends bytes that order as a row does.
func appendRowKey(dst []byte, keys []Key, b *vector.Batch, row int) []byte {
	for _, key := range keys {
		v := b.Columns[key.Position]
		value := v.Value(row)
		dst = append(dst, byte(vector.Bit(value.Null != key.NullsFirst)))
		if value.Null {
			continue
		}
		start := len(dst)
		dst = types.AppendKey(dst, v.Type, value)
		for i := start; key.Descending && i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
	}
	return dst
}

func (c *cursor) before(other *cursor) bool {
	order := bytes.Compare(c.key, other.key)
	return order < 0 || order == 0 && c.rank < other.rank
}

func (m *merger) sift(i int) {
	for child := 2*i + 1; child < len(m.heap); i, child = child, 2*child+1 {
		if child+1 < len(m.heap) && m.heap[child+1].before(m.heap[child]) {
			child++
		}
		if m.heap[i].before(m.heap[child]) {
			return
		}
		m.heap[i], m.heap[child] = m.heap[child], m.heap[i]
	}
}
