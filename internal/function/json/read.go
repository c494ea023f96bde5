package json

import (
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
	"github.com/dfd-sql/dfd/internal/vector"
)

func readFuncs[D document[D]](f flavour) []*function.Func {
	doc, text := f.sqlType(), types.Text
	funcs := []*function.Func{
		{Name: f.name("typeof"), Args: params(doc), Result: text, Row: typeOf[D], Infallible: true,
			Doc: "Returns the JSON type of a value."},
		{Name: f.name("array_length"), Args: params(doc), Result: types.Int4, Row: arrayLength[D](f.name("array_length")),
			Doc: "Returns the number of elements of a JSON array."},
		{Name: f.name("object_keys"), Args: params(doc), Result: text, Set: listMembers[D](f.name("object_keys"), nil),
			Doc: "Lists the keys of a JSON object."},
	}
	for _, form := range []struct {
		symbol, suffix, as string
		result             types.Type
		output             output[D]
	}{{"", "", "", doc, asDocument[D]}, {">", "_text", ", as text", text, asText[D]}} {
		// Only json can fail, on an escape that text cannot hold.
		getter := func(name string, key types.Type, get getter[D], what string) *function.Func {
			return &function.Func{Name: name, Args: params(doc, key), Result: form.result, Row: get.then(form.output),
				Infallible: f == binary, Doc: "Returns " + what + form.as + "."}
		}
		const field, element, path = "a field of a JSON object", "an element of a JSON array", "the part of a JSON value at a path"
		variadic := getter(f.name("extract_path"+form.suffix), text, getPath[D], path)
		variadic.Variadic = true
		byIndex := func(name, what string) *function.Func {
			indexing := getter(name, types.Int4, getElement[D], what)
			if f == textual {
				indexing.Row, indexing.Compile = nil, indexText(indexing.Row, form.output)
			}
			return indexing
		}
		byName := func(name, what string) *function.Func {
			return &function.Func{Name: name, Args: params(doc, text), Result: form.result, Infallible: f == binary,
				Compile: compileField[D], Doc: "Returns " + what + form.as + "."}
		}
		each, elements := f.name("each"+form.suffix), f.name("array_elements"+form.suffix)
		funcs = append(funcs, variadic, function.Spread(variadic),
			byName("->"+form.symbol, field+", or "+element),
			byIndex("->"+form.symbol, field+", or "+element),
			getter("#>"+form.symbol, types.ArrayOf(text), getPathArray[D], path),
			byName(f.name("object_field"+form.suffix), field),
			byIndex(f.name("array_element"+form.suffix), element),
			&function.Func{Name: each, Args: params(doc), Set: listMembers(each, form.output),
				Result: types.RecordOf(types.Field{Name: "key", Type: text}, types.Field{Name: "value", Type: form.result}),
				Doc:    "Lists the keys of a JSON object and their values" + form.as + "."},
			&function.Func{Name: elements, Args: params(doc), Result: form.result, Column: "value",
				Set: listElements(elements, form.output), Doc: "Lists the elements of a JSON array" + form.as + "."},
		)
	}
	return funcs
}

// output turns a part of a document into a result.
type output[D any] func(D) (types.Value, error)

func asDocument[D document[D]](d D) (types.Value, error) { return types.TextValue(string(d)), nil }

func asText[D document[D]](d D) (types.Value, error) {
	if d.Kind() == rawjson.Null {
		return types.Null, nil
	}
	text, err := d.Text()
	return types.TextValue(text), err
}

// getter finds the part of a document that keys name, if there is one.
type getter[D document[D]] func(d D, keys []types.Value) (D, bool)

func (get getter[D]) then(out output[D]) function.RowFunc {
	return func(_ *function.Call, args []types.Value) (types.Value, error) {
		if v, isText := any(D(args[0].S)).(rawjson.Value); isText {
			if err := v.CheckEscapes(); err != nil {
				return types.Null, err
			}
		}
		if part, ok := get(D(args[0].S), args[1:]); ok {
			return out(part)
		}
		return types.Null, nil
	}
}

// compileField makes the kernel that takes a field, as a document or as text.
func compileField[D document[D]](c *function.Call) (function.Kernel, error) {
	isRaw, wantsText := c.Args[0].Is(types.KindJSON), c.Result.Is(types.KindText)
	return func(args []*vector.Vector, out *vector.Vector) (err error) {
		out.ShareBuffers(args[0])
		for i := range out.Len() {
			if out.IsNull(i) {
				continue
			}
			d := D(args[0].String(i))
			if isRaw {
				if err := rawjson.Value(d).CheckEscapes(); err != nil {
					return err
				}
			}
			found := d.Kind() == rawjson.Object
			if found {
				d, found = d.Field(args[1].String(i))
			}
			if !found || wantsText && d.Kind() == rawjson.Null {
				out.MakeNulls()[i] = true
				continue
			}
			result := string(d)
			if wantsText {
				if result, err = d.Text(); err != nil {
					return err
				}
			}
			if len(result) <= vector.MaxInline || !out.SetPart(i, result, args[0]) {
				if err := c.Yields(len(result)); err != nil {
					return err
				}
				out.SetString(i, result)
			}
		}
		return nil
	}, nil
}

func getElement[D document[D]](d D, keys []types.Value) (D, bool) {
	// To this operator alone, a jsonb scalar is an array of one element.
	if v, ok := any(d).(jsonb.Value); ok && v.IsScalar() {
		return d, keys[0].N == 0 || keys[0].N == -1
	}
	return elementAt(d, int(keys[0].N))
}

// indexText wraps the function that takes an element from a json array, which reads all the text before it.
// Where rows repeat one long array, each element is found by reading on from the one before.
func indexText[D document[D]](row function.RowFunc, out output[D]) func(*function.Call) (function.Kernel, error) {
	const long = 256
	return func(c *function.Call) (function.Kernel, error) {
		var cursor rawjson.Cursor
		var last string
		kernel := function.RowKernel(c, func(c *function.Call, args []types.Value) (types.Value, error) {
			doc, index := args[0].S, int(args[1].N)
			if len(doc) < long || index < 0 || rawjson.Value(doc).Kind() != rawjson.Array {
				return row(c, args)
			}
			if doc != last {
				if err := rawjson.Value(doc).CheckEscapes(); err != nil {
					return types.Null, err
				}
				last, cursor = doc, rawjson.NewCursor(rawjson.Value(doc))
			}
			if element, ok := cursor.Seek(index); ok {
				return out(D(element))
			}
			return types.Null, nil
		})
		return func(args []*vector.Vector, results *vector.Vector) error {
			last = "" // It was borrowed from another batch.
			return kernel(args, results)
		}, nil
	}
}

// elementAt counts from the end if i is negative.
func elementAt[D document[D]](d D, i int) (D, bool) {
	if d.Kind() != rawjson.Array {
		return "", false
	}
	if i < 0 {
		i += d.Len()
	}
	return d.Index(i)
}

// pathIndex reads a step of a path as an array index.
func pathIndex(step string) (int, bool) {
	i, err := strconv.ParseInt(strings.TrimLeft(step, " \t\n\r\v\f"), 10, 32)
	return int(i), err == nil
}

func getPath[D document[D]](d D, path []types.Value) (_ D, ok bool) {
	for i := range path {
		if v, isText := any(d).(rawjson.Value); isText && v.Kind() == rawjson.Object {
			last, found := lastAtPath(v, path[i:])
			return D(last), found
		}
		if d.Kind() == rawjson.Object {
			d, ok = d.Field(path[i].S)
		} else if index, isIndex := pathIndex(path[i].S); isIndex {
			d, ok = elementAt(d, index)
		} else {
			ok = false
		}
		if !ok {
			return "", false
		}
	}
	if v, isText := any(d).(rawjson.Value); isText {
		d = D(v.Trim())
	}
	return d, true
}

// lastAtPath follows a path into each member that has its first key, since a later one may lack the rest of it.
func lastAtPath(object rawjson.Value, path []types.Value) (last rawjson.Value, found bool) {
	for member := range object.Fields(path[0].S) {
		if part, ok := getPath(member, path[1:]); ok {
			last, found = part, true
		}
	}
	return last, found
}

func getPathArray[D document[D]](d D, keys []types.Value) (D, bool) {
	var short [4]types.Value
	path := short[:0]
	for _, key := range keys[0].Elements().All() {
		if key.Null {
			return "", false
		}
		path = append(path, key)
	}
	return getPath(d, path)
}

func typeOf[D document[D]](_ *function.Call, args []types.Value) (types.Value, error) {
	return types.TextValue(D(args[0].S).Kind().String()), nil
}

func arrayLength[D document[D]](name string) function.RowFunc {
	return func(_ *function.Call, args []types.Value) (types.Value, error) {
		d := D(args[0].S)
		if err := expect(d, rawjson.Array, name); err != nil {
			return types.Null, err
		}
		return types.IntValue(d.Len()), nil
	}
}

// listMembers lists keys alone if there is no output for the values.
func listMembers[D document[D]](name string, output output[D]) function.SetFunc {
	return func(_ *function.Call, args []types.Value, out function.SetWriter) error {
		d := D(args[0].S)
		err := expect(d, rawjson.Object, name)
		if err != nil {
			return err
		}
		row := make([]types.Value, 1, 2)
		for key, value := range d.Members() {
			if row[0], err = asText(key); err == nil && output != nil {
				row = row[:2]
				row[1], err = output(value)
			}
			if err != nil {
				return err
			}
			if err := out.Write(row...); err != nil {
				return err
			}
		}
		return nil
	}
}

func listElements[D document[D]](name string, output output[D]) function.SetFunc {
	return func(_ *function.Call, args []types.Value, out function.SetWriter) error {
		d := D(args[0].S)
		err := expect(d, rawjson.Array, name)
		if err != nil {
			return err
		}
		row := make([]types.Value, 1)
		for element := range d.Elements() {
			if row[0], err = output(element); err != nil {
				return err
			}
			if err := out.Write(row...); err != nil {
				return err
			}
		}
		return nil
	}
}
