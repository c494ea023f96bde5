package datetime

import (
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	calendar "github.com/dfd-sql/dfd/internal/types/datetime"
)

func overlapsFunctions() []*function.Func {
	var funcs []*function.Func
	add := func(args ...types.Type) {
		f := define("overlaps", types.Bool, args, overlaps)
		f.CalledOnNull, f.Doc = true, "Reports whether two periods, each given by its ends or by its start and length, share an instant."
		funcs = append(funcs, f)
	}
	add(types.TimeTZ, types.TimeTZ, types.TimeTZ, types.TimeTZ)
	for _, t := range []types.Type{types.Time, types.Timestamp, types.TimestampTZ} {
		add(t, t, t, t)
		add(t, t, t, types.Interval)
		add(t, types.Interval, t, t)
		add(t, types.Interval, t, types.Interval)
	}
	return funcs
}

func overlaps(c *function.Call, args []types.Value) (types.Value, error) {
	t := c.Args[0]
	start1, end1, err := period(c, c.Args[1], args[0], args[1])
	if err != nil {
		return types.Null, err
	}
	start2, end2, err := period(c, c.Args[3], args[2], args[3])
	if err != nil || start1.Null || start2.Null {
		return types.Null, err
	}
	order := types.Compare(t, start1, start2)
	if order > 0 {
		end1, start2, end2 = end2, start1, end1
	}
	switch {
	case order != 0 && !end1.Null && types.Compare(t, start2, end1) < 0:
		return types.BoolValue(true), nil
	case end1.Null || end2.Null:
		return types.Null, nil
	}
	return types.BoolValue(order == 0), nil
}

// period returns the ends of a period in order. If one is NULL, that is the end.
func period(c *function.Call, endType types.Type, start, end types.Value) (_, _ types.Value, err error) {
	if endType.Kind == types.KindInterval {
		if start.Null || end.Null {
			return start, types.Null, nil
		}
		shift := calendar.Zone.Add
		if c.Args[0].Kind == types.KindTime {
			shift = shiftTime(1)
		}
		end.N, err = shift(zoneOf(c), start.N, end.Interval())
	}
	if start.Null || !end.Null && types.Compare(c.Args[0], start, end) > 0 {
		return end, start, err
	}
	return start, end, err
}
