// Package group is the operator for aggregates and DISTINCT.
//
// Each thread first aggregates its own rows into a [Table] of bounded size,
// which it empties into hash partitions whenever it fills. If that does not
// reduce the rows, or a function's partial results cannot be merged, the rows go
// to the partitions as they are. Then threads take whole partitions, merge what
// every thread put there, and yield the groups. No two threads ever share a table.
//
// A partial aggregate may yield a group many times. It uses the partitions only if
// merging is expected to spare the network most of the rows, or some on a slow link.
package group

import (
	"math"
	"slices"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/spill"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

const (
	// maxLocalGroups bounds a thread's table, to keep it near the cache.
	maxLocalGroups = 1 << 18
	// A full table with fewer rows per group than this is not worth filling again.
	minReduction = 1.5
	// Where rows go to a disk or over a slow link, even so few rows per group are worth saving.
	minFrugalReduction = 1.1
	// A partial aggregate whose first firstLook rows hardly repeat lets the next restAfterLook rows
	// pass. It then tries again with a whole table, since keys may come round in long cycles.
	firstLook, restAfterLook = 1 << 14, 1 << 19
	// A partial aggregate merges its groups if it expects more rows than this in each.
	minMergedReduction = 4
	// maxUnsplitRows is how many rows are not worth dividing among threads.
	maxUnsplitRows = 8 * vector.BatchSize
	// bytesPerState is a guess at what a group's slot, or one call, holds for it.
	bytesPerState = 24
)

// Aggregate is the operator for a plan.Aggregate. It yields the node's columns.
type Aggregate struct {
	task  *pipe.Task
	node  *plan.Aggregate
	input pipe.Operator
	// inputColumns and stateColumns both start with the keys.
	inputColumns []plan.Column
	stateColumns []types.Type
	mergeable    bool
	file         *spill.File
}

// InputColumns returns the columns that the operator for node wants, in order.
func InputColumns(node *plan.Aggregate) []plan.Column {
	columns := slices.Clone(node.Keys)
	if node.Phase != plan.Final {
		return append(columns, plan.Operands(node).Minus(plan.SetOf(columns...)).Pick(node.Input.Columns())...)
	}
	for _, call := range node.Calls {
		columns = append(columns, call.State...)
	}
	return columns
}

// New returns the operator for node, given one that yields its [InputColumns].
func New(task *pipe.Task, node *plan.Aggregate, input pipe.Operator) *Aggregate {
	a := &Aggregate{task: task, node: node, input: input, inputColumns: InputColumns(node), mergeable: true}
	a.stateColumns = plan.TypesOf(node.Keys)
	for _, call := range node.Calls {
		a.stateColumns = append(a.stateColumns, stateTypes(call)...)
		a.mergeable = a.mergeable && stateTypes(call) != nil
	}
	return a
}

// stateTypes returns the columns of a call's partial result, or nil if it has none.
func stateTypes(call plan.AggregateCall) []types.Type {
	if call.Func.Aggregate.State == nil || call.Distinct || len(call.OrderBy) > 0 {
		return nil
	}
	return call.Func.Aggregate.State(plan.TypesOf(call.Args))
}

// local is one thread's part of the first phase.
type local struct {
	*Aggregate
	groups *groups
	// flushed takes the groups of a full table, and passed the rows that skip it.
	flushed, passed pipe.Sink
	states, rows    *spill.Partitioner
	rowsInTable     int
	// stateWidth is a guess at the long strings that the calls may keep for a group.
	stateWidth int
	// toPass is how many rows are yet to skip the table, which is not worth using.
	toPass int
	// doubtful says that no reduction is expected, and that the first rows have yet to show it.
	doubtful bool
}

// Run implements pipe.Operator.
func (a *Aggregate) Run(out pipe.Sink) error {
	a.file = spill.FileFor(a.task)
	defer a.file.Close()
	locals := pipe.NewLocals(a.task, func() (*local, error) { return a.newLocal(out), nil })
	if err := a.input.Run(locals.Sink((*local).add)); err != nil {
		return err
	}
	all := locals.All()
	if len(all) == 0 {
		all = append(all, a.newLocal(out))
	}
	defer func() {
		for _, l := range all {
			l.groups.free()
		}
	}()
	if !slices.ContainsFunc(all, (*local).usedPartitions) && (len(all) == 1 || a.node.Phase == plan.Partial) {
		return a.task.Each(len(all), func(t *pipe.Thread, i int) error { return all[i].groups.yieldOutput(t, out) })
	}
	if err := a.task.Each(len(all), func(t *pipe.Thread, i int) error { return all[i].flush(t) }); err != nil {
		return err
	}
	var states, rows []*spill.Partitioner
	for _, l := range all {
		// A partition needs a far smaller table, and would pay for clearing a large one.
		l.groups.table.Free()
		states, rows = append(states, l.states), append(rows, l.rows)
	}
	return a.finish(states, rows, out)
}

func (a *Aggregate) newLocal(out pipe.Sink) *local {
	l := &local{Aggregate: a, groups: a.newGroups(a.task)}
	if !a.mergeable {
		l.toPass = math.MaxInt
	}
	l.states, l.rows = a.newPartitioners(0)
	l.usePartitions()
	if a.node.Phase == plan.Partial && a.node.Estimate*minMergedReduction >= a.node.Input.Meta().Estimate {
		l.flushed, l.doubtful = out, true
		l.passed = func(t *pipe.Thread, b *vector.Batch) error { return l.groups.yieldEachRow(t, b, out) }
	}
	return l
}

func (l *local) usePartitions() { l.flushed, l.passed = l.states.Add, l.rows.Add }

func (l *local) usedPartitions() bool { return !l.states.Empty() || !l.rows.Empty() }

func (l *local) add(t *pipe.Thread, b *vector.Batch) error {
	return pipe.InPieces(t, b, pipe.PieceBytes, l.addPiece)
}

// addPiece chooses anew for each piece. The table must be empty while rows pass, since they use its calls.
func (l *local) addPiece(t *pipe.Thread, b *vector.Batch) error {
	if l.toPass > 0 {
		return l.pass(t, b)
	}
	return l.addToTable(t, b)
}

func (l *local) pass(t *pipe.Thread, b *vector.Batch) error {
	err := l.passed(t, b)
	l.toPass -= b.Rows
	if l.toPass <= 0 {
		// Passing rows may have left their states in the calls.
		l.groups.clear()
	}
	return err
}

func (l *local) addToTable(t *pipe.Thread, b *vector.Batch) error {
	l.stateWidth = max(l.stateWidth, pipe.LongBytes(b.Columns[len(l.node.Keys):])/b.Rows)
	if err := l.groups.addInput(t, b); err != nil {
		return err
	}
	l.rowsInTable += b.Rows
	if l.isTight() || l.groups.table.Len() > maxLocalGroups-vector.BatchSize {
		l.judgeFullTable()
		return l.flush(t)
	}
	if l.doubtful && l.rowsInTable >= firstLook {
		const hardlyAny = 1.01
		l.doubtful = false
		if l.reduction() < hardlyAny {
			l.toPass = restAfterLook
			return l.flush(t)
		}
	}
	return nil
}

// reduction returns how many rows the table has had for each group.
func (l *local) reduction() float64 { return float64(l.rowsInTable) / float64(l.groups.table.Len()) }

// judgeFullTable decides where its groups go, and whether later rows use it.
func (l *local) judgeFullTable() {
	l.doubtful = false
	// Keys that repeat within one table repeat far more often over all of them.
	if l.node.Frugal && l.reduction() >= minFrugalReduction {
		l.usePartitions()
	}
	least := minReduction
	if l.isTight() {
		least = minFrugalReduction
	}
	if l.reduction() < least {
		l.toPass = math.MaxInt
	}
}

func (l *local) isTight() bool {
	table := l.groups.table
	size := table.Keys.Size() + table.Len()*(bytesPerState*(1+len(l.node.Calls))+l.stateWidth)
	return l.task.IsTight(2 * size * l.task.Threads())
}

func (l *local) flush(t *pipe.Thread) error {
	if l.rowsInTable == 0 {
		return nil
	}
	l.rowsInTable = 0
	defer l.groups.clear()
	return l.groups.yieldStates(t, l.flushed)
}

func (a *Aggregate) newPartitioners(level int) (states, rows *spill.Partitioner) {
	spec := spill.Spec{
		Task: a.task, File: a.file, Keys: plan.Positions(a.inputColumns, a.node.Keys),
		Level: level, SplitAbove: maxUnsplitRows,
	}
	spec.Columns = a.stateColumns
	states = spill.NewPartitioner(spec)
	spec.Columns = plan.TypesOf(a.inputColumns)
	return states, spill.NewPartitioner(spec)
}

// finish merges the partitions of all threads, and yields their groups.
func (a *Aggregate) finish(states, rows []*spill.Partitioner, out pipe.Sink) error {
	count, spilled, err := spill.Align(a.task, slices.Concat(states, rows))
	if err != nil {
		return err
	}
	level := states[0].Level
	sizes, total := make([]int, count), 0
	for i := range sizes {
		sizes[i] = spill.PartOf(states, i).Size() + spill.PartOf(rows, i).Size()
		total += sizes[i]
	}
	merge := func(t *pipe.Thread, g *groups, i int) error {
		defer g.clear()
		if err := drain(t, states, rows, i, g.addStates, g.addInput); err != nil {
			return err
		}
		return g.yieldOutput(t, out)
	}
	tooLarge := make([]bool, count)
	mergers := pipe.NewLocals(a.task, func() (*groups, error) { return a.newGroups(a.task), nil })
	err = a.task.Each(count, func(t *pipe.Thread, i int) error {
		if tooLarge[i] = spilled && a.task.IsTight(sizes[i]*a.task.Threads()); tooLarge[i] {
			return nil
		}
		g, _ := mergers.Get(t)
		return merge(t, g, i)
	})
	for _, g := range mergers.All() {
		g.free()
	}
	for i := 0; i < count && err == nil; i++ {
		alone := func(task *pipe.Task) error {
			g := a.newGroups(task)
			defer g.free()
			return a.task.Serial(func(t *pipe.Thread) error { return merge(t, g, i) })
		}
		// The rows of one key cannot be parted, and only the calls that keep them grow with them.
		oneKey := !a.mergeable && (count == 1 || level > 0 && sizes[i] > total/10*9)
		switch {
		case !tooLarge[i]:
		case !a.task.IsTight(sizes[i]):
			err = alone(a.task)
		case count > 1 && level < spill.MaxLevel && !oneKey:
			finerStates, finerRows := a.newPartitioners(level + 1)
			if err = a.task.Serial(func(t *pipe.Thread) error { return drain(t, states, rows, i, finerStates.Add, finerRows.Add) }); err == nil {
				err = a.finish([]*spill.Partitioner{finerStates}, []*spill.Partitioner{finerRows}, out)
			}
		case a.mergeable:
			err = alone(a.task)
		default:
			err = spill.Paged(a.task, alone)
		}
	}
	return err
}

// drain empties one partition. A thread's states are older than its rows.
func drain(t *pipe.Thread, states, rows []*spill.Partitioner, partition int, toStates, toRows pipe.Sink) error {
	older, newer := spill.PartOf(states, partition), spill.PartOf(rows, partition)
	defer older.Free()
	defer newer.Free()
	if err := older.Emit(t, toStates); err != nil {
		return err
	}
	return newer.Emit(t, toRows)
}
