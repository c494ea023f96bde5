package bind

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
)

// maxRepeatedSize is the most nodes that an operand may have to be written out at each use.
const maxRepeatedSize = 10

// repeater serves syntax that uses an operand several times. A small operand
// is simply repeated, which keeps it in the planner's sight. One that is large,
// volatile or a subquery is computed once.
type repeater struct{ lets []*plan.Let }

// repeat returns what to use in the place of e, within the expression given to around.
func (r *repeater) repeat(b *binder, e plan.Expr) plan.Expr {
	if budget := maxRepeatedSize; fitsBudget(e, &budget) && !plan.IsVolatile(e) {
		return e
	}
	let := &plan.Let{Name: b.ids.Column("operand", e.Type()), Value: e}
	r.lets = append(r.lets, let)
	ref := b.derived(let.Name.Ref(), b.derive(e))
	b.sources[ref] = b.sources[e]
	return ref
}

func (r *repeater) repeatAll(b *binder, exprs []plan.Expr) []plan.Expr {
	return mapSlice(exprs, func(e plan.Expr) plan.Expr { return r.repeat(b, e) })
}

func (r *repeater) around(body plan.Expr) plan.Expr {
	for _, let := range slices.Backward(r.lets) {
		let.Body, body = body, let
	}
	return body
}

// fitsBudget reports whether e has no more nodes than budget, and defines no column.
func fitsBudget(e plan.Expr, budget *int) bool {
	*budget--
	fits := *budget >= 0 && !definesColumns(e)
	plan.EachArg(e, func(arg plan.Expr) { fits = fits && fitsBudget(arg, budget) })
	return fits
}

func definesColumns(e plan.Expr) bool {
	switch e.(type) {
	case *plan.Subquery, *plan.Let, *plan.AnyElement:
		return true
	}
	return false
}

func isLeaf(e plan.Expr) bool {
	budget := 1
	return fitsBudget(e, &budget) && !plan.IsVolatile(e)
}
