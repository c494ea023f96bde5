package text

import (
	"context"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func inputFuncs() []*function.Func {
	args := params(types.Text, types.Text)
	var report []types.Field
	for _, name := range []string{"message", "detail", "hint", "sql_error_code"} {
		report = append(report, types.Field{Name: name, Type: types.Text})
	}
	return []*function.Func{
		{Name: "pg_input_is_valid", Args: args, Result: types.Bool, Row: inputIsValid, Volatility: function.Stable, Local: true,
			Doc: "Tests whether a string is valid input for the named type."},
		{Name: "pg_input_error_info", Args: args, Result: types.RecordOf(report...), Row: inputErrorInfo,
			Volatility: function.Stable, Local: true, Doc: "Returns the error that a string would raise as input for the named type."},
	}
}

// tryInput returns what is wrong with args[0] as input for the type args[1], if anything is.
func tryInput(c *function.Call, args []types.Value) (fault *pgerror.Error, err error) {
	t, err := c.Env.Settings.TypeNamed(args[1].S)
	if err != nil {
		return nil, err
	}
	value, err := types.Parse(t, args[0].S, &c.Env.Settings)
	if err == nil && t.HasDomain() {
		err = c.Env.Settings.UserTypes().CheckDomains(t, value)
	}
	if err == nil || pgerror.CodeOf(err) == pgerror.FeatureNotSupported {
		return nil, err
	}
	return pgerror.From(err), context.Cause(c.Context)
}

func inputIsValid(c *function.Call, args []types.Value) (types.Value, error) {
	fault, err := tryInput(c, args)
	return types.BoolValue(fault == nil), err
}

func inputErrorInfo(c *function.Call, args []types.Value) (types.Value, error) {
	fault, err := tryInput(c, args)
	if err != nil {
		return types.Null, err
	}
	if fault == nil {
		fault = &pgerror.Error{}
	}
	var fields []types.Value
	for _, s := range []string{fault.Message, fault.Detail, fault.Hint, string(fault.Code)} {
		fields = append(fields, types.Value{S: s, Null: s == ""})
	}
	return types.RecordValue(fields)
}
