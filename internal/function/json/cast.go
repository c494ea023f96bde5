package json

import (
	"strings"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
)

// Casts returns the casts between json and jsonb, and from jsonb to scalars.
func Casts() []function.Cast {
	casts := []function.Cast{
		{Context: function.Assignment, Func: &function.Func{Name: function.CastName,
			Args: params(types.JSON), Result: types.JSONB, Compile: function.CompileTextCast}},
		{Context: function.Assignment, Func: &function.Func{Name: function.CastName,
			Args: params(types.JSONB), Result: types.JSON, Compile: function.CompileTextCast, Infallible: true}},
	}
	for _, to := range params(types.Bool, types.Int2, types.Int4, types.Int8, types.Numeric, types.Float4, types.Float8) {
		casts = append(casts, function.Cast{Context: function.Explicit,
			Func: &function.Func{Name: function.CastName, Args: params(types.JSONB), Result: to, Row: toScalar}})
	}
	return casts
}

func toScalar(c *function.Call, args []types.Value) (types.Value, error) {
	v, want := jsonb.Value(args[0].S), rawjson.Number
	if c.Result.Is(types.KindBool) {
		want = rawjson.Bool
	}
	if v.Kind() != want {
		return types.Null, badParameter("cannot cast jsonb %s to type %s", v.Kind(), c.Result)
	}
	text := v.Scalar()
	if c.Result.IsInteger() && strings.Contains(text, ".") {
		d, err := decimal.Parse(text)
		if err != nil {
			return types.Null, err
		}
		text = string(d.Round(0).AppendText(nil))
	}
	return types.Parse(c.Result, text, &c.Env.Settings)
}
