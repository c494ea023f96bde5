// Package types describes SQL types and single values, and converts values
// from and to PostgreSQL's text and binary forms.
//
// A [Type] says what a value means. Its [Layout] says how it is held, and there
// are only six layouts, so operators that move, hash or sort values need six
// cases however many types exist. A type with no natural machine form, such as
// interval, jsonb or an array, is a byte string in an encoding of its own.
// [AppendKey] turns any value into bytes that compare as the value does, which
// gives such types equality, order and hashing in one function.
//
// Numeric has two forms. Where a bound on the digits is known before the query
// runs, it is fixed: an integer of 64 or 128 bits with the scale in the type.
// Otherwise it is dynamic: a byte string that carries its own scale, and can
// be NaN or infinite. Arrays and records hold only the dynamic form.
//
// Types nest. An array has an element type, a record has fields, and a type that a
// user made has a [Definition]. A Type holds all of that, so a worker needs no catalog
// to understand one. A file's struct, list or map is a jsonb that has a shape ([StructOf]).
// [Parts] is the form in which it travels, and [Stored] the one
// in which it is kept.
package types

import "slices"

// Type is a SQL type. It is two words long, and two types are the same in every respect
// exactly if they are ==. The zero Type is the type of an untyped literal.
type Type struct {
	Kind Kind
	// Digits is not zero for a fixed numeric: every value is an integer of at
	// most that many digits, to be divided by 10^Scale.
	Digits, Scale uint8
	// Mod is PostgreSQL's type modifier plus one, so that zero means none. An array's
	// modifier applies to its elements.
	Mod int32

	// nested is nil unless the type has an element type, fields, a shape or a definition.
	nested *nested
}

// Field is a named column of a record or a row set.
type Field struct {
	Name string
	Type Type
}

// The most digits that a fixed numeric holds in 64 and in 128 bits.
const (
	MaxDigits64  = 18
	MaxDigits128 = 38
)

// Fixed returns the fixed numeric type with the given digits in all, of which
// scale follow the point.
func Fixed(digits, scale int) Type {
	return Type{Kind: KindNumeric, Digits: uint8(max(digits, scale, 1)), Scale: uint8(scale)}
}

// RecordOf returns the type of records with the given fields.
func RecordOf(fields ...Field) Type {
	held := make([]Field, len(fields))
	for i, f := range fields {
		held[i] = Field{f.Name, f.Type.Dynamic()}
	}
	return Type{Kind: KindRecord, nested: intern(nested{fields: held})}
}

// Fields returns the columns of a record, which the caller must not change. Any
// other type has none, and neither has a record whose shape is not known.
func (t Type) Fields() []Field {
	if t.nested == nil {
		return nil
	}
	return t.nested.fields
}

// ArrayOf returns the type of arrays, of any dimensions, whose elements are t. An array of
// arrays only has more dimensions, so it is of the same type. A nested element loses its shape.
// A domain over an array is an element like any other.
func ArrayOf(t Type) Type {
	if t.IsArray() && t.Domain() == nil {
		return t
	}
	element := t.Plain().Dynamic().WithTypmod(-1)
	return Type{Kind: KindArray, Mod: t.Mod, nested: intern(nested{element: element, hasElement: true})}
}

// IsArray reports whether t is an array.
func (t Type) IsArray() bool { return t.Kind == KindArray }

// Element returns the type of an array's elements, or t itself if it is no array.
func (t Type) Element() Type {
	if !t.IsArray() {
		return t
	}
	return t.nested.element.WithTypmod(t.Typmod())
}

// Is reports whether t is of kind k.
func (t Type) Is(k Kind) bool { return t.Kind == k }

// SameKind reports whether t and u, and their elements if they are arrays, are of one kind.
// Each enum and each composite type is a kind of its own, which an anonymous record shares.
func (t Type) SameKind(u Type) bool {
	switch {
	case t.Kind != u.Kind:
		return false
	case t.IsArray():
		return t.Element().SameKind(u.Element())
	}
	return t.Definition() == nil || u.Definition() == nil || t.Definition().OID == u.Definition().OID
}

// IsFixed reports whether t is a numeric in the fixed form.
func (t Type) IsFixed() bool { return t.Digits != 0 }

// IsInteger reports whether t is smallint, integer or bigint.
func (t Type) IsInteger() bool { return t.Is(KindInt2) || t.Is(KindInt4) || t.Is(KindInt8) }

// Dynamic returns t, with a fixed numeric changed to the dynamic form.
func (t Type) Dynamic() Type {
	t.Digits, t.Scale = 0, 0
	return t
}

// Typmod returns PostgreSQL's type modifier, which is -1 where there is none.
func (t Type) Typmod() int32 { return t.Mod - 1 }

// WithTypmod returns t with PostgreSQL's type modifier; -1 removes it.
func (t Type) WithTypmod(typmod int32) Type {
	t.Mod = typmod + 1
	return t
}

// Equal reports whether the types are the same in every respect.
func (t Type) Equal(u Type) bool { return t == u }

// Interchangeable reports whether values of t are values of u as they stand: the types
// differ at most in modifiers, in the bound on digits, in shapes, and in the names of
// fields or domains.
func (t Type) Interchangeable(u Type) bool {
	switch {
	case t.Kind != u.Kind || t.Scale != u.Scale || t.Layout() != u.Layout():
		return false
	case t.Base().nested == u.Base().nested:
		return true
	case t.IsArray():
		return t.Element().Interchangeable(u.Element())
	case t.Is(KindEnum), t.Is(KindCollated):
		return false
	case AreVersions(t, u) && t.SameKind(u) && !slices.Equal(t.Definition().Numbers, u.Definition().Numbers):
		return false
	}
	return slices.EqualFunc(t.Fields(), u.Fields(), func(a, b Field) bool { return a.Type.Interchangeable(b.Type) })
}

// Layout is how values are held in memory.
type Layout uint8

// The layouts. Smallint is held in 32 bits, and real in a float64 that was
// rounded to a float32.
const (
	LayoutBytes Layout = iota
	LayoutBool
	LayoutInt32
	LayoutInt64
	LayoutInt128
	LayoutFloat64
)

// Size returns the bytes that one value takes in a vector.
func (l Layout) Size() int { return int([...]uint8{16, 1, 4, 8, 16, 8}[l]) }

// Layout returns how values of t are held.
func (t Type) Layout() Layout {
	switch {
	case t.Digits > MaxDigits64:
		return LayoutInt128
	case t.Digits > 0:
		return LayoutInt64
	}
	return kinds[t.Kind].layout
}

// NeedsKey reports whether values of t must go through [AppendKey] to be
// compared or hashed, because their bytes do not order as they do.
func (t Type) NeedsKey() bool {
	return t.Layout() == LayoutBytes && !kinds[t.Kind].bytewise
}

// EqualAsBytes reports whether values of [LayoutBytes] are equal exactly where their bytes are, however they order.
func (t Type) EqualAsBytes() bool {
	return kinds[t.Kind].bytewise || t.Is(KindEnum) || t.Is(KindCollated)
}

// Comparable reports whether values of t have equality and an order.
func (t Type) Comparable() bool {
	switch t.Kind {
	case KindJSON, KindJSONPath, KindVoid:
		return false
	case KindArray:
		return t.Element().Comparable()
	}
	return !slices.ContainsFunc(t.Fields(), func(f Field) bool { return !f.Type.Comparable() })
}
