package join

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/sort"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// loopLookup serves joins without an equality. All build rows are in one
// chain. If the condition has an inequality between a column of each side, the
// chain is sorted so that the rows which satisfy it are its tail, and a probe
// row starts there.
type loopLookup struct {
	order []int32 // the chain

	bounded bool
	key     int // position in the probe batch
	values  *vector.Vector
	// sign is 1 if matching build values are above the probe's, and -1 if below.
	sign int
}

// minSortedRows is the build size from which a search beats trying every row.
const minSortedRows = 64

func (j *Hash) newLoopIndex() (_ *index, err error) {
	account, rows := j.task.Memory, j.rows.Rows
	l := &loopLookup{}
	idx := &index{lookup: l, exactKey: -1}
	var keys []sort.Key
	if rows >= minSortedRows {
		keys = j.chooseInequality(l)
	}
	err = j.task.Serial(func(t *pipe.Thread) (err error) {
		l.order, err = sort.Order(t, account, &j.rows.Batch, keys)
		return err
	})
	if err != nil {
		return nil, err
	}
	for l.bounded && len(l.order) > 0 && l.values.IsNull(int(l.order[len(l.order)-1])) {
		l.order = l.order[:len(l.order)-1]
	}
	if len(l.order) <= 1 {
		return idx, nil
	}
	if idx.next, err = memory.Alloc[int32](account, rows); err != nil {
		return nil, err
	}
	following := int32(noRow)
	for _, row := range slices.Backward(l.order) {
		idx.next[row], following = following, row
	}
	return idx, nil
}

// chooseInequality bounds l if the condition allows, and returns the order of the chain.
func (j *Hash) chooseInequality(l *loopLookup) []sort.Key {
	for _, cond := range j.node.On {
		c, ok := cond.(*plan.Compare)
		if !ok || c.Op < plan.Lt || c.Op > plan.Ge || c.Left.Type().NeedsKey() {
			continue
		}
		for _, c := range []*plan.Compare{c, {Op: c.Op.Flipped(), Left: c.Right, Right: c.Left}} {
			build, probe := positionOf(c.Left, j.build.columns), positionOf(c.Right, j.probe.columns)
			if build >= 0 && probe >= 0 {
				l.bounded, l.key, l.values = true, probe, j.rows.Columns[build]
				l.sign = 2*vector.Bit(c.Op >= plan.Gt) - 1
				return []sort.Key{{Position: build, Descending: l.sign < 0}}
			}
		}
	}
	return nil
}

func positionOf(e plan.Expr, columns []plan.Column) int {
	if ref, ok := e.(*plan.Ref); ok {
		return plan.IndexOf(columns, ref.ID)
	}
	return -1
}

func (l *loopLookup) compare(row int32, value types.Value) int {
	return l.sign * types.Compare(l.values.Type, l.values.Value(int(row)), value)
}

func (l *loopLookup) find(b *vector.Batch, c *candidates) {
	c.resize(b.Rows)
	n := 0
	for i := range b.Rows {
		start := 0
		if l.bounded {
			if b.Columns[l.key].IsNull(i) {
				continue
			}
			start, _ = slices.BinarySearchFunc(l.order, b.Columns[l.key].Value(i), l.compare)
		}
		if start < len(l.order) {
			c.probe[n], c.build[n] = int32(i), l.order[start]
			n++
		}
	}
	c.truncate(n)
}

func (l *loopLookup) free(account *memory.Account) { memory.Free(account, l.order) }
