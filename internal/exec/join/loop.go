package join

import (
	"slices"
	"sort"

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
	if l.order, err = memory.Alloc[int32](account, rows); err != nil {
		return nil, err
	}
	for i := range l.order {
		l.order[i] = int32(i)
	}
	if rows >= minSortedRows && j.chooseInequality(l) {
		l.order = slices.DeleteFunc(l.order, func(row int32) bool { return l.values.IsNull(int(row)) })
		slices.SortFunc(l.order, func(a, b int32) int { return l.compare(a, l.values.Value(int(b))) })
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

func (j *Hash) chooseInequality(l *loopLookup) bool {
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
				return true
			}
		}
	}
	return false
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
			value := b.Columns[l.key].Value(i)
			start = sort.Search(len(l.order), func(k int) bool { return !value.Null && l.compare(l.order[k], value) >= 0 })
		}
		if start < len(l.order) {
			c.probe[n], c.build[n] = int32(i), l.order[start]
			n++
		}
	}
	c.truncate(n)
}

func (l *loopLookup) free(account *memory.Account) { memory.Free(account, l.order) }
