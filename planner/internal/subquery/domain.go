package subquery

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// dependent removes the outer columns from the right side of one lateral join.
type dependent struct {
	*rule.Context
	outer    []plan.Column
	outerSet plan.ColumnSet
	// source yields every combination of outer values that the right side must run for.
	source plan.Node
	// harmless says that the right side may run for other values too.
	harmless bool
	// batched says that the domain is a batch of left rows, and the last of outer their number.
	batched bool
	// stuck is set if some part of the right side cannot be freed of them.
	stuck bool
}

// maxDomainNodes keeps nested subqueries from copying the plan without end.
const maxDomainNodes = 200

// newDependent returns nil if the right side cannot run once for all equal outer values.
func newDependent(c *rule.Context, j plan.Join, outer []plan.Column) *dependent {
	for _, column := range outer {
		if !column.T.Comparable() || rule.HasVariants(column) && !onlyCompared(j.Right, column) {
			return nil
		}
	}
	d := &dependent{Context: c, outer: outer, outerSet: plan.SetOf(outer...), harmless: !c.PlanCanFail(j.Right)}
	if j.Guard == nil {
		d.source = d.withoutSubqueries(j.Left, d.outerSet)
	} else {
		d.source = rule.Where(d.withoutSubqueries(j.Left, d.outerSet.Union(plan.Reads(j.Guard))), j.Guard)
	}
	return d
}

// onlyCompared reports whether every use of column under n is as one side of a comparison.
func onlyCompared(n plan.Node, column plan.Column) bool {
	uses := 0
	isColumn := func(e plan.Expr) bool { return plan.Equal(e, column.Ref()) }
	plan.RewriteExprs(n, func(e plan.Expr) plan.Expr {
		if isColumn(e) {
			uses++
		} else if _, ok := e.(*plan.Compare); ok {
			plan.EachArg(e, func(arg plan.Expr) {
				if isColumn(arg) {
					uses--
				}
			})
		}
		return e
	})
	return uses == 0
}

// withoutSubqueries strips from the top of n the joins with earlier subqueries,
// and the projections, that the needed columns do not depend on.
func (d *dependent) withoutSubqueries(n plan.Node, needed plan.ColumnSet) plan.Node {
	var input plan.Node
	switch n := n.(type) {
	case *plan.Project, *plan.Sort:
		input = plan.Inputs(n)[0]
	case *plan.Join:
		filters := n.Kind == plan.SemiJoin || n.Kind == plan.AntiJoin || n.Kind == plan.AsOfJoin
		if n.Kind != plan.InnerJoin && n.Kind != plan.FullJoin && (d.harmless || !filters) {
			input = n.Left
		}
	}
	if input == nil || needed.Intersects(rule.Outputs(n).Minus(rule.Outputs(input))) {
		return n
	}
	return d.withoutSubqueries(input, needed)
}

// domain returns a new plan for the distinct outer values, and its columns.
func (d *dependent) domain() (plan.Node, []plan.Column) {
	if d.batched {
		rows := d.outerRows()
		return rows, rows.Cols
	}
	nodes, repeatable := 0, !plan.HasVolatile(d.source)
	plan.Walk(d.source, func(n plan.Node) {
		nodes++
		repeatable = repeatable && n.Traits().Deterministic
	})
	d.stuck = d.stuck || !repeatable || nodes > maxDomainNodes
	if d.stuck {
		return d.source, d.outer
	}
	clone, rename := plan.Clone(d.source, d.IDs)
	copies := make([]plan.Column, len(d.outer))
	for i, c := range d.outer {
		copies[i] = rename(c)
	}
	return &plan.Aggregate{Input: clone, Keys: copies}, copies
}

// equalInner tries to do without the domain. If conds equate each outer column
// with an expression of the rows of input, those expressions can stand for it.
// The subquery then runs for every value that occurs inside it, and a runtime
// filter narrows that down again.
func (d *dependent) equalInner(input plan.Node, conds []plan.Expr) (_ plan.Node, copies []plan.Column, ok bool) {
	inner := rule.Outputs(input)
	conds = slices.Clone(conds)
	for _, column := range d.outer {
		var value plan.Expr
		i := slices.IndexFunc(conds, func(cond plan.Expr) bool {
			equal, ok := rule.Equality(cond, inner, d.outerSet)
			if ok = ok && equal.Op == plan.Eq && plan.Equal(equal.Right, column.Ref()); ok {
				value = equal.Left
			}
			return ok
		})
		if i < 0 || !value.Type().Interchangeable(column.T) {
			return nil, nil, false
		}
		var copied plan.Column
		input, copied = d.Compute(input, column.Name, value)
		copies = append(copies, copied)
		conds[i] = &plan.Not{Arg: &plan.IsNull{Arg: copied.Ref()}}
		if d.NeverNull(input, copied) {
			conds = slices.Delete(conds, i, i+1)
		}
	}
	return d.substitute(rule.Where(input, conds...), copies), copies, true
}

// substitute returns n with its own expressions reading copies for the outer columns.
func (d *dependent) substitute(n plan.Node, copies []plan.Column) plan.Node {
	with := d.definitions(copies)
	return plan.MapExprs(n, func(e plan.Expr) plan.Expr { return plan.Substitute(e, with) })
}

func (d *dependent) definitions(copies []plan.Column) map[plan.ColumnID]plan.Expr {
	with := map[plan.ColumnID]plan.Expr{}
	for i, c := range d.outer {
		with[c.ID] = copies[i].Ref()
	}
	return with
}
