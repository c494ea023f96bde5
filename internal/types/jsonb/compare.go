package jsonb

import (
	"context"
	"encoding/binary"
	"strings"

	"github.com/dfd-sql/dfd/internal/types/rawjson"
)

// AppendKey appends bytes that order as PostgreSQL orders jsonb: by kind, then
// by the number of children, then by the children.
func (v Value) AppendKey(dst []byte) []byte {
	// An empty array sorts before everything else, but only at the top.
	if v.Kind() == rawjson.Array && v.Len() == 0 {
		return append(dst, 0)
	}
	return v.appendKey(dst)
}

func (v Value) appendKey(dst []byte) []byte {
	dst = append(dst, byte(v.Kind())+1)
	switch {
	case v.Kind() == rawjson.Number:
		return appendNumberKey(dst, v.Scalar())
	case v.IsScalar():
		return append(append(dst, v.Scalar()...), 0)
	}
	dst = binary.BigEndian.AppendUint32(dst, uint32(v.children()))
	for i := range v.children() {
		dst = v.child(i).appendKey(dst)
	}
	return dst
}

// appendNumberKey writes the sign, the count of whole digits and the digits,
// all inverted for a negative number.
func appendNumberKey(dst []byte, text string) []byte {
	text, negative := strings.CutPrefix(trimZeros(text), "-")
	whole, fraction, _ := strings.Cut(text, ".")
	start := len(dst)
	dst = binary.BigEndian.AppendUint32(dst, 1<<31|uint32(len(whole)))
	dst = append(append(append(dst, whole...), fraction...), 0)
	for i := start; negative && i < len(dst); i++ {
		dst[i] = ^dst[i]
	}
	return dst
}

// trimZeros makes equal numbers the same text.
func trimZeros(number string) string {
	if !strings.Contains(number, ".") {
		return number
	}
	return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
}

// Contains reports whether v holds all that part does, as the operator @> does.
// Comparing arrays takes quadratic time, so it gives up when ctx ends.
func (v Value) Contains(ctx context.Context, part Value) bool {
	if v.Kind() == rawjson.Array && part.IsScalar() {
		return v.hasElement(ctx, part)
	}
	return v.contains(ctx, part)
}

func (v Value) contains(ctx context.Context, part Value) bool {
	if v.Kind() != part.Kind() {
		return false
	}
	switch v.Kind() {
	case rawjson.Number:
		return trimZeros(v.Scalar()) == trimZeros(part.Scalar())
	case rawjson.Array:
		for element := range part.Elements() {
			if ctx.Err() != nil || !v.hasElement(ctx, element) {
				return false
			}
		}
		return true
	case rawjson.Object:
		for key, want := range part.Members() {
			if have, ok := v.Field(key.Scalar()); !ok || !have.contains(ctx, want) {
				return false
			}
		}
		return true
	}
	return v == part
}

func (v Value) hasElement(ctx context.Context, part Value) bool {
	for element := range v.Elements() {
		if element.contains(ctx, part) {
			return true
		}
	}
	return false
}
