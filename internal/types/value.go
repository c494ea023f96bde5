package types

import (
	"cmp"
	"math"
	"strings"
)

// MaxValueSize is the most bytes that one value may take. It is a quarter of
// PostgreSQL's, because a value is made before any memory limit can count it.
const MaxValueSize = 1<<28 - 1

// Value is one SQL value in the layout of its type, which it does not record.
// Constants and row-at-a-time functions use it; operators use vectors.
type Value struct {
	// N holds a boolean, an integer, a float's bits or the low half of an Int128.
	N int64
	// Hi is the high half of an Int128.
	Hi int64
	// S holds a value of LayoutBytes.
	S    string
	Null bool
}

// Null is the NULL of every type.
var Null = Value{Null: true}

// BoolValue returns b as a Value.
func BoolValue(b bool) Value {
	if b {
		return Value{N: 1}
	}
	return Value{}
}

// IntValue returns a value of LayoutInt32 or LayoutInt64.
func IntValue[T ~int | ~int16 | ~int32 | ~int64 | ~uint32](n T) Value { return Value{N: int64(n)} }

// Int128Value returns a value of LayoutInt128.
func Int128Value(n Int128) Value { return Value{N: int64(n.Lo), Hi: n.Hi} }

// FloatValue returns a value of LayoutFloat64.
func FloatValue(f float64) Value { return Value{N: int64(math.Float64bits(f))} }

// TextValue returns a value of LayoutBytes.
func TextValue(s string) Value { return Value{S: s} }

// Bool reports whether v is true, as opposed to false or NULL.
func (v Value) Bool() bool { return v.N != 0 && !v.Null }

// Int128 returns a value of LayoutInt128.
func (v Value) Int128() Int128 { return Int128{Lo: uint64(v.N), Hi: v.Hi} }

// Float returns a value of LayoutFloat64.
func (v Value) Float() float64 { return math.Float64frombits(uint64(v.N)) }

// Clone returns v with its own copy of the bytes, to outlive the vector it came from.
func (v Value) Clone() Value {
	v.S = strings.Clone(v.S)
	return v
}

// AppendIdentity appends bytes that differ for any two values of a type that
// can be told apart, even equal ones such as 1.0 and 1.00.
func (v Value) AppendIdentity(dst []byte) []byte {
	if v.Null {
		return append(dst, 0)
	}
	return appendBytesKey(appendIntKey(appendIntKey(append(dst, 1), v.N), v.Hi), v.S)
}

// Compare orders two values of type t, neither of them NULL.
func Compare(t Type, a, b Value) int {
	switch t.Layout() {
	case LayoutInt128:
		return a.Int128().Compare(b.Int128())
	case LayoutFloat64:
		return cmp.Compare(FloatKey(a.Float()), FloatKey(b.Float()))
	case LayoutBytes:
		if t.NeedsKey() {
			return strings.Compare(string(AppendKey(nil, t, a)), string(AppendKey(nil, t, b)))
		}
		return strings.Compare(a.S, b.S)
	}
	return cmp.Compare(a.N, b.N)
}
