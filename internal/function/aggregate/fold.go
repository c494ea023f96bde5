package aggregate

import (
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Fold describes an aggregate whose state is a small value that holds no
// pointers. The zero S stands for no rows. Rows with a NULL are skipped.
type Fold[S any] struct {
	Add func(s *S, args []types.Value) error
	// AddAll, if set, takes the place of Add, for a whole batch of floats without NULLs.
	AddAll func(states []S, groups []int32, args [][]float64) error
	// Merge adds the rows behind other, of which there may be none.
	Merge  func(s, other *S) error
	Result func(s *S) (types.Value, error)
}

// Aggregate returns f as a mergeable aggregate, whose State is the bytes of S.
func (f Fold[S]) Aggregate() *function.Aggregate {
	return &function.Aggregate{State: stateOf(types.Bytea), New: func(c *function.Call) function.Accumulator {
		return &folder[S]{perGroup: perGroup[S]{account: c.Memory}, fold: f, row: make([]types.Value, len(c.Args))}
	}}
}

type folder[S any] struct {
	perGroup[S]
	fold    Fold[S]
	row     []types.Value
	partial [1]S

	// The rows without a NULL, for AddAll.
	nulls        []bool
	kept, groups []int32
	floats       [][]float64
	buffers      [][]float64
}

func (f *folder[S]) Update(groups []int32, args []*vector.Vector) error {
	if f.fold.AddAll != nil {
		return f.addAll(groups, args)
	}
rows:
	for i, g := range groups {
		for j, arg := range args {
			if f.row[j] = arg.Value(i); f.row[j].Null {
				continue rows
			}
		}
		if err := f.fold.Add(&f.states[g], f.row); err != nil {
			return err
		}
	}
	return nil
}

func (f *folder[S]) addAll(groups []int32, args []*vector.Vector) error {
	f.floats, f.nulls = f.floats[:0], vector.Sized(f.nulls, len(groups))
	clear(f.nulls)
	hasNulls := false
	for _, arg := range args {
		f.floats = append(f.floats, arg.Float64s()[:len(groups)])
		if arg.Nulls != nil {
			hasNulls = true
			vector.Or(f.nulls, arg.Nulls[:len(groups)])
		}
	}
	if !hasNulls {
		return f.fold.AddAll(f.states, groups, f.floats)
	}
	f.kept = vector.Select(f.kept, f.nulls, false)
	f.groups, f.buffers = vector.Sized(f.groups, len(f.kept)), vector.Sized(f.buffers, len(args))
	vector.Gather(f.groups, groups, f.kept)
	for i, values := range f.floats {
		f.buffers[i] = vector.Sized(f.buffers[i], len(f.kept))
		vector.Gather(f.buffers[i], values, f.kept)
	}
	return f.fold.AddAll(f.states, f.groups, f.buffers)
}

func (f *folder[S]) Result(first int, out *vector.Vector) error {
	for i := range out.Len() {
		value, err := f.fold.Result(&f.states[first+i])
		if err != nil {
			return err
		}
		out.Set(i, value)
	}
	return nil
}

func (f *folder[S]) State(first int, out []*vector.Vector) error {
	for i := range out[0].Len() {
		out[0].SetBytes(i, bytesOf(f.states[first+i:][:1]))
	}
	return nil
}

func (f *folder[S]) Merge(groups []int32, states []*vector.Vector) error {
	for i, g := range groups {
		copy(bytesOf(f.partial[:]), states[0].Bytes(i))
		if err := f.fold.Merge(&f.states[g], &f.partial[0]); err != nil {
			return err
		}
	}
	return nil
}
