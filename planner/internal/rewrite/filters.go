package rewrite

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// PushFilters moves each condition as close to the scans as it may go. On the
// way it turns outer joins whose padded rows would be dropped into inner ones,
// and adds the conditions that others imply.
func PushFilters(c *rule.Context, n plan.Node) plan.Node {
	return pusher{Context: c, readers: map[int32][]plan.Expr{}}.push(n, nil)
}

type pusher struct {
	*rule.Context
	// readers has, for each With, a condition for each reader that holds for all the rows it wants.
	readers map[int32][]plan.Expr
}

// push returns the rows of n that satisfy conds, none of which is volatile.
func (p pusher) push(n plan.Node, conds []plan.Expr) plan.Node {
	if slices.ContainsFunc(conds, isConst) {
		return &plan.Values{Cols: n.Columns()}
	}
	switch n := n.(type) {
	case *plan.Scan:
		scan := *n
		scan.Conds = slices.Concat(n.Conds, conds)
		return &scan
	case *plan.Filter:
		if slices.ContainsFunc(n.Conds, plan.IsVolatile) {
			stay, move := rule.Split(n.Conds, func(e plan.Expr) bool { return !p.IsHarmless(e) })
			return rule.Where(p.push(n.Input, move), slices.Concat(stay, conds)...)
		}
		return p.push(n.Input, conjuncts(slices.Concat(n.Conds, conds)))
	case *plan.Project:
		return p.pushThroughProject(n, conds)
	case *plan.Join:
		return p.pushIntoJoin(n, conds)
	case *plan.Union:
		return p.pushIntoUnion(n, conds)
	case *plan.With:
		with := *n
		with.Body = p.push(n.Body, conds)
		wanted := simplifier{Context: p.Context}.expr(anyOf(p.readers[n.Key]))
		delete(p.readers, n.Key)
		with.Def = p.push(n.Def, conjuncts([]plan.Expr{wanted}))
		return &with
	case *plan.Shared:
		own, _ := rule.Split(conds, func(e plan.Expr) bool {
			return p.IsHarmless(e) && plan.Reads(e).SubsetOf(plan.SetOf(n.Cols...))
		})
		p.readers[n.Key] = append(p.readers[n.Key], plan.Substitute(plan.AllOf(own), renaming(n.Cols, n.From)))
	case *plan.Barrier:
		return p.pushWhere(n, conds, func(e plan.Expr) bool { return isLeakproof(p.Context, e) })
	case *plan.Sort:
		return p.pushWhere(n, conds, func(plan.Expr) bool { return n.Limit == 0 })
	case *plan.Aggregate:
		results := rule.Outputs(n).Minus(plan.SetOf(n.Keys...))
		return p.pushWhere(n, p.withNarrowed(conds, conds, results), keepsWholeGroups(n, n.Keys))
	case *plan.Window:
		return p.pushWhere(n, conds, keepsWholeGroups(n, n.PartitionBy))
	}
	if traits := n.Traits(); traits.RowWise && traits.Pure {
		made := rule.Outputs(n).Minus(rule.Outputs(plan.Inputs(n)[0]))
		return p.pushWhere(n, conds, func(e plan.Expr) bool { return !plan.Reads(e).Intersects(made) && !p.CanFail(e) })
	}
	return p.pushWhere(n, conds, func(plan.Expr) bool { return false })
}

// pushWhere moves the conditions that may move into the inputs of n.
func (p pusher) pushWhere(n plan.Node, conds []plan.Expr, mayMove func(plan.Expr) bool) plan.Node {
	move, stay := p.splitMovable(conds, mayMove)
	return rule.Where(plan.MapInputs(n, func(input plan.Node) plan.Node { return p.push(input, move) }), stay...)
}

// splitMovable is rule.Split, but a condition that can fail stays behind any
// earlier one that stays, which might be its guard.
func (p pusher) splitMovable(conds []plan.Expr, mayMove func(plan.Expr) bool) (move, stay []plan.Expr) {
	for _, cond := range conds {
		if mayMove(cond) && (len(stay) == 0 || !p.CanFail(cond)) {
			move = append(move, cond)
		} else {
			stay = append(stay, cond)
		}
	}
	return move, stay
}

// keepsWholeGroups returns the test for a condition that is the same for all
// rows with equal keys.
func keepsWholeGroups(n plan.Node, keys []plan.Column) func(plan.Expr) bool {
	others := rule.Outputs(n).Minus(plan.SetOf(keys...))
	variants, _ := rule.Split(keys, rule.HasVariants)
	return func(e plan.Expr) bool {
		reads := plan.Reads(e)
		_, _, _, compares := plan.ColumnComparison(e)
		return len(keys) > 0 && !reads.Intersects(others) && (compares || !reads.Intersects(plan.SetOf(variants...)))
	}
}

func (p pusher) pushThroughProject(n *plan.Project, conds []plan.Expr) plan.Node {
	definitions := map[plan.ColumnID]plan.Expr{}
	var pinned plan.ColumnSet
	reads := plan.Reads(conds...)
	for _, item := range n.Items {
		if reads.Has(item.ID) && !item.Kept() {
			definitions[item.ID] = item.Expr
			if !p.IsHarmless(item.Expr) {
				pinned.Add(item.ID)
			}
		}
	}
	move, stay := p.splitMovable(conds, func(e plan.Expr) bool { return !plan.Reads(e).Intersects(pinned) })
	return rule.Where(&plan.Project{Input: p.push(n.Input, p.substitute(move, definitions)), Items: n.Items}, stay...)
}

func (p pusher) pushIntoUnion(n *plan.Union, conds []plan.Expr) plan.Node {
	union := &plan.Union{Cols: n.Cols, From: n.From}
	for i, input := range n.Inputs {
		union.Inputs = append(union.Inputs, p.push(input, p.substitute(conds, renaming(n.Cols, n.From[i]))))
	}
	return union
}

// renaming returns the definitions of columns as the matching ones of from.
func renaming(columns, from []plan.Column) map[plan.ColumnID]plan.Expr {
	definitions := map[plan.ColumnID]plan.Expr{}
	for i, c := range columns {
		definitions[c.ID] = from[i].Ref()
	}
	return definitions
}

func (p pusher) substitute(conds []plan.Expr, definitions map[plan.ColumnID]plan.Expr) []plan.Expr {
	if len(definitions) == 0 {
		return conds
	}
	substituted := make([]plan.Expr, len(conds))
	for i, cond := range conds {
		substituted[i] = simplifier{Context: p.Context}.expr(plan.Substitute(cond, definitions))
	}
	return conjuncts(substituted)
}
