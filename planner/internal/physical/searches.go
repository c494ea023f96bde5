package physical

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// maxSearches is enough for a NOT IN of four columns that can all be NULL.
const maxSearches = 81

// FindSearches spares joins from trying every pair of rows that have equal keys. It finds the
// inequalities in a condition, and makes a search of each alternative of an OR.
func FindSearches(c *rule.Context, root plan.Node) plan.Node {
	return mapJoins(root, func(j *plan.Join) {
		if j.Kind.IsAsOf() || len(j.On) == 0 && j.Test == nil || slices.ContainsFunc(j.On, plan.IsVolatile) {
			return
		}
		f := searchFinder{Context: c, join: j, left: rule.Outputs(j.Left), right: rule.Outputs(j.Right)}
		f.hasRange = slices.ContainsFunc(j.On, f.isInequality)
		searches := []plan.Search{{}}
		for _, cond := range j.On {
			searches = combine(searches, f.alternatives(cond), plan.Search{Conds: []plan.Expr{cond}})
		}
		if j.Test != nil && !plan.IsVolatile(j.Test) {
			for _, cond := range plan.Conjuncts(j.Test) {
				searches = combine(searches, f.unlessFalse(cond), plan.Search{})
			}
		}
		for i := range searches {
			searches[i].Terms = f.terms(searches[i].Conds)
		}
		slices.SortStableFunc(searches, func(a, b plan.Search) int {
			return vector.Bit(a.Unknown) - vector.Bit(b.Unknown)
		})
		if len(searches) > 1 || slices.ContainsFunc(searches[0].Conds, f.isInequality) {
			j.Searches = searches
		}
	})
}

// combine continues each search with each alternative, or with whole if those are none or too many.
func combine(searches, alternatives []plan.Search, whole plan.Search) (combined []plan.Search) {
	if len(alternatives) == 0 || len(searches)*len(alternatives) > maxSearches {
		alternatives = []plan.Search{whole}
	}
	for _, a := range searches {
		for _, b := range alternatives {
			conds := slices.Concat(a.Conds, b.Conds)
			combined = append(combined, plan.Search{Conds: conds, Unknown: a.Unknown || b.Unknown})
		}
	}
	return combined
}

type searchFinder struct {
	*rule.Context
	join        *plan.Join
	left, right plan.ColumnSet
	hasRange    bool
}

// alternatives divides the pairs that satisfy cond, if that lets an index find them.
func (f searchFinder) alternatives(cond plan.Expr) (alternatives []plan.Search) {
	or, ok := cond.(*plan.Or)
	if !ok {
		// A row that looks for any other value would otherwise pass all that have its own.
		if c, ok := rule.Comparison(cond, f.left, f.right); ok && !f.join.Kind.YieldsRight() && !f.hasRange {
			return eitherWay(c)
		}
		return nil
	}
	var earlier []plan.Expr
	compares := false
	for _, arg := range or.Args {
		conds := plan.Conjuncts(arg)
		terms := f.terms(conds)
		if len(terms) == 0 || len(or.Args) > maxSearches {
			return nil
		}
		compares = compares || slices.ContainsFunc(terms, func(i int) bool { return !f.isOneSided(conds[i]) })
		alternatives = append(alternatives, plan.Search{Conds: slices.Concat(earlier, conds)})
		// A second match does no harm where only existence counts, but an earlier argument may be a guard.
		if f.join.Kind.YieldsRight() || f.CanFail(or) {
			earlier = append(earlier, &plan.Compare{Op: plan.Distinct, Left: arg, Right: plan.Bool(true)})
		}
	}
	if !compares {
		return nil
	}
	return alternatives
}

// eitherWay divides <> into two inequalities. It returns nil for any other comparison.
func eitherWay(c *plan.Compare) []plan.Search {
	if c.Op != plan.Ne {
		return nil
	}
	return []plan.Search{
		{Conds: []plan.Expr{&plan.Compare{Op: plan.Lt, Left: c.Left, Right: c.Right}}},
		{Conds: []plan.Expr{&plan.Compare{Op: plan.Gt, Left: c.Left, Right: c.Right}}},
	}
}

// unlessFalse divides the pairs for which one comparison in a mark join's test is true or NULL.
func (f searchFinder) unlessFalse(cond plan.Expr) []plan.Search {
	c, ok := rule.Comparison(cond, f.left, f.right)
	if !ok || c.Op >= plan.Distinct {
		return nil
	}
	alternatives := eitherWay(c)
	if alternatives == nil {
		alternatives = []plan.Search{{Conds: []plan.Expr{c}}}
	}
	for _, operand := range []plan.Expr{c.Right, c.Left} {
		if !neverNull(f.Context, f.join, operand) {
			isNull := &plan.IsNull{Arg: operand}
			alternatives = append(alternatives, plan.Search{Conds: []plan.Expr{isNull}, Unknown: true})
		}
	}
	return alternatives
}

func (f searchFinder) isOneSided(cond plan.Expr) bool {
	reads := plan.Reads(cond)
	return !reads.Intersects(f.left) || !reads.Intersects(f.right)
}

func (f searchFinder) isInequality(cond plan.Expr) bool {
	c, ok := rule.Comparison(cond, f.left, f.right)
	return ok && c.Op.IsInequality()
}

// terms returns the positions of the conditions that an index can answer.
func (f searchFinder) terms(conds []plan.Expr) (terms []int) {
	var inequalities []int
	for i, cond := range conds {
		if _, equates := rule.Equality(cond, f.left, f.right); equates || f.isOneSided(cond) {
			terms = append(terms, i)
		} else if f.isInequality(cond) {
			inequalities = append(inequalities, i)
		}
	}
	// Of more than two, those that bound one value from both ends leave the fewest pairs.
	for n, i := range inequalities {
		a, _ := rule.Comparison(conds[i], f.left, f.right)
		for _, k := range inequalities[n+1:] {
			b, _ := rule.Comparison(conds[k], f.left, f.right)
			if isBelow(a.Op) != isBelow(b.Op) && (plan.Equal(a.Left, b.Left) || plan.Equal(a.Right, b.Right)) {
				return append(terms, i, k)
			}
		}
	}
	return append(terms, inequalities[:min(len(inequalities), 2)]...)
}

func isBelow(op plan.CompareOp) bool { return op == plan.Lt || op == plan.Le }
