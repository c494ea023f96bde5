package types

import "github.com/dfd-sql/dfd/pgerror"

// codec converts the values of one kind. None of its methods sees a NULL.
type codec interface {
	parse(t Type, text string, s *Settings) (Value, error)
	appendText(dst []byte, t Type, v Value, s *Settings) []byte
	parseBinary(t Type, data []byte) (Value, error)
	appendBinary(dst []byte, t Type, v Value) []byte
}

// keyer is a codec of a type for which [Type.NeedsKey] holds.
type keyer interface {
	key(dst []byte, t Type, v Value) []byte
}

func codecOf(t Type) codec {
	switch {
	case t.IsObjectName():
		return objectCodec{}
	case t.IsVector():
		return vectorCodec{}
	case t.Is(KindXID):
		return integerCodec{}
	}
	switch t.Category() {
	case CategoryBoolean, CategoryNumeric:
		return numberCodec(t)
	case CategoryDatetime, CategoryTimespan:
		return datetimeCodec(t)
	case CategoryRange:
		return rangeCodec{}
	}
	return stringCodec(t)
}

// Parse reads a value from PostgreSQL's text form, and fits it to the type's
// modifier as an assignment would. The result may share memory with text.
func Parse(t Type, text string, s *Settings) (Value, error) { return codecOf(t).parse(t, text, s) }

// AppendText appends PostgreSQL's text form of v, which must not be NULL.
func AppendText(dst []byte, t Type, v Value, s *Settings) []byte {
	return codecOf(t).appendText(dst, t, v, s)
}

// Format returns PostgreSQL's text form of v, which must not be NULL.
func Format(t Type, v Value, s *Settings) string { return string(AppendText(nil, t, v, s)) }

// ParseBinary reads a value from the binary form of PostgreSQL's protocol. The
// result does not share memory with data.
func ParseBinary(t Type, data []byte) (Value, error) { return codecOf(t).parseBinary(t, data) }

// AppendBinary appends the protocol's binary form of v, which must not be NULL.
func AppendBinary(dst []byte, t Type, v Value) []byte { return codecOf(t).appendBinary(dst, t, v) }

// Codec converts many values of one type, and finds out how only once.
type Codec struct {
	t     Type
	codec codec
}

// CodecOf returns the codec of t.
func CodecOf(t Type) Codec { return Codec{t, codecOf(t)} }

// Parse is [Parse] for the codec's type.
func (c *Codec) Parse(text string, s *Settings) (Value, error) { return c.codec.parse(c.t, text, s) }

// AppendText is [AppendText] for the codec's type.
func (c *Codec) AppendText(dst []byte, v Value, s *Settings) []byte {
	return c.codec.appendText(dst, c.t, v, s)
}

// AppendBinary is [AppendBinary] for the codec's type.
func (c *Codec) AppendBinary(dst []byte, v Value) []byte { return c.codec.appendBinary(dst, c.t, v) }

func invalidText(t Type, text string) *pgerror.Error {
	return pgerror.New(pgerror.InvalidTextRepresentation, "invalid input syntax for type %s: \"%s\"", t.Base(), text)
}

func invalidBinary(t Type) *pgerror.Error {
	return pgerror.New(pgerror.InvalidBinaryRepresentation, "incorrect binary data format for type %s", t)
}
