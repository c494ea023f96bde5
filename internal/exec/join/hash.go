// Package join holds the join operators.
//
// [Hash] copies one input, the build side, into a store and indexes it. Each
// batch of the other, the probe side, then goes through three steps. The index
// gives each row a chain of candidates (index.go). The chains are unrolled into
// batches of pairs, and the pairs that fail the condition are dropped
// (probe.go). What is left is yielded, or only noted, as the kind of join
// requires (output.go). A join without equalities has one chain of all the rows,
// so there is no separate nested loop. A build side that does not fit in memory
// is joined a partition at a time (spill.go).
//
// Where chains turn out to be long, the plan's searches take their place (search.go).
// Each has an index of its own, by further equalities and by inequalities (ranges.go),
// and a batch goes through one after another. An as-of join is a search that stops at
// its first match (asof.go).
//
// [Lateral] is the fallback that runs a subquery once for each row, or for each batch.
package join

import (
	"slices"
	"sync/atomic"

	"github.com/dfd-sql/dfd/internal/eval"
	"github.com/dfd-sql/dfd/internal/exec/keyfilter"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/spill"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector"
)

// BuildInput returns the operator that yields the given columns of a node.
type BuildInput func(node plan.Node, columns []plan.Column) (pipe.Operator, error)

// Hash is the operator for a plan.Join that is not lateral. It owns the build
// side's rows and their index, which are read-only while threads probe.
type Hash struct {
	task    *pipe.Task
	node    *plan.Join
	output  []plan.Column
	filters keyfilter.Board

	build, probe side
	rows         *vector.Store
	index        *index
	searches     []*search
	right        *rightFacts

	// level is how many times the inputs were partitioned to get to this join.
	level int
	// inMemory forbids spilling, and skipPairs leaves matching pairs to another pass.
	inMemory, skipPairs bool
}

type rightFacts struct{ hasRow, hasNull atomic.Bool }

// side is one input of a join.
type side struct {
	input   pipe.Operator
	columns []plan.Column
	keys    []int // positions in columns
	// tracked says that the output depends on whether each row found a match.
	tracked bool
	isLeft  bool
}

// NewHash returns the join for node that yields the given columns.
func NewHash(task *pipe.Task, node *plan.Join, output []plan.Column, filters keyfilter.Board, buildInput BuildInput) (*Hash, error) {
	needed := plan.SetOf(output...).Union(plan.Operands(node))
	left := side{columns: needed.Pick(node.Left.Columns()), tracked: node.Kind != plan.InnerJoin, isLeft: true}
	right := side{columns: needed.Pick(node.Right.Columns()), tracked: node.Kind == plan.FullJoin}
	for _, key := range node.Keys {
		left.keys = append(left.keys, plan.IndexOf(left.columns, key.Left.ID))
		right.keys = append(right.keys, plan.IndexOf(right.columns, key.Right.ID))
	}
	var err error
	if left.input, err = buildInput(node.Left, left.columns); err != nil {
		return nil, err
	}
	if right.input, err = buildInput(node.Right, right.columns); err != nil {
		return nil, err
	}
	j := &Hash{task: task, node: node, output: output, filters: filters, build: right, probe: left, right: &rightFacts{}}
	if node.BuildLeft {
		j.build, j.probe = left, right
	}
	return j, nil
}

// Run implements pipe.Operator.
func (j *Hash) Run(out pipe.Sink) error {
	var file *spill.File
	if !j.inMemory {
		file = spill.FileFor(j.task)
		defer file.Close()
	}
	parts, spilled, err := spill.Collect(j.spec(file, &j.build), j.watchedBuild(), false)
	if err != nil {
		return j.failIfNeeded(err)
	}
	if spilled && (plan.IsOrdered(j.node) || len(j.node.Keys) == 0 && j.needsWholeBuildSide()) {
		return j.joinPaged(slices.Concat(parts...), out)
	}
	if spilled {
		if err := j.publishFilters(func(int, int) *keyfilter.Filter { return keyfilter.Everything() }); err != nil {
			return err
		}
		return j.joinPartitions(file, parts, out)
	}
	j.rows = vector.NewStore(j.task.Memory, plan.TypesOf(j.build.columns))
	defer j.rows.Free()
	if err := j.task.Serial(func(t *pipe.Thread) error { return parts[0].MoveTo(t, j.rows) }); err != nil {
		return err
	}
	return j.joinInMemory(out)
}

// watchedBuild returns the build side, noting in right what a NULL-aware join
// must know of all of it.
func (j *Hash) watchedBuild() pipe.Operator {
	if !j.node.NullAware || j.level > 0 {
		return j.build.input
	}
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		return j.build.input.Run(func(t *pipe.Thread, b *vector.Batch) error {
			j.right.hasRow.Store(true)
			if slices.Contains(b.Columns[j.build.keys[0]].Nulls, true) {
				j.right.hasNull.Store(true)
			}
			return out(t, b)
		})
	})
}

func (j *Hash) joinInMemory(out pipe.Sink) error {
	j.rows.Compact()
	for _, c := range j.rows.Columns {
		c.Const = j.rows.Rows == 1
	}
	filterOf := func(column, shares int) *keyfilter.Filter { return keyfilter.Build(j.rows.Columns[column], shares) }
	if err := j.publishFilters(filterOf); err != nil {
		return err
	}
	if j.rows.Rows == 0 && (!j.probe.tracked || j.node.Kind == plan.SemiJoin || j.node.Kind == plan.AsOfJoin) {
		return nil
	}
	keys := keySet{task: j.task, Batch: new(vector.Batch).Pick(&j.rows.Batch, j.build.keys)}
	for _, key := range j.node.Keys {
		keys.nullsEqual = append(keys.nullsEqual, key.NullsEqual)
	}
	var err error
	if j.index, err = keys.newIndex(); err != nil {
		return err
	}
	defer j.index.free(j.task.Memory)

	j.searches = nil
	if j.node.Kind.IsAsOf() || len(j.node.Searches) > 0 && j.index.hasChainsAbove(j.longChain()) {
		if j.build.tracked && !j.node.Kind.YieldsRight() {
			return j.joinTurned(out)
		}
		for _, planned := range plannedSearches(j.node) {
			s := j.newSearch(planned)
			defer s.free(j.task.Memory)
			j.searches = append(j.searches, s)
		}
	}
	probers := pipe.NewLocals(j.task, func() (*prober, error) { return j.newProber(out) })
	if err := j.probe.input.Run(probers.Sink((*prober).join)); err != nil || !j.build.tracked {
		return err
	}
	return j.finishBuildSide(probers)
}

// longChain returns the length from which searching a chain beats trying its rows.
func (j *Hash) longChain() int {
	const forAllMatches, forAnyMatch = 10, 32
	if j.stopsAtFirstMatch() {
		return forAnyMatch
	}
	return forAllMatches
}

// joinTurned has the stored left rows probe the right ones after all. A left row can stop at
// its first match, where a right row would have to visit every left row that it matches.
func (j Hash) joinTurned(out pipe.Sink) error {
	node, left := *j.node, spill.Part{spill.NewRows(nil, j.rows)}
	node.BuildLeft, node.KeyFilters = false, nil
	j.node, j.inMemory = &node, false
	j.build, j.probe = j.probe, j.build
	j.probe.input = left.Source(j.task, false)
	return j.Run(out)
}

// failIfNeeded returns the error of the build side, unless that is a subquery
// which met bad data and no row asks for it. PostgreSQL would not have run it.
func (j *Hash) failIfNeeded(err error) error {
	if j.node.Kind <= plan.FullJoin || j.node.BuildLeft || !eval.IsDataError(err) {
		return err
	}
	return j.probe.input.Run(func(*pipe.Thread, *vector.Batch) error { return err })
}

func (j *Hash) publishFilters(filterOf func(column, shares int) *keyfilter.Filter) error {
	if len(j.node.KeyFilters) == 0 || j.level > 0 {
		return nil
	}
	filters := make([]*keyfilter.Filter, len(j.node.KeyFilters))
	err := j.task.Each(len(filters), func(_ *pipe.Thread, i int) error {
		f := j.node.KeyFilters[i]
		filters[i] = filterOf(plan.IndexOf(j.build.columns, f.Column.ID), j.filters.Shares(f.ID))
		return nil
	})
	if err != nil {
		return err
	}
	for i, f := range filters {
		j.filters.Publish(j.node.KeyFilters[i].ID, f)
	}
	return nil
}

// equalities returns the keys as conditions.
func (j *Hash) equalities() []plan.Expr {
	conds := make([]plan.Expr, len(j.node.Keys))
	for i, key := range j.node.Keys {
		op := plan.Eq
		if key.NullsEqual {
			op = plan.NotDistinct
		}
		conds[i] = &plan.Compare{Op: op, Left: key.Left.Ref(), Right: key.Right.Ref()}
	}
	return conds
}
