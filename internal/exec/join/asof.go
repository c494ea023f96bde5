package join

import (
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/vector"
)

// noteNearest gives each probe row the first of its matches, which a [rangeIndex] gives nearest first.
func (p *prober) noteNearest(found *pairs) {
	for i, row := range found.probe {
		if !p.done[row] {
			p.partners[row], p.probeOutcomes[row], p.done[row] = found.build[i], matched, true
		}
	}
}

// yieldMatched yields the probe rows that have a partner, each beside it.
func (p *prober) yieldMatched(t *pipe.Thread, b *vector.Batch) error {
	p.selected = selectOutcome(p.selected, p.probeOutcomes, matched)
	if len(p.selected) == 0 {
		return nil
	}
	vector.Gather(p.partners, p.partners, p.selected)
	return p.out(t, p.result.pairs(b, &pairs{probe: p.selected, build: p.partners[:len(p.selected)], once: true}))
}
