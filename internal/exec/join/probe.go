package join

import (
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

	chains   candidates
	unrolled pairs

	condition      eval.Predicate // nil if every candidate matches
	conditionInput *assembler
	test           *eval.Projection
	testInput      *assembler
	result         *assembler

	// The outcomes of the current batch, and of all build rows on this thread.
	probeOutcomes, buildOutcomes []outcome
	// partners, for a join that yields each probe row just once, is the build
	// row beside it.
	partners []int32
	// done marks the probe rows whose further matches could change nothing.
	done     []bool
	selected []int32
	marks    *vector.Vector
}

func (j *Hash) newProber(out pipe.Sink) (_ *prober, err error) {
	p := &prober{Hash: j, out: out, result: j.newAssembler(j.output), marks: vector.New(types.Bool)}
	if conds := j.conditions(); len(conds) > 0 {
		var scope eval.Scope
		scope, p.conditionInput = j.scopeOf(conds...)
		if p.condition, err = eval.NewPredicate(scope, conds); err != nil {
			return nil, err
		}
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
	return eval.Scope{Context: j.task.Context, Env: j.task.Env, Memory: j.task.Memory, Input: columns}, j.newAssembler(columns)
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
	p.index.lookup.find(b, &p.chains)
	for first := true; len(p.chains.probe) > 0; first = false {
		found := p.nextPairs(first)
		if p.condition != nil {
			passed, err := p.condition.Select(p.conditionInput.pairs(b, found))
			if err != nil {
				return err
			}
			found.keep(passed)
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
	if !p.probe.tracked {
		return nil
	}
	return p.yieldTracked(t, &p.probe, b, p.probeOutcomes)
}

func (p *prober) startBatch(rows int) {
	if p.node.Kind == plan.InnerJoin {
		return
	}
	p.probeOutcomes, p.done = vector.Sized(p.probeOutcomes, rows), vector.Sized(p.done, rows)
	clear(p.probeOutcomes)
	clear(p.done)
	if p.yieldsProbeRowsOnce() {
		p.partners = vector.Sized(p.partners, rows)
		clear(p.partners)
	}
}

// nextPairs takes up to a batch of candidates off the chains, the same number from each.
func (p *prober) nextPairs(first bool) *pairs {
	chains, found, next := &p.chains.pairs, &p.unrolled, p.index.next
	if next == nil {
		*chains, *found = *found, *chains
		chains.truncate(0)
		found.once = true
		return found
	}
	share := vector.BatchSize / len(chains.probe)
	if first && p.probe.tracked && p.stopsAtFirstMatch() {
		share = 1 // the first candidate usually settles it
	}
	found.resize(share * len(chains.probe))
	n, open := 0, 0
	for i, probeRow := range chains.probe {
		buildRow := chains.build[i]
		for end := n + share; n < end && buildRow != noRow; n++ {
			found.probe[n], found.build[n] = probeRow, buildRow
			buildRow = next[buildRow]
		}
		chains.probe[open], chains.build[open] = probeRow, buildRow
		open += vector.Bit(buildRow != noRow)
	}
	chains.truncate(open)
	found.truncate(n)
	found.once = share == 1
	return found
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
			p.done[row] = outcomes[row] == matched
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
