package window

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/builtin"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// digest is an aggregate whose result shows which rows it saw, and in what order.
type digest struct{ sums, powers []int64 }

const digestBase = 1000003

func (d *digest) Grow(n int) error {
	for len(d.sums) < n {
		d.sums, d.powers = append(d.sums, 0), append(d.powers, 1)
	}
	return nil
}

func (d *digest) Clear() { d.sums, d.powers = d.sums[:0], d.powers[:0] }

func (d *digest) Update(groups []int32, args []*vector.Vector) error {
	for i, g := range groups {
		d.sums[g], d.powers[g] = d.sums[g]*digestBase+args[0].Int64s()[i], d.powers[g]*digestBase
	}
	return nil
}

func (d *digest) Merge(groups []int32, states []*vector.Vector) error {
	for i, g := range groups {
		power := states[1].Int64s()[i]
		d.sums[g], d.powers[g] = d.sums[g]*power+states[0].Int64s()[i], d.powers[g]*power
	}
	return nil
}

func (d *digest) Result(first int, out *vector.Vector) error {
	copy(out.Int64s(), d.sums[first:])
	return nil
}

func (d *digest) State(first int, out []*vector.Vector) error {
	copy(out[1].Int64s(), d.powers[first:])
	return d.Result(first, out[0])
}

func digestFunc(mergeable bool) *function.Func {
	a := &function.Aggregate{New: func(*function.Call) function.Accumulator { return &digest{} }}
	if mergeable {
		a.State = func([]types.Type) []types.Type { return []types.Type{types.Int8, types.Int8} }
	}
	return &function.Func{Name: "digest", Aggregate: a}
}

// row is an input row. Its id counts from 1, and nullKey stands for a NULL key.
type row struct{ id, partition, key int64 }

const nullKey = -1

// scenario is a window over some rows, and knows its answers by the definitions.
type scenario struct {
	rows                   []row
	descending, nullsFirst bool
	frame                  plan.Frame
	offsets                [2]int64
}

func randomScenario(r *rand.Rand, n int) scenario {
	s := scenario{descending: r.IntN(2) == 0, nullsFirst: r.IntN(2) == 0}
	partitions, keys := 1+r.Int64N(4), 2+r.Int64N(int64(n)+1)
	for i := range n {
		s.rows = append(s.rows, row{int64(i + 1), r.Int64N(partitions), max(r.Int64N(keys)-keys/8-1, nullKey)})
	}
	s.frame.Unit, s.frame.Exclude = plan.FrameUnit(r.IntN(3)), plan.FrameExclusion(max(r.IntN(6)-2, 0))
	s.frame.Start.Kind = plan.BoundKind(r.IntN(4))
	s.frame.End.Kind = max(s.frame.Start.Kind, plan.BoundKind(1+r.IntN(4)))
	s.offsets = [2]int64{r.Int64N(1 << r.IntN(9)), r.Int64N(1 << r.IntN(9))}
	return s
}

// place is where a row's key lies along the order.
func (s scenario) place(r row) int64 {
	if r.key == nullKey {
		return 1 << 40 * int64(1-2*vector.Bit(s.nullsFirst))
	}
	return r.key * int64(1-2*vector.Bit(s.descending))
}

// frames calls f with the ids in each row's frame.
func (s scenario) frames(f func(current row, ids []int64)) {
	rows := slices.Clone(s.rows)
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(s.place(a), s.place(b)) })
	var ids []int64
	for partition := range int64(4) {
		rows := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.partition != partition })
		measures, group := make([]int64, len(rows)), int64(0)
		for i, r := range rows {
			group += int64(vector.Bit(i > 0 && r.key != rows[i-1].key))
			measures[i] = [...]int64{plan.FrameRows: int64(i), plan.FrameRange: s.place(r), plan.FrameGroups: group}[s.frame.Unit]
		}
		for i, current := range rows {
			least := measures[i] + [...]int64{-1 << 50, -s.offsets[0], 0, s.offsets[0]}[s.frame.Start.Kind]
			most := measures[i] + [...]int64{0, -s.offsets[1], 0, s.offsets[1], 1 << 50}[s.frame.End.Kind]
			if current.key == nullKey && s.frame.Unit == plan.FrameRange {
				least, most = min(least, measures[i]), max(most, measures[i])
			}
			ids = ids[:0]
			for j, r := range rows {
				excluded := [...]bool{false, i == j, r.key == current.key, r.key == current.key && i != j}[s.frame.Exclude]
				if least <= measures[j] && measures[j] <= most && !excluded {
					ids = append(ids, r.id)
				}
			}
			f(current, ids)
		}
	}
}

// answers are a digest, a filtered digest with no states, first_value and last_value.
type answers [4]int64

func (s scenario) want() []answers {
	all := make([]answers, len(s.rows))
	s.frames(func(current row, ids []int64) {
		a := &all[current.id-1]
		for _, id := range ids {
			if a[0] = a[0]*digestBase + id; id%3 == 0 {
				a[1] = a[1]*digestBase + id
			}
			a[2], a[3] = ids[0], id
		}
	})
	return all
}

func (s scenario) operator(task *pipe.Task) *operator {
	var ids plan.IDs
	var columns []plan.Column
	input := &vector.Batch{Rows: len(s.rows)}
	column := func(t types.Type, get func(row) int64) plan.Column {
		values := make([]types.Value, len(s.rows))
		for i, r := range s.rows {
			values[i] = types.Value{N: get(r), Null: get(r) == nullKey}
		}
		columns, input.Columns = append(columns, ids.Column("", t)), append(input.Columns, vector.Of(t, values...))
		return columns[len(columns)-1]
	}
	id := []plan.Column{column(types.Int8, func(r row) int64 { return r.id })}
	filter := column(types.Bool, func(r row) int64 { return 1 - r.id%3 })
	node := &plan.Window{
		PartitionBy: []plan.Column{column(types.Int4, func(r row) int64 { return r.partition - 1 })},
		OrderBy:     []plan.SortKey{{Column: column(types.Int4, func(r row) int64 { return r.key }), Descending: s.descending, NullsFirst: s.nullsFirst}},
	}
	s.frame.Start.Offset = column(types.Int8, func(row) int64 { return s.offsets[0] })
	s.frame.End.Offset = column(types.Int8, func(row) int64 { return s.offsets[1] })
	for _, f := range []*function.Func{digestFunc(true), digestFunc(false), builtin.Table().Named("first_value")[0], builtin.Table().Named("last_value")[0]} {
		node.Calls = append(node.Calls, plan.WindowCall{Column: ids.Column("", types.Int8), Func: f, Args: id, Frame: s.frame})
	}
	node.Calls[1].Filter = filter
	op, _ := New(task, node, columns, pipe.OperatorFunc(func(out pipe.Sink) error {
		return task.Serial(func(t *pipe.Thread) error { return pipe.Emit(t, input, out) })
	}))
	return op.(*operator)
}

func TestFramesFollowTheirDefinition(t *testing.T) {
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 0))
		n := r.IntN(300)
		if seed%25 == 0 {
			n += vector.BatchSize
		}
		s, pool := randomScenario(r, n), memory.NewPool(1<<30)
		op := s.operator(&pipe.Task{Context: t.Context(), Env: &function.Env{}, Memory: pool.Open(), Scheduler: pipe.NewScheduler(2)})
		op.segmentRows = []int{7, segmentRows}[r.IntN(2)]
		var mu sync.Mutex
		got, count := make([]answers, n), 0
		err := op.Run(func(_ *pipe.Thread, b *vector.Batch) error {
			mu.Lock()
			defer mu.Unlock()
			count += b.Rows
			for i, id := range b.Columns[0].Int64s() {
				for call, v := range b.Columns[len(op.columns):] {
					got[id-1][call] = v.Value(i).N
				}
			}
			return nil
		})
		about := fmt.Sprintf("seed %d, frame %v with offsets %v", seed, s.frame, s.offsets)
		if err != nil || count != n || pool.Used() != 0 {
			t.Fatalf("%s: %d of %d rows, %d bytes held, error %v", about, count, n, pool.Used(), err)
		}
		for i, want := range s.want() {
			if got[i] != want {
				t.Fatalf("%s: row %v has %v, want %v", about, s.rows[i], got[i], want)
			}
		}
	}
}
