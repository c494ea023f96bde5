package window

import (
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/vector"
)

// running computes an aggregate over frames that only grow within a partition.
// It adds each row once, and asks for a result whenever the frame has changed.
type running struct {
	frames      *framer
	accumulator function.Accumulator
	rows        *feeder
	// added is the frame that the accumulator has seen, and one holds its result.
	added span
	one   *vector.Vector
	// results holds the batch's different results, and sources says which is each row's.
	results *vector.Vector
	sources []int32
}

func (r *running) compute(t *pipe.Thread, rows span, out *vector.Vector) error {
	if err := r.frames.find(rows); err != nil {
		return err
	}
	if rows.from == 0 {
		r.added = span{-1, -1}
	}
	r.results.Reset(rows.len())
	r.sources = vector.Sized(r.sources, rows.len())
	count := 0
	for i := range r.sources {
		frame := span{r.frames.start.rows[i], r.frames.end.rows[i]}
		changed := frame != r.added
		if changed {
			if err := r.growTo(t, frame); err != nil {
				return err
			}
		}
		if changed || i == 0 {
			r.results.Set(count, r.one.Value(0))
			count++
		}
		r.sources[i] = int32(count - 1)
	}
	out.Gather(r.results, r.sources)
	return nil
}

func (r *running) growTo(t *pipe.Thread, frame span) error {
	if frame.from != r.added.from {
		r.accumulator.Clear()
		if err := r.accumulator.Grow(1); err != nil {
			return err
		}
		r.added.to = frame.from
	}
	if err := r.rows.add(t, 0, span{r.added.to, frame.to}); err != nil {
		return err
	}
	if err := r.rows.flush(); err != nil {
		return err
	}
	r.added = frame
	r.one.Reset(1)
	if err := r.accumulator.Result(0, r.one); err != nil || len(r.one.Buffers) == 0 {
		return err
	}
	return t.Check() // results that need buffers may be long
}
