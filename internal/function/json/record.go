package json

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
	"github.com/dfd-sql/dfd/pgerror"
)

func recordFuncs[D document[D]](f flavour) []*function.Func {
	doc, base := f.sqlType(), types.AnyElement
	funcs := []*function.Func{
		{Name: f.name("to_record"), Args: params(doc), Result: types.Record, Row: toRecord[D],
			Doc: "Converts a JSON object to a record with the columns that AS lists."},
		{Name: f.name("to_recordset"), Args: params(doc), Result: types.Record, Set: toRecords[D],
			Doc: "Converts a JSON array of objects to rows with the columns that AS lists."},
		{Name: f.name("populate_record"), Args: params(base, doc), Result: base, Row: toRecord[D], CalledOnNull: true,
			Doc: "Replaces the fields of a record with those of a JSON object."},
		{Name: f.name("populate_recordset"), Args: params(base, doc), Result: base, Set: toRecords[D], CalledOnNull: true,
			Doc: "Lists a record, with its fields replaced by those of each object in a JSON array."},
	}
	if f == binary {
		funcs = append(funcs, &function.Func{Name: "jsonb_populate_record_valid", Args: params(base, doc), Result: types.Bool,
			Row: fitsRecord[D], CalledOnNull: true, Doc: "Tests whether jsonb_populate_record would succeed."})
	}
	for _, f := range funcs {
		f.Volatility = function.Stable
	}
	return funcs
}

// baseRecord returns the record that gives the fields that the JSON lacks.
func baseRecord(c *function.Call, args []types.Value) (types.Value, error) {
	switch {
	case !c.Result.Is(types.KindRecord):
		return types.Null, pgerror.New(pgerror.DatatypeMismatch, "first argument must be a row type, not %s", c.Result)
	case len(args) > 1 && !args[0].Null && !c.Args[0].Interchangeable(c.Result):
		return types.Null, pgerror.New(pgerror.DatatypeMismatch, "function return row and query-specified return row do not match")
	case len(args) > 1 && !args[0].Null:
		return args[0], nil
	case len(c.Result.Fields()) == 0:
		return types.Null, pgerror.New(pgerror.FeatureNotSupported, "could not determine row type for the result").
			WithHint("Provide a non-null record argument, or call the function in the FROM clause using a column definition list.")
	}
	return types.Null, nil
}

func toRecord[D document[D]](c *function.Call, args []types.Value) (types.Value, error) {
	base, err := baseRecord(c, args)
	source := args[len(args)-1]
	if err != nil || source.Null {
		return base, err
	}
	return decodeRecord(c.Result, D(source.S), base, &c.Env.Settings)
}

func fitsRecord[D document[D]](c *function.Call, args []types.Value) (types.Value, error) {
	populate := *c
	populate.Result = c.Args[0]
	_, err := toRecord[D](&populate, args)
	if isDataException(err) {
		return types.BoolValue(false), nil
	}
	return types.BoolValue(true), err
}

func toRecords[D document[D]](c *function.Call, args []types.Value, out function.SetWriter) error {
	base, err := baseRecord(c, args)
	source := args[len(args)-1]
	if err != nil || source.Null {
		return err
	}
	if err := expect(D(source.S), rawjson.Array, "a recordset function"); err != nil {
		return err
	}
	for element := range D(source.S).Elements() {
		record, err := decodeRecord(c.Result, element, base, &c.Env.Settings)
		if err != nil {
			return err
		}
		if err := out.Write(record); err != nil {
			return err
		}
	}
	return nil
}

func decodeRecord[D document[D]](t types.Type, d D, base types.Value, s *types.Settings) (types.Value, error) {
	err := expect(d, rawjson.Object, "a record function")
	if err != nil {
		return types.Null, err
	}
	fields := base.Fields().Values()
	if base.Null {
		fields = slices.Repeat([]types.Value{types.Null}, len(t.Fields()))
	}
	for i, f := range t.Fields() {
		if member, ok := d.Field(f.Name); ok {
			if fields[i], err = decode(f.Type, member, fields[i], s); err != nil {
				return types.Null, err
			}
		}
	}
	return types.RecordValue(fields)
}

// decode converts d to type t. A string goes through the type's text form.
func decode[D document[D]](t types.Type, d D, base types.Value, s *types.Settings) (types.Value, error) {
	switch kind := d.Kind(); {
	case kind == rawjson.Null:
		return types.Null, nil
	case t.Is(types.KindJSON) || t.Is(types.KindJSONB):
		return types.Parse(t, d.JSON(), s)
	case kind != rawjson.String && t.IsArray():
		return decodeArray(t.Element(), d, s)
	case kind != rawjson.String && t.Kind == types.KindRecord:
		return decodeRecord(t, d, base, s)
	}
	text, err := d.Text()
	if err != nil {
		return types.Null, err
	}
	return types.Parse(t, text, s)
}

// decodeArray takes as many dimensions as the first element is nested in.
func decodeArray[D document[D]](t types.Type, d D, s *types.Settings) (types.Value, error) {
	var dims []types.Dim
	for first, ok := d, true; ok && first.Kind() == rawjson.Array && len(dims) <= types.MaxDims; first, ok = first.Index(0) {
		dims = append(dims, types.Dim{Lower: 1, Length: first.Len()})
	}
	if dims == nil {
		return types.Null, pgerror.New(pgerror.InvalidTextRepresentation, "expected JSON array")
	}
	level := []D{d}
	for _, dim := range dims {
		var next []D
		for _, sub := range level {
			if sub.Kind() != rawjson.Array || sub.Len() != dim.Length {
				return types.Null, pgerror.New(pgerror.InvalidTextRepresentation, "malformed JSON array").
					WithDetail("Multidimensional arrays must have sub-arrays with matching dimensions.")
			}
			next = slices.AppendSeq(next, sub.Elements())
		}
		level = next
	}
	elements := make([]types.Value, len(level))
	for i, element := range level {
		var err error
		if elements[i], err = decode(t, element, types.Null, s); err != nil {
			return types.Null, err
		}
	}
	return types.ShapedArrayValue(dims, elements)
}
