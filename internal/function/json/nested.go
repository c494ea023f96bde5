package json

import (
	"fmt"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/nested"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
	"github.com/dfd-sql/dfd/pgerror"
)

// The names of the functions that syntax stands for on a nested value. Each has one
// overload, and gives whatever type its call names.
const (
	// Field takes a struct and a field's name, or a map and the text of a key.
	Field = "NESTED FIELD"
	// Entry takes a map and a key of any other type.
	Entry = "NESTED ENTRY"
	// Element takes a list and a subscript, counted from 1.
	Element = "NESTED ELEMENT"
	// Unnest lists the elements of a list.
	Unnest = "UNNEST"
	// Conform takes a jsonb value and the name of the column whose shape it must have.
	Conform = "NESTED VALUE"
	// Position turns the subscript of an assignment to a list into one for [AssignSubscript].
	Position = "NESTED POSITION"
)

func nestedFuncs() []*function.Func {
	// The accessors can fail only on a file that no longer fits its table, as any scan can.
	funcs := []*function.Func{
		{Name: Field, Row: nestedField, Infallible: true},
		{Name: Entry, Row: nestedEntry, Infallible: true},
		{Name: Element, Row: nestedElement, Infallible: true},
		{Name: Unnest, Set: unnest, Infallible: true},
		{Name: Conform, Compile: compileConform, Volatility: function.Stable},
		{Name: Position, Row: position},
	}
	for _, f := range funcs {
		f.Args, f.Variadic, f.Result = params(types.Any), true, types.Any
	}
	return funcs
}

func nestedField(c *function.Call, args []types.Value) (types.Value, error) {
	return nested.Read(jsonb.Value(args[0].S), nested.Path{{Op: nested.Field, Name: args[1].S}}, 0, c.Result)
}

func nestedElement(c *function.Call, args []types.Value) (types.Value, error) {
	return nested.Read(jsonb.Value(args[0].S), nested.Path{{Op: nested.Each}}, int(args[1].N)-1, c.Result)
}

// nestedEntry compares the keys one by one, since equal ones may be written differently.
func nestedEntry(c *function.Call, args []types.Value) (types.Value, error) {
	doc, keyType := jsonb.Value(args[0].S), c.Args[1]
	if doc.Kind() != rawjson.Object {
		return types.Null, nil
	}
	for name, value := range doc.Members() {
		key, err := nested.Decode(keyType, name)
		if err != nil {
			return types.Null, err
		}
		if types.Compare(keyType, key, args[1]) == 0 {
			return nested.Decode(c.Result, value)
		}
	}
	return types.Null, nil
}

func unnest(c *function.Call, args []types.Value, out function.SetWriter) error {
	doc := jsonb.Value(args[0].S)
	if doc.Kind() != rawjson.Array {
		return nested.CheckList(doc)
	}
	row := make([]types.Value, 1)
	for element := range doc.Elements() {
		var err error
		if row[0], err = nested.Decode(c.Result, element); err != nil {
			return err
		}
		if err := out.Write(row...); err != nil {
			return err
		}
	}
	return nil
}

func compileConform(c *function.Call) (function.Kernel, error) {
	var encoder nested.Encoder
	return function.RowKernel(c, func(c *function.Call, args []types.Value) (types.Value, error) {
		v, err := encoder.Conform(c.Result, jsonb.Value(args[0].S), &c.Env.Settings)
		if err != nil {
			return types.Null, fmt.Errorf("the value does not have the shape of column \"%s\": %w", args[1].S, err)
		}
		return v, nil
	}), nil
}

func position(_ *function.Call, args []types.Value) (types.Value, error) {
	if args[0].N < 1 {
		return types.Null, pgerror.New(pgerror.ArraySubscriptError, "list subscript %d is below 1", args[0].N)
	}
	return types.IntValue(args[0].N - 1), nil
}
