package types

import "slices"

// A domain is a label on another type, its base. It says that the values have passed the
// domain's constraints, which the binder adds wherever a value gains the label. Nothing
// that computes or stores values needs to look at it.

// InDomain returns t labelled as a domain, in place of any that it has.
func (t Type) InDomain(domain Definition) Type {
	t = t.Base()
	var parts nested
	if t.nested != nil {
		parts = *t.nested
	}
	parts.domain, parts.base = &domain, t.nested
	t.nested = intern(parts)
	return t
}

// Domain returns the domain that t is, which the caller must not change, or nil.
func (t Type) Domain() *Definition {
	if t.nested == nil {
		return nil
	}
	return t.nested.domain
}

// Base returns the type that a domain is built on, through any other domains, or t if it is none.
func (t Type) Base() Type {
	if t.Domain() != nil {
		t.nested = t.nested.base
	}
	return t
}

// InDomainOf returns t with the domain that u has, or with none.
func (t Type) InDomainOf(u Type) Type {
	if domain := u.Domain(); domain != nil {
		return t.InDomain(*domain)
	}
	return t.Base()
}

// Contains reports whether test holds for t, or for an element or a field at any depth.
func (t Type) Contains(test func(Type) bool) bool {
	return test(t) || t.IsArray() && t.Element().Contains(test) ||
		slices.ContainsFunc(t.Fields(), func(f Field) bool { return f.Type.Contains(test) })
}

// HasDomain reports whether t or any part of it is a domain.
func (t Type) HasDomain() bool {
	return t.nested != nil && t.Contains(func(part Type) bool { return part.Domain() != nil })
}

// Unchecked returns t without a domain at any depth: the type of input that has yet to pass their constraints.
func (t Type) Unchecked() Type {
	if !t.HasDomain() {
		return t
	}
	switch t = t.Base(); {
	case t.IsArray() && t.Element().IsArray():
		// Only a domain keeps the inner arrays from being further dimensions.
		return ArrayOf(t.Element().Unchecked().InDomain(Definition{Name: t.Element().Name()}))
	case t.IsArray() && !t.IsVector():
		return ArrayOf(t.Element().Unchecked())
	case t.Is(KindRecord):
		fields := slices.Clone(t.Fields())
		for i := range fields {
			fields[i].Type = fields[i].Type.Unchecked()
		}
		if definition := t.Definition(); definition != nil {
			return RecordOf(fields...).Defined(*definition)
		}
		return RecordOf(fields...)
	}
	return t
}

// DeclaredTypmod returns the modifier that the catalogs and clients are told. That of a domain is its own affair.
func (t Type) DeclaredTypmod() int32 {
	if t.IsDomainOrArrayOfOne() {
		return -1
	}
	return t.Typmod()
}

// IsDomainOrArrayOfOne reports whether t's modifier, if it has any, is that of a domain.
func (t Type) IsDomainOrArrayOfOne() bool { return t.Domain() != nil || t.Element().Domain() != nil }
