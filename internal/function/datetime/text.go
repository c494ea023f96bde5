package datetime

import (
	"strings"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/datetime/template"
	"github.com/dfd-sql/dfd/internal/types"
	calendar "github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/pgerror"
)

// textFunctions returns those that convert to and from text by a template.
func textFunctions() []*function.Func {
	return []*function.Func{
		documented("Writes a timestamp, an interval or a number by a template.", templated("to_char", types.Timestamp, types.Text, toChar)),
		templated("to_char", types.TimestampTZ, types.Text, toChar),
		templated("to_char", types.Interval, types.Text, toChar),
		documented("Reads a date by a template.", templated("to_date", types.Text, types.Date, toDate)),
		templated("to_timestamp", types.Text, types.TimestampTZ, toTimestamp),
	}
}

// formatter is one thread's state: the last template, and room for a result.
type formatter struct {
	*function.Call
	pattern  string
	template template.Template
	text     []byte
}

func templated(name string, from, to types.Type, body func(*formatter, types.Value) (types.Value, error)) *function.Func {
	f := define(name, to, []types.Type{from, types.Text}, nil)
	f.Compile = func(c *function.Call) (function.Kernel, error) {
		state := &formatter{Call: c}
		return function.RowKernel(c, func(_ *function.Call, args []types.Value) (types.Value, error) {
			if args[1].S != state.pattern {
				const longest = 1 << 20 // since a parsed template takes many times its size
				if len(args[1].S) > longest {
					return types.Null, pgerror.New(pgerror.ProgramLimitExceeded, "a template for %s cannot be longer than %d bytes", name, longest)
				}
				state.pattern = strings.Clone(args[1].S)
				state.template = template.Parse(state.pattern)
			}
			return body(state, args[0])
		}), nil
	}
	return f
}

func toChar(f *formatter, v types.Value) (_ types.Value, err error) {
	switch t := f.Args[0]; {
	case f.pattern == "" || infiniteSign(t, v) != 0:
		return types.Null, nil
	case t.Kind == types.KindInterval:
		f.text, err = f.template.AppendInterval(f.text[:0], v.Interval())
	case isZoned(t):
		period := f.Env.Settings.TimeZone.At(v.N)
		f.text = f.template.AppendTimestamp(f.text[:0], v.N+int64(period.Offset)*calendar.Second, period)
	default:
		f.text = f.template.AppendTimestamp(f.text[:0], v.N, calendar.Period{})
	}
	return types.BytesValue(f.text), err
}

func toDate(f *formatter, text types.Value) (types.Value, error) {
	scanned, err := f.template.Scan(text.S)
	if err == nil && !calendar.ValidDate(scanned.Date) {
		err = outOfRange("date out of range: \"%s\"", text.S)
	}
	return types.IntValue(scanned.Date), err
}

func toTimestamp(f *formatter, text types.Value) (types.Value, error) {
	scanned, err := f.template.Scan(text.S)
	if err != nil {
		return types.Null, err
	}
	if !scanned.HasZone {
		scanned.Zone = f.Env.Settings.TimeZone
	}
	ts, ok := scanned.Zone.Join(scanned.Date, scanned.Clock)
	if !ok {
		return types.Null, calendar.OutOfRange(scanned.Date, calendar.ErrTimestampRange)
	}
	return types.IntValue(calendar.RoundTimestamp(ts, scanned.Precision)), nil
}
