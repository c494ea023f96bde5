package text

import (
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

func concatFuncs() []*function.Func {
	text, bytea := types.Text, types.Bytea
	funcs := []*function.Func{
		{Name: "||", Args: params(text, text), Result: text, Compile: compileJoin, Infallible: true,
			Doc: "Joins two strings, arrays or jsonb values."},
		{Name: "||", Args: params(text, types.AnyNonArray), Result: text, Resolve: resolveAsText, Compile: compileJoin, Infallible: true},
		{Name: "||", Args: params(types.AnyNonArray, text), Result: text, Resolve: resolveAsText, Compile: compileJoin, Infallible: true},
		{Name: "||", Args: params(bytea, bytea), Result: bytea, Compile: compileJoin, Infallible: true},
		{Name: "textcat", Args: params(text, text), Result: text, Compile: compileJoin, Infallible: true, Doc: "Joins two strings."},
	}
	for _, f := range funcs {
		f.Chains = true
	}
	for _, f := range []*function.Func{
		{Name: "concat", Args: params(types.Any), Result: text, Row: concat, Volatility: function.Stable,
			Doc: "Joins the text forms of the arguments that are not NULL."},
		{Name: "concat_ws", Args: params(text, types.Any), Result: text, Row: concatWithSeparator, Volatility: function.Stable,
			Doc: "Joins the text forms of the arguments that are not NULL, with the first between the others."},
		{Name: "num_nulls", Args: params(types.Any), Result: types.Int4, Row: countNulls(true),
			Doc: "Counts the arguments that are NULL."},
		{Name: "num_nonnulls", Args: params(types.Any), Result: types.Int4, Row: countNulls(false),
			Doc: "Counts the arguments that are not NULL."},
	} {
		f.Variadic, f.CalledOnNull, f.Infallible = true, true, true
		funcs = append(funcs, f, function.Spread(f))
	}
	return funcs
}

// resolveAsText casts every argument to text.
func resolveAsText(args []types.Type) ([]types.Type, types.Type, error) {
	texts := make([]types.Type, len(args))
	for i := range texts {
		texts[i] = types.Text
	}
	return texts, types.Text, nil
}

func compileJoin(c *function.Call) (function.Kernel, error) {
	var buffer []byte
	return func(args []*vector.Vector, out *vector.Vector) error {
		joined := buffer
		for i := range out.Len() {
			if out.IsNull(i) {
				continue
			}
			joined = joined[:0]
			for _, arg := range args {
				w := &arg.Views()[i]
				if size := len(joined) + w.Len(); size > types.MaxValueSize {
					return types.CheckSize(size)
				}
				joined = w.Append(joined, arg.Buffers)
			}
			if err := c.Yields(len(joined)); err != nil {
				return err
			}
			out.SetBytes(i, joined)
		}
		buffer = joined
		return nil
	}, nil
}

func concat(c *function.Call, args []types.Value) (types.Value, error) {
	return joinValues(c, c.Args, args, "")
}

func concatWithSeparator(c *function.Call, args []types.Value) (types.Value, error) {
	if args[0].Null {
		return types.Null, nil
	}
	return joinValues(c, c.Args[1:], args[1:], args[0].S)
}

func joinValues(c *function.Call, ts []types.Type, values []types.Value, separator string) (types.Value, error) {
	text, before := c.Buffer(), ""
	for i, v := range values {
		if v.Null {
			continue
		}
		if err := types.CheckSize(len(text) + len(before) + len(v.S)); err != nil {
			return types.Null, err
		}
		text, before = append(text, before...), separator
		if ts[i].Is(types.KindText) {
			text = append(text, v.S...)
		} else {
			text = types.AppendText(text, ts[i], v, &c.Env.Settings)
		}
	}
	return c.Built(text)
}

func countNulls(null bool) function.RowFunc {
	return func(_ *function.Call, args []types.Value) (types.Value, error) {
		n := 0
		for _, v := range args {
			n += vector.Bit(v.Null == null)
		}
		return types.IntValue(n), nil
	}
}
