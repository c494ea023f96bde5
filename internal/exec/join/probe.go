package join

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/eval"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// outcome is what a row has found so far. A later match can only raise it.
type outcome uint8

const (
	unmatched outcome = iota
	unknown           // a mark join's test was NULL
	matched
)

// prober is one thread's part of a hash join.
type prober struct {
	*Hash
	out pipe.Sink

	keys     vector.Batch
	chains   candidates
	unrolled pairs
	// Without searchers, condition tests the candidates of the join's keys.
	condition *pairFilter
	searchers []*searcher
	cursor    *rangeCursor
	others    []bool
	// credit is how many more pairs may be tried in place of the searches, while trying is set.
	credit int
	trying bool

	test      *eval.Projection
	testInput *assembler
	result    *assembler

	// The outcomes of the current batch, and of all build rows on this thread.
	probeOutcomes, buildOutcomes []outcome
	// partners, for a join that yields each probe row just once, is the build
	// row beside it.
	partners []int32
	// done marks the probe rows whose further matches could change nothing.
	done []bool
	// best is the highest outcome that further matches can give.
	best     outcome
	selected []int32
	marks    *vector.Vector
}

func (j *Hash) newProber(out pipe.Sink) (_ *prober, err error) {
	p := &prober{Hash: j, out: out, result: j.newAssembler(j.output), marks: vector.New(types.Bool)}
	if p.condition, err = j.newPairFilter(j.index.unproven(j.equalities()), j.node.On); err != nil {
		return nil, err
	}
	for _, shared := range j.searches {
		s := &searcher{search: shared}
		if s.filter, s.operands, err = s.probeTerms.compile(j.scope(j.probe.columns)); err != nil {
			return nil, err
		}
		p.searchers = append(p.searchers, s)
	}
	if len(j.searches) > 0 {
		p.cursor = &rangeCursor{}
		p.credit, p.trying = j.rows.Rows/j.task.Threads(), !j.node.Kind.YieldsRight()
	}
	if j.node.Test != nil {
		var scope eval.Scope
		scope, p.testInput = j.scopeOf(j.node.Test)
		if p.test, err = eval.NewProjection(scope, []plan.Expr{j.node.Test}); err != nil {
			return nil, err
		}
	}
	if j.build.tracked {
		p.buildOutcomes, err = memory.Zeroed[outcome](j.task.Memory, j.rows.Rows)
	}
	return p, err
}

func (j *Hash) scopeOf(exprs ...plan.Expr) (eval.Scope, *assembler) {
	reads := plan.Reads(exprs...)
	columns := append(reads.Pick(j.probe.columns), reads.Pick(j.build.columns)...)
	return j.scope(columns), j.newAssembler(columns)
}

func (j *Hash) scope(input []plan.Column) eval.Scope {
	return eval.Scope{Context: j.task.Context, Env: j.task.Env, Memory: j.task.Memory, Input: input}
}

// pairFilter drops the pairs that fail some conditions.
type pairFilter struct {
	predicate eval.Predicate // nil if there are none
	input     *assembler
}

func (j *Hash) newPairFilter(equalities, others []plan.Expr) (f *pairFilter, err error) {
	f = &pairFilter{}
	if conds := slices.Concat(equalities, others); len(conds) > 0 {
		var scope eval.Scope
		scope, f.input = j.scopeOf(conds...)
		f.predicate, err = eval.NewPredicate(scope, conds)
	}
	return f, err
}

func (f *pairFilter) apply(probe *vector.Batch, found *pairs) error {
	if f.predicate == nil {
		return nil
	}
	passed, err := f.predicate.Select(f.input.pairs(probe, found))
	if err == nil {
		found.keep(passed)
	}
	return err
}

// yieldsProbeRowsOnce reports whether the output is the probe rows, in their
// order, each beside one build row or none.
func (j *Hash) yieldsProbeRowsOnce() bool {
	kind := j.node.Kind
	return j.probe.isLeft && (kind == plan.SingleJoin || kind.IsAsOf() || kind == plan.LeftJoin && j.index.next == nil)
}

// stopsAtFirstMatch reports whether a probe row can be done before its chain is.
func (j *Hash) stopsAtFirstMatch() bool { return !j.node.Kind.YieldsRight() || j.node.Kind.IsAsOf() }

func (p *prober) join(t *pipe.Thread, b *vector.Batch) error {
	p.startBatch(b.Rows)
	if err := p.findMatches(t, b); err != nil || !p.probe.tracked {
		return err
	}
	return p.yieldTracked(t, &p.probe, b, p.probeOutcomes)
}

// findMatches puts off the searches of a join that asks only whether there is a match. One of the first
// candidates often settles that, so it tries those until they have cost as much as an index would.
func (p *prober) findMatches(t *pipe.Thread, b *vector.Batch) error {
	if len(p.searchers) == 0 {
		return p.followKeys(t, b, p.condition)
	}
	if p.trying {
		const triesPerRow = 3
		p.credit += triesPerRow * b.Rows
		if err := p.followKeys(t, b, p.condition); err != nil || p.credit >= 0 {
			return err
		}
		p.trying = false
	}
	for _, s := range p.searchers {
		if s.Unknown && p.best == matched {
			p.settleForUnknown()
		}
		if p.stopsAtFirstMatch() && !slices.Contains(p.done, false) {
			break
		}
		if err := p.runSearch(t, b, s); err != nil {
			return err
		}
	}
	return nil
}

// settleForUnknown is called once no pair is left that could make a mark true.
func (p *prober) settleForUnknown() {
	p.best = unknown
	for row, o := range p.probeOutcomes {
		p.done[row] = o >= unknown
	}
}

// followKeys joins a batch by the index of the join's keys.
func (p *prober) followKeys(t *pipe.Thread, b *vector.Batch, condition *pairFilter) error {
	p.index.lookup.find(p.keys.Pick(b, p.probe.keys), &p.chains)
	return p.follow(t, b, condition, func(found *pairs, share int) { p.index.unroll(&p.chains.pairs, found, share) })
}

// follow takes candidates off the chains until they end, a batch at a time and the same number from each.
func (p *prober) follow(t *pipe.Thread, b *vector.Batch, condition *pairFilter, unroll func(*pairs, int)) error {
	for first := true; len(p.chains.probe) > 0 && (!p.trying || p.credit >= 0); first = false {
		share := vector.BatchSize / len(p.chains.probe)
		if first && p.probe.tracked && p.stopsAtFirstMatch() {
			share = 1 // the first candidate usually settles it
		}
		found := &p.unrolled
		found.resize(share * len(p.chains.probe))
		found.once = share == 1
		unroll(found, share)
		p.credit -= len(found.probe)
		if err := condition.apply(b, found); err != nil {
			return err
		}
		if len(found.probe) > 0 {
			if err := p.accept(t, b, found); err != nil {
				return err
			}
		}
		p.dropFinishedChains()
		if err := t.Check(); err != nil {
			return err
		}
	}
	return nil
}

func (p *prober) startBatch(rows int) {
	if p.node.Kind == plan.InnerJoin {
		return
	}
	p.probeOutcomes, p.done = vector.Sized(p.probeOutcomes, rows), vector.Sized(p.done, rows)
	clear(p.probeOutcomes)
	clear(p.done)
	p.best = matched
	if p.yieldsProbeRowsOnce() {
		p.partners = vector.Sized(p.partners, rows)
		clear(p.partners)
	}
}

func (p *prober) dropFinishedChains() {
	if p.stopsAtFirstMatch() {
		p.chains.dropMarked(p.done)
	}
}

// accept takes pairs that satisfy the join's condition.
func (p *prober) accept(t *pipe.Thread, b *vector.Batch, found *pairs) error {
	switch {
	case p.test != nil:
		return p.noteTests(b, found)
	case !p.node.Kind.YieldsRight():
		p.noteExistence(found)
		return nil
	case p.node.Kind.IsAsOf():
		p.noteNearest(found)
		return nil
	}
	if err := p.noteMatches(found); err != nil || p.skipPairs {
		return err
	}
	if p.yieldsProbeRowsOnce() {
		for i, row := range found.probe {
			p.partners[row] = found.build[i]
		}
		return nil
	}
	return p.out(t, p.result.pairs(b, found))
}

func errSecondRow() error {
	return pgerror.New(pgerror.CardinalityViolation, "more than one row returned by a subquery used as an expression")
}

func (p *prober) noteMatches(found *pairs) error {
	var second bool
	if p.probe.tracked {
		second = markMatched(p.probeOutcomes, found.probe)
	}
	if p.build.tracked {
		second = markMatched(p.buildOutcomes, found.build)
	}
	if second && p.node.Kind == plan.SingleJoin {
		return errSecondRow()
	}
	return nil
}

// markMatched reports whether any of the rows had been matched already.
func markMatched(outcomes []outcome, rows []int32) bool {
	var before outcome
	for _, row := range rows {
		before |= outcomes[row]
		outcomes[row] = matched
	}
	return before != unmatched
}

func (p *prober) noteExistence(found *pairs) {
	switch {
	case p.probe.tracked:
		for _, row := range found.probe {
			p.probeOutcomes[row], p.done[row] = matched, true
		}
	case len(p.node.On) > 0 || p.index.next == nil:
		markMatched(p.buildOutcomes, found.build)
	default:
		// With nothing but keys to compare, a probe row that meets a matched
		// build row is following an equal one down the same chain.
		for i, row := range found.build {
			p.done[found.probe[i]] = p.buildOutcomes[row] == matched
			p.buildOutcomes[row] = matched
		}
	}
}

func (p *prober) noteTests(b *vector.Batch, found *pairs) error {
	results, err := p.test.Eval(p.testInput.pairs(b, found))
	if err != nil {
		return err
	}
	outcomes, rows := p.buildOutcomes, found.build
	if p.probe.tracked {
		outcomes, rows = p.probeOutcomes, found.probe
	}
	for i, row := range rows {
		outcomes[row] = max(outcomes[row], outcomeOf(results.Columns[0], i))
		if p.probe.tracked {
			p.done[row] = outcomes[row] >= p.best
		}
	}
	return nil
}

func outcomeOf(test *vector.Vector, row int) outcome {
	if test.IsNull(row) {
		return unknown
	}
	return matched * outcome(vector.Bit(test.Bools()[row]))
}
