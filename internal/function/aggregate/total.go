package aggregate

import (
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// totalFuncs returns what the planner finishes an aggregate with, once it has
// computed that aggregate over finer groups. Unlike sum, they keep the type.
func totalFuncs() []*function.Func {
	ownType := func(args []types.Type) []types.Type { return args }
	return []*function.Func{
		{
			Name: "total of sums", Args: []types.Type{types.AnyElement}, Result: types.AnyElement, Infallible: true,
			Resolve: plannerOnly,
			Aggregate: &function.Aggregate{State: ownType, New: func(c *function.Call) function.Accumulator {
				if c.Args[0].Layout() == types.LayoutInt128 {
					return newSum(c, types.Int8)
				}
				return newSum(c, c.Args[0])
			}},
		},
		{
			Name: "total of counts", Args: []types.Type{types.Int8}, Result: types.Int8, Infallible: true,
			Aggregate: &function.Aggregate{State: ownType, New: func(c *function.Call) function.Accumulator {
				return &countTotal{counter: newCounter(c)}
			}},
		},
		{
			Name: "mean of", Args: []types.Type{types.Float8, types.Int8}, Result: types.Float8, Infallible: true,
			Row: func(_ *function.Call, args []types.Value) (types.Value, error) {
				return types.FloatValue(floatMean(args[0].Float(), args[1].N)), nil
			},
		},
	}
}

// plannerOnly is the Resolve hook of a function that trusts the planner with
// the types of its arguments, so that a quoted name must not reach it.
func plannerOnly([]types.Type) ([]types.Type, types.Type, error) {
	return nil, types.Type{}, pgerror.Unsupported("calling a function of the planner's")
}

// countTotal adds up counts, of which an outer join may have made some NULL.
type countTotal struct {
	*counter
	present present[int64]
}

func (c *countTotal) Update(groups []int32, args []*vector.Vector) error {
	groups, counts := c.present.rows(groups, args[0])
	for i, g := range groups {
		c.states[g] += counts[i]
	}
	return nil
}
