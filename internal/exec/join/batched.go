package join

import (
	"cmp"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector"
)

// OuterRows are the left rows that the right side of a batched lateral join runs for.
type OuterRows struct {
	Columns []plan.Column
	Rows    *vector.Batch
}

// joinBatched runs the right side for as many left rows at a time as keep its result small.
func (r *runner) joinBatched(t *pipe.Thread, b *vector.Batch) error {
	return r.pacer.Each(b, func(b *vector.Batch) (bytes int, err error) {
		allowed, err := r.guard.Select(b)
		if err != nil {
			return 0, err
		}
		r.rows.Clear()
		if len(allowed) > 0 {
			r.allowed.Gather(b, allowed)
			if err := r.runRight(t, r.node.Right, &OuterRows{r.left, r.allowed}); err != nil {
				return 0, err
			}
		}
		if err := r.sortByOwner(len(allowed)); err != nil {
			return 0, err
		}
		owner := 0
		for row := range int32(b.Rows) {
			var found span
			if owner < len(allowed) && allowed[owner] == row {
				found = span{r.starts[owner], r.starts[owner+1]}
				owner++
			}
			if err := r.add(t, b, row, found); err != nil {
				return 0, err
			}
		}
		return r.rows.Size(), cmp.Or(r.flush(t, b), t.Check())
	})
}

// sortByOwner lists the right rows in the order of their left rows, by a stable counting sort.
func (r *runner) sortByOwner(leftRows int) (err error) {
	if r.order, err = memory.Extend(r.task.Memory, r.order[:0], r.rows.Rows); err != nil {
		return err
	}
	// Each count starts two places on, and filling in the order moves it back by one.
	r.starts = vector.Sized(r.starts, leftRows+2)
	clear(r.starts)
	owners := r.rows.Columns[plan.IndexOf(r.right, r.node.Owner.ID)].Int32s()
	for _, owner := range owners {
		r.starts[owner+2]++
	}
	for i := range leftRows {
		r.starts[i+2] += r.starts[i+1]
	}
	for row, owner := range owners {
		r.order[r.starts[owner+1]] = int32(row)
		r.starts[owner+1]++
	}
	return nil
}

// rightRow returns where in the store a place in a span is.
func (r *runner) rightRow(place int32) int32 {
	if r.node.IsBatched() {
		return r.order[place]
	}
	return place
}
