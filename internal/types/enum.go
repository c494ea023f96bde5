package types

import (
	"encoding/binary"
	"slices"

	"github.com/dfd-sql/dfd/pgerror"
)

// EnumOf returns the enum that has the labels of a definition. Each value is held as its
// label, so that it stays the same when other labels are added.
func EnumOf(definition Definition) Type { return Type{Kind: KindEnum}.Defined(definition) }

type enumCodec struct{}

func (enumCodec) key(dst []byte, t Type, v Value) []byte {
	return binary.BigEndian.AppendUint32(dst, uint32(slices.Index(t.Definition().Labels, v.S)))
}

func (enumCodec) parse(t Type, text string, _ *Settings) (Value, error) {
	labels := t.Definition().Labels
	i := slices.Index(labels, text)
	if i < 0 {
		return Null, pgerror.New(pgerror.InvalidTextRepresentation, "invalid input value for enum %s: \"%s\"", t, text)
	}
	return TextValue(labels[i]), nil
}

func (enumCodec) appendText(dst []byte, _ Type, v Value, _ *Settings) []byte {
	return append(dst, v.S...)
}

func (c enumCodec) parseBinary(t Type, data []byte) (Value, error) {
	return c.parse(t, string(data), nil)
}

func (enumCodec) appendBinary(dst []byte, _ Type, v Value) []byte { return append(dst, v.S...) }
