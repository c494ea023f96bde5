package scan

import (
	"cmp"
	"math"
	"slices"

	"github.com/dfd-sql/dfd/internal/eval"
	"github.com/dfd-sql/dfd/internal/exec/keyfilter"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

const (
	// runsPerReview is how often the filters are put in order again.
	runsPerReview = 4
	// A key filter that passes more than this is left out for the rest of the split.
	uselessPassRate = 0.85
)

// filter is the conditions on one set of columns, or a join's key filter.
type filter struct {
	predicate eval.Predicate
	columns   []int
	// cost is roughly the work per row, decoding included.
	cost float64
	// pinned filters can fail, so they run last and in the query's order.
	pinned bool
	// optional filters may be left out.
	optional     bool
	seen, passed float64
}

func (f *filter) record(seen, passed int) {
	f.seen += float64(seen)
	f.passed += float64(passed)
}

// passRate starts from a half, until rows have been seen.
func (f *filter) passRate() float64 { return (f.passed + 1) / (f.seen + 2) }

// rank is the cost of dropping one row.
func (f *filter) rank() float64 { return f.cost / (1 - f.passRate()) }

// filterList is one thread's filters.
type filterList struct {
	node        *plan.Scan
	all, active []*filter
	bounds      []plan.Bound
	// awaited are the key filters that have not been published yet.
	awaited []plan.KeyFilter
	// nothing says that some join can match no row at all.
	nothing bool
}

func newFilterList(task *pipe.Task, node *plan.Scan) (filterList, error) {
	l := filterList{node: node, bounds: staticBounds(node), awaited: slices.Clone(node.KeyFilters)}
	var groups [][]plan.Expr
	var pinned []plan.Expr
	for _, cond := range node.Conds {
		if eval.CanFail(cond, task.Env.Functions) || plan.IsVolatile(cond) {
			pinned = append(pinned, cond)
			continue
		}
		reads := plan.Reads(cond)
		i := slices.IndexFunc(groups, func(group []plan.Expr) bool {
			others := plan.Reads(group[0])
			return reads.SubsetOf(others) && others.SubsetOf(reads)
		})
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], cond)
	}
	free := len(groups)
	for _, cond := range pinned {
		groups = append(groups, []plan.Expr{cond})
	}
	for i, conds := range groups {
		columns := plan.Reads(conds...).Pick(node.Cols)
		predicate, err := eval.NewPredicate(eval.Scope{Context: task.Context, Env: task.Env, Memory: task.Memory, Input: columns}, conds)
		if err != nil {
			return l, err
		}
		l.add(predicate, columns).pinned = i >= free
	}
	return l, nil
}

func (l *filterList) add(predicate eval.Predicate, columns []plan.Column) *filter {
	f := &filter{predicate: predicate, columns: plan.Positions(l.node.Cols, columns)}
	for _, c := range columns {
		f.cost++
		if c.T.Layout() == types.LayoutBytes {
			f.cost += 0.5
		}
	}
	l.all = append(l.all, f)
	return f
}

// startSplit takes in the key filters that have arrived, and gives those that
// were left out another chance. It reports whether any row can pass.
func (l *filterList) startSplit(board keyfilter.Board) bool {
	l.awaited = slices.DeleteFunc(l.awaited, func(k plan.KeyFilter) bool {
		published := board.Lookup(k.ID)
		if published != nil {
			l.addKeyFilter(k.Column, published)
		}
		return published != nil
	})
	for _, f := range l.all {
		// Data is often clustered, so old splits count for little.
		rate := f.passRate()
		f.seen = min(f.seen, 256)
		f.passed = f.seen * rate
	}
	l.active = append(l.active[:0], l.all...)
	return !l.nothing
}

func (l *filterList) addKeyFilter(column plan.Column, published *keyfilter.Filter) {
	if len(published.Parts) == 0 {
		l.nothing = true
		return
	}
	l.add(keyfilter.NewSelector(published), []plan.Column{column}).optional = true
	least, most := published.Bounds()
	var bound plan.Bound
	switch {
	case len(published.Few) > 0:
		bound = boundOfValues(column.T, published.Few)
	case keyfilter.IsInteger(column.T) && least > math.MinInt64:
		bound = plan.Bound{Min: types.IntValue(least), Max: types.IntValue(most)}
	default:
		return
	}
	bound.Field = fieldOf(l.node, column)
	l.bounds = append(l.bounds, bound)
}

// review drops the key filters that do not pay, and runs the best filters first.
func (l *filterList) review() {
	l.active = slices.DeleteFunc(l.active, func(f *filter) bool {
		return f.optional && f.seen > 1024 && f.passRate() > uselessPassRate
	})
	slices.SortStableFunc(l.active, func(a, b *filter) int {
		switch {
		case a.pinned && b.pinned:
			return 0
		case a.pinned:
			return 1
		case b.pinned:
			return -1
		}
		return cmp.Compare(a.rank(), b.rank())
	})
}
