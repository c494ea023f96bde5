package sort

import (
	"cmp"
	"slices"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/spill"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/vector"
)

// BytesPerRow is what to add to the size of each row when asking whether memory
// is tight. With the margin in that question, it covers the entries of the sort.
const BytesPerRow = 24

// buffer holds one thread's share of a sort's input. Under a limit it now and
// then drops all but the best rows, and from then on turns away those that are
// no better than the last one kept.
type buffer struct {
	job
	rows *vector.Store
	// runs are the earlier rows, sorted and on disk.
	runs []*spill.Rows

	// bound is nil until then.
	bound *bound
}

func newBuffer(j job) *buffer {
	return &buffer{job: j, rows: vector.NewStore(j.task.Memory, j.columns)}
}

func (b *buffer) add(t *pipe.Thread, batch *vector.Batch) error {
	return pipe.InPieces(t, batch, pipe.PieceBytes, b.addPiece)
}

func (b *buffer) addPiece(t *pipe.Thread, batch *vector.Batch) (err error) {
	if b.bound != nil {
		err = b.rows.AppendRows(batch, b.bound.better(batch))
	} else {
		err = b.rows.Append(batch)
	}
	if err == nil && b.task.IsTight((b.rows.Size()+BytesPerRow*b.rows.Rows)*b.task.Threads()) {
		return b.spillRun(t)
	}
	// Waiting until half the rows can go keeps the total work linear.
	const leastDropped = 256
	if err != nil || b.rows.Rows-b.limit < max(b.limit, leastDropped) {
		return err
	}
	return b.prune(t)
}

func (b *buffer) prune(t *pipe.Thread) error {
	order, err := Order(t, b.task.Memory, &b.rows.Batch, b.keys)
	if err != nil {
		return err
	}
	defer memory.Free(b.task.Memory, order)
	best := vector.NewStore(b.task.Memory, b.columns)
	for rows := range slices.Chunk(order[:b.limit], stride) {
		if err := t.Check(); err != nil {
			return err
		}
		if err := best.AppendRows(&b.rows.Batch, rows); err != nil {
			return err
		}
	}
	b.rows.Free()
	if b.rows = best; len(b.keys) > 0 {
		b.bound = cmp.Or(b.bound, &bound{keys: b.keys})
		b.bound.set(&best.Batch, b.limit-1)
		b.cutoff.Tighten(best.Columns[b.keys[0].Position].Value(b.limit - 1))
	}
	return nil
}
