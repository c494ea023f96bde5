package conditional

import (
	"math"
	"strconv"
	"testing"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func call(name string, result types.Type, args ...types.Value) (types.Value, error) {
	return function.NewTable(Funcs(), nil).Named(name)[0].Row(&function.Call{Result: result}, args)
}

func TestExtremesSkipNullsAndPutNaNLast(t *testing.T) {
	one, nan := types.FloatValue(1), types.FloatValue(math.NaN())
	for _, c := range []struct {
		name string
		args []types.Value
		want types.Value
	}{
		{Greatest, []types.Value{one, types.Null, nan}, nan},
		{Least, []types.Value{types.Null, nan, one}, one},
		{Least, []types.Value{types.Null}, types.Null},
	} {
		if got, err := call(c.name, types.Float8, c.args...); err != nil || got != c.want {
			t.Errorf("%s%v = %v, %v", c.name, c.args, got, err)
		}
	}
}

func TestRepeatableSampleKeepsItsShareOfRows(t *testing.T) {
	kept := 0
	for i := range 4000 {
		args := []types.Value{types.FloatValue(25), types.FloatValue(7), types.TextValue(strconv.Itoa(i))}
		first, _ := call(RepeatableSample, types.Bool, args...)
		if again, err := call(RepeatableSample, types.Bool, args...); err != nil || again != first {
			t.Fatalf("row %d: %v, then %v, %v", i, first, again, err)
		}
		kept += int(first.N)
	}
	if kept < 900 || kept > 1100 {
		t.Errorf("kept %d of 4000 rows at 25%%", kept)
	}
}

func TestRejectRaisesItsArguments(t *testing.T) {
	_, err := call(Reject, types.Bool, types.TextValue("23514"), types.TextValue("100% wrong"), types.TextValue("(1)"))
	if e := pgerror.From(err); e.Code != pgerror.CheckViolation || e.Message != "100% wrong" || e.Detail != "Failing row contains (1)." {
		t.Errorf("got %+v", e)
	}
}
