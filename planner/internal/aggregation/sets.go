package aggregation

import (
	"cmp"
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/estimate"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// maxSets bounds how deep the shared results are nested.
const maxSets = 64

// CascadeSets computes grouping sets from each other: only the finest reads the
// rows, and every other reads the groups of a set that has all of its keys. It
// applies to any CTE whose readers do nothing but aggregate it.
func CascadeSets(c *rule.Context, root plan.Node) plan.Node {
	return rule.BottomUp(root, func(n plan.Node) plan.Node {
		with, ok := n.(*plan.With)
		if !ok {
			return n
		}
		s := cascade{Context: c, with: with}
		if !s.findReaders() || !s.pays(estimate.New(c, root, with)) {
			return n
		}
		return s.build()
	})
}

// cascade knows keys and calls by the columns that they have in the CTE's definition.
type cascade struct {
	*rule.Context
	with    *plan.With
	keys    []plan.Column
	calls   []plan.AggregateCall
	levels  []*level
	readers map[*plan.Shared]*level
}

// level is the groups of one set of keys, with the result of every call.
type level struct {
	keys   plan.ColumnSet
	parent *level
	uses   int
	// with has the level's plan as its Def. own gives the column there for a key or a call.
	with *plan.With
	own  func(plan.Column) plan.Column
}

// reader is an aggregate of the CTE, perhaps with conditions on its keys between them.
type reader struct {
	*plan.Aggregate
	conds  []plan.Expr
	shared *plan.Shared
}

func (s *cascade) readerAt(n plan.Node) (r reader, ok bool) {
	if r.Aggregate, ok = n.(*plan.Aggregate); !ok {
		return r, false
	}
	input := r.Input
	if f, ok := input.(*plan.Filter); ok && len(r.Keys) > 0 && !slices.ContainsFunc(f.Conds, plan.IsVolatile) {
		_, invariant := rule.Split(r.Keys, rule.HasVariants)
		if plan.Reads(f.Conds...).SubsetOf(plan.SetOf(invariant...)) {
			input, r.conds = f.Input, f.Conds
		}
	}
	r.shared, ok = input.(*plan.Shared)
	return r, ok && r.shared.Key == s.with.Key && allHaveSteps(r.Calls)
}

// inDefinition returns the aggregate as if it read the CTE's own columns.
func (r reader) inDefinition() *plan.Aggregate {
	return plan.MapOperands(r.Aggregate, func(c plan.Column) plan.Column {
		return r.shared.From[plan.IndexOf(r.shared.Cols, c.ID)]
	}).(*plan.Aggregate)
}

// findReaders reports whether every reader is an aggregate.
func (s *cascade) findReaders() bool {
	s.readers = map[*plan.Shared]*level{}
	all, keys := 0, plan.ColumnSet{}
	plan.Walk(s.with.Body, func(n plan.Node) {
		if shared, ok := n.(*plan.Shared); ok && shared.Key == s.with.Key {
			all++
		}
		r, ok := s.readerAt(n)
		if !ok || all >= maxSets {
			return
		}
		a := r.inDefinition()
		for _, call := range a.Calls {
			if indexOfCall(s.calls, call) < 0 {
				s.calls = append(s.calls, firstStep(s.Context, call))
			}
		}
		keys = keys.Union(plan.SetOf(a.Keys...))
		s.readers[r.shared] = s.levelOf(plan.SetOf(a.Keys...))
		s.readers[r.shared].uses++
	})
	s.keys = keys.Pick(s.with.Def.Columns())
	return all == len(s.readers) && all > 1 && len(s.keys) == keys.Len()
}

func (s *cascade) levelOf(keys plan.ColumnSet) *level {
	for _, l := range s.levels {
		if l.keys.SubsetOf(keys) && keys.SubsetOf(l.keys) {
			return l
		}
	}
	s.levels = append(s.levels, &level{keys: keys})
	return s.levels[len(s.levels)-1]
}

// pays reports whether a grouping by all the keys is needed anyway, or leaves few rows.
func (s *cascade) pays(e *estimate.Estimator) bool {
	const minReduction = 4
	rows := e.Rows(s.with.Def)
	return mayReorder(s.calls, rows) && (s.levelOf(plan.SetOf(s.keys...)).uses > 0 ||
		minReduction*e.Rows(&plan.Aggregate{Input: s.with.Def, Keys: s.keys}) <= rows)
}

func (s *cascade) build() plan.Node {
	slices.SortStableFunc(s.levels, func(a, b *level) int { return cmp.Compare(b.keys.Len(), a.keys.Len()) })
	for i, l := range s.levels {
		for _, finer := range s.levels[:i] {
			if l.keys.SubsetOf(finer.keys) {
				l.parent = finer
			}
		}
		if l.parent != nil {
			l.parent.uses++
		}
	}
	for _, l := range s.levels {
		s.define(l)
	}
	body := rule.BottomUp(s.with.Body, func(n plan.Node) plan.Node {
		if r, ok := s.readerAt(n); ok {
			return s.replace(r)
		}
		return n
	})
	for _, l := range slices.Backward(s.levels) {
		if l.uses > 1 {
			l.with.Body, body = body, l.with
		}
	}
	return body
}

func (s *cascade) define(l *level) {
	a := &plan.Aggregate{Input: s.with.Def, Keys: s.keys, Calls: s.calls}
	if l.parent != nil {
		input, finer := s.rowsOf(l.parent)
		a = &plan.Aggregate{Input: input}
		for _, key := range l.keys.Pick(s.keys) {
			a.Keys = append(a.Keys, finer(key))
		}
		for _, call := range s.calls {
			a.Calls = append(a.Calls, secondStep(s.Context, firstStep(s.Context, call), finer(call.Column)))
		}
	}
	known, outputs := (&plan.Aggregate{Keys: l.keys.Pick(s.keys), Calls: s.calls}).Columns(), a.Columns()
	l.with = &plan.With{Key: s.IDs.Next(), Name: s.with.Name, Def: a, Materialize: true}
	l.own = func(c plan.Column) plan.Column { return outputs[plan.IndexOf(known, c.ID)] }
}

// rowsOf returns a plan that yields a level, and its column for each key and call.
func (s *cascade) rowsOf(l *level) (plan.Node, func(plan.Column) plan.Column) {
	if l.uses == 1 {
		return l.with.Def, l.own
	}
	shared, copyOf := read(s.Context, l.with, l.with.Def.Columns())
	return shared, func(c plan.Column) plan.Column { return copyOf(l.own(c)) }
}

func (s *cascade) replace(r reader) plan.Node {
	input, column := s.rowsOf(s.readers[r.shared])
	a, p := r.inDefinition(), &plan.Project{Input: input}
	for i, key := range r.Keys {
		p.Items = append(p.Items, plan.Item{Column: key, Expr: column(a.Keys[i]).Ref()})
	}
	for _, call := range a.Calls {
		p.Items = append(p.Items, plan.Item{
			Column: call.Column, Expr: column(s.calls[indexOfCall(s.calls, call)].Column).Ref(),
		})
	}
	return rule.Where(p, r.conds...)
}
