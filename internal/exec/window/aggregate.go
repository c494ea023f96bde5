package window

import (
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector"
)

func newAggregate(task *pipe.Task, s *segment, call plan.WindowCall) evaluator {
	args := &vector.Batch{}
	for _, arg := range call.Args {
		args.Columns = append(args.Columns, s.column(arg))
	}
	// Each accumulator has a feeder of its own for the rows.
	newFeeder := func() (function.Accumulator, *feeder) {
		accumulator := call.Func.Aggregate.New(task.Call(plan.TypesOf(call.Args), call.T))
		return accumulator, &feeder{source: args, filter: s.column(call.Filter), take: accumulator.Update, gathered: args.Like()}
	}
	frames := newFramer(s, call.Frame)
	accumulator, rows := newFeeder()
	if grows(s.node, call.Frame) {
		return &running{frames: frames, accumulator: accumulator, rows: rows, results: vector.New(call.T), one: vector.New(call.T)}
	}
	t := &tree{frames: frames, accumulator: accumulator, levels: []*feeder{rows}}
	if state := call.Func.Aggregate.State; state != nil {
		builder, leaves := newFeeder()
		t.builder, t.leaves, t.states = builder.(function.Merger), leaves, vector.NewBatch(state(plan.TypesOf(call.Args)))
	}
	return t
}

// grows reports whether each frame of a partition holds the one before it.
func grows(node *plan.Window, frame plan.Frame) bool {
	allPeers := len(node.OrderBy) == 0 && frame.Unit != plan.FrameRows
	return frame.Exclude == plan.ExcludeNothing &&
		(frame.Start.Kind == plan.UnboundedPreceding || frame.Start.Kind == plan.CurrentRow && allPeers)
}

// feeder passes stretches of a source's rows to the groups of an accumulator,
// in full batches however short the stretches are.
type feeder struct {
	source *vector.Batch
	// filter, if not nil, is true for the rows that count.
	filter *vector.Vector
	take   func(groups []int32, columns []*vector.Vector) error

	groups, rows []int32
	gathered     *vector.Batch
}

func (f *feeder) add(t *pipe.Thread, group int32, rows span) error {
	for row := rows.from; row < rows.to; row++ {
		if f.filter != nil && (!f.filter.Bools()[row] || f.filter.IsNull(int(row))) {
			continue
		}
		if f.groups, f.rows = append(f.groups, group), append(f.rows, row); len(f.rows) < vector.BatchSize {
			continue
		}
		if err := f.flush(); err != nil {
			return err
		}
		if err := t.Check(); err != nil {
			return err
		}
	}
	return nil
}

func (f *feeder) flush() error {
	if len(f.rows) == 0 {
		return nil
	}
	f.gathered.Gather(f.source, f.rows)
	err := f.take(f.groups, f.gathered.Columns)
	f.groups, f.rows = f.groups[:0], f.rows[:0]
	return err
}
