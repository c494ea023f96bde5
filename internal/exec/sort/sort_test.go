package sort

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var keyTypes = []types.Type{types.Bool, types.Int4, types.Int8, types.Float8, types.Fixed(38, 0), types.Text, types.Interval}

// randomValue draws from about 2^spread values, so that a small spread gives ties.
func randomValue(r *rand.Rand, t types.Type, spread int) types.Value {
	n := int64(r.Uint64()) >> (64 - spread)
	switch t.Kind {
	case types.KindBool:
		return types.BoolValue(n < 0)
	case types.KindInt4:
		return types.IntValue(int32(n))
	case types.KindFloat8:
		return types.FloatValue([]float64{float64(n), -float64(n), math.NaN(), math.Inf(-1)}[r.IntN(4)])
	case types.KindNumeric:
		return types.Int128Value(types.Int128{Lo: uint64(n), Hi: n >> 62})
	case types.KindText:
		return types.TextValue(strings.Repeat("a", r.IntN(spread/2+2)) + []string{"", "\x00", "b", "\xff"}[n&3])
	case types.KindInterval:
		return types.IntervalValue(datetime.Interval{Days: int32(n), Micros: datetime.Day * r.Int64N(2)})
	}
	return types.IntValue(n)
}

// problem is some rows to sort. Their last column numbers them.
type problem struct {
	columns []plan.Column
	keys    []plan.SortKey
	rows    *vector.Batch
}

func randomProblem(r *rand.Rand, rows int) problem {
	var ids plan.IDs
	p := problem{rows: &vector.Batch{Rows: rows}}
	add := func(t types.Type, value func(i int) types.Value) plan.Column {
		values := make([]types.Value, rows)
		for i := range values {
			values[i] = value(i)
		}
		p.columns, p.rows.Columns = append(p.columns, ids.Column("", t)), append(p.rows.Columns, vector.Of(t, values...))
		return p.columns[len(p.columns)-1]
	}
	for range 1 + r.IntN(3) {
		t, spread, nulls := keyTypes[r.IntN(len(keyTypes))], []int{1, 4, 20, 64}[r.IntN(4)], r.IntN(3)
		column := add(t, func(int) types.Value {
			v := randomValue(r, t, spread)
			v.Null = r.IntN(5) < nulls
			return v
		})
		p.keys = append(p.keys, plan.SortKey{Column: column, Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0})
	}
	add(types.Int4, types.IntValue[int])
	return p
}

// sorted returns the numbers of some rows in the order that comparing them gives.
func (p problem) sorted(from, to int) (order []int32) {
	for i := from; i < to; i++ {
		order = append(order, int32(i))
	}
	slices.SortStableFunc(order, func(i, j int32) int {
		for k, key := range p.keys {
			a, b := p.rows.Columns[k].Value(int(i)), p.rows.Columns[k].Value(int(j))
			order := (vector.Bit(a.Null) - vector.Bit(b.Null)) * (1 - 2*vector.Bit(key.NullsFirst))
			if !a.Null && !b.Null {
				order = types.Compare(key.T, a, b) * (1 - 2*vector.Bit(key.Descending))
			}
			if order != 0 {
				return order
			}
		}
		return 0
	})
	return order
}

func (p problem) sort(task *pipe.Task, limit int) pipe.Operator {
	node := &plan.Sort{Keys: p.keys, Limit: int64(limit)}
	return New(task, node, p.columns, nil, pipe.OperatorFunc(func(out pipe.Sink) error {
		return task.Serial(func(t *pipe.Thread) error { return pipe.Emit(t, p.rows, out) })
	}))
}

func newTask(ctx context.Context, pool *memory.Pool) *pipe.Task {
	return &pipe.Task{Context: ctx, Memory: pool.Open(), Scheduler: pipe.NewScheduler(3)}
}

func rowNumbers(op pipe.Operator) (numbers []int32, err error) {
	err = op.Run(func(_ *pipe.Thread, b *vector.Batch) error {
		numbers = append(numbers, b.Columns[len(b.Columns)-1].Int32s()...)
		return nil
	})
	return numbers, err
}

func TestSortAndTopAgreeWithComparison(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		rows := []int{r.IntN(40), r.IntN(500), r.IntN(6000)}[seed%3]
		if seed%50 == 0 {
			rows += stride // enough to be sorted in parallel
		}
		p, pool := randomProblem(r, rows), memory.NewPool(1<<30)
		want := p.sorted(0, rows)
		for _, limit := range []int{0, 1, 1 + r.IntN(1000)} {
			got, err := rowNumbers(p.sort(newTask(t.Context(), pool), limit))
			if err != nil || limit > 0 && !slices.Equal(got, want[:min(limit, rows)]) || limit == 0 && !slices.Equal(got, want) {
				t.Fatalf("seed %d, limit %d: wrong order by %v (error %v)", seed, limit, p.keys, err)
			}
			if pool.Used() != 0 {
				t.Fatalf("seed %d, limit %d: %d bytes are still held", seed, limit, pool.Used())
			}
		}
	}
}

func TestALoneIntegerColumnIsSorted(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 2))
		column := vector.New(types.Int8)
		column.Reset([]int{r.IntN(40), r.IntN(3000), r.IntN(2 * stride)}[seed%3])
		want, spread := column.Int64s(), r.IntN(64)
		for i := range want {
			// Magnitudes that vary make buckets of very different sizes.
			want[i] = int64(r.Uint64()) >> r.IntN(spread+1)
		}
		key := plan.Column{ID: 1, T: types.Int8}
		rows := &vector.Batch{Rows: len(want), Columns: []*vector.Vector{column}}
		p, pool := problem{[]plan.Column{key}, []plan.SortKey{{Column: key}}, rows}, memory.NewPool(1<<30)
		var got []int64
		err := p.sort(newTask(t.Context(), pool), 0).Run(func(_ *pipe.Thread, b *vector.Batch) error {
			got = append(got, b.Columns[0].Int64s()...)
			return nil
		})
		slices.Sort(want)
		if err != nil || !slices.Equal(got, want) || pool.Used() != 0 {
			t.Fatalf("seed %d: wrong order, or %d bytes still held (error %v)", seed, pool.Used(), err)
		}
	}
}

func TestMergeAgreesWithComparison(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 1))
		p := randomProblem(r, r.IntN(3000))
		var streams []Stream
		for from := 0; from < p.rows.Rows; {
			to := min(from+r.IntN(2000), p.rows.Rows)
			rest, batch := p.sorted(from, to), p.rows.Like()
			streams, from = append(streams, func(*pipe.Thread) (*vector.Batch, error) {
				if len(rest) == 0 {
					return nil, nil
				}
				batch.Gather(p.rows, rest[:min(len(rest), r.IntN(300))])
				rest = rest[batch.Rows:]
				return batch, nil
			}), to
		}
		got, err := rowNumbers(Merge(newTask(t.Context(), memory.NewPool(0)), p.columns, p.keys, streams))
		if err != nil || !slices.Equal(got, p.sorted(0, p.rows.Rows)) {
			t.Fatalf("seed %d: wrong order by %v (error %v)", seed, p.keys, err)
		}
	}
}

func TestSortStops(t *testing.T) {
	p := randomProblem(rand.New(rand.NewPCG(1, 2)), 10000)
	if _, err := rowNumbers(p.sort(newTask(t.Context(), memory.NewPool(1<<16)), 0)); pgerror.CodeOf(err) != pgerror.OutOfMemory {
		t.Errorf("with too little memory, the error is %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	err := p.sort(newTask(ctx, memory.NewPool(1<<30)), 0).Run(func(*pipe.Thread, *vector.Batch) error {
		cancel()
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("once cancelled, the error is %v", err)
	}
}
