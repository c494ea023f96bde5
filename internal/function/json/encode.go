package json

import (
	"strconv"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
	"github.com/dfd-sql/dfd/pgerror"
)

// encoder writes SQL values as JSON text.
type encoder struct {
	// settings have dates as JSON does, and session as they are within other types, such as ranges.
	settings, session types.Settings
	flavour           flavour
	scratch           []byte
}

func newEncoder(c *function.Call, f flavour) *encoder {
	e := &encoder{settings: c.Env.Settings, session: c.Env.Settings, flavour: f}
	e.settings.DateStyle.Output = datetime.OutputXSD
	return e
}

// append writes v, with separator between its elements or fields, if it has any.
func (e *encoder) append(dst []byte, t types.Type, v types.Value, separator string) []byte {
	switch {
	case v.Null:
		return append(dst, "null"...)
	case t.IsArray() && v.NumDims() == 0:
		return append(dst, "[]"...)
	case t.IsArray():
		return e.appendArray(dst, t.Element(), v.Elements(), v.Dims(), 0, separator)
	case t.Kind == types.KindRecord:
		return e.appendRecord(dst, t, v, separator)
	case t.Kind == types.KindJSON:
		return append(dst, v.S...)
	case t.Kind == types.KindJSONB:
		return jsonb.Value(v.S).AppendText(dst)
	case t.IsRange():
		return rawjson.AppendString(dst, types.Format(t, v, &e.session))
	case t.Kind == types.KindBool:
		return strconv.AppendBool(dst, v.Bool())
	}
	e.scratch = types.AppendText(e.scratch[:0], t, v, &e.settings)
	// NaN and the infinities end in a letter, and have to be strings.
	if isNumber(t) && e.scratch[len(e.scratch)-1] <= '9' {
		return append(dst, e.scratch...)
	}
	return rawjson.AppendString(dst, types.BytesValue(e.scratch).S)
}

func isNumber(t types.Type) bool {
	return t.IsInteger() || t.Is(types.KindNumeric) || t.Is(types.KindFloat4) || t.Is(types.KindFloat8)
}

// appendArray writes the index'th of the subarrays that have the given dimensions.
func (e *encoder) appendArray(dst []byte, t types.Type, elements types.Items, dims []types.Dim, index int, separator string) []byte {
	dst = append(dst, '[')
	for i := range dims[0].Length {
		if i > 0 {
			dst = append(dst, separator...)
		}
		if at := index*dims[0].Length + i; len(dims) > 1 {
			dst = e.appendArray(dst, t, elements, dims[1:], at, ",")
		} else {
			dst = e.append(dst, t, elements.At(at), ",")
		}
	}
	return append(dst, ']')
}

func (e *encoder) appendRecord(dst []byte, t types.Type, v types.Value, separator string) []byte {
	dst = append(dst, '{')
	for i, field := range v.Fields().All() {
		if i > 0 {
			dst = append(dst, separator...)
		}
		dst = append(rawjson.AppendString(dst, t.Fields()[i].Name), ':')
		dst = e.append(dst, t.Fields()[i].Type, field, ",")
	}
	return append(dst, '}')
}

// appendKey writes a scalar as a string, whatever its type.
func (e *encoder) appendKey(dst []byte, t types.Type, v types.Value) ([]byte, error) {
	switch {
	case v.Null && e.flavour == binary:
		return nil, badParameter("key must not be null")
	case v.Null:
		return nil, nullKey()
	case t.IsArray() || t.Kind == types.KindRecord || t.Kind == types.KindJSON || t.Kind == types.KindJSONB:
		return nil, badParameter("key value must be scalar, not array, composite, or json")
	}
	start := len(dst)
	if dst = e.append(dst, t, v, ""); dst[start] != '"' {
		dst = rawjson.AppendString(dst[:start], string(dst[start:]))
	}
	return dst, nil
}

func nullKey() error {
	return pgerror.New(pgerror.NullValueNotAllowed, "null value not allowed for object key")
}

// appendMember writes a key and its value.
func (e *encoder) appendMember(dst []byte, ts []types.Type, pair []types.Value) ([]byte, error) {
	dst, err := e.appendKey(dst, ts[0], pair[0])
	if err != nil {
		return nil, err
	}
	dst = e.append(append(dst, " : "...), ts[1], pair[1], ",")
	return dst, types.CheckSize(len(dst))
}
