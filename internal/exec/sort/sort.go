// Package sort orders rows: all of them, the first few, or sorted streams.
//
// Sorting never compares two rows. It turns their keys into 64-bit words that
// order as the rows do (words.go), radix-sorts row numbers by the first word,
// and loads the next word only for rows that tie (radix.go). Narrow keys share
// a word, so most sorts need just one. The rows themselves move once, on the
// way out. Every sort is stable.
package sort

import (
	"math"
	"slices"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Key is a column of a batch to order by.
type Key struct {
	Position               int
	Descending, NullsFirst bool
}

// KeysOf finds a plan's keys among the columns of a batch.
func KeysOf(columns []plan.Column, keys []plan.SortKey) []Key {
	found := make([]Key, len(keys))
	for i, k := range keys {
		found[i] = Key{plan.IndexOf(columns, k.ID), k.Descending, k.NullsFirst}
	}
	return found
}

// New returns the operator for node, whose input is run by input. It pushes its
// rows from one thread. Rows that tie keep their order, if they came in one.
func New(task *pipe.Task, node *plan.Sort, input pipe.Operator) pipe.Operator {
	columns := node.Input.Columns()
	s := &operator{task: task, input: input, columns: plan.TypesOf(columns), keys: KeysOf(columns, node.Keys), limit: math.MaxInt32}
	if node.Limit > 0 {
		s.limit = int(min(node.Limit, math.MaxInt32))
	}
	return s
}

type operator struct {
	task    *pipe.Task
	input   pipe.Operator
	columns []types.Type
	keys    []Key
	limit   int
}

func (s *operator) Run(out pipe.Sink) error {
	buffers := pipe.NewLocals(s.task, func() (*buffer, error) { return newBuffer(s), nil })
	if err := s.input.Run(buffers.Sink((*buffer).add)); err != nil {
		return err
	}
	rows := vector.NewStore(s.task.Memory, s.columns)
	defer rows.Free()
	if err := s.task.Serial(func(t *pipe.Thread) error {
		for _, b := range buffers.All() {
			if err := t.Check(); err != nil {
				return err
			}
			if err := rows.Absorb(b.rows); err != nil {
				return err
			}
		}
		return nil
	}); err != nil {
		return err
	}
	order, err := ParallelOrder(s.task, &rows.Batch, s.keys)
	if err != nil {
		return err
	}
	defer memory.Free(s.task.Memory, order)
	return s.task.Serial(func(t *pipe.Thread) error {
		batch := rows.Like()
		for next := range slices.Chunk(order[:min(len(order), s.limit)], vector.BatchSize) {
			if err := t.Check(); err != nil {
				return err
			}
			batch.Gather(&rows.Batch, next)
			if err := out(t, batch); err != nil {
				return err
			}
		}
		return nil
	})
}
