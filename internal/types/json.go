package types

import (
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/jsonpath"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
)

// jsonCodec serves json, which is held as the text that was given.
type jsonCodec struct{ textCodec }

func (jsonCodec) parse(_ Type, text string, _ *Settings) (Value, error) {
	if err := rawjson.Check(text); err != nil {
		return Null, err
	}
	return TextValue(text), CheckText(text)
}

func (c jsonCodec) parseBinary(t Type, data []byte) (Value, error) {
	return c.parse(t, string(data), nil)
}

// jsonbCodec serves jsonb, which is held in the encoding of package jsonb.
type jsonbCodec struct{}

// jsonbWireVersion comes before the text in the protocol's binary forms of jsonb and jsonpath.
const jsonbWireVersion = 1

func (jsonbCodec) parse(_ Type, text string, _ *Settings) (Value, error) {
	v, err := jsonb.Parse(text)
	if err != nil {
		return Null, err
	}
	return TextValue(string(v)), CheckText(text)
}

func (c jsonbCodec) parseBinary(t Type, data []byte) (Value, error) {
	if len(data) == 0 || data[0] != jsonbWireVersion {
		return Null, invalidBinary(t)
	}
	return c.parse(t, string(data[1:]), nil)
}

func (jsonbCodec) appendText(dst []byte, _ Type, v Value, _ *Settings) []byte {
	return jsonb.Value(v.S).AppendText(dst)
}

func (jsonbCodec) appendBinary(dst []byte, _ Type, v Value) []byte {
	return jsonb.Value(v.S).AppendText(append(dst, jsonbWireVersion))
}

// AppendExactBinary is [AppendBinary] for what dfd itself reads back. It keeps the sign of a nested float's zero.
func AppendExactBinary(dst []byte, t Type, v Value) []byte {
	if t.IsNested() {
		return jsonb.Value(v.S).AppendSigned(append(dst, jsonbWireVersion))
	}
	return AppendBinary(dst, t, v)
}

func (jsonbCodec) key(dst []byte, _ Type, v Value) []byte { return jsonb.Value(v.S).AppendKey(dst) }

// jsonPathCodec serves jsonpath, which is held as its canonical text.
type jsonPathCodec struct{ textCodec }

func (jsonPathCodec) parse(_ Type, text string, _ *Settings) (Value, error) {
	path, err := jsonpath.Parse(text)
	if err != nil {
		return Null, err
	}
	return TextValue(path.String()), CheckText(text)
}

func (c jsonPathCodec) parseBinary(t Type, data []byte) (Value, error) {
	if len(data) == 0 || data[0] != jsonbWireVersion {
		return Null, invalidBinary(t)
	}
	return c.parse(t, string(data[1:]), nil)
}

func (jsonPathCodec) appendBinary(dst []byte, _ Type, v Value) []byte {
	return append(append(dst, jsonbWireVersion), v.S...)
}
