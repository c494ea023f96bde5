package usertype

import (
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func enumFuncs() []*function.Func {
	one, two := []types.Type{types.AnyEnum}, []types.Type{types.AnyEnum, types.AnyEnum}
	funcs := []*function.Func{
		{Name: "enum_first", Args: one, Result: types.AnyEnum, Row: enumEnd(0), Doc: "The first value of an enum."},
		{Name: "enum_last", Args: one, Result: types.AnyEnum, Row: enumEnd(1), Doc: "The last value of an enum."},
		{Name: "enum_range", Args: one, Result: types.AnyArray, Row: enumRange,
			Doc: "The values of an enum in their order: all of them, or those from one to another."},
		{Name: "enum_range", Args: two, Result: types.AnyArray, Row: enumRange},
	}
	for _, f := range funcs {
		f.CalledOnNull, f.Volatility = true, function.Stable
	}
	return funcs
}

// enumEnd returns the first label for 0, and the last for 1.
func enumEnd(end int) function.RowFunc {
	return func(c *function.Call, _ []types.Value) (types.Value, error) {
		labels := c.Result.Definition().Labels
		if len(labels) == 0 {
			return types.Null, pgerror.New(pgerror.ObjectNotInPrerequisiteState, "enum %s contains no values", c.Result)
		}
		label := labels[end*(len(labels)-1)]
		return types.TextValue(label), c.Env.Settings.UserTypes().CheckLabel(c.Result, label)
	}
}

func enumRange(c *function.Call, args []types.Value) (types.Value, error) {
	enum := c.Result.Element()
	labels := enum.Definition().Labels
	first, last := 0, len(labels)-1
	if len(args) == 2 && !args[0].Null {
		first, _ = enum.Rank(args[0].S)
	}
	if len(args) == 2 && !args[1].Null {
		last, _ = enum.Rank(args[1].S)
	}
	var values []types.Value
	for _, label := range labels[first:max(first, last+1)] {
		if err := c.Env.Settings.UserTypes().CheckLabel(enum, label); err != nil {
			return types.Null, err
		}
		values = append(values, types.TextValue(label))
	}
	return types.ArrayValue(values)
}
