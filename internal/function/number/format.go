package number

import (
	"strings"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/number/numformat"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/pgerror"
)

func formatFuncs() []*function.Func {
	funcs := []*function.Func{
		{
			Name: "to_number", Args: []types.Type{types.Text, types.Text}, Result: types.Numeric, Volatility: function.Stable,
			Compile: withTemplate(toNumber), Doc: "Reads a number from text, by a template.",
		},
		{
			Name: "pg_size_bytes", Args: []types.Type{types.Text}, Result: types.Int8, Row: sizeInBytes,
			Doc: "The number of bytes in a size such as '1.5 GB'.",
		},
	}
	for _, t := range []types.Type{types.Int4, types.Int8, types.Numeric, types.Float4, types.Float8} {
		funcs = append(funcs, &function.Func{
			Name: "to_char", Args: []types.Type{t, types.Text}, Result: types.Text, Volatility: function.Stable, Compile: withTemplate(toChar),
		})
	}
	for _, t := range []types.Type{types.Int8, types.Numeric} {
		funcs = append(funcs, &function.Func{
			Name: "pg_size_pretty", Args: []types.Type{t}, Result: types.Text, Infallible: true, Row: prettySize,
			Doc: "A number of bytes in a unit that is easy to read.",
		})
	}
	return funcs
}

// withTemplate parses the second argument, once for as long as it stays the same.
func withTemplate(f func(c *function.Call, t *numformat.Template, args []types.Value) (types.Value, error)) func(*function.Call) (function.Kernel, error) {
	return func(c *function.Call) (function.Kernel, error) {
		var text string
		var template *numformat.Template
		return function.RowKernel(c, func(c *function.Call, args []types.Value) (_ types.Value, err error) {
			if template == nil || args[1].S != text {
				text = strings.Clone(args[1].S)
				if template, err = numformat.Parse(text); err != nil {
					return types.Null, err
				}
			}
			return f(c, template, args)
		}), nil
	}
}

func toChar(c *function.Call, t *numformat.Template, args []types.Value) (types.Value, error) {
	var text string
	var err error
	switch from := c.Args[0]; {
	case from.Layout() == types.LayoutFloat64:
		text, err = t.FormatFloat(args[0].Float(), 8*int(from.Length()))
	case from.Kind == types.KindInt4 && t.Scientific():
		text, err = t.FormatFloat(float64(args[0].N), 64)
	default:
		text, err = t.Format(types.DecimalOf(from, args[0]))
	}
	return types.TextValue(text), err
}

func toNumber(_ *function.Call, t *numformat.Template, args []types.Value) (types.Value, error) {
	if args[1].S == "" {
		return types.Null, nil
	}
	d, err := t.Read(args[0].S)
	return types.DecimalValue(d), err
}

var sizeUnits = [...]string{"bytes", "kB", "MB", "GB", "TB", "PB"}

// prettySize uses the first unit in which the size rounds to less than 10,240.
func prettySize(c *function.Call, args []types.Value) (types.Value, error) {
	size := types.DecimalOf(c.Args[0], args[0])
	if size.Abs().Compare(decimal.FromInt64(10240)) < 0 {
		return types.TextValue(size.String() + " " + sizeUnits[0]), nil
	}
	// 5^10 at a scale of 10 is exactly 1/1024.
	perKilo := decimal.New(types.Int128Of(9765625), 10)
	for unit := 1; ; unit++ {
		size = size.Mul(perKilo)
		if rounded := size.Round(0); unit == len(sizeUnits)-1 || rounded.Abs().Compare(decimal.FromInt64(10240)) < 0 {
			return types.TextValue(rounded.String() + " " + sizeUnits[unit]), nil
		}
	}
}

func sizeInBytes(_ *function.Call, args []types.Value) (types.Value, error) {
	text := strings.TrimSpace(args[0].S)
	number := strings.TrimRight(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
	unit := text[len(number):]
	size, err := decimal.Parse(number)
	if pgerror.CodeOf(err) == pgerror.NumericValueOutOfRange {
		return types.Null, err
	}
	invalid := pgerror.New(pgerror.InvalidParameterValue, "invalid size: \"%s\"", args[0].S)
	if err != nil || strings.Trim(number, "0123456789+-.eE \t\n") != "" {
		return types.Null, invalid
	}
	if unit == "" || strings.EqualFold(unit, "B") {
		unit = sizeUnits[0]
	}
	for i, name := range sizeUnits {
		if strings.EqualFold(unit, name) {
			if n, ok := size.Mul(decimal.FromInt64(1 << (10 * i))).Int64(); ok {
				return types.IntValue(n), nil
			}
			return types.Null, errOutOfRange(types.Int8)
		}
	}
	return types.Null, invalid.WithDetail("Invalid size unit: \"%s\".", unit).WithHint("Use bytes, B, kB, MB, GB, TB or PB.")
}
