package number

import (
	"math"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/pgerror"
)

func seriesFuncs() []*function.Func {
	var funcs []*function.Func
	add := func(t types.Type, set function.SetFunc) {
		for _, args := range [][]types.Type{{t, t}, {t, t, t}} {
			funcs = append(funcs, &function.Func{
				Name: "generate_series", Args: args, Result: t, Set: set,
				Doc: "The values from start to stop, a step apart. The step defaults to 1.",
			})
		}
	}
	add(types.Int4, integerSeries)
	add(types.Int8, integerSeries)
	add(types.Numeric, numericSeries)
	return funcs
}

func errZeroStep() error {
	return pgerror.New(pgerror.InvalidParameterValue, "step size cannot equal zero")
}

func integerSeries(_ *function.Call, args []types.Value, out function.SetWriter) error {
	start, stop, step := args[0].N, args[1].N, int64(1)
	if len(args) == 3 {
		step = args[2].N
	}
	var steps uint64
	switch {
	case step == 0:
		return errZeroStep()
	case step > 0 && start <= stop:
		steps = uint64(stop-start) / uint64(step)
	case step < 0 && start >= stop:
		steps = uint64(start-stop) / uint64(-step)
	default:
		return nil
	}
	if steps < math.MaxUint64 {
		return out.WriteSeries(start, step, steps+1)
	}
	if err := out.WriteSeries(start, step, steps); err != nil {
		return err
	}
	return out.Write(args[1])
}

func numericSeries(_ *function.Call, args []types.Value, out function.SetWriter) error {
	bounds := [3]decimal.Decimal{2: decimal.FromInt64(1)}
	for i, arg := range args {
		bounds[i] = decimal.Decode(arg.S)
		name := [...]string{"start value", "stop value", "step size"}[i]
		if bounds[i].IsNaN() {
			return pgerror.New(pgerror.InvalidParameterValue, "%s cannot be NaN", name)
		}
		if bounds[i].IsInf() {
			return pgerror.New(pgerror.InvalidParameterValue, "%s cannot be infinity", name)
		}
	}
	start, stop, step := bounds[0], bounds[1], bounds[2]
	if step.IsZero() {
		return errZeroStep()
	}
	for d := start; d.Compare(stop) != step.Sign(); d = d.Add(step) {
		if err := out.Write(types.DecimalValue(d)); err != nil {
			return err
		}
	}
	return nil
}
