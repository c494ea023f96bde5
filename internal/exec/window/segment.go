package window

import (
	"bytes"
	"slices"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/vector"
)

// segment is some whole partitions, in order, with the columns that calls read.
// Its vectors stay the same objects from one load to the next.
type segment struct {
	account *memory.Account
	zone    datetime.Zone
	node    *plan.Window
	columns []plan.Column
	// positions says where in the input the columns are.
	positions []int
	rows      *vector.Store

	partitions, peers runs
	// differs marks the rows that start a run.
	differs []bool
	// nonNulls has an entry for each call that ignores NULLs.
	nonNulls []*nonNullRows
	// scratch holds stores that evaluators fill for the current rows.
	scratch []*vector.Store
}

// runs divides rows into stretches of neighbours.
type runs struct {
	// of gives the run of each row, and starts the first row of each run and of one more.
	of, starts []int32
}

// around returns the run that holds a row.
func (r *runs) around(row int32) span { return span{r.starts[r.of[row]], r.starts[r.of[row]+1]} }

func newSegment(task *pipe.Task, node *plan.Window, input []plan.Column) *segment {
	columns := plan.Operands(node).Pick(input)
	return &segment{
		account: task.Memory, zone: task.Env.Settings.TimeZone,
		node: node, columns: columns, positions: plan.Positions(input, columns),
		rows: vector.NewStore(task.Memory, plan.TypesOf(columns)),
	}
}

// column returns the vector that holds c, or nil if c is no column.
func (s *segment) column(c plan.Column) *vector.Vector {
	if c.ID == 0 {
		return nil
	}
	return s.rows.Columns[plan.IndexOf(s.columns, c.ID)]
}

// newScratch returns a store that lasts until the next load.
func (s *segment) newScratch(columns []types.Type) *vector.Store {
	s.scratch = append(s.scratch, vector.NewStore(s.account, columns))
	return s.scratch[len(s.scratch)-1]
}

func (s *segment) load(t *pipe.Thread, input *vector.Batch, order []int32) (err error) {
	s.rows.Clear()
	s.freeScratch()
	if s.differs, err = memory.ExtendZeroed(s.account, s.differs[:0], len(order)); err != nil {
		return err
	}
	operands := new(vector.Batch).Pick(input, s.positions)
	for rows := range slices.Chunk(order, vector.BatchSize) {
		if err := t.Check(); err != nil {
			return err
		}
		if err := s.rows.AppendRows(operands, rows); err != nil {
			return err
		}
	}
	for _, n := range s.nonNulls {
		if err := n.load(s.account); err != nil {
			return err
		}
	}
	if err := s.divide(t, &s.partitions, s.node.PartitionBy); err != nil {
		return err
	}
	var keys []plan.Column
	for _, key := range s.node.OrderBy {
		keys = append(keys, key.Column)
	}
	return s.divide(t, &s.peers, keys)
}

// divide makes r the runs of rows that agree in keys, and in all keys given before.
func (s *segment) divide(t *pipe.Thread, r *runs, keys []plan.Column) (err error) {
	n := s.rows.Rows
	for _, key := range keys {
		v, pair := s.column(key), vector.New(key.T)
		for from := 1; from < n; from += vector.BatchSize {
			if err := t.Check(); err != nil {
				return err
			}
			to := min(from+vector.BatchSize, n)
			pair.Slice(v, from-1, to)
			markChanges(s.differs[from:to], pair)
		}
	}
	if r.of, err = memory.Extend(s.account, r.of[:0], n); err != nil {
		return err
	}
	if r.starts, err = memory.Extend(s.account, r.starts[:0], n+1); err != nil {
		return err
	}
	s.differs[0] = true
	count := 0
	for row, differs := range s.differs {
		r.starts[count] = int32(row)
		count += vector.Bit(differs)
		r.of[row] = int32(count - 1)
	}
	r.starts[count] = int32(n)
	return nil
}

// markChanges sets marks[i] where rows i and i+1 of v are distinct.
func markChanges(marks []bool, v *vector.Vector) {
	switch v.Type.Layout() {
	case types.LayoutBool:
		markUnequal(marks, v.Bools(), v.Nulls)
	case types.LayoutInt32:
		markUnequal(marks, v.Int32s(), v.Nulls)
	case types.LayoutInt64:
		markUnequal(marks, v.Int64s(), v.Nulls)
	case types.LayoutInt128:
		markUnequal(marks, v.Int128s(), v.Nulls)
	case types.LayoutFloat64:
		for i, floats := 0, v.Float64s(); i < len(marks); i++ {
			marks[i] = marks[i] || types.FloatKey(floats[i]) != types.FloatKey(floats[i+1]) && !v.IsNull(i)
		}
	case types.LayoutBytes:
		markUnequalStrings(marks, v)
	}
	if v.Nulls != nil {
		markUnequal(marks, v.Nulls, nil)
	}
}

func markUnequal[T comparable](marks []bool, values []T, nulls []bool) {
	for i := range marks {
		marks[i] = vector.Bit(marks[i])|vector.Bit(values[i] != values[i+1])&vector.Bit(nulls == nil || !nulls[i]) != 0
	}
}

func markUnequalStrings(marks []bool, v *vector.Vector) {
	var a, b []byte
	views, needsKey := v.Views(), v.Type.NeedsKey()
	for i := range marks {
		if marks[i] || v.IsNull(i) || v.IsNull(i+1) || vector.EqualViews(&views[i], v.Buffers, &views[i+1], v.Buffers) {
			continue
		}
		if needsKey {
			a, b = types.AppendKey(a[:0], v.Type, v.Value(i)), types.AppendKey(b[:0], v.Type, v.Value(i+1))
		}
		marks[i] = !needsKey || !bytes.Equal(a, b)
	}
}

func (s *segment) freeScratch() {
	for _, store := range s.scratch {
		store.Free()
	}
	s.scratch = s.scratch[:0]
}

func (s *segment) free() {
	s.rows.Free()
	s.freeScratch()
	memory.Free(s.account, s.differs)
	for _, n := range s.nonNulls {
		n.free(s.account)
	}
	for _, numbers := range [][]int32{s.partitions.of, s.partitions.starts, s.peers.of, s.peers.starts} {
		memory.Free(s.account, numbers)
	}
}
