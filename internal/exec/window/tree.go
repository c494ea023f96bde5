package window

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

const (
	// fanout is how many nodes of one level a node of the next covers.
	fanout = 4
	// fewNodes is the longest stretch that is not worth a higher level.
	fewNodes = 4 * fanout
)

// tree computes an aggregate over any frames. Its lowest level is the rows,
// and each level above holds the partial states of the one below. A frame is a
// few nodes at each end of each level. The frames of a batch are the groups of
// one accumulator, and climb the levels together, so that it gets whole batches.
//
// Levels are built when a frame first needs them. An aggregate with no partial
// states has only the rows.
type tree struct {
	frames      *framer
	accumulator function.Accumulator
	// levels feed the accumulator.
	levels []*feeder
	// remaining holds, for each level, what is still to be added to each group.
	remaining [][]span

	// builder makes the states of a level; leaves feeds it rows.
	builder function.Merger
	leaves  *feeder
	states  *vector.Batch
}

func (r *tree) compute(t *pipe.Thread, rows span, out *vector.Vector) error {
	if err := r.frames.find(rows); err != nil {
		return err
	}
	if rows.from == 0 {
		r.levels = r.levels[:1]
	}
	r.accumulator.Clear()
	if err := r.accumulator.Grow(rows.len()); err != nil {
		return err
	}
	for piece := range r.frames.pieceCount() {
		spans := r.spans(0, rows.len())
		for i := range spans {
			spans[i] = r.frames.pieces(i)[piece]
		}
		if err := r.add(t, 0, spans); err != nil {
			return err
		}
	}
	out.Reset(rows.len())
	return r.accumulator.Result(0, out)
}

func (r *tree) spans(level, n int) []span {
	if level == len(r.remaining) {
		r.remaining = append(r.remaining, nil)
	}
	r.remaining[level] = vector.Sized(r.remaining[level], n)
	return r.remaining[level]
}

// add gives each group a stretch of a level's nodes, in order: those before the
// first whole node of the next level, then the whole ones, then the rest.
func (r *tree) add(t *pipe.Thread, level int, spans []span) error {
	if r.builder != nil && slices.ContainsFunc(spans, func(s span) bool { return s.len() > fewNodes }) {
		if err := r.addHeads(t, level, spans); err != nil {
			return err
		}
	}
	nodes := r.levels[level]
	for group, s := range spans {
		if err := nodes.add(t, int32(group), s); err != nil {
			return err
		}
	}
	return nodes.flush()
}

// addHeads adds each long span up to the end of its whole nodes, and shortens it so.
func (r *tree) addHeads(t *pipe.Thread, level int, spans []span) error {
	nodes, above := r.levels[level], r.spans(level+1, len(spans))
	for group, s := range spans {
		if above[group] = (span{}); s.len() <= fewNodes {
			continue
		}
		whole := span{(s.from + fanout - 1) / fanout, s.to / fanout}
		if err := nodes.add(t, int32(group), span{s.from, whole.from * fanout}); err != nil {
			return err
		}
		above[group], spans[group].from = whole, whole.to*fanout
	}
	if err := nodes.flush(); err != nil {
		return err
	}
	if level+1 == len(r.levels) {
		if err := r.buildLevel(t); err != nil {
			return err
		}
	}
	return r.add(t, level+1, above)
}

func (r *tree) buildLevel(t *pipe.Thread) error {
	below, count := r.leaves, r.frames.rows.Rows/fanout
	if top := r.levels[len(r.levels)-1]; len(r.levels) > 1 {
		below, count = &feeder{source: top.source, take: r.builder.Merge, gathered: r.states.Like()}, top.source.Rows/fanout
	}
	var columns []types.Type
	for _, c := range r.states.Columns {
		columns = append(columns, c.Type)
	}
	store := r.frames.newScratch(columns)
	for store.Rows < count {
		if err := r.buildStates(t, below, int32(store.Rows), min(count-store.Rows, vector.BatchSize)); err != nil {
			return err
		}
		if err := store.Append(r.states); err != nil {
			return err
		}
	}
	r.levels = append(r.levels, &feeder{source: &store.Batch, take: r.accumulator.(function.Merger).Merge, gathered: r.states.Like()})
	return nil
}

// buildStates makes r.states the states of n nodes, from first on.
func (r *tree) buildStates(t *pipe.Thread, below *feeder, first int32, n int) error {
	r.builder.Clear()
	if err := r.builder.Grow(n); err != nil {
		return err
	}
	for i := range int32(n) {
		if err := below.add(t, i, span{(first + i) * fanout, (first + i + 1) * fanout}); err != nil {
			return err
		}
	}
	if err := below.flush(); err != nil {
		return err
	}
	r.states.Reset(n)
	return r.builder.State(0, r.states.Columns)
}
