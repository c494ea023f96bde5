package window

// This file and ranged.go compute a window whose one partition is cut into ranges, which lie
// in many tasks. Each range is summarized, the summaries are carried forward in order, and each
// range is then computed by itself, with all the summaries at hand.

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/spill"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/internal/vector/wire"
)

// isCarried reports whether a call needs the partial result of all the ranges before a row's own.
func isCarried(call plan.WindowCall) bool {
	return call.Func.Aggregate != nil && call.Frame.Start.Kind == plan.UnboundedPreceding
}

// rounds reports whether merging a call's partial results could change its last bits. The carry
// then takes the operands themselves, and adds them up in the order in which one task would.
func rounds(call plan.WindowCall) bool {
	name := call.Func.Name
	return call.T.Layout() == types.LayoutFloat64 && name != "min" && name != "max"
}

// carried is the calls that are, by how their ranges' rows reach the carry.
type carried struct{ merged, replayed []plan.WindowCall }

func carriedOf(w plan.RangedWindow) (c carried) {
	for _, call := range w.Calls {
		switch {
		case !isCarried(call):
		case rounds(call):
			c.replayed = append(c.replayed, call)
		default:
			c.merged = append(c.merged, call)
		}
	}
	return c
}

// all returns the calls in the order of the carry's states.
func (c carried) all() []plan.WindowCall { return slices.Concat(c.merged, c.replayed) }

// operandsOf returns each column that keys and calls read, once.
func operandsOf(keys []plan.SortKey, calls []plan.WindowCall) (operands []plan.Column) {
	add := func(columns ...plan.Column) {
		for _, c := range columns {
			if c.ID != 0 && plan.IndexOf(operands, c.ID) < 0 {
				operands = append(operands, c)
			}
		}
	}
	for _, key := range keys {
		add(key.Column)
	}
	for _, call := range calls {
		add(call.Args...)
		add(call.Filter, call.Frame.Start.Offset, call.Frame.End.Offset)
	}
	return operands
}

func stateTypes(calls ...plan.WindowCall) (states []types.Type) {
	for _, call := range calls {
		states = append(states, call.Func.Aggregate.State(plan.TypesOf(call.Args))...)
	}
	return states
}

// total is an aggregate with a single group.
type total struct {
	call plan.WindowCall
	function.Merger
	state *vector.Batch
}

type totals []total

func newTotals(task *pipe.Task, calls ...plan.WindowCall) (totals, error) {
	var all totals
	for _, call := range calls {
		merger := call.Func.Aggregate.New(task.Call(plan.TypesOf(call.Args), call.T)).(function.Merger)
		if err := merger.Grow(1); err != nil {
			return nil, err
		}
		all = append(all, total{call, merger, vector.NewBatch(stateTypes(call))})
	}
	return all, nil
}

// update adds any number of flat rows, which have the given columns.
func (all totals) update(t *pipe.Thread, rows *vector.Batch, columns []plan.Column) error {
	for _, total := range all {
		args := new(vector.Batch).Pick(rows, plan.Positions(columns, total.call.Args))
		f := feeder{source: args, take: total.Update, gathered: args.Like()}
		if i := plan.IndexOf(columns, total.call.Filter.ID); i >= 0 {
			f.filter = rows.Columns[i]
		}
		if err := f.add(t, 0, span{0, int32(rows.Rows)}); err != nil {
			return err
		}
		if err := f.flush(); err != nil {
			return err
		}
	}
	return nil
}

// merge adds a row that has the states of all.
func (all totals) merge(states []*vector.Vector) error {
	for _, total := range all {
		width := len(total.state.Columns)
		if err := total.Merge([]int32{0}, states[:width]); err != nil {
			return err
		}
		states = states[width:]
	}
	return nil
}

// encodeStates returns what merge takes, as a value of a summary.
func (all totals) encodeStates() (types.Value, error) {
	states := &vector.Batch{Rows: 1}
	for _, total := range all {
		total.state.Reset(1)
		if err := total.State(0, total.state.Columns); err != nil {
			return types.Null, err
		}
		states.Columns = append(states.Columns, total.state.Columns...)
	}
	return encode(states, 0, 1), nil
}

// encode returns some flat rows as a value of a summary.
func encode(rows *vector.Batch, from, to int) types.Value {
	slice := rows.Like()
	slice.Slice(rows, from, to)
	return types.TextValue(string(wire.Append(nil, slice, wire.Uncompressed)))
}

// decode appends to rows those that a summary has in one column.
func decode(rows *vector.Store, encoded types.Value) error {
	var columns []types.Type
	for _, v := range rows.Columns {
		columns = append(columns, v.Type)
	}
	d := wire.NewDecoder(columns)
	if err := d.Reset([]byte(encoded.S)); err != nil {
		return err
	}
	for {
		b, err := d.Next()
		if b == nil {
			return err
		}
		if err := rows.Append(b); err != nil {
			return err
		}
	}
}

// oneRange is the rows of a range, in order. Whatever grows with them takes its memory from task.
type oneRange struct {
	task   *pipe.Task
	number int32
	rows   *vector.Batch
}

// eachRange calls work for each range of an input that is sorted by range, and so comes from one thread.
func eachRange(
	task *pipe.Task, input pipe.Operator, columns []plan.Column, by plan.Column,
	work func(*pipe.Thread, oneRange) error,
) error {
	file := spill.FileFor(task)
	defer file.Close()
	spec := spill.Spec{Task: task, File: file, Columns: plan.TypesOf(columns)}
	held, current := spill.NewPartitioner(spec), int32(0)
	finish := func(t *pipe.Thread) error {
		part := spill.PartOf([]*spill.Partitioner{held}, 0)
		held = spill.NewPartitioner(spec)
		return withRows(task, t, part, spec.Columns, func(task *pipe.Task, rows *vector.Batch) error {
			return work(t, oneRange{task, current, rows})
		})
	}
	piece, position := vector.NewBatch(spec.Columns), plan.IndexOf(columns, by.ID)
	err := input.Run(func(t *pipe.Thread, b *vector.Batch) error {
		numbers := b.Columns[position].Int32s()
		for from := 0; from < b.Rows; from += piece.Rows {
			if numbers[from] != current {
				if err := finish(t); err != nil {
					return err
				}
				current = numbers[from]
			}
			length, _ := slices.BinarySearch(numbers[from:], current+1)
			piece.Slice(b, from, from+length)
			if err := held.Add(t, piece); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return task.Serial(finish)
}

// withRows lends the rows of part to use, unless it has none, and frees it.
func withRows(
	task *pipe.Task, t *pipe.Thread, part spill.Part, columns []types.Type, use func(*pipe.Task, *vector.Batch) error,
) error {
	defer part.Free()
	load := func(task *pipe.Task) error {
		rows := vector.NewStore(task.Memory, columns)
		defer rows.Free()
		if err := rows.Reserve(part.Len()); err != nil {
			return err
		}
		if err := part.Emit(t, func(_ *pipe.Thread, b *vector.Batch) error { return rows.Append(b) }); err != nil {
			return err
		}
		part.Free()
		return use(task, &rows.Batch)
	}
	// Segments copy the operands again, and number the rows.
	const copies, perRow = 3, 32
	switch {
	case part.Len() == 0:
		return nil
	case task.IsTight(copies*part.Size() + perRow*part.Len()):
		return spill.Paged(task, load)
	}
	return load(task)
}

// loadInOrder makes s all of rows, as they are.
func (s *segment) loadInOrder(t *pipe.Thread, rows *vector.Batch) error {
	order, err := memory.Alloc[int32](s.account, rows.Rows)
	if err != nil {
		return err
	}
	defer memory.Free(s.account, order)
	for i := range order {
		order[i] = int32(i)
	}
	return s.load(t, rows, order)
}

// peerGroups returns how many distinct keys a segment of one partition has.
func (s *segment) peerGroups() int32 { return s.peers.of[s.rows.Rows-1] + 1 }

// Summarize returns the operator for node, whose input yields the given columns.
func Summarize(task *pipe.Task, node *plan.RangeSummary, columns []plan.Column, input pipe.Operator) pipe.Operator {
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		s := summarizer{node, columns, carriedOf(node.RangedWindow), vector.NewBatch(plan.TypesOf(node.Cols)), out}
		return eachRange(task, input, columns, node.Range, s.summarize)
	})
}

type summarizer struct {
	node    *plan.RangeSummary
	columns []plan.Column
	calls   carried
	summary *vector.Batch
	out     pipe.Sink
}

func (s summarizer) pick(r oneRange, keys []plan.SortKey, calls []plan.WindowCall) *vector.Batch {
	return new(vector.Batch).Pick(r.rows, plan.Positions(s.columns, operandsOf(keys, calls)))
}

func (s summarizer) summarize(t *pipe.Thread, r oneRange) error {
	rows, number := r.rows.Rows, types.IntValue(r.number)
	replayed := s.pick(r, nil, s.calls.replayed)
	for from := 0; from < rows && len(s.calls.replayed) > 0; from += vector.BatchSize {
		operands := encode(replayed, from, min(from+vector.BatchSize, rows))
		err := yieldRow(t, s.summary, s.out, number, types.IntValue(0), types.Null, types.Null, types.Null, operands)
		if err != nil {
			return err
		}
	}

	keys := newSegment(r.task, &plan.Window{OrderBy: s.node.OrderBy}, s.columns)
	defer keys.free()
	if err := keys.loadInOrder(t, r.rows); err != nil {
		return err
	}
	totals, err := newTotals(r.task, s.calls.merged...)
	if err != nil {
		return err
	}
	if err := totals.update(t, r.rows, s.columns); err != nil {
		return err
	}
	states, err := totals.encodeStates()
	if err != nil {
		return err
	}
	edges, reach := s.pick(r, s.node.OrderBy, s.node.Calls), min(s.node.Reach, rows)
	return yieldRow(t, s.summary, s.out, number, types.IntValue(rows), types.IntValue(keys.peerGroups()),
		encode(edges, 0, reach), encode(edges, rows-reach, rows), states)
}

func yieldRow(t *pipe.Thread, b *vector.Batch, out pipe.Sink, values ...types.Value) error {
	if err := t.Check(); err != nil {
		return err
	}
	b.Reset(1)
	for i, value := range values {
		b.Columns[i].Set(0, value)
	}
	return out(t, b)
}

// Carry returns the operator for node, whose input yields all its columns from one thread.
func Carry(task *pipe.Task, node *plan.RangeCarry, input pipe.Operator) pipe.Operator {
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		calls := carriedOf(node.RangedWindow)
		all, err := newTotals(task, calls.all()...)
		if err != nil {
			return err
		}
		c := carrier{
			all: all, merged: all[:len(calls.merged)], replayed: all[len(calls.merged):],
			columns: operandsOf(nil, calls.replayed), summary: vector.NewBatch(plan.TypesOf(node.Cols)), out: out,
		}
		c.operands = vector.NewStore(task.Memory, plan.TypesOf(c.columns))
		defer c.operands.Free()
		c.states = vector.NewStore(task.Memory, stateTypes(calls.merged...))
		defer c.states.Free()
		return input.Run(func(t *pipe.Thread, b *vector.Batch) (err error) {
			for row := 0; row < b.Rows && err == nil; row++ {
				err = c.take(t, valuesOf(b, row))
			}
			return err
		})
	})
}

type carrier struct {
	all, merged, replayed totals
	// columns are those of operands.
	columns          []plan.Column
	operands, states *vector.Store
	summary          *vector.Batch
	out              pipe.Sink
}

func (c *carrier) take(t *pipe.Thread, summary []types.Value) (err error) {
	if summary[plan.SummaryRows].N == 0 {
		c.operands.Clear()
		if err := decode(c.operands, summary[plan.SummaryStates]); err != nil {
			return err
		}
		return c.replayed.update(t, &c.operands.Batch, c.columns)
	}
	c.states.Clear()
	if err := decode(c.states, summary[plan.SummaryStates]); err != nil {
		return err
	}
	if err := c.merged.merge(c.states.Columns); err != nil {
		return err
	}
	if summary[plan.SummaryStates], err = c.all.encodeStates(); err != nil {
		return err
	}
	return yieldRow(t, c.summary, c.out, summary...)
}

func valuesOf(b *vector.Batch, row int) []types.Value {
	values := make([]types.Value, len(b.Columns))
	for i, v := range b.Columns {
		values[i] = v.Value(row)
	}
	return values
}
