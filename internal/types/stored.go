package types

import (
	"slices"

	"github.com/dfd-sql/dfd/pgerror"
)

// Stored is a type in a form that outlasts releases. A built-in type, or an array of one,
// is just PostgreSQL's numbers for it. Any other also has its parts.
type Stored struct {
	// OID is that of the built-in type in which the values are held, or 0 if there is none.
	OID    uint32 `json:"oid"`
	Typmod int32  `json:"typmod"`

	Element    *Stored       `json:"element,omitempty"`
	Fields     []StoredField `json:"fields,omitempty"`
	Definition *Definition   `json:"definition,omitempty"`
	Domain     *Definition   `json:"domain,omitempty"`
	// Form names that of a nested type, whose members are then the Fields.
	Form string `json:"form,omitempty"`
}

// StoredField is a [Field] in its lasting form.
type StoredField struct {
	Name string `json:"name"`
	Type Stored `json:"type"`
}

// anyEnumOID is PostgreSQL's number for anyenum, which marks a stored enum.
const anyEnumOID = 3500

// Stored returns t in its lasting form, which does not say whether a numeric is fixed.
func (t Type) Stored() Stored {
	s := Stored{OID: t.OID(), Typmod: t.Typmod()}
	if builtin, ok := ByOID(s.OID); ok && builtin.nested == t.nested {
		return s
	}
	s.OID, s.Definition, s.Domain = kinds[t.Kind].oid, t.Definition(), t.Domain()
	switch t.Kind {
	case KindArray:
		s.Element = new(t.nested.element.Stored())
	case KindEnum:
		s.OID = anyEnumOID
	}
	s.Form = t.Form().String()
	for _, f := range slices.Concat(t.Fields(), t.Members()) {
		s.Fields = append(s.Fields, StoredField{f.Name, f.Type.Stored()})
	}
	return s
}

// Type returns the type that s stands for. A numeric is in the dynamic form.
func (s Stored) Type() (Type, error) {
	t, err := s.held()
	if err != nil {
		return Type{}, err
	}
	if s.Definition != nil {
		t = t.Defined(*s.Definition)
	}
	if s.Domain != nil {
		t = t.InDomain(*s.Domain)
	}
	return t.WithTypmod(s.Typmod), nil
}

// Renumbered returns t with other OIDs for the users' types in it: the values of oids, for their keys.
func (t Type) Renumbered(oids map[uint32]uint32) Type {
	if t.UserOID() == 0 {
		return t
	}
	s := t.Stored()
	s.renumber(oids)
	renumbered, _ := s.Type() // It has the parts of a sound type.
	return renumbered
}

func (s *Stored) renumber(oids map[uint32]uint32) {
	for _, d := range [...]**Definition{&s.Definition, &s.Domain} {
		if *d != nil && oids[(*d).OID] != 0 {
			changed := **d
			changed.OID = oids[changed.OID]
			changed.ArrayOID = changed.OID | ArrayBit
			*d = &changed
		}
	}
	if s.Element != nil {
		s.Element.renumber(oids)
	}
	for i := range s.Fields {
		s.Fields[i].Type.renumber(oids)
	}
}

// held returns the type in which the values of s are held.
func (s Stored) held() (Type, error) {
	switch {
	case s.Element != nil:
		element, err := s.Element.Type()
		return ArrayOf(element), err
	case len(s.Fields) > 0:
		fields := make([]Field, len(s.Fields))
		for i, f := range s.Fields {
			t, err := f.Type.Type()
			if err != nil {
				return Type{}, err
			}
			fields[i] = Field{f.Name, t}
		}
		if s.Form == "" {
			return RecordOf(fields...), nil
		}
		return Parts{Kind: KindJSONB, Form: Form(slices.Index(formNames, s.Form)), Members: fields}.Type()
	case s.OID == anyEnumOID && s.Definition != nil:
		return Type{Kind: KindEnum}, nil
	}
	t, ok := ByOID(s.OID)
	if !ok {
		return Type{}, pgerror.New(pgerror.UndefinedObject, "type with OID %d does not exist", s.OID)
	}
	return t, nil
}
