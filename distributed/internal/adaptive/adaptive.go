// Package adaptive corrects a plan by the rows that really arrive.
//
// [Checks] says what to look out for in each stage's output. The stage's tasks
// tell the coordinator what they have seen, and its [Judge] decides. There are
// two kinds of decision.
//
// If a shuffle has fewer rows than expected, only its routing changes. Its tasks
// hold their first rows back. If they all end within those, the [Verdict] sends
// the rows to every consumer, so that the join's other input can stay where it is,
// or to fewer consumers. The streams are the same either way.
//
// If a broadcast is far larger than expected, or a hot key appears that no sample
// had shown, the plan lacks an exchange, or relies on where the rows are. That is
// a [Finding]: the query starts again with a plan that knows it. This is done only
// early on, and before the client has had a row.
package adaptive

import (
	"math"
	"slices"

	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/plan"
)

// Mode says when a choice is made. Empty means auto.
type Mode string

// The modes.
const (
	Auto   Mode = "auto"
	Always Mode = "always" // wherever it is correct, for tests
	Never  Mode = "never"
)

// Settings has a mode for each choice.
type Settings struct {
	// Joins is about broadcast or shuffle, Tasks about how many tasks share a stage's rows,
	// and Skew about hot keys.
	Joins, Tasks, Skew Mode
}

// Kind says what a check may change.
type Kind uint8

// The kinds of check.
const (
	None        Kind = iota
	ToBroadcast      // a join's shuffled build side is broadcast if it has at most so many rows
	ToFewer          // a shuffle goes to fewer tasks if it has at most so many rows
	ToShuffle        // a join's broadcast is shuffled if it has more rows
)

// Check is what to look out for in one stage's output.
type Check struct {
	Kind Kind
	Rows int64
	// Leader, unless it is 0, is the stage of the build side that this stage's rows meet.
	// If that is broadcast, these stay where they are.
	Leader int
	// Window, unless it is 0, asks for samples of so many hashes, at first one in Stride.
	Window, Stride int
	// Join is the ID of the join that reads the stage, and Left says on which side.
	Join int32
	Left bool
}

// Holds reports whether the stage's tasks hold their first rows back.
func (c Check) Holds() bool { return c.Kind == ToBroadcast || c.Kind == ToFewer }

const (
	// HeldBytes is the most that a task holds back.
	HeldBytes = 4 << 20
	// RowsPerTask is how many rows are worth a task of their own, in a stage that [IsCheap].
	RowsPerTask = 1024
	// A broadcast is left alone until it has largeBroadcast bytes, and surprise times its estimate.
	largeBroadcast, surprise = 8 << 20, 4
)

// Situation is what the checks of a plan depend on.
type Situation struct {
	Settings
	// Known is what earlier attempts have found.
	Known Findings
	// Uncut is the plan before it was cut. It is nil if the query cannot start again, so that findings are of no use.
	Uncut plan.Node
	// CanHold says that consumers run beside their producers and read one partition each, as verdicts need.
	CanHold bool
	// Memory is a node's limit.
	Memory int64
}

// Checks returns one for each stage.
func Checks(stages stage.Plan, situation Situation) []Check {
	c := checker{Situation: situation, stages: stages, checks: make([]Check, len(stages)), open: map[int32]bool{}}
	if situation.Uncut != nil {
		plan.Walk(situation.Uncut, func(n plan.Node) { c.open[n.Meta().ID] = true })
	}
	for _, s := range stages {
		if s.Spread {
			c.tasks = s.Tasks
			// The readers of a reused stage may count on where its rows are.
			staysInTask := s.Output.Kind == plan.Reuse
			c.visit(s.Root, !staysInTask)
			if !staysInTask {
				c.checkTasks(s)
			}
		}
	}
	return c.checks
}

type checker struct {
	Situation
	stages stage.Plan
	checks []Check
	// open has the nodes that another attempt could plan otherwise, unlike those that cutting has added.
	open map[int32]bool
	// tasks is how many the stage being visited has.
	tasks int
}

// visit checks the joins in n. anywhere says that nothing above cares which task has a row of n.
func (c *checker) visit(n plan.Node, anywhere bool) {
	if join, ok := n.(*plan.Join); ok && len(join.Keys) > 0 && !join.NullAware && !c.Known.ConcernsJoin(join.ID) {
		c.checkJoin(join, anywhere)
	}
	for _, input := range plan.Inputs(n) {
		c.visit(input, anywhere && takesAnyShare(n, input))
	}
}

// takesAnyShare reports whether a node of a spread stage is right, whichever rows of input its task has.
func takesAnyShare(n, input plan.Node) bool {
	switch n := n.(type) {
	case *plan.Aggregate:
		return n.Phase == plan.Partial
	case *plan.Sort, *plan.Limit, *plan.Union:
		return true
	case *plan.Join:
		other := stage.Source(n.Left)
		if input == n.Left {
			other = stage.Source(n.Right)
		}
		return other != nil && other.Kind == plan.Broadcast
	}
	return n.Traits().AnyShare
}

func (c *checker) checkJoin(n *plan.Join, anywhere bool) {
	if c.open[n.ID] {
		c.checkInput(n, n.Left, n.Right)
		c.checkInput(n, n.Right, n.Left)
	}
	build, probe := stage.Sides(n)
	leader, follower := c.hashed(build), c.hashed(probe)
	canCopyBuild := n.Kind == plan.InnerJoin || !n.BuildLeft && n.Kind != plan.FullJoin
	if !c.CanHold || c.Joins == Never || !anywhere || !canCopyBuild || leader == nil || follower == nil {
		return
	}
	check := &c.checks[leader.Stage]
	check.Kind, check.Rows = ToBroadcast, math.MaxInt64
	if c.Joins != Always {
		// The copies must cost well under what the probe side need not send.
		check.Rows = int64(min(stage.Bytes(probe)/float64(2*c.tasks), HeldBytes) / stage.RowWidth(leader))
	}
	c.checks[follower.Stage].Leader = leader.Stage
}

// hashed returns the shuffle by keys that n reads, or nil.
func (c *checker) hashed(n plan.Node) *plan.Receive {
	r := stage.Source(n)
	if r == nil || r.Kind != plan.Shuffle || len(c.stages[r.Stage].Output.Keys) == 0 {
		return nil
	}
	return r
}

// checkInput looks out for findings in one input of a join.
func (c *checker) checkInput(n *plan.Join, input, other plan.Node) {
	r := stage.Source(input)
	if r == nil {
		return
	}
	check := &c.checks[r.Stage]
	check.Join, check.Left = n.ID, input == n.Left
	if r.Kind == plan.Broadcast && c.Joins != Never {
		check.Kind = ToShuffle
		if c.Joins != Always {
			// It must be clearly dearer than shuffling the other input, or crowd a node's memory.
			dear := min(2*stage.Bytes(other)/float64(max(c.tasks-1, 1)), float64(c.Memory/4))
			check.Rows = int64(min(max(max(dear, largeBroadcast)/stage.RowWidth(r), surprise*r.Estimate), 1<<60))
		}
	}
	cut := c.stages[r.Stage].Output
	byAllKeys := slices.Equal(cut.Keys, plan.Positions(r.Cols, keysOf(n, check.Left)))
	if c.Skew != Never && c.hashed(input) != nil && byAllKeys && cut.Routing.IsPlain() && hasRemedy(n, check.Left) {
		check.Window, check.Stride = 2048, 16
		if c.Skew == Always {
			check.Window, check.Stride = 4, 1
		}
	}
}

// checkTasks lets a stage do with fewer tasks, if one shuffle is all that it reads.
func (c *checker) checkTasks(s stage.Stage) {
	inputs := s.Inputs()
	if !c.CanHold || c.Tasks == Never || len(inputs) != 1 || c.hashed(inputs[0]) == nil || !IsCheap(s) {
		return
	}
	check := &c.checks[inputs[0].Stage]
	check.Kind, check.Rows = ToFewer, int64(RowsPerTask*(s.Tasks-1))
	if c.Tasks == Always {
		check.Rows = math.MaxInt64
	}
}

// IsCheap reports whether few rows mean little work for a stage, since it cannot multiply them.
func IsCheap(s stage.Stage) bool {
	cheap := !plan.HasVolatile(s.Root)
	plan.Walk(s.Root, func(n plan.Node) {
		switch n.(type) {
		case *plan.Receive, *plan.Filter, *plan.Project, *plan.Aggregate, *plan.Window, *plan.Sort, *plan.Limit:
		default:
			cheap = false
		}
	})
	return cheap
}

// keysOf returns the keys of one side of a join.
func keysOf(n *plan.Join, left bool) []plan.Column {
	columns := make([]plan.Column, len(n.Keys))
	for i, key := range n.Keys {
		columns[i] = key.Right
		if left {
			columns[i] = key.Left
		}
	}
	return columns
}
