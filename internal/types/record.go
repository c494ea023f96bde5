package types

import (
	"bytes"
	"encoding/binary"
	"strings"

	"github.com/dfd-sql/dfd/pgerror"
)

// RecordValue returns the record that holds copies of fields. Numerics among
// them must be in the dynamic form. A record is encoded as its Items.
func RecordValue(fields []Value) (Value, error) {
	return encodeItems(nil, len(fields), func(i int) Value { return fields[i] })
}

// Fields returns the fields of a record.
func (v Value) Fields() Items { return readItems(v.S) }

type recordCodec struct{}

func (recordCodec) key(dst []byte, t Type, v Value) []byte {
	for i, field := range v.Fields().All() {
		dst = appendItemKey(dst, t.Fields()[i].Type, field)
	}
	return append(dst, 0)
}

func (recordCodec) appendText(dst []byte, t Type, v Value, s *Settings) []byte {
	dst = append(dst, '(')
	for i, field := range v.Fields().All() {
		if i > 0 {
			dst = append(dst, ',')
		}
		if field.Null {
			continue
		}
		start := len(dst)
		dst = AppendText(dst, t.Fields()[i].Type, field, s)
		// Each level of nesting doubles the quotes. Past the limit, where the
		// caller refuses the text anyway, stopping that bounds the memory.
		if text := dst[start:]; len(text) == 0 ||
			len(text) <= MaxValueSize && bytes.ContainsAny(text, `(),"\`+itemSpace) {
			dst = appendQuotedItem(dst[:start], string(text), '"')
		}
	}
	return append(dst, ')')
}

func anonymousRecordInput() error {
	return pgerror.New(pgerror.FeatureNotSupported, "input of anonymous composite types is not implemented")
}

func (recordCodec) parse(t Type, text string, s *Settings) (Value, error) {
	if len(t.Fields()) == 0 && t.Definition() == nil {
		return Null, anonymousRecordInput()
	}
	malformed := func(detail string) error {
		return pgerror.New(pgerror.InvalidTextRepresentation,
			"malformed record literal: \"%s\"", text).WithDetail("%s", detail)
	}
	rest := strings.TrimLeft(text, itemSpace)
	if !strings.HasPrefix(rest, "(") {
		return Null, malformed("Missing left parenthesis.")
	}
	fields := make([]Value, len(t.Fields()))
	for i := range fields {
		if rest[0] == ')' {
			return Null, malformed("Too few columns.")
		}
		fields[i], rest = cutField(rest[1:], ",)")
		if rest == "" {
			return Null, malformed("Unexpected end of input.")
		}
		if !fields[i].Null {
			var err error
			if fields[i], err = Parse(t.Fields()[i].Type, fields[i].S, s); err != nil {
				return Null, err
			}
		}
	}
	if len(fields) == 0 {
		rest = rest[1:]
	}
	if !strings.HasPrefix(rest, ")") {
		return Null, malformed("Too many columns.")
	}
	if strings.TrimLeft(rest[1:], itemSpace) != "" {
		return Null, malformed("Junk after right parenthesis.")
	}
	return RecordValue(fields)
}

// cutField returns the unquoted text of the first field in s, and the
// rest from the delimiter on, which is empty if there is no delimiter.
func cutField(s, delimiters string) (field Value, rest string) {
	var text []byte
	quoted := false
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case !quoted && strings.IndexByte(delimiters, c) >= 0:
			if i == 0 {
				return Null, s
			}
			return BytesValue(text), s[i:]
		case c == '\\' && i+1 < len(s), quoted && strings.HasPrefix(s[i:], `""`):
			i++
			text = append(text, s[i])
		case c == '"':
			quoted = !quoted
		default:
			text = append(text, c)
		}
	}
	return Null, ""
}

func (recordCodec) appendBinary(dst []byte, t Type, v Value) []byte {
	dst = binary.BigEndian.AppendUint32(dst, uint32(v.Fields().Len()))
	for i, field := range v.Fields().All() {
		dst = binary.BigEndian.AppendUint32(dst, t.Fields()[i].Type.OID())
		dst = appendWireItem(dst, t.Fields()[i].Type, field)
	}
	return dst
}

func (recordCodec) parseBinary(t Type, data []byte) (Value, error) {
	if len(t.Fields()) == 0 && t.Definition() == nil {
		return Null, anonymousRecordInput()
	}
	r := wireReader{data: data}
	if n := r.int32(); n != len(t.Fields()) {
		return Null, pgerror.New(pgerror.DatatypeMismatch,
			"wrong number of columns: %d, expected %d", n, len(t.Fields()))
	}
	fields := make([]Value, len(t.Fields()))
	for i, f := range t.Fields() {
		if oid := uint32(r.int32()); namesOtherType(oid, f.Type) && !r.short {
			return Null, pgerror.New(pgerror.DatatypeMismatch,
				"binary data has type %d instead of expected %d (%s) in record column %d",
				oid, f.Type.OID(), f.Type, i+1)
		}
		var err error
		if fields[i], err = r.item(f.Type); err != nil {
			return Null, err
		}
	}
	if len(r.data) > 0 {
		return Null, invalidBinary(t)
	}
	return RecordValue(fields)
}
