package aggregate

import (
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

func countFuncs() []*function.Func {
	count := &function.Aggregate{
		New:   func(c *function.Call) function.Accumulator { return newCounter(c) },
		State: stateOf(types.Int8),
	}
	return []*function.Func{
		{Name: "count", Result: types.Int8, Infallible: true, Aggregate: count},
		{
			Name: "count", Args: []types.Type{types.Any}, Result: types.Int8, Resolve: resolveTo(types.Int8),
			Infallible: true, Aggregate: count,
			Doc: "The number of rows, or of values that are not NULL.",
		},
		{
			Name: "count_if", Args: []types.Type{types.Bool}, Result: types.Int8, Infallible: true,
			Aggregate: &function.Aggregate{
				New:   func(c *function.Call) function.Accumulator { return &trueCounter{counter: newCounter(c)} },
				State: count.State,
			},
			Doc: "The number of values that are true.",
		},
	}
}

// counter counts the rows whose argument, if there is one, is not NULL.
type counter struct{ perGroup[int64] }

func newCounter(c *function.Call) *counter { return &counter{perGroup[int64]{account: c.Memory}} }

func (c *counter) Update(groups []int32, args []*vector.Vector) error {
	counts := c.states
	switch {
	case len(args) > 0 && args[0].Nulls != nil:
		c.countPresent(groups, args[0].Nulls[:len(groups)])
	case len(counts) == 1:
		counts[0] += int64(len(groups))
	case worthLanes(len(counts), len(groups)):
		c.countInLanes(groups)
	default:
		for _, g := range groups {
			counts[g]++
		}
	}
	return nil
}

func (c *counter) countPresent(groups []int32, nulls []bool) {
	counts := c.states
	if len(counts) == 1 {
		n := 0
		for _, null := range nulls {
			n += vector.Bit(!null)
		}
		counts[0] += int64(n)
		return
	}
	for i, g := range groups {
		counts[g] += int64(vector.Bit(!nulls[i]))
	}
}

func (c *counter) countInLanes(groups []int32) {
	var l lanes
	for ; len(groups) >= laneCount; groups = groups[laneCount:] {
		l[0][groups[0]&(fewGroups-1)]++
		l[1][groups[1]&(fewGroups-1)]++
		l[2][groups[2]&(fewGroups-1)]++
		l[3][groups[3]&(fewGroups-1)]++
	}
	for _, g := range groups {
		c.states[g]++
	}
	for g := range c.states {
		c.states[g] += l[0][g] + l[1][g] + l[2][g] + l[3][g]
	}
}

func (c *counter) Result(first int, out *vector.Vector) error {
	copy(out.Int64s(), c.wanted(first, out))
	return nil
}

func (c *counter) State(first int, out []*vector.Vector) error { return c.Result(first, out[0]) }

func (c *counter) Merge(groups []int32, states []*vector.Vector) error {
	counts, partial := c.states, states[0].Int64s()[:len(groups)]
	for i, g := range groups {
		counts[g] += partial[i]
	}
	return nil
}

// trueCounter counts the rows whose argument is true.
type trueCounter struct {
	*counter
	present present[bool]
}

func (c *trueCounter) Update(groups []int32, args []*vector.Vector) error {
	groups, values := c.present.rows(groups, args[0])
	for i, g := range groups {
		c.states[g] += int64(vector.Bit(values[i]))
	}
	return nil
}
