package types

import "strings"

// The arrays in which PostgreSQL's catalogs list columns and types. They start
// at subscript 0, and are written with spaces between their elements.
var (
	Int2Vector = ArrayOf(Int2).Defined(Definition{OID: 22, Name: "int2vector"})
	OIDVector  = ArrayOf(OID).Defined(Definition{OID: 30, Name: "oidvector"})
)

// IsVector reports whether t is [Int2Vector] or [OIDVector].
func (t Type) IsVector() bool { return t == Int2Vector || t == OIDVector }

// VectorValue returns a value of Int2Vector or OIDVector.
func VectorValue(elements []Value) (Value, error) {
	return ShapedArrayValue([]Dim{{0, len(elements)}}, elements)
}

type vectorCodec struct{ arrayCodec }

func (vectorCodec) parse(t Type, text string, s *Settings) (Value, error) {
	var elements []Value
	for word := range strings.FieldsSeq(text) {
		element, err := Parse(t.Element(), word, s)
		if err != nil {
			return Null, err
		}
		elements = append(elements, element)
	}
	return VectorValue(elements)
}

func (vectorCodec) appendText(dst []byte, t Type, v Value, s *Settings) []byte {
	for i, element := range v.Elements().All() {
		if i > 0 {
			dst = append(dst, ' ')
		}
		dst = AppendText(dst, t.Element(), element, s)
	}
	return dst
}
