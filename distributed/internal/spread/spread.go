// Package spread decides where each part of a plan runs, and cuts it into stages.
//
// [Cut] works from the leaves up, and knows for each node how its rows are
// distributed: all on the coordinator, spread over the tasks anyhow, or spread by
// the hash of some columns. Where a node needs its input otherwise, the input
// becomes a stage of its own, and an exchange takes its place. So every row exists
// exactly once, apart from the copies that a broadcast hands straight to a join,
// and nothing is ever computed twice.
//
// Rows that have an order are always on the coordinator, and stay there for as
// long as the order lasts.
//
// The [Rules] send less, or leave less to the coordinator, at the price of more stages. Most have
// each task keep its rows, and read them once to learn something and again to act on it.
package spread

import (
	"slices"

	"github.com/dfd-sql/dfd/distributed/internal/adaptive"
	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector/wire"
)

// Preference says which exchange a join gets wherever that is correct.
type Preference uint8

// The preferences.
const (
	Cheapest Preference = iota
	PreferBroadcast
	PreferShuffle // also for aggregates that have keys
)

// Options say how to spread a plan.
type Options struct {
	// Tasks is how many tasks a spread stage has, and PerTask how many
	// partitions each of them has.
	Tasks, PerTask int
	// Always spreads even small inputs.
	Always bool
	Prefer Preference
	// Travels reports whether a node, its inputs aside, can run on a worker.
	Travels func(plan.Node) bool
	// IsLarge reports whether a scan is worth spreading. Always overrides it.
	IsLarge func(*plan.Scan) bool
	// Balancer finds hot keys, and knows what earlier attempts at the query have found.
	Balancer adaptive.Balancer

	// Disabled and Forced name [Rules] to apply nowhere, and wherever they are correct.
	Disabled, Forced []string
	Functions        *function.Table
	Stats            func(table plan.Table, field int) plan.FieldStats
	// LinkSpeed is the bytes a second between two nodes, or zero if they are too many to matter.
	LinkSpeed   float64
	Compression wire.Compression
	// Threads is how many a node has. FitsOneNode reports whether it has the memory for a plan.
	Threads     int
	FitsOneNode func(plan.Node) bool
}

// Cut returns the stages of a planned query. If nothing is worth spreading,
// the one stage is the plan as it came.
func Cut(q plan.Query, options Options) stage.Plan {
	c := &cutter{Options: options, ids: q.IDs, stages: make(stage.Plan, 1)}
	plan.Walk(q.Root, func(n plan.Node) { c.ids.Last = max(c.ids.Last, n.Meta().ID) })
	c.origins, c.ready = lineage{}, map[plan.Node]placed{}
	c.origins.add(q.Root)
	root := c.gather(c.place(q.Root))
	if len(root.node.Columns()) > len(q.Root.Columns()) {
		root = c.keep(root, q.Root.Columns()...)
	}
	if !slices.ContainsFunc(c.stages, func(s stage.Stage) bool { return s.Spread }) {
		return stage.Plan{stage.Whole(q.Root)}
	}
	c.stages[0] = stage.Whole(root.node)
	if c.chooses(stayLocal, func() bool { return c.isSlowerSpread(q.Root) }) {
		return stage.Plan{stage.Whole(q.Root)}
	}
	return renumber(c.stages)
}

type cutter struct {
	Options
	ids     plan.IDs
	stages  stage.Plan
	withs   *with
	origins lineage
	// path leads from the root to the node being placed.
	path []plan.Node
	// ready holds the nodes that a rule has placed ahead of those above them.
	ready map[plan.Node]placed
	// tentative says that the stages are only cut to see what they would send.
	tentative bool
}

// placed is a plan, with what is known of where its rows are.
type placed struct {
	node plan.Node
	// spread says that every task has some of the rows. Otherwise they are all
	// on the coordinator.
	spread bool
	// hash, if not nil, says that a row's task follows from the hash of some
	// values. For each of them it has the columns that hold it.
	hash []plan.ColumnSet
	// ordered says that the rows are in an order that must be kept.
	ordered bool
	// divisible says that the plan, though not spread, could be just as it is.
	divisible bool
	// pinned says that the rows come from what only the coordinator has, such
	// as a system view. They go elsewhere only to meet rows that are spread.
	pinned bool
	// ranged, if not nil, is the order of a window. SQL does not promise it, but one
	// node gives it and queries rely on it, so a gather keeps it.
	ranged *ranging
}

// under returns where the rows of n are, if it leaves those of p where they are.
func (p placed) under(n plan.Node) placed {
	input := p.node
	p.node = plan.MapInputs(n, func(plan.Node) plan.Node { return input })
	if n.Traits().OrderFrom == nil {
		p.ranged = nil
	}
	return p
}

// hashedWithin reports whether rows that agree on columns are in the same task.
func (p placed) hashedWithin(columns []plan.Column) bool {
	set := plan.SetOf(columns...)
	return p.hash != nil && !slices.ContainsFunc(p.hash, func(holders plan.ColumnSet) bool {
		return !holders.Intersects(set)
	})
}

func (c *cutter) place(n plan.Node) placed {
	if p, ok := c.ready[n]; ok {
		return p
	}
	c.path = append(c.path, n)
	defer func() { c.path = c.path[:len(c.path)-1] }()
	switch n := n.(type) {
	case *plan.Scan:
		if c.Travels(n) && (c.Always || c.IsLarge(n)) {
			return placed{node: n, spread: true}
		}
		return c.leaf(n)
	case *plan.Values:
		return c.leaf(n)
	case *plan.Project:
		return c.project(n)
	case *plan.Sort:
		return c.sort(n)
	case *plan.Limit:
		return c.limit(n)
	case *plan.Window:
		return c.window(n)
	case *plan.Union:
		return c.union(n)
	case *plan.Aggregate:
		return c.aggregate(n)
	case *plan.Join:
		return c.join(n)
	case *plan.With:
		return c.with(n)
	case *plan.Shared:
		return c.shared(n)
	case *plan.Recursive:
		return c.recursive(n)
	case *plan.Custom:
		return c.custom(n)
	}
	if n.Traits().AnyShare {
		return c.inPlace(n)
	}
	// Any node is right on the coordinator, with all of its inputs.
	return placed{node: plan.MapInputs(n, func(input plan.Node) plan.Node { return c.gather(c.place(input)).node })}
}

// inPlace runs n wherever the rows of its one input are.
func (c *cutter) inPlace(n plan.Node) placed {
	p := c.input(n, plan.Inputs(n)[0]).under(n)
	if n.Traits().RowWise {
		return p
	}
	// Its rows are new ones, so nothing is known of their hash.
	traits := n.Traits()
	ordered := !p.spread && (traits.Ordered || p.ordered && traits.OrderFrom != nil)
	return placed{node: p.node, spread: p.spread, pinned: p.pinned, ordered: ordered}
}

func (c *cutter) leaf(n plan.Node) placed {
	return placed{node: n, divisible: c.Travels(n), pinned: !c.Travels(n)}
}

// input places the one input of n, on the coordinator if n can run nowhere else.
func (c *cutter) input(n, input plan.Node) placed {
	p := c.place(input)
	if !c.Travels(n) {
		p = c.gather(p)
		p.divisible, p.pinned = false, true
	}
	return p
}

func (c *cutter) project(n *plan.Project) placed {
	p := c.inPlace(n)
	if p.ranged != nil {
		project := *p.node.(*plan.Project)
		project.Items = slices.Concat(n.Items, plan.Keep(p.ranged.number))
		p.node = &project
	}
	for _, item := range n.Items {
		if ref, ok := item.Expr.(*plan.Ref); ok && !item.Kept() {
			p.hash = alias(p.hash, ref.Column, item.Column)
		}
	}
	return p
}

// alias returns hash with the fact that the column to always equals from.
func alias(hash []plan.ColumnSet, from, to plan.Column) []plan.ColumnSet {
	hash = slices.Clone(hash)
	for i, holders := range hash {
		if holders.Has(from.ID) {
			hash[i] = holders.Union(plan.SetOf(to))
		}
	}
	return hash
}

// union keeps its inputs spread if any is, and deals the others out among the tasks.
func (c *cutter) union(n *plan.Union) placed {
	var inputs []placed
	result, ordered := placed{divisible: true}, false
	for _, input := range n.Inputs {
		p := c.place(input)
		inputs = append(inputs, p)
		result.spread, result.pinned = result.spread || p.spread, result.pinned || p.pinned
		result.divisible, ordered = result.divisible && p.divisible, ordered || p.ordered
	}
	result.spread = result.spread && !ordered
	union := *n
	union.Inputs, result.node = nil, &union
	for _, p := range inputs {
		switch {
		case !result.spread:
			p = c.gather(p)
		case !p.divisible:
			p = c.scatter(p)
		}
		union.Inputs = append(union.Inputs, p.node)
	}
	return result
}

// info returns the Info of a new node.
func (c *cutter) info(estimate float64) plan.Info {
	return plan.Info{ID: c.ids.Next(), Estimate: estimate}
}
