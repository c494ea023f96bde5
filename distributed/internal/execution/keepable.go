package execution

import (
	"slices"

	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/plan"
)

// Keepable returns a plan that suits [Host.CoordinateKept].
//
// There a join runs only after the scans that want its runtime filter, so the
// filter must come from whoever makes the build side's rows. A build side that is
// computed in the join's own stage therefore becomes a stage. And where a stage's
// tasks can be chosen late, its inputs are cut into more partitions than tasks.
func Keepable(stages stage.Plan) stage.Plan {
	stages = slices.Clone(stages)
	var ids plan.IDs
	for _, s := range stages {
		plan.Walk(s.Root, func(n plan.Node) { ids.Last = max(ids.Last, n.Meta().ID) })
	}
	// The root never runs again, and so can build its filters itself.
	for i := 1; i < len(stages); {
		if build := unsummarisedBuild(stages[i], routeFilters(stages)); build != nil {
			stages = cutOut(stages, i, build, ids.Next())
		} else {
			i++
		}
	}

	const mostPerTask, mostPartitions = 4, 64
	for i, s := range stages {
		if shapeOf(stages, i) != byBuckets {
			continue
		}
		factor := max(1, min(mostPerTask, mostPartitions/s.Partitions()))
		for _, input := range s.Inputs() {
			if output := &stages[input.Stage].Output; input.Kind == plan.Shuffle {
				output.Partitions *= factor
				output.PerConsumer *= factor
			}
		}
	}
	return stages
}

// unsummarisedBuild returns a build side in s whose filter other stages want, and which could be a stage.
func unsummarisedBuild(s stage.Stage, routes map[int32]filterRoute) (found plan.Node) {
	plan.Walk(s.Root, func(n plan.Node) {
		join, ok := n.(*plan.Join)
		if !ok || found != nil {
			return
		}
		build, _ := stage.Sides(join)
		for _, f := range join.KeyFilters {
			if _, routed := routes[f.ID]; routed && summaryOf(build, f) == nil && !readsShared(build) {
				found = build
			}
		}
	})
	return found
}

func readsShared(n plan.Node) (reads bool) {
	plan.Walk(n, func(n plan.Node) {
		_, isShared := n.(*plan.Shared)
		reads = reads || isShared
	})
	return reads
}

// cutOut makes a stage of a part of another. Each task's rows go to the task of the same number.
func cutOut(stages stage.Plan, from int, part plan.Node, id int32) stage.Plan {
	receive := &plan.Receive{
		Info: plan.Info{ID: id, Estimate: part.Meta().Estimate},
		Kind: plan.Reuse, Stage: len(stages), Cols: part.Columns(), InOrder: plan.IsOrdered(part),
	}
	var replace func(plan.Node) plan.Node
	replace = func(n plan.Node) plan.Node {
		if n == part {
			return receive
		}
		return plan.MapInputs(n, replace)
	}
	cut := stages[from]
	cut.Root = part
	cut.Output = stage.Exchange{Kind: plan.Reuse, Partitions: 1, Compression: cut.Output.Compression}
	stages[from].Root = replace(stages[from].Root)
	return append(stages, cut)
}

// summary asks the tasks of a stage for the runtime filter of one of their columns.
type summary struct {
	ID            int32
	Stage, Column int
}

// summaryOf returns who can make the filter of a build side, or nil if only the join can.
func summaryOf(build plan.Node, f plan.KeyFilter) *summary {
	source := stage.Source(build)
	if source == nil {
		return nil
	}
	column := plan.IndexOf(source.Cols, f.Column.ID)
	if column < 0 {
		return nil
	}
	return &summary{ID: f.ID, Stage: source.Stage, Column: column}
}

// summaries returns those that each stage makes.
func summaries(stages stage.Plan) [][]summary {
	byStage, routes := make([][]summary, len(stages)), routeFilters(stages)
	for _, s := range stages[1:] {
		plan.Walk(s.Root, func(n plan.Node) {
			join, ok := n.(*plan.Join)
			if !ok {
				return
			}
			build, _ := stage.Sides(join)
			for _, f := range join.KeyFilters {
				if _, routed := routes[f.ID]; !routed {
					continue
				}
				if wanted := summaryOf(build, f); wanted != nil {
					byStage[wanted.Stage] = append(byStage[wanted.Stage], *wanted)
				}
			}
		})
	}
	return byStage
}

// shape says how the work of a stage may be divided among tasks.
type shape uint8

const (
	asPlanned shape = iota // just the tasks of the plan
	bySplits               // any number, which share the splits
	byBuckets              // any number, which share the partitions of its shuffled inputs
)

func shapeOf(stages stage.Plan, i int) shape {
	s := stages[i]
	if !s.Spread || s.Output.Kind == plan.Reuse {
		return asPlanned
	}
	var isPinned, isShuffled, hasScan bool
	plan.Walk(s.Root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Receive:
			// A copied row is in one partition of each planned task.
			isPinned = isPinned || n.Kind == plan.Reuse || !stages[n.Stage].Output.Routing.IsPlain()
			isShuffled = isShuffled || n.Kind == plan.Shuffle
		case *plan.Scan:
			hasScan = true
		case *plan.Custom:
			isPinned = true
		default:
			isPinned = isPinned || n.Traits().Division != plan.Stateless
		}
	})
	switch {
	case isPinned:
		return asPlanned
	case isShuffled:
		return byBuckets
	case hasScan:
		return bySplits
	}
	return asPlanned
}
