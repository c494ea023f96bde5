package text

import (
	"math"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func formatFuncs() []*function.Func {
	text := types.Text
	variadic := &function.Func{Name: "format", Args: params(text, types.Any), Variadic: true, Result: text, Row: format,
		CalledOnNull: true, Volatility: function.Stable,
		Doc: "Fills in a template: %s with a value's text, %I with it as a name, and %L with it as a literal."}
	// Unlike the other variadic functions, format takes a NULL array as an empty one.
	spread := function.Spread(variadic)
	spreadRow := spread.Row
	spread.Row = func(c *function.Call, args []types.Value) (types.Value, error) {
		if args[1].Null {
			return format(c, args[:1])
		}
		return spreadRow(c, args)
	}
	funcs := []*function.Func{variadic, spread, {Name: "format", Args: params(text), Result: text, Row: format}}
	for _, t := range params(types.Int4, types.Int8) {
		funcs = append(funcs,
			&function.Func{Name: "to_bin", Args: params(t), Result: text, Row: inBase(2), Infallible: true,
				Doc: "Writes an integer in binary, in two's complement."},
			&function.Func{Name: "to_oct", Args: params(t), Result: text, Row: inBase(8), Infallible: true,
				Doc: "Writes an integer in octal, in two's complement."},
			&function.Func{Name: "to_hex", Args: params(t), Result: text, Row: inBase(16), Infallible: true,
				Doc: "Writes an integer in hexadecimal, in two's complement."})
	}
	return funcs
}

func inBase(base int) function.RowFunc {
	return func(c *function.Call, args []types.Value) (types.Value, error) {
		n := uint64(args[0].N)
		if c.Args[0].Is(types.KindInt4) {
			n &= math.MaxUint32
		}
		return types.TextValue(strconv.FormatUint(n, base)), nil
	}
}

// formatter reads specifiers of the form %[n$][-][width|*[n$]]type.
type formatter struct {
	call *function.Call
	args []types.Value
	rest string
	last int // the argument that was used last
	out  []byte
}

func format(c *function.Call, args []types.Value) (types.Value, error) {
	if args[0].Null {
		return types.Null, nil
	}
	f := formatter{call: c, args: args, rest: args[0].S}
	for {
		plain, rest, found := strings.Cut(f.rest, "%")
		if f.out, f.rest = append(f.out, plain...), rest; !found {
			return types.BytesValue(f.out), nil
		}
		if f.accept("%") {
			f.out = append(f.out, '%')
		} else if err := f.specifier(); err != nil {
			return types.Null, err
		}
	}
}

func badParameter(format string, args ...any) *pgerror.Error {
	return pgerror.New(pgerror.InvalidParameterValue, format, args...)
}

func (f *formatter) accept(prefix string) (ok bool) {
	f.rest, ok = strings.CutPrefix(f.rest, prefix)
	return ok
}

func numberOutOfRange() error {
	return pgerror.New(pgerror.NumericValueOutOfRange, "number is out of range")
}

// number reads digits, and reports whether a $ follows to make them the number
// of an argument. It returns -1 if there are none.
func (f *formatter) number() (n int, isArgument bool, err error) {
	rest := strings.TrimLeft(f.rest, "0123456789")
	if len(rest) == len(f.rest) {
		return -1, false, nil
	}
	parsed, err := strconv.ParseInt(f.rest[:len(f.rest)-len(rest)], 10, 32)
	if f.rest = rest; err != nil {
		return 0, false, numberOutOfRange()
	}
	if isArgument = f.accept("$"); isArgument && parsed == 0 {
		return 0, false, badParameter("format specifies argument 0, but arguments are numbered from 1")
	}
	return int(parsed), isArgument, nil
}

// argument returns the text of the argument with the given number, or of the next if that is -1.
func (f *formatter) argument(number int) (types.Value, error) {
	if f.last++; number > 0 {
		f.last = number
	}
	switch {
	case f.last >= len(f.args):
		return types.Null, badParameter("too few arguments for format()")
	case f.args[f.last].Null:
		return types.Null, nil
	}
	return types.TextValue(types.Format(f.call.Args[f.last], f.args[f.last], &f.call.Env.Settings)), nil
}

// width reads the flags and the width, which is negative to pad on the right.
func (f *formatter) width() (int, error) {
	padRight := false
	for f.accept("-") {
		padRight = true
	}
	indirect := f.accept("*")
	n, isArgument, err := f.number()
	switch {
	case err != nil:
		return 0, err
	case n >= 0 && isArgument != indirect:
		return 0, badParameter(`width argument position must come between "*" and "$"`)
	case indirect:
		v, err := f.argument(n)
		if err == nil && !v.Null {
			v, err = types.Parse(types.Int4, v.S, &f.call.Env.Settings)
		}
		if n = int(v.N); err != nil {
			return 0, err
		}
	default:
		n = max(n, 0)
	}
	if n == math.MinInt32 {
		return 0, numberOutOfRange()
	}
	if padRight {
		return min(n, -n), nil
	}
	return n, nil
}

func (f *formatter) specifier() error {
	number, isArgument, err := f.number()
	width := number
	if err == nil && (isArgument || number < 0) {
		width, err = f.width()
	} else {
		number = -1
	}
	switch {
	case err != nil:
		return err
	case f.rest == "" || strings.IndexByte("sIL", f.rest[0]) < 0:
		return badParameter("unrecognized format() type specifier \"%.1s\"", f.rest).WithHint(`For a single "%%" use "%%%%".`)
	}
	v, err := f.argument(number)
	switch {
	case err != nil:
	case f.accept("L"):
		v, err = quoteValue(f.call, []types.Value{v})
	case f.accept("s"):
	case f.accept("I") && v.Null:
		err = pgerror.New(pgerror.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier")
	default:
		v.S = QuoteIdent(v.S)
	}
	if err != nil {
		return err
	}
	return f.write(v.S, width)
}

func (f *formatter) write(s string, width int) error {
	missing := max(max(width, -width)-inCharacters.count(bytesOf(s)), 0)
	if err := types.CheckSize(len(f.out) + len(s) + missing); err != nil {
		return err
	}
	if padding := strings.Repeat(" ", missing); width < 0 {
		f.out = append(append(f.out, s...), padding...)
	} else {
		f.out = append(append(f.out, padding...), s...)
	}
	return nil
}
