package text

import (
	"cmp"
	"unicode/utf8"

	"github.com/dfd-sql/dfd/internal/charset"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

func charsetFuncs() []*function.Func {
	text, bytea, name := types.Text, types.Bytea, types.Name
	return []*function.Func{
		{Name: "convert_from", Args: params(bytea, name), Result: text, Row: convertFrom,
			Doc: "Reads text from bytes in UTF8 or a single-byte encoding."},
		{Name: "convert_to", Args: params(text, name), Result: bytea, Row: convertTo,
			Doc: "Writes text as bytes in UTF8 or a single-byte encoding."},
		{Name: "convert", Args: params(bytea, name, name), Result: bytea, Row: convert,
			Doc: "Converts bytes from one encoding to another."},
		{Name: "length", Args: params(bytea, name), Result: types.Int4, Row: encodedLength},
	}
}

func convertFrom(_ *function.Call, args []types.Value) (types.Value, error) {
	from, err := charset.Named(args[1].S)
	if err != nil {
		return types.Null, err
	}
	text, err := from.AppendDecoded(nil, bytesOf(args[0].S))
	if err != nil {
		return types.Null, err
	}
	value := types.BytesValue(text)
	return value, cmp.Or(types.CheckSize(len(text)), types.CheckText(value.S))
}

func convertTo(_ *function.Call, args []types.Value) (types.Value, error) {
	to, err := charset.Named(args[1].S)
	if err != nil {
		return types.Null, err
	}
	data, err := to.AppendEncoded(nil, bytesOf(args[0].S))
	return types.BytesValue(data), err
}

func convert(c *function.Call, args []types.Value) (types.Value, error) {
	text, err := convertFrom(c, args[:2])
	if err != nil {
		return types.Null, err
	}
	return convertTo(c, []types.Value{text, args[2]})
}

func encodedLength(c *function.Call, args []types.Value) (types.Value, error) {
	text, err := convertFrom(c, args)
	return types.IntValue(utf8.RuneCountInString(text.S)), err
}
