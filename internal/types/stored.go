package types

import "github.com/dfd-sql/dfd/pgerror"

// Stored is a type in a form that outlasts releases: PostgreSQL's own numbers.
type Stored struct {
	OID    uint32 `json:"oid"`
	Typmod int32  `json:"typmod"`
}

// Stored returns t in its lasting form, which does not say whether a numeric is fixed.
func (t Type) Stored() Stored { return Stored{OID: t.OID(), Typmod: t.Typmod()} }

// Type returns the type that s stands for. A numeric is in the dynamic form.
func (s Stored) Type() (Type, error) {
	t, ok := ByOID(s.OID)
	if !ok {
		return Type{}, pgerror.New(pgerror.UndefinedObject, "type with OID %d does not exist", s.OID)
	}
	return t.WithTypmod(s.Typmod), nil
}
