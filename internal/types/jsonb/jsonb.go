// Package jsonb holds JSON in a binary form that is read without decoding it.
//
// A [Value] is a byte string whose first byte is its [rawjson.Kind]. What
// follows depends on the kind:
//
//	null             nothing
//	string           its characters
//	number, boolean  its text, for a number as numeric prints it
//	array, object    the children, the offset at which each ends, their count, and the depth
//
// Offsets and the count take four bytes and the depth two, little-endian. An
// object's children are its keys and values in turn, with the keys unique and
// sorted by length and then by bytes. Every child is a Value, so taking one out
// is slicing. The table comes last so that a [Builder] can write in one pass.
package jsonb

import (
	"cmp"
	"iter"
	"sort"
	"strings"

	"github.com/dfd-sql/dfd/internal/types/rawjson"
)

// MaxDepth is how deeply arrays and objects may nest. It lets code recurse
// over a Value without counting.
const MaxDepth = 2000

const (
	offsetSize  = 4
	trailerSize = 4 + 2
	// signMark is a bit of the first byte that is no part of the kind.
	signMark = 1 << 6
	// emptyTrailer is a count of none and a depth of one.
	emptyTrailer = "\x00\x00\x00\x00\x01\x00"
)

// Value is an encoded JSON value.
type Value string

// The constants of JSON.
const (
	Null  = Value(rawjson.Null)
	True  = Value(rawjson.Bool) + "true"
	False = Value(rawjson.Bool) + "false"

	// NegativeZero is 0 in every respect, but remembers the sign of the float that it stands for.
	NegativeZero = Value(rawjson.Number|signMark) + "0"

	EmptyArray  = Value(rawjson.Array) + emptyTrailer
	EmptyObject = Value(rawjson.Object) + emptyTrailer
)

// String returns s as a JSON string.
func String(s string) Value { return Value(rawjson.String) + Value(s) }

// Number returns the number that a finite numeric prints as text.
func Number(text string) Value { return Value(rawjson.Number) + Value(text) }

// Bool returns True or False.
func Bool(b bool) Value {
	if b {
		return True
	}
	return False
}

// Kind returns the type of v.
func (v Value) Kind() rawjson.Kind { return rawjson.Kind(v[0] &^ signMark) }

// IsScalar reports whether v is neither an array nor an object.
func (v Value) IsScalar() bool { return v.Kind() < rawjson.Array }

// Scalar returns the characters of a string, or the text of a number or a boolean.
func (v Value) Scalar() string { return string(v[1:]) }

// Len returns the number of elements of an array, or of members of an object.
func (v Value) Len() int {
	if v.Kind() == rawjson.Object {
		return v.children() / 2
	}
	return v.children()
}

func (v Value) uint32At(i int) int {
	v = v[i : i+4]
	return int(v[0]) | int(v[1])<<8 | int(v[2])<<16 | int(v[3])<<24
}

func (v Value) children() int { return v.uint32At(len(v) - trailerSize) }

func (v Value) depth() int {
	if v.IsScalar() {
		return 0
	}
	return int(v[len(v)-2]) | int(v[len(v)-1])<<8
}

func (v Value) child(i int) Value {
	at, start := len(v)-trailerSize-(v.children()-i)*offsetSize, 1
	if i > 0 {
		start = v.uint32At(at - offsetSize)
	}
	return v[start:v.uint32At(at)]
}

// Index returns the element of an array at i, counted from zero, if there is one.
func (v Value) Index(i int) (Value, bool) {
	if i < 0 || i >= v.children() {
		return "", false
	}
	return v.child(i), true
}

// Field returns the member of an object that has the given key, if there is one.
func (v Value) Field(name string) (Value, bool) {
	i, found := sort.Find(v.Len(), func(i int) int { return CompareKeys(name, v.child(2*i).Scalar()) })
	if !found {
		return "", false
	}
	return v.child(2*i + 1), true
}

// CompareKeys orders keys as an object does.
func CompareKeys(a, b string) int {
	if len(a) != len(b) {
		return cmp.Compare(len(a), len(b))
	}
	return strings.Compare(a, b)
}

// Elements yields the elements of an array.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for i := range v.children() {
			if !yield(v.child(i)) {
				return
			}
		}
	}
}

// Members yields the keys of an object, which are strings, and their values.
func (v Value) Members() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for i := range v.Len() {
			if !yield(v.child(2*i), v.child(2*i+1)) {
				return
			}
		}
	}
}
