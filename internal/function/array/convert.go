package array

import (
	"iter"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

func convertFuncs() []*function.Func {
	text, texts := types.Text, types.ArrayOf(types.Text)
	return []*function.Func{
		{Name: "unnest", Args: params(types.AnyArray), Result: types.AnyElement, Set: unnest, Infallible: true,
			Doc: "Lists the elements of an array as rows."},
		{Name: "distinct elements", Args: params(types.AnyArray), Result: types.AnyElement, Set: distinctElements,
			Infallible: true},
		{Name: "array_to_string", Args: params(types.AnyArray, text), Result: text, Row: join, Volatility: function.Stable,
			Doc: "Joins the elements of an array with a delimiter, leaving NULLs out or writing the last argument for them."},
		{Name: "array_to_string", Args: params(types.AnyArray, text, text), Result: text, Row: join,
			Volatility: function.Stable, CalledOnNull: true},
		{Name: "string_to_array", Args: params(text, text), Result: texts, Row: splitToArray, CalledOnNull: true,
			Doc: "Splits a string at a delimiter into an array, in which fields that equal the last argument are NULL."},
		{Name: "string_to_array", Args: params(text, text, text), Result: texts, Row: splitToArray, CalledOnNull: true},
		{Name: "string_to_table", Args: params(text, text), Result: text, Set: splitToTable, CalledOnNull: true,
			Doc: "Splits a string as string_to_array does, into rows."},
		{Name: "string_to_table", Args: params(text, text, text), Result: text, Set: splitToTable, CalledOnNull: true},
	}
}

func unnest(_ *function.Call, args []types.Value, out function.SetWriter) error {
	row := make([]types.Value, 1)
	for _, row[0] = range args[0].Elements().All() {
		if err := out.Write(row...); err != nil {
			return err
		}
	}
	return nil
}

func join(c *function.Call, args []types.Value) (types.Value, error) {
	if args[0].Null || args[1].Null {
		return types.Null, nil
	}
	var text []byte
	delimiter := ""
	for _, e := range args[0].Elements().All() {
		switch {
		case !e.Null:
			text = types.AppendText(append(text, delimiter...), c.Args[0].Element(), e, &c.Env.Settings)
		case len(args) > 2 && !args[2].Null:
			text = append(append(text, delimiter...), args[2].S...)
		default:
			continue
		}
		if err := types.CheckSize(len(text)); err != nil {
			return types.Null, err
		}
		delimiter = args[1].S
	}
	return types.BytesValue(text), nil
}

// splitFields takes a string, a delimiter, and perhaps the text that means
// NULL. A NULL delimiter splits between characters, and an empty one nowhere.
func splitFields(args []types.Value) iter.Seq[types.Value] {
	fields := strings.SplitSeq(args[0].S, args[1].S)
	if !args[1].Null && args[1].S == "" {
		fields = slices.Values([]string{args[0].S})
	}
	return func(yield func(types.Value) bool) {
		if args[0].S == "" {
			return
		}
		for field := range fields {
			v := types.TextValue(field)
			if len(args) > 2 && v == args[2] {
				v = types.Null
			}
			if !yield(v) {
				return
			}
		}
	}
}

func splitToArray(_ *function.Call, args []types.Value) (types.Value, error) {
	if args[0].Null {
		return types.Null, nil
	}
	return types.CollectArray(splitFields(args))
}

func splitToTable(_ *function.Call, args []types.Value, out function.SetWriter) error {
	for field := range splitFields(args) {
		if err := out.Write(field); err != nil {
			return err
		}
	}
	return nil
}
