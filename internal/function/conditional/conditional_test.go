package conditional

import (
	"math"
	"testing"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

func call(name string, t types.Type, args ...types.Value) (types.Value, error) {
	kernel, err := function.NewTable(Funcs(), nil).Named(name)[0].Kernel(&function.Call{Result: t})
	if err != nil {
		return types.Null, err
	}
	var columns []*vector.Vector
	for _, arg := range args {
		columns = append(columns, vector.Of(t, arg))
	}
	out := vector.New(t)
	out.Reset(1)
	err = kernel(columns, out)
	return out.Value(0), err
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

func TestRejectRaisesItsArguments(t *testing.T) {
	var args []types.Value
	for _, text := range []string{"23514", "100% wrong", "(1)", "public", "t", "n", "t_n_check"} {
		args = append(args, types.TextValue(text))
	}
	_, err := call(Reject, types.Text, args...)
	e := pgerror.From(err)
	if e.Code != pgerror.CheckViolation || e.Message != "100% wrong" || e.Detail != "Failing row contains (1)." {
		t.Errorf("got %+v", e)
	}
	if e.Schema != "public" || e.Table != "t" || e.Column != "n" || e.Constraint != "t_n_check" {
		t.Errorf("got the names of %+v", e)
	}
}
