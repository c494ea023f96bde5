package json

import (
	"slices"
	"strconv"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/json/query"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
	"github.com/dfd-sql/dfd/pgerror"
)

// The names of the functions that the SQL standard's JSON syntax stands for.
// Each has one overload, and gives whatever type its call names.
const (
	// Array takes whether to skip NULLs, and then the elements.
	Array = "JSON ARRAY"
	// Object takes whether to skip NULLs, whether keys must be unique, and then keys and values.
	Object = "JSON OBJECT"
	// Is takes a text, the shape that it must have, and whether keys must be unique.
	Is = "IS JSON"
	// UniqueKeys takes a json value, and returns it unless it repeats a key.
	UniqueKeys = "JSON WITH UNIQUE KEYS"
	// Query takes a jsonb value, a path, an object of variables and an [Answer].
	// Then come, for an empty result and for an error in turn, whether to fail
	// and what to give otherwise.
	Query = "JSON QUERY"
)

// The shapes that [Is] can ask for, beside "array" and "object".
const (
	AnyShape    = "value"
	ScalarShape = "scalar"
)

// Answer says what [Query] makes of the items that a path gives.
type Answer int

// The answers.
const (
	Exists        Answer = iota // whether there are any
	Scalar                      // the only one, which is no array or object, as an SQL value
	Item                        // the only one
	Unquoted                    // the only one, with a string taken as the text of the result
	Wrapped                     // an array of them
	WrappedIfMany               // an array of them, unless there is just one
)

func standardFuncs() []*function.Func {
	funcs := []*function.Func{
		{Name: Array, Row: standardArray, CalledOnNull: true},
		{Name: Object, Row: standardObject, CalledOnNull: true},
		{Name: Is, Row: isJSON, Infallible: true},
		{Name: UniqueKeys, Row: requireUniqueKeys},
		{Name: Query, Row: standardQuery, CalledOnNull: true},
	}
	for _, f := range funcs {
		f.Args, f.Variadic, f.Result, f.Volatility = params(types.Any), true, types.Any, function.Stable
	}
	return append(funcs, tableFunc())
}

// presentArgs returns a call of the arguments from first on. They come in
// groups of the given size, and if args[0] is true, those that end in NULL go.
func presentArgs(c *function.Call, args []types.Value, first, size int) (*function.Call, []types.Value) {
	call := *c
	call.Args = nil
	var present []types.Value
	for i := first; i < len(args); i += size {
		if !args[0].Bool() || !args[i+size-1].Null {
			call.Args, present = append(call.Args, c.Args[i:i+size]...), append(present, args[i:i+size]...)
		}
	}
	return &call, present
}

func standardArray(c *function.Call, args []types.Value) (types.Value, error) {
	return flavour(c.Result.Name()).buildArray(presentArgs(c, args, 1, 1))
}

func standardObject(c *function.Call, args []types.Value) (types.Value, error) {
	f := flavour(c.Result.Name())
	e, seen := newEncoder(c, f), keySet{}
	for i := 2; i < len(args) && args[1].Bool(); i += 2 {
		if err := seen.add(e.appendKey(nil, c.Args[i], args[i])); err != nil {
			return types.Null, err
		}
	}
	return f.buildObject(presentArgs(c, args, 2, 2))
}

// keySet finds the keys that one object repeats.
type keySet map[string]bool

// add takes the results of making a key.
func (s keySet) add(key []byte, err error) error {
	if err == nil && s[string(key)] {
		err = pgerror.New(pgerror.DuplicateJSONObjectKey, "duplicate JSON object key value: %s", key)
	}
	s[string(key)] = true
	return err
}

func requireUniqueKeys(_ *function.Call, args []types.Value) (types.Value, error) {
	open := []keySet{nil} // nil stands for an array
	for token, rest := rawjson.Value(args[0].S).Token(); token != ""; token, rest = rest.Token() {
		if keys := open[len(open)-1]; keys != nil && token != "}" {
			if err := keys.add(appendToken(nil, token)); err != nil {
				return types.Null, err
			}
			token, rest = rest.Token()
		}
		switch token {
		case "{":
			open = append(open, keySet{})
		case "[":
			open = append(open, nil)
		case "}", "]":
			open = open[:len(open)-1]
		}
	}
	return args[0], nil
}

func isJSON(c *function.Call, args []types.Value) (types.Value, error) {
	if rawjson.Check(args[0].S) != nil {
		return types.BoolValue(false), nil
	}
	kind, shape := rawjson.Value(args[0].S).Kind(), args[1].S
	ok := shape == AnyShape || shape == kind.String() || shape == ScalarShape && kind < rawjson.Array
	if ok && args[2].Bool() {
		_, err := requireUniqueKeys(c, args)
		ok = err == nil
	}
	return types.BoolValue(ok), nil
}

func standardQuery(c *function.Call, args []types.Value) (types.Value, error) {
	answer, onEmpty, onError := Answer(args[3].N), args[4:6], args[6:8]
	if slices.Contains(args[:2], types.Null) {
		return types.Null, nil
	}
	runner := pathRunner{useZone: true, onlyExistence: answer == Exists}
	r := runner.run(c, []types.Value{args[0], args[1], args[2], types.BoolValue(false)})
	result, err := types.Null, r.fault
	switch {
	case answer == Exists && (err == nil || len(r.items) > 0 && !r.strict):
		result, err = truthAs(c.Result, len(r.items) > 0, &c.Env.Settings)
	case err != nil && !query.IsFault(err):
		return types.Null, err
	case err != nil:
	case len(r.items) > 0:
		result, err = answer.of(r.items, c.Result, &c.Env.Settings)
	case onEmpty[0].Bool():
		return types.Null, pgerror.New(pgerror.NoJSONItem, "no SQL/JSON item found for specified path")
	default:
		return onEmpty[1], nil
	}
	if isDataException(err) && !onError[0].Bool() {
		return onError[1], nil
	}
	return result, err
}

// truthAs converts the answer of EXISTS, which a column of JSON_TABLE may want in any type.
func truthAs(t types.Type, truth bool, s *types.Settings) (types.Value, error) {
	if t.Is(types.KindBool) || t.Is(types.KindInt4) {
		return types.BoolValue(truth), nil
	}
	return types.Parse(t, strconv.FormatBool(truth), s)
}

// of converts items, of which there is at least one, to type t.
func (a Answer) of(items []jsonb.Value, t types.Type, s *types.Settings) (_ types.Value, err error) {
	item, isJSON := items[0], t.Is(types.KindJSON) || t.Is(types.KindJSONB)
	switch {
	case a == Wrapped || a == WrappedIfMany && len(items) > 1:
		if item, err = jsonb.ArrayOf(items...); err != nil {
			return types.Null, err
		}
	case len(items) > 1:
		return types.Null, pgerror.New(pgerror.MoreThanOneJSONItem, "JSON path expression must return a single item")
	case a == Scalar && !item.IsScalar():
		return types.Null, pgerror.New(pgerror.JSONScalarRequired, "JSON path expression in JSON_VALUE must return single scalar item")
	case a == Scalar && item == jsonb.Null:
		return types.Null, nil
	case a == Scalar && !isJSON && item.Kind() == rawjson.Bool:
		return types.Parse(t, item.Scalar()[:1], s)
	case item.Kind() == rawjson.String && (a == Unquoted || a == Scalar && !isJSON):
		return types.Parse(t, item.Scalar(), s)
	}
	if t.IsArray() || t.Is(types.KindRecord) {
		return decode(t, item, types.Null, s)
	}
	return types.Parse(t, item.JSON(), s)
}
