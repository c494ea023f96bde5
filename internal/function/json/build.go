package json

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
	"github.com/dfd-sql/dfd/pgerror"
)

func (f flavour) buildFuncs() []*function.Func {
	doc, texts := f.sqlType(), types.ArrayOf(types.Text)
	funcs := []*function.Func{
		{Name: "to_" + string(f), Args: params(types.AnyElement), Result: doc, Row: f.convert, Volatility: function.Stable,
			Doc: "Converts a value to JSON: an array to an array, and a record to an object."},
		{Name: f.name("object"), Args: params(texts), Result: doc, Row: f.objectOfPairs,
			Doc: "Builds an object from an array of keys and values in turn, or from an array of each."},
		{Name: f.name("object"), Args: params(texts, texts), Result: doc, Row: f.objectOfLists},
		{Name: f.name("strip_nulls"), Args: params(doc), Result: doc, Row: f.stripNulls,
			Doc: "Removes the fields that are null from every object."},
	}
	for _, build := range []function.Func{
		{Name: f.name("build_array"), Row: f.buildArray, Doc: "Builds an array of the arguments."},
		{Name: f.name("build_object"), Row: f.buildObject, Doc: "Builds an object from keys and values in turn."},
	} {
		build.Result, build.CalledOnNull, build.Volatility = doc, true, function.Stable
		variadic := build
		variadic.Args, variadic.Variadic = params(types.Any), true
		funcs = append(funcs, &build, &variadic, function.Spread(&variadic))
	}
	return funcs
}

func textOnlyFuncs() []*function.Func {
	compact := []string{"false"}
	return []*function.Func{
		{Name: "array_to_json", Args: params(types.AnyArray, types.Bool), Defaults: compact, Result: types.JSON, Row: textual.convert,
			Volatility: function.Stable, Doc: "Converts an array to JSON, with a line per element if asked."},
		{Name: "row_to_json", Args: params(types.Record, types.Bool), Defaults: compact, Result: types.JSON, Row: textual.convert,
			Resolve: keepRecord, Volatility: function.Stable, Doc: "Converts a record to JSON, with a line per field if asked."},
	}
}

// keepRecord lets a function see the fields of the record that is its first argument.
func keepRecord(args []types.Type) ([]types.Type, types.Type, error) {
	return params(args[0], types.Bool), types.JSON, nil
}

func (f flavour) convert(c *function.Call, args []types.Value) (types.Value, error) {
	separator := ","
	if len(args) > 1 && args[1].Bool() {
		separator = ",\n "
	}
	return f.value(newEncoder(c, f).append(nil, c.Args[0], args[0], separator), nil)
}

func (f flavour) buildArray(c *function.Call, args []types.Value) (types.Value, error) {
	e, text := newEncoder(c, f), append(make([]byte, 0, 16*len(args)), '[')
	for i, v := range args {
		if i > 0 {
			text = append(text, ", "...)
		}
		text = e.append(text, c.Args[i], v, ",")
		if err := types.CheckSize(len(text)); err != nil {
			return types.Null, err
		}
	}
	return f.value(append(text, ']'), nil)
}

func (f flavour) buildObject(c *function.Call, args []types.Value) (types.Value, error) {
	if len(args)%2 != 0 {
		return types.Null, badParameter("argument list must have even number of elements").
			WithHint("The arguments of %s() must consist of alternating keys and values.", f.name("build_object"))
	}
	return f.value(newEncoder(c, f).object(c.Args, args))
}

// object writes keys and values that come in turn.
func (e *encoder) object(ts []types.Type, items []types.Value) (text []byte, err error) {
	text = append(make([]byte, 0, 16*len(items)), '{')
	for i := 0; i < len(items) && err == nil; i += 2 {
		if i > 0 {
			text = append(text, ", "...)
		}
		text, err = e.appendMember(text, ts[i:], items[i:])
	}
	return append(text, '}'), err
}

func (f flavour) objectOfTexts(c *function.Call, items []types.Value) (types.Value, error) {
	return f.value(newEncoder(c, textual).object(slices.Repeat(params(types.Text), len(items)), items))
}

func (f flavour) objectOfPairs(c *function.Call, args []types.Value) (types.Value, error) {
	pairs := args[0]
	if n := pairs.NumDims(); n > 2 || n == 2 && pairs.Dim(1).Length != 2 || pairs.Elements().Len()%2 != 0 {
		return types.Null, pgerror.New(pgerror.ArraySubscriptError, "array must have an even number of elements, or two columns")
	}
	return f.objectOfTexts(c, pairs.Elements().Values())
}

func (f flavour) objectOfLists(c *function.Call, args []types.Value) (types.Value, error) {
	keys, values := args[0].Elements(), args[1].Elements()
	if args[0].NumDims() > 1 || args[1].NumDims() > 1 || keys.Len() != values.Len() {
		return types.Null, pgerror.New(pgerror.ArraySubscriptError, "mismatched array dimensions")
	}
	var items []types.Value
	for i, key := range keys.All() {
		items = append(items, key, values.At(i))
	}
	return f.objectOfTexts(c, items)
}

// stripNulls rewrites the text token by token, with no white space.
func (f flavour) stripNulls(c *function.Call, args []types.Value) (types.Value, error) {
	source := rawjson.Value(types.Format(c.Args[0], args[0], &c.Env.Settings))
	var text []byte
	open := []rawjson.Kind{rawjson.Array}
	for token, rest := source.Token(); token != ""; token, rest = rest.Token() {
		if token == "]" || token == "}" {
			text, open = append(text, token...), open[:len(open)-1]
			continue
		}
		var key rawjson.Value
		if open[len(open)-1] == rawjson.Object {
			key = token
			if token, rest = rest.Token(); token == "null" {
				continue
			}
		}
		if n := len(text); n > 0 && text[n-1] != '[' && text[n-1] != '{' {
			text = append(text, ',')
		}
		var err error
		if key != "" {
			text, err = appendToken(text, key)
			text = append(text, ':')
		}
		if err == nil {
			text, err = appendToken(text, token)
		}
		if err != nil {
			return types.Null, err
		}
		if token.Kind() >= rawjson.Array {
			open = append(open, token.Kind())
		}
	}
	return f.value(text, nil)
}

// appendToken writes a string with only the escapes that it needs.
func appendToken(dst []byte, token rawjson.Value) ([]byte, error) {
	if token.Kind() != rawjson.String {
		return append(dst, token...), nil
	}
	s, err := token.Text()
	return rawjson.AppendString(dst, s), err
}
