package types

import "slices"

// Form says how a nested type holds its members.
type Form uint8

// The forms. Any type that is not nested has NoForm.
const (
	NoForm Form = iota
	FormStruct
	FormList
	FormMap
)

func (f Form) String() string { return formNames[f] }

var formNames = []string{"", "struct", "list", "map"}

// StructOf returns the nested type that has the given fields, whose names must differ.
//
// A nested type is a jsonb whose values are known to have a shape. It is jsonb to
// clients and to every function, and package nested takes typed values out of it.
func StructOf(fields ...Field) Type { return shaped(FormStruct, fields) }

// ListOf returns the type of lists of an element type. A list of scalars is an array.
func ListOf(element Type) Type {
	if !element.IsNested() && !element.IsArray() {
		return ArrayOf(element)
	}
	return shaped(FormList, []Field{{"element", element}})
}

// MapOf returns the nested type that maps scalar keys to values.
func MapOf(key, value Type) Type { return shaped(FormMap, []Field{{"key", key}, {"value", value}}) }

func shaped(form Form, members []Field) Type {
	members = slices.Clone(members)
	for i := range members {
		members[i].Type = asMember(members[i].Type)
	}
	return Type{Kind: KindJSONB, nested: intern(nested{form: form, members: members})}
}

// asMember gives a numeric the form that follows from its modifier, as a stored type has no other.
func asMember(t Type) Type {
	if t.Is(KindNumeric) {
		return NumericFor(t.Typmod())
	}
	return t
}

// Form returns the form of a nested type.
func (t Type) Form() Form {
	if t.nested == nil {
		return NoForm
	}
	return t.nested.form
}

// IsNested reports whether t is a struct, a map, or a list that is no array.
func (t Type) IsNested() bool { return t.Form() != NoForm }

// Members returns the fields of a struct, the element of a list, or the key and the
// value of a map. The caller must not change them.
func (t Type) Members() []Field {
	if t.nested == nil {
		return nil
	}
	return t.nested.members
}

// ListElement returns the type of the elements of a nested list or of an array.
func (t Type) ListElement() (Type, bool) {
	if t.Form() == FormList {
		return t.nested.members[0].Type, true
	}
	return asMember(t.Element()), t.IsArray()
}

// Plain returns jsonb for a nested type, and any other type as it is.
func (t Type) Plain() Type {
	if t.IsNested() {
		return JSONB
	}
	return t
}

// holds reports whether a type of this form can have so many members.
func (f Form) holds(members int) bool {
	return f == FormStruct && members > 0 || f == FormList && members == 1 || f == FormMap && members == 2
}
