// Package sort orders rows: all of them, the first few, or sorted streams.
//
// Sorting never compares two rows. It turns their keys into 64-bit words that
// order as the rows do (words.go), radix-sorts row numbers by the first word,
// and loads the next word only for rows that tie (radix.go). Narrow keys share
// a word, so most sorts need just one. The rows themselves move once, on the
// way out. Every sort is stable. Rows that do not fit in memory go to disk in
// sorted runs, which are then merged (external.go).
package sort

import (
	"cmp"
	"math"
	"slices"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/spill"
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

// New returns the operator for node, whose input yields the given columns. It
// pushes the same columns, from one thread. Rows that tie keep their order, if
// they came in one.
func New(task *pipe.Task, node *plan.Sort, columns []plan.Column, input pipe.Operator) pipe.Operator {
	j := job{task: task, columns: plan.TypesOf(columns), keys: KeysOf(columns, node.Keys), limit: noLimit}
	if node.Limit > 0 {
		j.limit = int(min(node.Limit, noLimit))
	}
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		j.file = spill.FileFor(task)
		defer j.file.Close()
		buffers, err := j.fill(input)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(buffers, func(b *buffer) bool { return len(b.runs) > 0 }) {
			runs, err := j.runs(buffers)
			if err != nil {
				return err
			}
			return pipe.Range(task, Merge(task, columns, node.Keys, runs), 0, cmp.Or(node.Limit, math.MaxInt64)).Run(out)
		}
		sorted, err := j.sort(buffers)
		if err != nil {
			return err
		}
		defer sorted.Free()
		return task.Serial(func(t *pipe.Thread) error {
			return emit(t, &sorted.Rows.Batch, sorted.Order[:min(len(sorted.Order), j.limit)], out)
		})
	})
}

// emit pushes rows into out in the given order.
func emit(t *pipe.Thread, rows *vector.Batch, order []int32, out pipe.Sink) error {
	batch := rows.Like()
	for chunk := range slices.Chunk(order, vector.BatchSize) {
		if err := t.Check(); err != nil {
			return err
		}
		batch.Gather(rows, chunk)
		if err := out(t, batch); err != nil {
			return err
		}
	}
	return nil
}

// Sorted is some rows as they came, and the order in which to read them.
type Sorted struct {
	Rows    *vector.Store
	Order   []int32
	account *memory.Account
}

// Collect runs input, which yields the given columns, and sorts all its rows.
func Collect(task *pipe.Task, columns []plan.Column, keys []plan.SortKey, input pipe.Operator) (*Sorted, error) {
	j := job{task: task, columns: plan.TypesOf(columns), keys: KeysOf(columns, keys), limit: noLimit}
	buffers, err := j.fill(input)
	if err != nil {
		return nil, err
	}
	return j.sort(buffers)
}

// Free returns the memory of the rows and their order.
func (s *Sorted) Free() {
	s.Rows.Free()
	memory.Free(s.account, s.Order)
}

// noLimit is the most rows that a Store holds.
const noLimit = math.MaxInt32

type job struct {
	task    *pipe.Task
	columns []types.Type
	keys    []Key
	limit   int
	// file is nil if the rows must stay in memory.
	file *spill.File
}

func (j job) fill(input pipe.Operator) ([]*buffer, error) {
	buffers := pipe.NewLocals(j.task, func() (*buffer, error) { return newBuffer(j), nil })
	err := input.Run(buffers.Sink((*buffer).add))
	return buffers.All(), err
}

func (j job) sort(buffers []*buffer) (*Sorted, error) {
	sorted := &Sorted{Rows: vector.NewStore(j.task.Memory, j.columns), account: j.task.Memory}
	err := j.task.Serial(func(t *pipe.Thread) error {
		for _, b := range buffers {
			if err := t.Check(); err != nil {
				return err
			}
			if err := sorted.Rows.Absorb(b.rows); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		sorted.Order, err = parallelOrder(j.task, &sorted.Rows.Batch, j.keys)
	}
	return sorted, err
}
