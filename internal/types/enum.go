package types

import (
	"encoding/binary"
	"math"

	"github.com/dfd-sql/dfd/pgerror"
)

// EnumOf returns the enum that has the labels of a definition. Each value is held as its
// label, so that it stays the same when other labels are added.
func EnumOf(definition Definition) Type { return Type{Kind: KindEnum}.Defined(definition) }

// Rank returns the position of a label among those of an enum.
func (t Type) Rank(label string) (rank int, found bool) {
	rank, found = t.Base().nested.ranks[label]
	return rank, found
}

type enumCodec struct{}

// key puts last a label that t lacks, which only an old snapshot can meet.
func (enumCodec) key(dst []byte, t Type, v Value) []byte {
	if rank, found := t.Rank(v.S); found {
		return binary.BigEndian.AppendUint32(dst, uint32(rank))
	}
	return appendBytesKey(binary.BigEndian.AppendUint32(dst, math.MaxUint32), v.S)
}

func (enumCodec) parse(t Type, text string, _ *Settings) (Value, error) {
	rank, found := t.Rank(text)
	if !found {
		return Null, pgerror.New(pgerror.InvalidTextRepresentation,
			"invalid input value for enum %s: \"%s\"", t.Base(), text)
	}
	return TextValue(t.Definition().Labels[rank]), nil
}

func (enumCodec) appendText(dst []byte, _ Type, v Value, _ *Settings) []byte {
	return append(dst, v.S...)
}

func (c enumCodec) parseBinary(t Type, data []byte) (Value, error) {
	return c.parse(t, string(data), nil)
}

func (enumCodec) appendBinary(dst []byte, _ Type, v Value) []byte { return append(dst, v.S...) }
