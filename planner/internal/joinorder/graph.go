// Package joinorder chooses the order in which tables are joined.
//
// A tree of inner joins is taken apart into a graph of relations and
// conditions, and put together again in the cheapest order: by dynamic
// programming over its connected subsets, or greedily if it is large. The right
// sides of left, semi, anti and mark joins take part as dependent relations,
// which can be joined to any set that has the columns they need.
package joinorder

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/estimate"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// Reorder returns root with each tree of joins in its cheapest order.
func Reorder(c *rule.Context, root plan.Node) plan.Node { return reorder(estimate.New(c, root), root) }

func reorder(e *estimate.Estimator, n plan.Node) plan.Node {
	g := &graph{Estimator: e}
	if j, ok := n.(*plan.Join); !ok || !g.movable(j) || e.Err() != nil {
		return plan.MapInputs(n, func(input plan.Node) plan.Node { return reorder(e, input) })
	}
	g.add(n, maxRelations)
	g.connect()
	return g.build(g.search())
}

// set is a set of relations, by their index.
type set uint64

const maxRelations = 64

func (s set) covers(t set) bool { return t&^s == 0 }
func (s set) single() bool      { return s&(s-1) == 0 }
func (s set) first() int        { return bits.TrailingZeros64(uint64(s)) }

type relation struct {
	node    plan.Node
	columns plan.ColumnSet
	rows    float64
	// join is set for a dependent relation. It needs the relations needs to be
	// joined first, and multiplies their rows by fanout.
	join   *plan.Join
	needs  set
	fanout float64
}

// condition is one that is not an equality of two columns.
type condition struct {
	expr        plan.Expr
	reads       set
	selectivity float64
	equates     bool
}

// class is a set of columns that are all equal.
type class struct {
	members   []member
	relations set
}

type member struct {
	column   plan.Column
	relation set
	// values is the number of values that the column is taken to range over.
	values float64
}

type graph struct {
	*estimate.Estimator
	relations   []relation
	dependents  set
	exprs       []plan.Expr
	conditions  []condition
	classes     []class
	corrections []correction
}

// correction undoes the underestimate from taking the columns of a composite key for independent.
type correction struct {
	pair   set
	factor float64
}

// movable reports whether j may run earlier or later than the query says.
func (g *graph) movable(j *plan.Join) bool {
	switch {
	case j.Lateral || j.Kind == plan.FullJoin || j.Kind == plan.SingleJoin || plan.IsOrdered(j):
		return false
	case j.Kind == plan.InnerJoin:
		return !slices.ContainsFunc(j.On, plan.IsVolatile)
	case j.Kind.IsAsOf() && (!g.IsHarmless(j.AsOf.Left) || !g.IsHarmless(j.AsOf.Right)):
		return false
	}
	return g.IsHarmless(plan.AllOf(j.On)) && (j.Test == nil || g.IsHarmless(j.Test))
}

// add takes n apart into at most room relations.
func (g *graph) add(n plan.Node, room int) {
	j, ok := n.(*plan.Join)
	if !ok || room < 2 || !g.movable(j) {
		g.addRelation(n)
		return
	}
	before := len(g.relations)
	g.add(j.Left, room-1)
	if j.Kind == plan.InnerJoin {
		g.add(j.Right, room-(len(g.relations)-before))
		g.exprs = append(g.exprs, j.On...)
		return
	}
	// A join that reads nothing on its left still needs some left side.
	needs := g.relationsOf(plan.Operands(j))
	if needs&^g.dependents == 0 {
		needs |= 1 << before
	}
	g.dependents |= 1 << len(g.relations)
	r := g.addRelation(j.Right)
	r.join, r.needs, r.fanout = j, needs, g.Fanout(j)
	if j.Kind == plan.MarkJoin {
		r.columns.Add(j.Mark.ID)
	}
}

func (g *graph) addRelation(n plan.Node) *relation {
	g.relations = append(g.relations, relation{
		node: reorder(g.Estimator, n), columns: rule.Outputs(n), rows: g.Rows(n),
	})
	return &g.relations[len(g.relations)-1]
}

func (g *graph) relationsOf(columns plan.ColumnSet) set {
	var s set
	for i, r := range g.relations {
		if r.columns.Intersects(columns) {
			s |= 1 << i
		}
	}
	return s
}

func (g *graph) all() set { return 1<<len(g.relations) - 1 }

// connect sorts the join conditions into classes and the rest.
func (g *graph) connect() {
	equalities, others := rule.Split(g.exprs, func(e plan.Expr) bool {
		a, b, ok := rule.EqualColumns(e)
		left, right := g.relationsOf(plan.SetOf(a)), g.relationsOf(plan.SetOf(b))
		return ok && left != 0 && right != 0 && (left|right)&g.dependents == 0
	})
	for _, columns := range rule.EqualClasses(equalities) {
		others = append(others, g.addClass(columns)...)
	}
	shares := g.Shares(others)
	for i, e := range others {
		c := condition{expr: e, reads: g.relationsOf(plan.Reads(e)), selectivity: shares[i]}
		if compare, ok := e.(*plan.Compare); ok {
			c.equates = compare.Op == plan.Eq || compare.Op == plan.NotDistinct
		}
		if c.reads == 0 {
			c.reads = 1
		}
		g.conditions = append(g.conditions, c)
	}
	g.correctCompositeKeys()
}

// addClass keeps one of the columns from each relation, and returns the
// equalities that tie the others to it.
func (g *graph) addClass(columns []plan.Column) (within []plan.Expr) {
	var refs []plan.Expr
	for _, column := range columns {
		refs = append(refs, column.Ref())
	}
	domain := g.Domain(refs...)
	var c class
	for _, column := range columns {
		relation := g.relationsOf(plan.SetOf(column))
		if c.relations&relation != 0 {
			within = append(within, equal(c.memberIn(relation), column))
			continue
		}
		c.relations |= relation
		c.members = append(c.members, member{
			column, relation, max(domain, min(g.Distinct(column), g.relations[relation.first()].rows)),
		})
	}
	slices.SortStableFunc(c.members, func(a, b member) int { return cmp.Compare(a.values, b.values) })
	g.classes = append(g.classes, c)
	return within
}

func equal(a, b plan.Column) plan.Expr {
	return &plan.Compare{Op: plan.Eq, Left: a.Ref(), Right: b.Ref()}
}

// memberIn returns a column of the class from the relations s, which must have one.
func (c class) memberIn(s set) plan.Column { return c.memberOf(s).column }

func (c class) memberOf(s set) member {
	return c.members[slices.IndexFunc(c.members, func(m member) bool { return m.relation&s != 0 })]
}

func (g *graph) correctCompositeKeys() {
	for i := range g.relations {
		for j := range i {
			pair := set(1<<i | 1<<j)
			product, largest, tableRows := 1.0, 1.0, 0.0
			var compared []plan.Column
			for _, c := range g.classes {
				if c.relations.covers(pair) {
					a, b := c.memberOf(1<<i), c.memberOf(1<<j)
					values := max(a.values, b.values)
					product, largest = product*values, max(largest, values)
					tableRows = min(g.TableRows(a.column), g.TableRows(b.column))
					compared = append(compared, a.column, b.column)
				}
			}
			tableRows = max(tableRows, g.KeyRows(compared))
			if factor := product / estimate.Combinations(product, largest, tableRows); factor > 1 {
				g.corrections = append(g.corrections, correction{pair, factor})
			}
		}
	}
}

// rowsOf returns the rows expected from joining the relations s.
func (g *graph) rowsOf(s set) float64 {
	rows := 1.0
	for rest := s; rest != 0; rest &= rest - 1 {
		if r := &g.relations[rest.first()]; r.join != nil {
			rows *= r.fanout
		} else {
			rows *= r.rows
		}
	}
	for _, c := range g.classes {
		first := true
		for _, m := range c.members {
			if m.relation&s != 0 {
				if !first {
					rows /= m.values
				}
				first = false
			}
		}
	}
	// Three relations that share a composite key make three pairs, but only two joins.
	var corrected set
	for _, c := range g.corrections {
		if s.covers(c.pair) && !corrected.covers(c.pair) {
			rows, corrected = rows*c.factor, corrected|c.pair
		}
	}
	for _, c := range g.conditions {
		if s.covers(c.reads) {
			rows *= c.selectivity
		}
	}
	return min(max(rows, 1), 1e100)
}
