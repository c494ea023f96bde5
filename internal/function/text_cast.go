package function

import (
	"cmp"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
	"github.com/dfd-sql/dfd/internal/vector"
)

// CompileTextCast makes the kernel of a cast that prints its argument and
// parses the text as the result.
func CompileTextCast(c *Call) (Kernel, error) {
	from, to := c.Args[0], c.Result
	if (to.Is(types.KindText) || to.Is(types.KindVarchar)) && to.Mod == 0 {
		return printKernel(c), nil
	}
	if from.Is(types.KindText) && to == types.JSON {
		return checkJSON, nil
	}
	parse := parser(c)
	if from.Category() == types.CategoryString {
		return withPlainIntegers(to, RowKernel(c, parse)), nil
	}
	codec := types.CodecOf(from)
	return RowKernel(c, func(c *Call, args []types.Value) (_ types.Value, err error) {
		args[0], err = c.Built(codec.AppendText(c.Buffer(), args[0], &c.Env.Settings))
		if err != nil {
			return types.Null, err
		}
		return parse(c, args)
	}), nil
}

// printKernel prints short values one after another, and makes their views afterwards.
// Reading back what has only just been written would stall the processor.
func printKernel(c *Call) Kernel {
	const longest = 256 // of the values that stay in text
	var text []byte
	var ends []int
	return func(args []*vector.Vector, out *vector.Vector) error {
		printer := vector.NewPrinter(args[0], c.Args[0], &c.Env.Settings)
		printed := text[:0]
		ends = vector.Sized(ends, out.Len())
		for i := range ends {
			start := len(printed)
			if !out.IsNull(i) {
				printed = printer.Append(printed, i)
			}
			if size := len(printed) - start; size > longest {
				if err := cmp.Or(types.CheckSize(size), c.Yields(size)); err != nil {
					return err
				}
				out.SetBytes(i, printed[start:])
				printed = printed[:start]
			}
			ends[i] = len(printed)
		}
		text = printed
		index, views, start := out.AddBuffer(printed), out.Views(), 0
		for i, end := range ends {
			if end > start {
				views[i] = vector.MakeView(printed, index, start, end-start)
			}
			start = end
		}
		return nil
	}
}

// checkJSON casts text to json, which keeps it as it is.
func checkJSON(args []*vector.Vector, out *vector.Vector) error {
	out.ShareBuffers(args[0])
	copy(out.Views(), args[0].Views())
	for i := range out.Len() {
		if out.IsNull(i) {
			continue
		}
		if err := rawjson.Check(args[0].String(i)); err != nil {
			return err
		}
	}
	return nil
}

// withPlainIntegers makes the cast of text to an integer leave to full only the batches that have some unusual text.
func withPlainIntegers(to types.Type, full Kernel) Kernel {
	if !to.IsInteger() {
		return full
	}
	least, greatest := types.IntegerRange(to)
	return func(args []*vector.Vector, out *vector.Vector) error {
		for i := range out.Len() {
			if out.IsNull(i) {
				continue
			}
			d, ok := decimal.ParsePlain(args[0].String(i))
			coefficient, _ := d.Coefficient()
			switch n := int64(coefficient.Lo); {
			case !ok || d.Scale() > 0 || n < least || n > greatest:
				return full(args, out)
			case to.Kind == types.KindInt8:
				out.Int64s()[i] = n
			default:
				out.Int32s()[i] = int32(n)
			}
		}
		return nil
	}
}

// parser returns the function that reads its argument, a text, as the call's result.
func parser(c *Call) RowFunc {
	switch {
	case c.Result.Is(types.KindInterval):
		return parseThenFit
	case c.Result.Category() == types.CategoryString:
		return func(c *Call, args []types.Value) (types.Value, error) {
			s, err := types.FitString(c.Result, args[0].S, c.Explicit)
			return types.TextValue(s), err
		}
	case c.Result.Is(types.KindNumeric) && !c.Result.IsFixed():
		return parseNumeric
	case c.Result == types.JSONB:
		return jsonbParser()
	}
	codec := types.CodecOf(c.Result)
	return func(c *Call, args []types.Value) (types.Value, error) {
		return codec.Parse(args[0].S, &c.Env.Settings)
	}
}

// parseThenFit reads an interval. Only in a literal does the modifier give a bare number its unit.
func parseThenFit(c *Call, args []types.Value) (types.Value, error) {
	v, err := types.Parse(types.Interval, args[0].S, &c.Env.Settings)
	if err != nil {
		return types.Null, err
	}
	iv, err := v.Interval().Fit(c.Result.Typmod())
	return types.IntervalValue(iv), err
}

// parseNumeric is [types.Parse] without its allocation.
func parseNumeric(c *Call, args []types.Value) (types.Value, error) {
	d, err := decimal.Parse(args[0].S)
	if err == nil {
		d, err = types.FitNumeric(c.Result, d)
	}
	if err != nil {
		return types.Null, err
	}
	return c.Built(d.Encode(c.Buffer()))
}

// jsonbParser returns a [types.Parse] that keeps its memory between rows.
func jsonbParser() RowFunc {
	var builder jsonb.Builder
	return func(_ *Call, args []types.Value) (types.Value, error) {
		if _, err := types.Parse(types.JSON, args[0].S, nil); err != nil {
			return types.Null, err
		}
		v, err := builder.From(rawjson.Value(args[0].S))
		return types.TextValue(string(v)), err
	}
}
