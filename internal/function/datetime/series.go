package datetime

import (
	"cmp"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	calendar "github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/pgerror"
)

func seriesFunctions() []*function.Func {
	overload := func(t types.Type, more ...types.Type) *function.Func {
		f := define("generate_series", t, append([]types.Type{t, t, types.Interval}, more...), nil)
		f.Set = generateSeries
		return f
	}
	return []*function.Func{overload(types.Timestamp), overload(types.TimestampTZ), overload(types.TimestampTZ, types.Text)}
}

func generateSeries(c *function.Call, args []types.Value, out function.SetWriter) (err error) {
	ts, last, step, zone := args[0].N, args[1].N, args[2].Interval(), zoneOf(c)
	if len(args) > 3 {
		if zone, err = calendar.LookupZone(args[3].S); err != nil {
			return err
		}
	}
	direction := step.Sign()
	if direction == 0 {
		return pgerror.New(pgerror.InvalidParameterValue, "step size cannot equal zero")
	}
	if step.Infinite() != 0 {
		return pgerror.New(pgerror.InvalidParameterValue, "step size cannot be infinite")
	}
	for row := make([]types.Value, 1); cmp.Compare(ts, last) != direction; {
		row[0].N = ts
		if ts, err = zone.Add(ts, step); err != nil {
			return err
		}
		if err := out.Write(row...); err != nil {
			return err
		}
	}
	return nil
}
