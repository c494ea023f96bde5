package json

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
	"github.com/dfd-sql/dfd/pgerror"
)

// AssignSubscript names the function that assignment to a jsonb subscript
// stands for. It takes the jsonb, the new part, and integer or text subscripts.
const AssignSubscript = "SET JSONB ELEMENT"

func modifyFuncs() []*function.Func {
	doc, text, texts, flag := types.JSONB, types.Text, types.ArrayOf(types.Text), types.Bool
	const deleteDoc, deletePathDoc = "Removes keys, or an element, from a jsonb value.", "Removes the part of a jsonb value at a path."
	return []*function.Func{
		{Name: "||", Args: params(doc, doc), Result: doc, Row: concat, Infallible: true},
		{Name: "jsonb_concat", Args: params(doc, doc), Result: doc, Row: concat, Infallible: true,
			Doc: "Merges two objects, or else joins two values as arrays."},
		{Name: "-", Args: params(doc, text), Result: doc, Row: deleteKeys, Doc: deleteDoc},
		{Name: "-", Args: params(doc, texts), Result: doc, Row: deleteKeyArray},
		{Name: "-", Args: params(doc, types.Int4), Result: doc, Row: deleteIndex},
		{Name: "jsonb_delete", Args: params(doc, text), Variadic: true, Result: doc, Row: deleteKeys, Doc: deleteDoc},
		{Name: function.SpreadName("jsonb_delete"), Args: params(doc, texts), Result: doc, Row: deleteKeyArray},
		{Name: "jsonb_delete", Args: params(doc, types.Int4), Result: doc, Row: deleteIndex},
		{Name: "#-", Args: params(doc, texts), Result: doc, Row: deletePath, Doc: deletePathDoc},
		{Name: "jsonb_delete_path", Args: params(doc, texts), Result: doc, Row: deletePath, Doc: deletePathDoc},
		{Name: "jsonb_set", Args: params(doc, texts, doc, flag), Result: doc, Row: set,
			ArgNames: []string{"jsonb_in", "path", "replacement", "create_if_missing"}, Defaults: []string{"true"},
			Doc: "Replaces, or adds, the part of a jsonb value at a path."},
		{Name: "jsonb_set_lax", Args: params(doc, texts, doc, flag, text), Result: doc, Row: setLax, CalledOnNull: true,
			ArgNames: []string{"jsonb_in", "path", "replacement", "create_if_missing", "null_value_treatment"},
			Defaults: []string{"true", "use_json_null"}, Doc: "Is jsonb_set, with a choice of what a NULL replacement does."},
		{Name: "jsonb_insert", Args: params(doc, texts, doc, flag), Result: doc, Row: insert,
			ArgNames: []string{"jsonb_in", "path", "replacement", "insert_after"}, Defaults: []string{"false"},
			Doc: "Inserts an element, or a new field, at a path."},
		{Name: AssignSubscript, Args: params(doc, doc, types.Any), Variadic: true, Result: doc, Row: assignSubscript, CalledOnNull: true},
		{Name: "jsonb_pretty", Args: params(doc), Result: text, Row: pretty, Doc: "Writes a jsonb value as indented text."},
	}
}

func pretty(_ *function.Call, args []types.Value) (types.Value, error) {
	return textual.value(jsonb.Value(args[0].S).AppendIndented(nil), nil)
}

func concat(_ *function.Call, args []types.Value) (types.Value, error) {
	kind := rawjson.Array
	if jsonb.Value(args[0].S).Kind() == rawjson.Object && jsonb.Value(args[1].S).Kind() == rawjson.Object {
		kind = rawjson.Object
	}
	var b jsonb.Builder
	b.Open(kind)
	for _, arg := range args {
		if v := jsonb.Value(arg.S); v.Kind() == kind {
			b.AddChildren(v)
		} else {
			b.Add(v)
		}
	}
	b.Close()
	return binaryValue(b.Finish())
}

func deleteKeyArray(c *function.Call, args []types.Value) (types.Value, error) {
	keys, err := flatList(args[1])
	if err != nil {
		return types.Null, err
	}
	return deleteKeys(c, slices.Insert(keys, 0, args[0]))
}

func deleteKeys(_ *function.Call, args []types.Value) (types.Value, error) {
	keys := map[types.Value]bool{}
	for _, key := range args[1:] {
		keys[key] = true
	}
	return binaryValue(without(jsonb.Value(args[0].S), func(_ int, v jsonb.Value) bool {
		return v.Kind() == rawjson.String && keys[types.TextValue(v.Scalar())]
	}))
}

// without drops the elements of an array, or the keys of an object, that drop picks.
func without(v jsonb.Value, drop func(index int, v jsonb.Value) bool) (jsonb.Value, error) {
	if v.IsScalar() {
		return "", badParameter("cannot delete from scalar")
	}
	var b jsonb.Builder
	b.Open(v.Kind())
	if v.Kind() == rawjson.Object {
		for key, value := range v.Members() {
			if !drop(-1, key) {
				b.Add(key)
				b.Add(value)
			}
		}
	} else {
		for i := range v.Len() {
			if element, _ := v.Index(i); !drop(i, element) {
				b.Add(element)
			}
		}
	}
	b.Close()
	return b.Finish()
}

func deleteIndex(_ *function.Call, args []types.Value) (types.Value, error) {
	v, index := jsonb.Value(args[0].S), int(args[1].N)
	if v.Kind() == rawjson.Object {
		return types.Null, badParameter("cannot delete from object using integer index")
	}
	return binaryValue(without(v, func(i int, _ jsonb.Value) bool { return i == index || i == index+v.Len() }))
}

func flatList(array types.Value) ([]types.Value, error) {
	if array.NumDims() > 1 {
		return nil, pgerror.New(pgerror.ArraySubscriptError, "wrong number of array subscripts")
	}
	return array.Elements().Values(), nil
}

// run applies the edit to args[0], at the path args[1].
func (e edit) run(args []types.Value) (_ types.Value, err error) {
	v := jsonb.Value(args[0].S)
	if e.path, err = flatList(args[1]); err != nil {
		return types.Null, err
	}
	if v.IsScalar() {
		return types.Null, badParameter("cannot change a path in a scalar")
	}
	if len(e.path) == 0 || v.Len() == 0 && e.action < create {
		return args[0], nil
	}
	return binaryValue(e.apply(v, 0))
}

func deletePath(_ *function.Call, args []types.Value) (types.Value, error) {
	return edit{action: remove}.run(args)
}

func set(_ *function.Call, args []types.Value) (types.Value, error) {
	if args[3].Bool() {
		return edit{action: create, value: jsonb.Value(args[2].S)}.run(args)
	}
	return edit{action: replace, value: jsonb.Value(args[2].S)}.run(args)
}

func insert(_ *function.Call, args []types.Value) (types.Value, error) {
	if args[3].Bool() {
		return edit{action: insertAfter, value: jsonb.Value(args[2].S)}.run(args)
	}
	return edit{action: insertBefore, value: jsonb.Value(args[2].S)}.run(args)
}

func setLax(c *function.Call, args []types.Value) (types.Value, error) {
	switch treatment := args[4]; {
	case args[0].Null || args[1].Null || args[3].Null:
		return types.Null, nil
	case !treatment.Null && !args[2].Null:
		return set(c, args)
	case treatment.S == "use_json_null":
		return set(c, []types.Value{args[0], args[1], types.TextValue(string(jsonb.Null)), args[3]})
	case treatment.S == "delete_key":
		return deletePath(c, args)
	case treatment.S == "return_target":
		return args[0], nil
	case treatment.S == "raise_exception":
		return types.Null, pgerror.New(pgerror.NullValueNotAllowed, "JSON value must not be null")
	}
	return types.Null, badParameter(`null_value_treatment must be "delete_key", "return_target", "use_json_null", or "raise_exception"`)
}

func assignSubscript(c *function.Call, args []types.Value) (types.Value, error) {
	e := edit{action: assign, value: jsonb.Null}
	if !args[1].Null {
		e.value = jsonb.Value(args[1].S)
	}
	for i, subscript := range args[2:] {
		if subscript.Null {
			return types.Null, pgerror.New(pgerror.NullValueNotAllowed, "jsonb subscript in assignment must not be null")
		}
		e.path = append(e.path, types.TextValue(types.Format(c.Args[2+i], subscript, &c.Env.Settings)))
	}
	if args[0].Null {
		return binaryValue(e.apply(emptyContainer(c.Args[2].IsInteger()), 0))
	}
	return binaryValue(e.apply(jsonb.Value(args[0].S), 0))
}
