// Package rawjson reads JSON as text, which is how the type json is held.
//
// [Check] vouches for a text once. After that a [Value] is taken apart by
// slicing, with no error handling and no allocation, and its parts keep their
// white space, their key order and their duplicate keys.
package rawjson

import (
	"encoding/json"
	"iter"
	"strings"
	"unsafe"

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

// Check returns an error unless text is one JSON value.
func Check(text string) error {
	data := unsafe.Slice(unsafe.StringData(text), len(text))
	if json.Valid(data) {
		return nil
	}
	err := json.Unmarshal(data, new(json.RawMessage))
	if strings.Contains(err.Error(), "max depth") {
		return pgerror.New(pgerror.StatementTooComplex, "JSON is nested too deeply: the limit is 10000 levels")
	}
	return invalid(err.Error())
}

func invalid(detail string) error {
	return pgerror.New(pgerror.InvalidTextRepresentation, "invalid input syntax for type json").WithDetail("%s", detail)
}

// Value is a text that passed Check, or a part of one.
type Value string

// Kind returns the type of v.
func (v Value) Kind() Kind {
	switch v.skipSeparators()[0] {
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

// skipSeparators drops leading white space, commas and colons. Valid JSON can
// be read without them.
func (v Value) skipSeparators() Value {
	for v != "" && (v[0] <= ' ' || v[0] == ',' || v[0] == ':') {
		v = v[1:]
	}
	return v
}

// Token cuts off the first scalar or bracket. It is empty at the end of v.
func (v Value) Token() (token, rest Value) {
	v = v.skipSeparators()
	if v == "" {
		return "", ""
	}
	end := 1
	switch v[0] {
	case '{', '}', '[', ']':
	case '"':
		for ; v[end] != '"'; end++ {
			if v[end] == '\\' {
				end++
			}
		}
		end++
	default:
		for end < len(v) && v[end] > ' ' && v[end] != ',' && v[end] != '}' && v[end] != ']' {
			end++
		}
	}
	return v[:end], v[end:]
}

// cut cuts off the first whole value. It is empty at a closing bracket.
func (v Value) cut() (first, rest Value) {
	v = v.skipSeparators()
	rest = v
	for depth := 0; ; {
		var token Value
		token, rest = rest.Token()
		switch token[0] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if depth < 0 {
			return "", rest
		}
		if depth == 0 {
			return v[:len(v)-len(rest)], rest
		}
	}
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
	for element := range v.Elements() {
		if i == 0 {
			return element, true
		}
		i--
	}
	return "", false
}

// Field returns the last member of an object that has the given key, if any does.
func (v Value) Field(name string) (found Value, ok bool) {
	for key, value := range v.Members() {
		if text, err := key.Text(); err == nil && text == name {
			found, ok = value, true
		}
	}
	return found, ok
}

// JSON returns v as JSON text.
func (v Value) JSON() string { return string(v) }
