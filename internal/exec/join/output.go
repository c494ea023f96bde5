package join

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// assembler puts batches together from the columns of both sides.
type assembler struct {
	probe, build []source
	marks        []int // where the mark goes
	rows         *vector.Store
	batch        vector.Batch
}

// source is a column of one side that goes into the assembled batch.
type source struct {
	from, to int
	buffer   *vector.Vector
}

func (j *Hash) newAssembler(columns []plan.Column) *assembler {
	return newAssembler(columns, j.probe.columns, j.build.columns, j.rows)
}

func newAssembler(columns, probe, build []plan.Column, rows *vector.Store) *assembler {
	a := &assembler{rows: rows, batch: vector.Batch{Columns: make([]*vector.Vector, len(columns))}}
	for to, c := range columns {
		if from := plan.IndexOf(probe, c.ID); from >= 0 {
			a.probe = append(a.probe, source{from, to, vector.New(c.T)})
		} else if from := plan.IndexOf(build, c.ID); from >= 0 {
			a.build = append(a.build, source{from, to, vector.New(c.T)})
		} else {
			a.marks = append(a.marks, to)
		}
	}
	return a
}

func (a *assembler) gather(sources []source, b *vector.Batch, rows []int32) {
	a.batch.Rows = len(rows)
	for _, s := range sources {
		s.buffer.Gather(b.Columns[s.from], rows)
		a.batch.Columns[s.to] = s.buffer
	}
}

func (a *assembler) share(sources []source, b *vector.Batch) {
	a.batch.Rows = b.Rows
	for _, s := range sources {
		a.batch.Columns[s.to] = b.Columns[s.from]
	}
}

func (a *assembler) pad(sources []source) {
	for _, s := range sources {
		s.buffer.Fill(types.Null, a.batch.Rows)
		a.batch.Columns[s.to] = s.buffer
	}
}

// pairs returns the batch with a row for each pair.
func (a *assembler) pairs(probe *vector.Batch, p *pairs) *vector.Batch {
	if p.once && len(p.probe) == probe.Rows {
		a.share(a.probe, probe)
	} else {
		a.gather(a.probe, probe, p.probe)
	}
	a.gather(a.build, &a.rows.Batch, p.build)
	return &a.batch
}

// partners puts each matched row's partner, and NULLs for the others, beside
// the probe rows that are in the batch already.
func (a *assembler) partners(partners []int32, outcomes []outcome) *vector.Batch {
	if a.rows.Rows == 0 {
		a.pad(a.build)
		return &a.batch
	}
	a.gather(a.build, &a.rows.Batch, partners)
	if !slices.Contains(outcomes, unmatched) {
		return &a.batch
	}
	for _, s := range a.build {
		s.buffer.Const = false
		nulls := s.buffer.MakeNulls()
		for i, o := range outcomes {
			nulls[i] = vector.Bit(nulls[i])|vector.Bit(o == unmatched) != 0
		}
	}
	return &a.batch
}

// mark puts the outcomes, as booleans in marks, beside the rows in the batch.
func (a *assembler) mark(marks *vector.Vector, outcomes []outcome) *vector.Batch {
	marks.Reset(len(outcomes))
	values := marks.Bools()
	for i, o := range outcomes {
		values[i] = o == matched
		if o == unknown {
			marks.MakeNulls()[i] = true
		}
	}
	for _, to := range a.marks {
		a.batch.Columns[to] = marks
	}
	return &a.batch
}

// yieldTracked yields what the outcomes call for, given rows of a tracked side
// that have met all their candidates.
func (p *prober) yieldTracked(t *pipe.Thread, s *side, b *vector.Batch, outcomes []outcome) error {
	a := p.result
	own, other := a.probe, a.build
	if s == &p.build {
		own, other = other, own
	}
	switch {
	case p.node.Kind == plan.MarkJoin:
		if p.node.NullAware {
			p.applyNulls(b.Columns[s.keys[0]], outcomes)
		}
		a.share(own, b)
		return p.out(t, a.mark(p.marks, outcomes))
	case p.node.Kind == plan.AsOfJoin:
		return p.yieldMatched(t, b)
	case p.yieldsProbeRowsOnce():
		a.share(own, b)
		return p.out(t, a.partners(p.partners, outcomes))
	}
	wanted := unmatched
	if p.node.Kind == plan.SemiJoin {
		wanted = matched
	}
	switch p.selected = selectOutcome(p.selected, outcomes, wanted); len(p.selected) {
	case 0:
		return nil
	case b.Rows:
		a.share(own, b)
	default:
		a.gather(own, b, p.selected)
	}
	a.pad(other)
	return p.out(t, &a.batch)
}

func selectOutcome(rows []int32, outcomes []outcome, wanted outcome) []int32 {
	rows = vector.Sized(rows, len(outcomes))
	n := 0
	for i, o := range outcomes {
		rows[n] = int32(i)
		n += vector.Bit(o == wanted)
	}
	return rows[:n]
}

// applyNulls follows the rule of IN: with no match, a NULL on either side
// leaves the answer unknown, unless there was nothing to compare with.
func (p *prober) applyNulls(keys *vector.Vector, outcomes []outcome) {
	rightHasNull := p.right.hasNull.Load()
	if !p.right.hasRow.Load() || !rightHasNull && keys.Nulls == nil {
		return
	}
	for i := range outcomes {
		if rightHasNull || keys.Nulls[i] {
			outcomes[i] = max(outcomes[i], unknown)
		}
	}
}

// finishBuildSide combines what the threads found, and yields the build rows
// that the kind of join calls for.
func (j *Hash) finishBuildSide(probers *pipe.Locals[prober]) error {
	finished := probers.All()
	defer func() {
		for _, p := range probers.All() {
			memory.Free(j.task.Memory, p.buildOutcomes)
		}
	}()
	return j.task.EachBatch(&j.rows.Batch, func(t *pipe.Thread, first int, b *vector.Batch) error {
		p, err := probers.Get(t)
		if err != nil {
			return err
		}
		p.probeOutcomes = vector.Sized(p.probeOutcomes, b.Rows)
		outcomes := p.probeOutcomes
		clear(outcomes)
		var twice outcome
		for _, other := range finished {
			for r, o := range other.buildOutcomes[first:][:b.Rows] {
				twice |= outcomes[r] & o
				outcomes[r] = max(outcomes[r], o)
			}
		}
		if twice != unmatched && j.node.Kind == plan.SingleJoin {
			return errSecondRow()
		}
		return p.yieldTracked(t, &j.build, b, outcomes)
	})
}
