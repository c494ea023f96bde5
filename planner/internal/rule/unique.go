package rule

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
)

// IsDistinctOn reports whether it is proven that no two rows of n agree in all of some columns.
// NULLs agree with each other, as they do in GROUP BY.
func IsDistinctOn(n plan.Node, columns plan.ColumnSet) bool {
	return newProof().unique(n, agreement{columns: columns})
}

// MatchesOnce reports whether it is proven that no left row of a join has two matches.
func MatchesOnce(j *plan.Join) bool {
	return !j.Lateral && newProof().unique(j.Right, agreement{}.given(j.On, Outputs(j.Left)))
}

// agreement is what is supposed of two rows: that they are alike in columns, and that neither is NULL in present.
type agreement struct{ columns, present plan.ColumnSet }

// given adds what follows if both rows satisfy conds, with the same values for the fixed columns.
func (a agreement) given(conds []plan.Expr, fixed plan.ColumnSet) agreement {
	var columns, present plan.ColumnSet
	for _, cond := range conds {
		var seen plan.ColumnSet
		plan.EachRef(cond, func(column plan.Column) {
			if !seen.Has(column.ID) && RejectsNulls([]plan.Expr{cond}, plan.SetOf(column)) {
				present.Add(column.ID)
			}
			seen.Add(column.ID)
		})
		equal, ok := cond.(*plan.Compare)
		isEquality := ok && (equal.Op == plan.Eq || equal.Op == plan.NotDistinct)
		if !isEquality || plan.IsVolatile(cond) || plan.HasSubquery(cond) {
			continue
		}
		for _, sides := range [][2]plan.Expr{{equal.Left, equal.Right}, {equal.Right, equal.Left}} {
			if ref, ok := withoutWidening(sides[0]).(*plan.Ref); ok && plan.Reads(sides[1]).SubsetOf(fixed) {
				columns.Add(ref.ID)
			}
		}
	}
	return agreement{a.columns.Union(columns), a.present.Union(present)}
}

// withoutWidening looks through a cast between integers, which keeps different values apart.
func withoutWidening(e plan.Expr) plan.Expr {
	if cast, ok := e.(*plan.Cast); ok && cast.T.IsInteger() && cast.Arg.Type().IsInteger() {
		return cast.Arg
	}
	return e
}

// below returns the same agreement in terms of a projection's input.
func (a agreement) below(p *plan.Project) (input agreement) {
	for _, item := range p.Items {
		ref, ok := item.Expr.(*plan.Ref)
		if ok && a.columns.Has(item.ID) {
			input.columns.Add(ref.ID)
		}
		if ok && a.present.Has(item.ID) {
			input.present.Add(ref.ID)
		}
	}
	return input
}

// proof is one search for a key. It gives up after so many steps, since each join can be tried from both sides.
type proof struct{ steps int }

func newProof() *proof {
	const mostSteps = 256
	return &proof{steps: mostSteps}
}

// unique reports whether two rows of n that have an agreement must be the same row.
func (p *proof) unique(n plan.Node, a agreement) bool {
	if p.steps--; p.steps < 0 {
		return false
	}
	var none plan.ColumnSet
	switch n := n.(type) {
	case *plan.Scan:
		return slices.ContainsFunc(n.Table.Traits().Keys, func(key plan.UniqueKey) bool {
			a := a.given(n.Conds, none)
			columns := columnsOf(n, key, a.columns)
			return columns != nil && (!key.NullsRepeat || plan.SetOf(columns...).SubsetOf(a.present))
		})
	case *plan.Filter:
		return p.unique(n.Input, a.given(n.Conds, none))
	case *plan.Project:
		return p.unique(n.Input, a.below(n))
	case *plan.Aggregate:
		return n.Phase != plan.Partial && plan.SetOf(n.Keys...).SubsetOf(a.columns)
	case *plan.Join:
		return p.uniqueInJoin(n, a)
	}
	return n.Traits().AddsNoRows && p.unique(plan.Inputs(n)[0], a)
}

func (p *proof) uniqueInJoin(j *plan.Join, a agreement) bool {
	// Once both rows are known to stem from the same row of one side, the conditions say more of the other.
	from := func(first, second plan.Node) bool {
		return p.unique(first, a) && p.unique(second, a.given(j.On, Outputs(first)))
	}
	switch {
	case j.Lateral || j.Kind == plan.FullJoin:
		return false
	case j.Kind == plan.LeftJoin:
		return from(j.Left, j.Right)
	case j.Kind == plan.InnerJoin:
		a = a.given(j.On, plan.ColumnSet{})
		return from(j.Left, j.Right) || from(j.Right, j.Left)
	}
	return p.unique(j.Left, a)
}

// KeyAmong returns those of some columns that make up a key of a scan's table, or nil.
// With nulls, that includes a key that several rows can escape by a NULL.
func KeyAmong(scan *plan.Scan, columns plan.ColumnSet, nulls bool) []plan.Column {
	for _, key := range scan.Table.Traits().Keys {
		if found := columnsOf(scan, key, columns); found != nil && (nulls || !key.NullsRepeat) {
			return found
		}
	}
	return nil
}

// columnsOf returns a scan's columns for a key, or nil unless they are all among the given ones.
func columnsOf(scan *plan.Scan, key plan.UniqueKey, among plan.ColumnSet) (columns []plan.Column) {
	for _, field := range key.Fields {
		i := slices.Index(scan.Fields, field)
		if i < 0 || !among.Has(scan.Cols[i].ID) {
			return nil
		}
		columns = append(columns, scan.Cols[i])
	}
	return columns
}
