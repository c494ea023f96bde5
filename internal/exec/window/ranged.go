package window

import (
	"cmp"
	"slices"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// ByRanges returns the operator for node, whose input yields the given columns. It
// yields those and then the calls', from one thread.
//
// A call gets at the other ranges in one of three ways. A rank adds what they have counted. A running
// aggregate starts from their partial result. Any other call sees the range between their nearest rows.
func ByRanges(
	task *pipe.Task, node *plan.RangeWindow, columns []plan.Column, input, summaries pipe.Operator,
) pipe.Operator {
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		w := &ranged{node: node, columns: columns, operands: operandsOf(node.OrderBy, node.Calls), out: out}
		w.carried = carriedOf(node.RangedWindow).all()
		w.edges = vector.NewStore(task.Memory, plan.TypesOf(w.operands))
		defer w.edges.Free()
		w.states = vector.NewStore(task.Memory, stateTypes(w.carried...))
		defer w.states.Free()
		if err := w.read(task, summaries); err != nil {
			return err
		}
		return eachRange(task, input, columns, node.Range, w.run)
	})
}

type ranged struct {
	node              *plan.RangeWindow
	columns, operands []plan.Column
	carried           []plan.WindowCall
	out               pipe.Sink

	// summaries are those of the ranges that have rows, in order. Each has a row in states.
	summaries     []summary
	edges, states *vector.Store
}

type summary struct {
	number int32
	// The range has the rows of the whole from first up to end, and firstGroup distinct keys come before its own.
	first, end, firstGroup int64
	// head and tail are rows of edges.
	head, tail span
	// firstPeer and lastPeer are the indexes of the outermost summaries that share its one key, or else its own.
	firstPeer, lastPeer int
}

func (w *ranged) read(task *pipe.Task, summaries pipe.Operator) error {
	rows := vector.NewStore(task.Memory, plan.TypesOf(w.node.Summaries.Columns()))
	defer rows.Free()
	if err := pipe.Collect(summaries, rows); err != nil {
		return err
	}
	all := make([][]types.Value, rows.Rows)
	for i := range all {
		all[i] = valuesOf(&rows.Batch, i)
	}
	slices.SortFunc(all, func(a, b []types.Value) int {
		return cmp.Compare(a[plan.SummaryRange].N, b[plan.SummaryRange].N)
	})
	var place, groups int64
	for i, values := range all {
		s := summary{number: int32(values[plan.SummaryRange].N), first: place, firstPeer: i}
		if err := w.decode(&s, values); err != nil {
			return err
		}
		if i > 0 && w.arePeers(w.summaries[i-1].tail.to-1, s.head.from) {
			s.firstPeer = w.summaries[i-1].firstPeer
			groups--
		}
		place += values[plan.SummaryRows].N
		s.end, s.firstGroup = place, groups
		groups += values[plan.SummaryPeers].N
		w.summaries = append(w.summaries, s)
		w.summaries[s.firstPeer].lastPeer = i
	}
	for i, s := range w.summaries {
		w.summaries[i].lastPeer = w.summaries[s.firstPeer].lastPeer
	}
	return nil
}

func (w *ranged) decode(s *summary, values []types.Value) error {
	s.head.from = int32(w.edges.Rows)
	if err := decode(w.edges, values[plan.SummaryHead]); err != nil {
		return err
	}
	s.head.to = int32(w.edges.Rows)
	if err := decode(w.edges, values[plan.SummaryTail]); err != nil {
		return err
	}
	s.tail = span{s.head.to, int32(w.edges.Rows)}
	return decode(w.states, values[plan.SummaryStates])
}

// arePeers compares two rows of the edges.
func (w *ranged) arePeers(a, b int32) bool {
	return !slices.ContainsFunc(w.node.OrderBy, func(key plan.SortKey) bool {
		v := w.edges.Columns[plan.IndexOf(w.operands, key.ID)]
		x, y := v.Value(int(a)), v.Value(int(b))
		return x.Null != y.Null || !x.Null && types.Compare(key.T, x, y) != 0
	})
}

func (w *ranged) totalRows() int64 { return w.summaries[len(w.summaries)-1].end }

func (w *ranged) run(t *pipe.Thread, r oneRange) error {
	at, _ := slices.BinarySearchFunc(w.summaries, r.number, func(s summary, number int32) int {
		return cmp.Compare(s.number, number)
	})
	var own, near []plan.WindowCall
	for _, call := range w.node.Calls {
		if isCarried(call) || IsRank(call) {
			own = append(own, call)
		} else {
			near = append(near, call)
		}
	}
	alone := newSegment(r.task, &plan.Window{OrderBy: w.node.OrderBy, Calls: own}, w.columns)
	defer alone.free()
	padded := newSegment(r.task, &plan.Window{OrderBy: w.node.OrderBy, Calls: near}, w.operands)
	defer padded.free()

	before, after := w.neighbours(at)
	evaluators := make([]evaluator, len(w.node.Calls))
	for i, call := range w.node.Calls {
		var err error
		switch {
		case isCarried(call):
			evaluators[i], err = w.newCarried(r.task, alone, call, at)
		case IsRank(call):
			evaluators[i] = w.newRanking(alone, call, at)
		default:
			evaluators[i], err = (&worker{operator: &operator{task: r.task}, segment: padded}).newEvaluator(call)
			evaluators[i] = skipping{evaluators[i], int32(len(before))}
		}
		if err != nil {
			return err
		}
	}
	if len(own) > 0 {
		if err := alone.loadInOrder(t, r.rows); err != nil {
			return err
		}
	}
	if len(near) > 0 {
		if err := w.loadBetween(t, padded, before, r, after); err != nil {
			return err
		}
	}
	return w.yield(t, r.rows, evaluators)
}

func (w *ranged) yield(t *pipe.Thread, rows *vector.Batch, evaluators []evaluator) error {
	passed := rows.Like()
	output := &vector.Batch{Columns: slices.Clone(passed.Columns)}
	for _, call := range w.node.Calls {
		output.Columns = append(output.Columns, vector.New(call.T))
	}
	for from := 0; from < rows.Rows; from += vector.BatchSize {
		if err := t.Check(); err != nil {
			return err
		}
		to := min(from+vector.BatchSize, rows.Rows)
		for i, e := range evaluators {
			if err := e.compute(t, span{int32(from), int32(to)}, output.Columns[len(w.columns)+i]); err != nil {
				return err
			}
		}
		passed.Slice(rows, from, to)
		output.Rows = passed.Rows
		if err := w.out(t, output); err != nil {
			return err
		}
	}
	return nil
}

// neighbours returns the rows of the edges that go before and after a range: those within
// reach, and beyond them the first and the last row of all. The first is repeated until each row
// has the place in a [tree] that it would have among all the rows, so that floats round alike.
func (w *ranged) neighbours(at int) (before, after []int32) {
	s, reach := w.summaries[at], w.node.Reach
	for _, earlier := range slices.Backward(w.summaries[:at]) {
		for row := earlier.tail.to - 1; row >= earlier.tail.from && len(before) < reach; row-- {
			before = append(before, row)
		}
	}
	for _, later := range w.summaries[at+1:] {
		for row := later.head.from; row < later.head.to && len(after) < reach; row++ {
			after = append(after, row)
		}
	}
	period := int64(1)
	for period <= 2*int64(reach) {
		period *= fanout
	}
	if unseen := s.first - int64(len(before)); unseen > 0 {
		before = append(before, slices.Repeat([]int32{w.summaries[0].head.from}, int((unseen-1)%period+1))...)
	}
	if s.end+int64(len(after)) < w.totalRows() {
		after = append(after, w.summaries[len(w.summaries)-1].tail.to-1)
	}
	slices.Reverse(before)
	return before, after
}

func (w *ranged) loadBetween(t *pipe.Thread, s *segment, before []int32, r oneRange, after []int32) error {
	rows := vector.NewStore(r.task.Memory, plan.TypesOf(w.operands))
	defer rows.Free()
	if err := rows.AppendRows(&w.edges.Batch, before); err != nil {
		return err
	}
	if err := rows.Append(new(vector.Batch).Pick(r.rows, plan.Positions(w.columns, w.operands))); err != nil {
		return err
	}
	if err := rows.AppendRows(&w.edges.Batch, after); err != nil {
		return err
	}
	return s.loadInOrder(t, &rows.Batch)
}

// skipping is an evaluator without the first rows of its segment.
type skipping struct {
	evaluator
	skipped int32
}

func (s skipping) compute(t *pipe.Thread, rows span, out *vector.Vector) error {
	for from := int32(0); from < s.skipped && rows.from == 0; from += vector.BatchSize {
		if err := s.evaluator.compute(t, span{from, min(from+vector.BatchSize, s.skipped)}, out); err != nil {
			return err
		}
	}
	return s.evaluator.compute(t, span{rows.from + s.skipped, rows.to + s.skipped}, out)
}

// stateAfter returns a call's partial result over all the rows up to the end of a range.
func (w *ranged) stateAfter(call plan.WindowCall, at int) []*vector.Vector {
	i := slices.IndexFunc(w.carried, func(c plan.WindowCall) bool { return c.ID == call.ID })
	row := w.states.Like()
	row.Slice(&w.states.Batch, at, at+1)
	return row.Columns[len(stateTypes(w.carried[:i]...)):][:len(stateTypes(call))]
}

func (w *ranged) newCarried(task *pipe.Task, s *segment, call plan.WindowCall, at int) (evaluator, error) {
	last := w.summaries[at].lastPeer
	if call.Frame.End.Kind == plan.UnboundedFollowing {
		last = len(w.summaries) - 1
	} else if call.Frame.Unit == plan.FrameRows || last == at {
		r := newAggregate(task, s, call).(*running)
		if at > 0 {
			r.accumulator = seeded{r.accumulator.(function.Merger), w.stateAfter(call, at-1)}
		}
		return r, nil
	}
	// Every row's frame ends where another range does.
	totals, err := newTotals(task, call)
	if err == nil {
		err = totals.merge(w.stateAfter(call, last))
	}
	if err != nil {
		return nil, err
	}
	result := vector.New(call.T)
	result.Reset(1)
	return constant{result}, totals[0].Result(0, result)
}

// seeded is an accumulator whose one group starts from a partial result.
type seeded struct {
	function.Merger
	state []*vector.Vector
}

func (s seeded) Grow(n int) error {
	if err := s.Merger.Grow(n); err != nil {
		return err
	}
	return s.Merge([]int32{0}, s.state)
}

// constant gives every row the one value of a vector.
type constant struct{ value *vector.Vector }

func (c constant) compute(_ *pipe.Thread, rows span, out *vector.Vector) error {
	out.Fill(c.value.Value(0), rows.len())
	return nil
}
