package system

import (
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

func sequenceFuncs() []*function.Func {
	funcs := []*function.Func{
		{Name: "nextval", Args: args(types.RegClass), Compile: compileNextValue, Doc: "Advances a sequence, and returns its new value."},
		{
			Name: "currval", Args: args(types.RegClass), Stepwise: true, Doc: "The value that a sequence last gave this session.",
			Row: func(c *function.Call, args []types.Value) (types.Value, error) {
				value, err := c.Env.Session.Sequences().CurrentValue(c.Context, args[0].ObjectID())
				return types.IntValue(value), err
			},
		},
		{
			Name: "lastval", Stepwise: true, Doc: "The value that any sequence last gave this session.",
			Row: func(c *function.Call, _ []types.Value) (types.Value, error) {
				value, err := c.Env.Session.Sequences().LastValue(c.Context)
				return types.IntValue(value), err
			},
		},
		{
			Name: "setval", Args: args(types.RegClass, types.Int8, types.Bool), Defaults: []string{"true"},
			Doc: "Sets a sequence's value, which nextval returns next if the third argument is false.",
			Row: func(c *function.Call, args []types.Value) (types.Value, error) {
				return args[1], c.Env.Session.Sequences().SetValue(c.Context, args[0].ObjectID(), args[1].N, args[2].Bool())
			},
		},
	}
	for _, f := range funcs {
		f.Result, f.Volatility, f.Local = types.Int8, function.Volatile, true
	}
	return funcs
}

// compileNextValue draws at once for each run of rows that name one sequence.
func compileNextValue(c *function.Call) (function.Kernel, error) {
	return func(args []*vector.Vector, out *vector.Vector) error {
		names, values := args[0], out.Int64s()
		for from, to := 0, 1; from < len(values); from, to = to, to+1 {
			if out.IsNull(from) {
				continue
			}
			for to < len(values) && !out.IsNull(to) && names.String(to) == names.String(from) {
				to++
			}
			if err := c.Env.Session.Sequences().NextValues(c.Context, names.Value(from).ObjectID(), values[from:to]); err != nil {
				return err
			}
		}
		return nil
	}, nil
}
