package spread

import (
	"cmp"
	"slices"

	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/plan"
)

// How many rows, or pairs of rows, make a join worth spreading although its
// inputs are on the coordinator: usually, and under Options.Always.
const (
	largeJoin       = 1 << 23
	largeJoinAlways = 1 << 14
)

// meeting is one correct way to bring a join's inputs together.
type meeting struct {
	exchange plan.ExchangeKind
	// cost is in bytes moved, or their worth in time.
	cost    float64
	arrange func() placed
}

func (c *cutter) join(n *plan.Join) placed {
	if n.Lateral {
		return c.lateral(n)
	}
	left, right := c.place(n.Left), c.place(n.Right)
	probe := left
	if n.BuildLeft {
		probe = right
	}
	onCoordinator := func() placed {
		return placed{
			node:    joined(n, c.gather(left), c.gather(right)),
			ordered: probe.ordered, pinned: left.pinned || right.pinned || !c.Travels(n),
		}
	}
	if !c.Travels(n) || probe.ordered || !left.spread && !right.spread && !c.worthSpreading(n, left, right) {
		return onCoordinator()
	}

	ways := slices.Concat(c.broadcasts(n, left, right), c.shuffles(n, left, right))
	preferred := slices.DeleteFunc(slices.Clone(ways), c.unwelcome)
	if i := slices.IndexFunc(ways, isShuffle); i >= 0 && c.Balancer.Known.ConcernsJoin(n.ID) {
		// Its broadcast has proved too large, or its shuffle skewed.
		ways = ways[i:]
	} else if len(preferred) > 0 && c.Prefer != Cheapest {
		ways = preferred
	} else if len(ways) == 0 || !c.Always && (left.spread || right.spread) {
		// Besides what it moves, this leaves one node with the work of all.
		cost := (bytesInto(n, left) + bytesInto(n, right) + stage.Bytes(n)) / 2
		for _, p := range []placed{left, right} {
			if p.spread {
				cost += c.sendCost(n, p, 1, 1)
			}
		}
		ways = append(ways, meeting{plan.Gather, cost, onCoordinator})
	}
	return slices.MinFunc(ways, func(a, b meeting) int { return cmp.Compare(a.cost, b.cost) }).arrange()
}

func isShuffle(m meeting) bool { return m.exchange == plan.Shuffle }

func (c *cutter) unwelcome(m meeting) bool {
	return (m.exchange == plan.Shuffle) != (c.Prefer == PreferShuffle)
}

func (c *cutter) worthSpreading(n *plan.Join, left, right placed) bool {
	l, r := n.Left.Meta().Estimate, n.Right.Meta().Estimate
	work := max(l+r, n.Estimate)
	if triesEveryPair(n) {
		work = max(work, l*r)
	}
	return !left.pinned && !right.pinned && (work >= largeJoin || c.Always && work >= largeJoinAlways)
}

// broadcasts returns the ways that copy one input to every task. Each task
// would then judge a copied row by its own share of the other input, so the join
// must be one that yields nothing for a copied row but its pairs.
func (c *cutter) broadcasts(n *plan.Join, left, right placed) []meeting {
	var ways []meeting
	offer := func(stays, copied placed, join func(stays, copied placed) plan.Node) {
		cost := c.sendCost(n, copied, c.Tasks, c.Tasks) + c.repeatCost(n, copied)
		if !stays.spread {
			if stays.node.Meta().Estimate <= 1 {
				return
			}
			cost += c.sendCost(n, stays, c.Tasks, 1)
		}
		ways = append(ways, meeting{plan.Broadcast, cost, func() placed {
			stays = c.scatter(stays)
			return afterJoin(n, join(stays, c.broadcast(copied)), stays.hash)
		}})
	}
	if n.Kind != plan.FullJoin {
		offer(left, right, func(stays, copied placed) plan.Node { return joined(n, stays, copied) })
	}
	if n.Kind == plan.InnerJoin {
		offer(right, left, func(stays, copied placed) plan.Node { return joined(n, copied, stays) })
	}
	return ways
}

// shuffles returns the ways that hash both inputs alike: on all the keys, or
// on those that one of them is hashed on already.
func (c *cutter) shuffles(n *plan.Join, left, right placed) []meeting {
	if n.NullAware {
		return nil
	}
	var ways []meeting
	candidates := [][]plan.JoinKey{n.Keys, hashedKeys(left, n.Keys, leftOf), hashedKeys(right, n.Keys, rightOf)}
	for _, keys := range candidates {
		if len(keys) == 0 {
			continue
		}
		leftCost, hashLeft := c.hashOn(n, left, keys, leftOf)
		rightCost, hashRight := c.hashOn(n, right, keys, rightOf)
		ways = append(ways, meeting{plan.Shuffle, leftCost + rightCost, func() placed {
			if p, skewed := c.balanced(n, left, right); skewed {
				return p
			}
			left := hashLeft()
			return afterJoin(n, joined(n, left, hashRight()), left.hash)
		}})
	}
	return ways
}

func leftOf(k plan.JoinKey) plan.Column  { return k.Left }
func rightOf(k plan.JoinKey) plan.Column { return k.Right }

// hashedKeys returns the keys that one side of a join is hashed on, in the
// order of the hash, or nil if it is hashed on anything else.
func hashedKeys(p placed, keys []plan.JoinKey, side func(plan.JoinKey) plan.Column) []plan.JoinKey {
	var hashed []plan.JoinKey
	for _, holders := range p.hash {
		i := slices.IndexFunc(keys, func(k plan.JoinKey) bool { return holders.Has(side(k).ID) })
		if i < 0 {
			return nil
		}
		hashed = append(hashed, keys[i])
	}
	return hashed
}

// hashOn returns what it costs to have one side of a join hashed on exactly
// its keys, and the function that makes it so.
func (c *cutter) hashOn(
	n *plan.Join, p placed, keys []plan.JoinKey, side func(plan.JoinKey) plan.Column,
) (float64, func() placed) {
	var columns []plan.Column
	for _, k := range keys {
		columns = append(columns, side(k))
	}
	if p.hashedBy(columns) {
		return 0, func() placed { return p }
	}
	return c.sendCost(n, p, c.Tasks, 1), func() placed { return c.shuffle(p, columns) }
}

// afterJoin returns where the rows of a spread join are, given the hash of an
// input that it preserves. The NULLs that an outer join pads with are in any task.
func afterJoin(n *plan.Join, node plan.Node, hash []plan.ColumnSet) placed {
	switch n.Kind {
	case plan.FullJoin:
		hash = nil
	case plan.InnerJoin:
		for _, k := range n.Keys {
			hash = alias(alias(hash, k.Left, k.Right), k.Right, k.Left)
		}
	}
	return placed{node: node, spread: true, hash: hash}
}

func joined(n *plan.Join, left, right placed) *plan.Join {
	join := *n
	join.Left, join.Right = left.node, right.node
	return &join
}
