// Package rawjson reads JSON as text, which is how the type json is held.
//
// [Check] vouches for a text once. After that a [Value] is taken apart by
// slicing, with no error handling and no allocation, and its parts keep their
// white space, their key order and their duplicate keys.
package rawjson

import (
	"iter"
	"strings"

	"github.com/dfd-sql/dfd/pgerror"
)

// Kind is one of JSON's types. The numbers are stored within jsonb values, and
// give the order in which jsonb sorts the kinds.
type Kind byte

// The kinds.
const (
	Null Kind = iota
	String
	Number
	Bool
	Array
	Object
)

// String returns the name that json_typeof gives.
func (k Kind) String() string {
	return [...]string{"null", "string", "number", "boolean", "array", "object"}[k]
}

func invalid(detail string) error {
	return pgerror.New(pgerror.InvalidTextRepresentation, "invalid input syntax for type json").WithDetail("%s", detail)
}

// Value is a text that passed Check, or a part of one.
type Value string

// Kind returns the type of v.
func (v Value) Kind() Kind {
	switch v[separatorsEnd(string(v), 0)] {
	case '{':
		return Object
	case '[':
		return Array
	case '"':
		return String
	case 't', 'f':
		return Bool
	case 'n':
		return Null
	}
	return Number
}

// Token cuts off the first scalar or bracket. It is empty at the end of v.
func (v Value) Token() (token, rest Value) {
	start := separatorsEnd(string(v), 0)
	if start == len(v) {
		return "", ""
	}
	end := start + 1
	switch v[start] {
	case '{', '}', '[', ']':
	case '"':
		end = stringEnd(string(v), start)
	default:
		end = wordEnd(string(v), start)
	}
	return v[start:end], v[end:]
}

// cut cuts off the first whole value. It is empty at a closing bracket.
func (v Value) cut() (first, rest Value) {
	start := separatorsEnd(string(v), 0)
	if v[start] == '}' || v[start] == ']' {
		return "", v[start+1:]
	}
	end := valueEnd(string(v), start)
	return v[start:end], v[end:]
}

// Trim returns v without the white space around it.
func (v Value) Trim() Value { return Value(strings.TrimSpace(string(v))) }

// Elements yields the elements of an array.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		_, rest := v.Token()
		for {
			var element Value
			element, rest = rest.cut()
			if element == "" || !yield(element) {
				return
			}
		}
	}
}

// Members yields the keys of an object, which are strings, and their values.
func (v Value) Members() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		_, rest := v.Token()
		for {
			var key, value Value
			key, rest = rest.cut()
			if key == "" {
				return
			}
			value, rest = rest.cut()
			if !yield(key, value) {
				return
			}
		}
	}
}

// Len returns the number of elements of an array.
func (v Value) Len() int {
	n := 0
	for range v.Elements() {
		n++
	}
	return n
}

// Index returns the element of an array at i, counted from zero, if there is one.
func (v Value) Index(i int) (Value, bool) {
	cursor := NewCursor(v)
	return cursor.Seek(i)
}

// Cursor finds the elements of an array, and is quick if they are asked for in order.
type Cursor struct {
	array Value
	// current is the element at index, and rest is what follows it.
	current, rest Value
	index         int
}

// NewCursor returns a cursor that stands before the first element.
func NewCursor(array Value) Cursor {
	_, rest := array.Token()
	return Cursor{array: array, rest: rest, index: -1}
}

// Seek returns the element at i, counted from zero, if there is one.
func (c *Cursor) Seek(i int) (Value, bool) {
	if i < c.index {
		*c = NewCursor(c.array)
	}
	for c.index < i {
		next, rest := c.rest.cut()
		if next == "" {
			return "", false
		}
		c.current, c.rest, c.index = next, rest, c.index+1
	}
	return c.current, i >= 0
}

// Field returns the last member of an object that has the given key, if any does.
func (v Value) Field(name string) (found Value, ok bool) {
	for value := range v.Fields(name) {
		found, ok = value, true
	}
	return found, ok
}

// Fields yields each member of an object that has the given key.
func (v Value) Fields(name string) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		s, isFirst := string(v), true
		for i := separatorsEnd(s, separatorsEnd(s, 0)+1); s[i] != '}'; {
			end := plainEnd(s, i+1)
			matches := s[i+1:end] == name
			if s[end] != '"' {
				end = stringEnd(s, i) - 1
				key, err := v[i : end+1].Text()
				matches = err == nil && key == name
			}
			quoted, start := s[i:end+1], separatorsEnd(s, end+1)
			end = valueEnd(s, start)
			if matches {
				// A search for another such key costs less than reading the members. One is enough to try.
				if !yield(v[start:end]) || isFirst && len(quoted) == len(name)+2 && !mayHold(s[end:], quoted) {
					return
				}
				isFirst = false
			}
			i = separatorsEnd(s, end)
		}
	}
}

// mayHold reports whether text might have a string, perhaps written with escapes, that is given with none.
func mayHold(text, quoted string) bool {
	return strings.IndexByte(text, '\\') >= 0 || strings.Contains(text, quoted[1:])
}

// JSON returns v as JSON text.
func (v Value) JSON() string { return string(v) }
