package types

import (
	"bytes"
	"strings"

	"github.com/dfd-sql/dfd/pgerror"
)

type rangeCodec struct{}

// key puts the empty range first, and orders the others by their bounds.
func (rangeCodec) key(dst []byte, t Type, v Value) []byte {
	r := v.Range()
	if r.Empty {
		return append(dst, 0)
	}
	for _, b := range [...]Bound{r.Lower, r.Upper} {
		dst = append(dst, byte(2+b.beyond()))
		if !b.Null {
			dst = append(AppendKey(dst, t.Subtype(), b.Value), byte(1+b.offset()))
		}
	}
	return dst
}

func (rangeCodec) appendText(dst []byte, t Type, v Value, s *Settings) []byte {
	r := v.Range()
	if r.Empty {
		return append(dst, "empty"...)
	}
	dst = append(dst, "(["[BoolValue(r.Lower.Inclusive).N])
	dst = append(appendBound(dst, t.Subtype(), r.Lower, s), ',')
	dst = appendBound(dst, t.Subtype(), r.Upper, s)
	return append(dst, ")]"[BoolValue(r.Upper.Inclusive).N])
}

func appendBound(dst []byte, subtype Type, b Bound, s *Settings) []byte {
	if b.Null {
		return dst
	}
	start := len(dst)
	dst = AppendText(dst, subtype, b.Value, s)
	if text := dst[start:]; bytes.ContainsAny(text, `()[],"\`+itemSpace) {
		return appendQuotedItem(dst[:start], string(text), '"')
	}
	return dst
}

func (rangeCodec) parse(t Type, text string, s *Settings) (_ Value, err error) {
	malformed := func(detail string) error {
		return pgerror.New(pgerror.InvalidTextRepresentation,
			"malformed range literal: \"%s\"", text).WithDetail("%s", detail)
	}
	rest := strings.Trim(text, itemSpace)
	if strings.EqualFold(rest, "empty") {
		return RangeValue(t, Range{Empty: true})
	}
	if rest == "" || rest[0] != '[' && rest[0] != '(' {
		return Null, malformed("Missing left parenthesis or bracket.")
	}
	var r Range
	r.Lower.Inclusive = rest[0] == '['
	r.Lower.Value, rest = cutField(rest[1:], ",)]")
	if rest != "" && rest[0] != ',' {
		return Null, malformed("Missing comma after lower bound.")
	}
	if rest != "" {
		r.Upper.Value, rest = cutField(rest[1:], ",)]")
	}
	switch {
	case rest == "":
		return Null, malformed("Unexpected end of input.")
	case rest[0] == ',':
		return Null, malformed("Too many commas.")
	case len(rest) > 1:
		return Null, malformed("Junk after right parenthesis or bracket.")
	}
	r.Upper.Inclusive = rest == "]"
	for _, b := range [...]*Bound{&r.Lower, &r.Upper} {
		if b.Null {
			continue
		}
		if b.Value, err = Parse(t.Subtype(), b.S, s); err != nil {
			return Null, err
		}
	}
	return RangeValue(t, r)
}

func (rangeCodec) appendBinary(dst []byte, t Type, v Value) []byte {
	r := v.Range()
	dst = append(dst, byte(r.flags()))
	for _, b := range [...]Bound{r.Lower, r.Upper} {
		if !b.Null {
			dst = appendWireItem(dst, t.Subtype(), b.Value)
		}
	}
	return dst
}

func (rangeCodec) parseBinary(t Type, data []byte) (_ Value, err error) {
	if len(data) == 0 {
		return Null, invalidBinary(t)
	}
	flags, r := int64(data[0]), wireReader{data: data[1:]}
	bounds := [...]Value{Null, Null}
	for i, absent := range [...]int64{rangeNoLower, rangeNoUpper} {
		if flags&(absent|rangeEmpty) != 0 {
			continue
		}
		if bounds[i], err = r.item(t.Subtype()); err != nil {
			return Null, err
		}
	}
	if len(r.data) > 0 {
		return Null, invalidBinary(t)
	}
	return RangeValue(t, rangeOf(flags, bounds[0], bounds[1]))
}
