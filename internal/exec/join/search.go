package join

import (
	"slices"
	"sync"

	"github.com/dfd-sql/dfd/internal/eval"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/sort"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector"
)

// searchBytesPerRow is about what a search takes for each build row.
const searchBytesPerRow = sort.BytesPerRow + 40

// search is a [plan.Search], with the index that serves it. Threads share it.
//
// Its terms are computed for whole rows, where the query has them computed for pairs that have
// passed the conditions before. So an error in one proves nothing, and only means that the rows
// in question must be joined by the join's keys alone.
type search struct {
	plan.Search
	// buildTerms and probeTerms are the two sides' parts of the terms.
	buildTerms, probeTerms terms
	// nullsEqual has an element for each equality, and ops the relation of the
	// build value to the probe value for each inequality.
	nullsEqual []bool
	ops        []plan.CompareOp
	// equalities are the terms that an index may only approximate, and rest the conditions that are no terms.
	equalities, rest []plan.Expr

	// prepare builds what follows, when a probe row first needs it.
	prepare func() error
	// values has the operands of the build rows that can match, and rows their numbers.
	values *vector.Store
	rows   []int32
	// byKeys is nil if the operands could not be computed, and ranges also without an inequality.
	byKeys *index
	ranges *rangeIndex
}

// terms is what a search asks of the rows of one side.
type terms struct {
	filters, keys, bounds []plan.Expr
}

func (t *terms) compile(scope eval.Scope) (eval.Predicate, *eval.Projection, error) {
	filter, err := eval.NewPredicate(scope, t.filters)
	if err != nil {
		return nil, nil, err
	}
	operands, err := eval.NewProjection(scope, slices.Concat(t.keys, t.bounds))
	return filter, operands, err
}

// plannedSearches returns those of the plan, or the one that an as-of join always needs.
func plannedSearches(node *plan.Join) []plan.Search {
	if !node.Kind.IsAsOf() {
		return node.Searches
	}
	nearest := &plan.Compare{Op: node.AsOf.Op, Left: node.AsOf.Left, Right: node.AsOf.Right}
	return []plan.Search{{Conds: append([]plan.Expr{nearest}, node.On...), Terms: []int{0}}}
}

func (j *Hash) newSearch(planned plan.Search) *search {
	s := &search{Search: planned}
	build, probe := plan.SetOf(j.build.columns...), plan.SetOf(j.probe.columns...)
	for _, equality := range j.equalities() {
		s.addTerm(equality, build, probe)
	}
	for _, i := range planned.Terms {
		s.addTerm(planned.Conds[i], build, probe)
	}
	for i, cond := range planned.Conds {
		if !slices.Contains(planned.Terms, i) {
			s.rest = append(s.rest, cond)
		}
	}
	s.prepare = sync.OnceValue(func() error { return s.index(j) })
	return s
}

func (s *search) addTerm(term plan.Expr, build, probe plan.ColumnSet) {
	switch reads := plan.Reads(term); {
	case !reads.Intersects(build):
		s.probeTerms.filters = append(s.probeTerms.filters, term)
		return
	case !reads.Intersects(probe):
		s.buildTerms.filters = append(s.buildTerms.filters, term)
		return
	}
	c := *term.(*plan.Compare)
	if !plan.Reads(c.Left).Intersects(build) {
		c = plan.Compare{Op: c.Op.Flipped(), Left: c.Right, Right: c.Left}
	}
	if c.Op.IsInequality() {
		s.ops = append(s.ops, c.Op)
		s.buildTerms.bounds = append(s.buildTerms.bounds, c.Left)
		s.probeTerms.bounds = append(s.probeTerms.bounds, c.Right)
		return
	}
	s.nullsEqual, s.equalities = append(s.nullsEqual, c.Op == plan.NotDistinct), append(s.equalities, term)
	s.buildTerms.keys = append(s.buildTerms.keys, c.Left)
	s.probeTerms.keys = append(s.probeTerms.keys, c.Right)
}

func (s *search) index(j *Hash) error {
	err := j.task.Serial(func(t *pipe.Thread) error { return s.collect(t, j) })
	if eval.IsDataError(err) {
		return nil
	} else if err != nil {
		return err
	}
	s.values.Compact()
	count := len(s.nullsEqual)
	keys := keySet{j.task, &vector.Batch{Rows: s.values.Rows, Columns: s.values.Columns[:count]}, s.nullsEqual}
	if s.byKeys, err = keys.newIndex(); err != nil || len(s.ops) == 0 || s.values.Rows == 0 {
		return err
	}
	heads, err := keys.findHeads(s.byKeys)
	if err != nil {
		return err
	}
	defer memory.Free(j.task.Memory, heads)
	s.ranges, err = newRangeIndex(j.task, heads, s.values.Columns[count:], s.ops)
	return err
}

// collect computes the operands of the build rows, and keeps those that can match.
func (s *search) collect(t *pipe.Thread, j *Hash) error {
	filter, operands, err := s.buildTerms.compile(j.scope(j.build.columns))
	if err != nil {
		return err
	}
	var columns []plan.Column
	for _, e := range slices.Concat(s.buildTerms.keys, s.buildTerms.bounds) {
		columns = append(columns, plan.Column{T: e.Type()})
	}
	s.values = vector.NewStore(j.task.Memory, plan.TypesOf(columns))
	var next int32
	var kept pairs
	return pipe.Emit(t, &j.rows.Batch, func(_ *pipe.Thread, b *vector.Batch) error {
		first := next
		next += int32(b.Rows)
		passed, err := filter.Select(b)
		if err != nil || len(passed) == 0 {
			return err
		}
		values, err := operands.Eval(b)
		if err != nil {
			return err
		}
		kept.resize(len(passed))
		for i, row := range passed {
			kept.probe[i], kept.build[i] = row, first+row
		}
		for i, column := range values.Columns {
			if i >= len(s.nullsEqual) || !s.nullsEqual[i] {
				kept.dropMarked(column.Nulls)
			}
		}
		before := len(s.rows)
		if s.rows, err = memory.Extend(j.task.Memory, s.rows, before+len(kept.build)); err != nil {
			return err
		}
		copy(s.rows[before:], kept.build)
		return s.values.AppendRows(values, kept.probe)
	})
}

func (s *search) free(account *memory.Account) {
	memory.Free(account, s.rows)
	if s.values != nil {
		s.values.Free()
	}
	if s.byKeys != nil {
		s.byKeys.free(account)
	}
	if s.ranges != nil {
		s.ranges.free(account)
	}
}

// searcher is one thread's part of a search.
type searcher struct {
	*search
	filter   eval.Predicate
	operands *eval.Projection
	// unsettled tests the pairs that the index gives, and whole those that the join's keys give.
	// They are nil until the search is prepared.
	unsettled, whole *pairFilter
}

// runSearch joins a batch by one search.
func (p *prober) runSearch(t *pipe.Thread, b *vector.Batch, s *searcher) error {
	passed, err := s.filter.Select(b)
	if err == nil && len(passed) == 0 {
		return nil
	}
	if s.whole == nil {
		if err := p.startSearch(t, s); err != nil {
			return err
		}
	}
	if s.byKeys != nil && s.values.Rows == 0 {
		return nil
	}
	var values *vector.Batch
	if err == nil {
		values, err = s.operands.Eval(b)
	}
	if err != nil && !eval.IsDataError(err) {
		return err
	}
	if err != nil || s.byKeys == nil {
		return p.followKeys(t, b, s.whole)
	}
	chains, keys := &p.chains, len(s.nullsEqual)
	p.keys.Rows, p.keys.Columns = b.Rows, append(p.keys.Columns[:0], values.Columns[:keys]...)
	s.byKeys.lookup.find(&p.keys, chains)
	if len(passed) < b.Rows {
		chains.dropMarked(p.markOthers(passed, b.Rows))
	}
	p.dropFinishedChains()
	if s.ranges != nil {
		s.ranges.enter(&chains.pairs, p.cursor, values.Columns[keys:])
	}
	return p.follow(t, b, s.unsettled, func(found *pairs, share int) {
		if s.ranges != nil {
			s.ranges.unroll(&chains.pairs, found, p.cursor, share)
		} else {
			s.byKeys.unroll(&chains.pairs, found, share)
		}
		if len(s.rows) < p.rows.Rows {
			vector.Gather(found.build, s.rows, found.build)
		}
	})
}

func (p *prober) startSearch(t *pipe.Thread, s *searcher) (err error) {
	if err := t.Block(s.prepare); err != nil {
		return err
	}
	if s.byKeys != nil {
		if s.unsettled, err = p.newPairFilter(s.byKeys.unproven(s.equalities), s.rest); err != nil {
			return err
		}
	}
	s.whole, err = p.newPairFilter(p.index.unproven(p.equalities()), s.Conds)
	return err
}

// markOthers marks the rows of a batch that are not listed.
func (p *prober) markOthers(listed []int32, rows int) []bool {
	p.others = vector.Sized(p.others, rows)
	for i := range p.others {
		p.others[i] = true
	}
	for _, row := range listed {
		p.others[row] = false
	}
	return p.others
}
