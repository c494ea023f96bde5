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

	"github.com/dfd-sql/dfd/internal/exec/keyfilter"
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
// they came in one. Under a limit it keeps cutoff, which may be nil, up to date.
func New(task *pipe.Task, node *plan.Sort, columns []plan.Column, cutoff *keyfilter.Cutoff, input pipe.Operator) pipe.Operator {
	j := job{task: task, columns: plan.TypesOf(columns), keys: KeysOf(columns, node.Keys), limit: noLimit, cutoff: cutoff}
	if node.Limit > 0 {
		j.limit = int(min(node.Limit, noLimit))
	}
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		j.file = spill.FileFor(task)
		defer j.file.Close()
		locals := pipe.NewLocals(task, func() (*buffer, error) { return newBuffer(j), nil })
		if err := input.Run(locals.Sink((*buffer).add)); err != nil {
			return err
		}
		buffers := locals.All()
		if !slices.ContainsFunc(buffers, func(b *buffer) bool { return len(b.runs) > 0 }) {
			return j.sortInMemory(buffers, out)
		}
		runs, err := j.runs(buffers)
		if err != nil {
			return err
		}
		return pipe.Range(task, Merge(task, columns, node.Keys, runs), 0, cmp.Or(node.Limit, math.MaxInt64)).Run(out)
	})
}

// Ascending is [New] for columns that no plan names, by those at some positions.
func Ascending(task *pipe.Task, columnTypes []types.Type, positions []int, input pipe.Operator) pipe.Operator {
	var ids plan.IDs
	columns := make([]plan.Column, len(columnTypes))
	for i, t := range columnTypes {
		columns[i] = ids.Column("", t)
	}
	node := &plan.Sort{}
	for _, position := range positions {
		node.Keys = append(node.Keys, plan.SortKey{Column: columns[position]})
	}
	return New(task, node, columns, nil, input)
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

// noLimit is the most rows that a Store holds.
const noLimit = math.MaxInt32

type job struct {
	task    *pipe.Task
	columns []types.Type
	keys    []Key
	limit   int
	cutoff  *keyfilter.Cutoff
	file    *spill.File
}

func (j job) sortInMemory(buffers []*buffer, out pipe.Sink) error {
	rows := vector.NewStore(j.task.Memory, j.columns)
	defer rows.Free()
	var held spill.Part
	for _, b := range buffers {
		held = append(held, spill.NewRows(nil, b.rows))
	}
	if err := j.task.Serial(func(t *pipe.Thread) error { return held.MoveTo(t, rows) }); err != nil {
		return err
	}
	if isLoneIntegerKey(&rows.Batch, j.keys) {
		if err := sortValues(j.task, rows.Columns[0].Int64s()); err != nil {
			return err
		}
		first := rows.Like()
		first.Slice(&rows.Batch, 0, min(rows.Rows, j.limit))
		return j.task.Serial(func(t *pipe.Thread) error { return pipe.Emit(t, first, out) })
	}
	order, err := ParallelOrder(j.task, &rows.Batch, j.keys)
	if err != nil {
		return err
	}
	defer memory.Free(j.task.Memory, order)
	return j.task.Serial(func(t *pipe.Thread) error { return emit(t, &rows.Batch, order[:min(len(order), j.limit)], out) })
}
