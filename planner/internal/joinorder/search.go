package joinorder

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// tree is a way to join some relations. A dependent relation is always a right child.
type tree struct {
	relations   set
	left, right *tree
	rows, cost  float64
}

// The cost of a row in each role. Probing is cheap, since runtime filters keep
// most rows that would not match from ever being read.
const (
	buildCost  = 3
	probeCost  = 0.5
	outputCost = 1
	// pairCost is for each pair of a join that has no equality.
	pairCost = 0.5
)

// maxExhaustive is the most relations for which every order is tried.
const maxExhaustive = 11

func (g *graph) search() *tree {
	leaves := make([]*tree, len(g.relations))
	for i, r := range g.relations {
		leaves[i] = &tree{relations: 1 << i, rows: r.rows}
		if r.join == nil {
			leaves[i].rows = g.rowsOf(1 << i)
		}
	}
	if len(leaves) <= maxExhaustive {
		if best := g.searchAll(leaves); best != nil {
			return best
		}
	}
	return g.searchGreedily(leaves)
}

// link says how two sets of relations can be joined.
type link uint8

const (
	forbidden link = iota
	crossed
	compared
	equated
)

func (g *graph) isDependent(s set) bool { return s.single() && s&g.dependents != 0 }

func (g *graph) linkOf(left, right set) link {
	switch {
	case g.isDependent(left):
		return forbidden
	case g.isDependent(right) && left.covers(g.relations[right.first()].needs):
		return equated
	case g.isDependent(right):
		return forbidden
	}
	for i := range g.classes {
		if s := g.classes[i].relations; s&left != 0 && s&right != 0 {
			return equated
		}
	}
	best := crossed
	for i := range g.conditions {
		if c := &g.conditions[i]; c.appliesAt(left, right) {
			best = compared
			if c.equates {
				return equated
			}
		}
	}
	return best
}

func (c *condition) appliesAt(left, right set) bool {
	return (left | right).covers(c.reads) && !left.covers(c.reads) && !right.covers(c.reads)
}

func joinCost(left, right *tree, l link, rows float64) float64 {
	cost := buildCost*min(left.rows, right.rows) + probeCost*max(left.rows, right.rows) + outputCost*rows
	if l != equated {
		cost += pairCost * left.rows * right.rows
	}
	return cost
}

// searchAll returns the cheapest tree without a cross product, or nil if there is none.
func (g *graph) searchAll(leaves []*tree) *tree {
	best := make([]*tree, g.all()+1)
	for _, leaf := range leaves {
		best[leaf.relations] = leaf
	}
	for s := set(3); s <= g.all(); s++ {
		for right := (s - 1) & s; right != 0; right = (right - 1) & s {
			a, b := best[s^right], best[right]
			if a == nil || b == nil || right < s^right && !g.isDependent(right) {
				continue
			}
			if g.isDependent(a.relations) {
				a, b = b, a
			}
			l := g.linkOf(a.relations, b.relations)
			if l <= crossed {
				continue
			}
			if best[s] == nil {
				best[s] = &tree{relations: s, rows: g.rowsOf(s)}
			}
			t := best[s]
			if cost := a.cost + b.cost + joinCost(a, b, l, t.rows); t.left == nil || cost < t.cost {
				t.left, t.right, t.cost = a, b, cost
			}
		}
	}
	return best[g.all()]
}

// searchGreedily keeps making the join with the smallest result, and makes a
// cross product only when nothing else is left.
func (g *graph) searchGreedily(trees []*tree) *tree {
	rowsOf := map[set]float64{}
	for len(trees) > 1 {
		var best *tree
		bestLinked := false
		for i, a := range trees {
			for j, b := range trees {
				if i == j || j < i && !g.isDependent(b.relations) {
					continue
				}
				l := g.linkOf(a.relations, b.relations)
				if l == forbidden || l == crossed && bestLinked {
					continue
				}
				s := a.relations | b.relations
				if rowsOf[s] == 0 {
					rowsOf[s] = g.rowsOf(s)
				}
				cost := rowsOf[s]
				if l != equated {
					cost = joinCost(a, b, l, cost)
				}
				if linked := l > crossed; best == nil || linked && !bestLinked || cost < best.cost {
					best, bestLinked = &tree{relations: s, left: a, right: b, rows: rowsOf[s], cost: cost}, linked
				}
			}
		}
		trees = append(slices.DeleteFunc(trees, func(t *tree) bool { return best.relations.covers(t.relations) }), best)
	}
	return trees[0]
}

// build returns the plan for t, with each condition at the first join that has its columns.
func (g *graph) build(t *tree) plan.Node {
	if t.left == nil {
		return rule.Where(g.relations[t.relations.first()].node, g.conditionsWhere(func(c *condition) bool {
			return c.reads == t.relations
		})...)
	}
	left, right := t.left.relations, t.right.relations
	if g.isDependent(right) {
		r := g.relations[right.first()]
		j := *r.join
		j.Left, j.Right = g.build(t.left), r.node
		return rule.Where(&j, g.conditionsWhere(func(c *condition) bool {
			return c.reads == right || c.appliesAt(left, right)
		})...)
	}
	j := &plan.Join{Left: g.build(t.left), Right: g.build(t.right)}
	for _, c := range g.classes {
		if c.relations&left != 0 && c.relations&right != 0 {
			j.On = append(j.On, equal(c.memberIn(left), c.memberIn(right)))
		}
	}
	j.On = append(j.On, g.conditionsWhere(func(c *condition) bool { return c.appliesAt(left, right) })...)
	j.Estimate = t.rows
	return j
}

func (g *graph) conditionsWhere(test func(*condition) bool) []plan.Expr {
	var exprs []plan.Expr
	for i := range g.conditions {
		if c := &g.conditions[i]; test(c) {
			exprs = append(exprs, c.expr)
		}
	}
	return exprs
}
