package json

import (
	"context"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
)

func containFuncs() []*function.Func {
	texts := types.ArrayOf(types.Text)
	var funcs []*function.Func
	for _, op := range []struct {
		symbol, name string
		right        types.Type
		row          function.RowFunc
		doc          string
	}{
		{"@>", "jsonb_contains", types.JSONB, contains, "Tests whether a jsonb value holds all that another does."},
		{"<@", "jsonb_contained", types.JSONB, containedBy, "Tests whether all of a jsonb value is in another."},
		{"?", "jsonb_exists", types.Text, exists, "Tests whether a string is a key or an element of a jsonb value."},
		{"?|", "jsonb_exists_any", texts, existsAmong(true), "Tests whether any of the strings is a key or an element."},
		{"?&", "jsonb_exists_all", texts, existsAmong(false), "Tests whether all of the strings are keys or elements."},
	} {
		for _, name := range []string{op.symbol, op.name} {
			funcs = append(funcs, &function.Func{Name: name, Args: params(types.JSONB, op.right), Result: types.Bool,
				Row: op.row, Infallible: true, Doc: op.doc})
		}
	}
	return funcs
}

func contains(c *function.Call, args []types.Value) (types.Value, error) {
	return types.BoolValue(jsonb.Value(args[0].S).Contains(c.Context, jsonb.Value(args[1].S))), context.Cause(c.Context)
}

func containedBy(c *function.Call, args []types.Value) (types.Value, error) {
	return contains(c, []types.Value{args[1], args[0]})
}

func isString(v jsonb.Value, s string) bool { return v.Kind() == rawjson.String && v.Scalar() == s }

func hasKey(v jsonb.Value, key string) bool {
	switch v.Kind() {
	case rawjson.Object:
		_, ok := v.Field(key)
		return ok
	case rawjson.Array:
		for element := range v.Elements() {
			if isString(element, key) {
				return true
			}
		}
	}
	return isString(v, key)
}

func exists(_ *function.Call, args []types.Value) (types.Value, error) {
	return types.BoolValue(hasKey(jsonb.Value(args[0].S), args[1].S)), nil
}

// existsAmong gives decisive if any key's presence equals it, and else the opposite.
func existsAmong(decisive bool) function.RowFunc {
	return func(c *function.Call, args []types.Value) (types.Value, error) {
		for _, key := range args[1].Elements().All() {
			if c.Context.Err() != nil || !key.Null && hasKey(jsonb.Value(args[0].S), key.S) == decisive {
				return types.BoolValue(decisive), context.Cause(c.Context)
			}
		}
		return types.BoolValue(!decisive), nil
	}
}
