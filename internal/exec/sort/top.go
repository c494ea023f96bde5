package sort

import (
	"bytes"
	"slices"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/spill"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// buffer holds one thread's share of a sort's input. Under a limit it now and
// then drops all but the best rows, and from then on turns away those whose
// first key is worse than the last one kept.
type buffer struct {
	job
	rows *vector.Store
	// runs are the earlier rows, sorted and on disk.
	runs []*spill.Rows

	bounded bool
	// The bound is the first key of the last row kept: NULL, a word or a string.
	boundIsNull bool
	boundWord   uint64
	boundBytes  []byte

	words  []uint64
	passes []bool
	picked []int32
	key    []byte
	flat   vector.Vector
}

func newBuffer(j job) *buffer {
	return &buffer{job: j, rows: vector.NewStore(j.task.Memory, j.columns)}
}

func (b *buffer) add(t *pipe.Thread, batch *vector.Batch) (err error) {
	if b.bounded {
		err = b.rows.AppendRows(batch, b.candidates(batch.Columns[b.keys[0].Position]))
	} else {
		err = b.rows.Append(batch)
	}
	if err == nil && b.file != nil && b.task.IsTight(b.rows.Size()*b.task.Threads()) {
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
		b.setBound(best.Columns[b.keys[0].Position], b.limit-1)
	}
	return nil
}

func (b *buffer) setBound(v *vector.Vector, row int) {
	switch b.bounded, b.boundIsNull = true, v.IsNull(row); {
	case b.boundIsNull:
	case v.Type.Layout() == types.LayoutBytes:
		b.boundBytes = append(b.boundBytes[:0], b.keyBytes(v, row)...)
	default:
		b.words = vector.Sized(b.words, 1)
		loadRoughWords(b.words, v, row)
		b.boundWord = b.words[0]
	}
}

// candidates returns the rows whose first key is no worse than the bound.
func (b *buffer) candidates(v *vector.Vector) []int32 {
	key := b.keys[0]
	b.passes = vector.Sized(b.passes, v.Len())
	switch {
	case b.boundIsNull:
		for i := range b.passes {
			b.passes[i] = !key.NullsFirst
		}
	case v.Type.Layout() == types.LayoutBytes:
		b.testStrings(v.Flat(&b.flat), key)
	default:
		b.words = vector.Sized(b.words, v.Len())
		loadRoughWords(b.words, v, 0)
		flip := key.flip()
		passes, bound := b.passes[:len(b.words)], b.boundWord^flip
		for i, word := range b.words {
			passes[i] = word^flip <= bound
		}
	}
	for i, null := range v.Nulls {
		if null {
			b.passes[i] = key.NullsFirst || b.boundIsNull
		}
	}
	b.picked = vector.Select(b.picked, b.passes, true)
	return b.picked
}

func (b *buffer) testStrings(v *vector.Vector, key Key) {
	worse := 1 - 2*vector.Bit(key.Descending)
	if !v.Type.NeedsKey() {
		bound, buffers := vector.MakeView(b.boundBytes, 0, 0, len(b.boundBytes)), [][]byte{b.boundBytes}
		for i, views := 0, v.Views(); i < len(views); i++ {
			b.passes[i] = vector.CompareViews(&views[i], v.Buffers, &bound, buffers) != worse
		}
		return
	}
	for i := range b.passes {
		b.passes[i] = !v.IsNull(i) && bytes.Compare(b.keyBytes(v, i), b.boundBytes) != worse
	}
}

func (b *buffer) keyBytes(v *vector.Vector, row int) []byte {
	if !v.Type.NeedsKey() {
		return v.Bytes(row)
	}
	b.key = types.AppendKey(b.key[:0], v.Type, v.Value(row))
	return b.key
}
