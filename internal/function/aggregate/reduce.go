package aggregate

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Reduce returns the aggregate that joins the values that are not NULL with an operator,
// which must be associative. Their type must be of [types.LayoutBytes].
func Reduce(operator function.RowFunc) *function.Aggregate {
	return &function.Aggregate{
		State: slices.Clone[[]types.Type],
		New: func(c *function.Call) function.Accumulator {
			return &reducer{picker: newPicker(c, earliest), call: c, operator: operator}
		},
	}
}

// reducer holds each group's result so far, as a picker holds its choice.
type reducer struct {
	*picker
	call     *function.Call
	operator function.RowFunc
	pair     [2]types.Value
}

func (r *reducer) Update(groups []int32, args []*vector.Vector) (err error) {
	for i, group := range groups {
		value := args[0].Value(i)
		if value.Null {
			continue
		}
		if r.states[group] {
			r.pair = [2]types.Value{types.BytesValue(r.held[0].get(int(group))), value}
			if value, err = r.operator(r.call, r.pair[:]); err != nil {
				return err
			}
		}
		r.key = append(r.key[:0], value.S...)
		if err := r.held[0].set(int(group), r.key); err != nil {
			return err
		}
		r.states[group] = true
	}
	return nil
}

func (r *reducer) Merge(groups []int32, states []*vector.Vector) error {
	return r.Update(groups, states)
}
