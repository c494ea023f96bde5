package scan

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/eval"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// bestFirst orders splits so that a top-N is likely to find its rows in the
// first few. Where a table has any order, that is mostly an ascending one.
func (s *Scan) bestFirst(splits []plan.Split) []plan.Split {
	if s.Cutoff != nil && s.Cutoff.Key.Descending {
		splits = slices.Clone(splits)
		slices.Reverse(splits)
	}
	return splits
}

// cutoffState is what one thread has made of the scan's Cutoff.
type cutoffState struct {
	last   *types.Value
	filter *filter
	// bound is the position in the filter list's bounds, or -1.
	bound int
}

// followCutoff brings the filter and the bound of a top-N up to date.
func (r *scanner) followCutoff() error {
	last, state := r.Cutoff.Last(), &r.cutoff
	if last == state.last {
		return nil
	}
	key := r.Cutoff.Key
	op, bound := plan.Le, plan.Bound{Field: fieldOf(r.Node, key.Column), Min: types.Null, Max: *last}
	if key.Descending {
		op, bound.Min, bound.Max = plan.Ge, *last, types.Null
	}
	cond := plan.Expr(&plan.Compare{Op: op, Left: key.Ref(), Right: &plan.Const{T: key.T, Value: *last}})
	// A worker has no table to ask.
	keepsNulls := key.NullsFirst && (r.Node.Table == nil || !r.Node.Table.Stats(r.Task.Context, bound.Field).NotNull)
	if keepsNulls {
		cond = &plan.Or{Args: []plan.Expr{cond, &plan.IsNull{Arg: key.Ref()}}}
	}
	columns := []plan.Column{key.Column}
	predicate, err := eval.NewPredicate(eval.Scope{Context: r.Task.Context, Env: r.Task.Env, Input: columns}, []plan.Expr{cond})
	if err != nil {
		return err
	}
	l := &r.filters
	if state.last == nil {
		state.filter, state.bound = l.add(predicate, columns), -1
		state.filter.optional = true
		l.active = append(l.active, state.filter)
		if !keepsNulls {
			state.bound, l.bounds = len(l.bounds), append(l.bounds, bound)
		}
	}
	if state.last, state.filter.predicate = last, predicate; state.bound >= 0 {
		l.bounds[state.bound] = bound
	}
	return nil
}
