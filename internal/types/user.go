package types

import "github.com/dfd-sql/dfd/internal/collation"

// firstUserOID is the least OID of a type that is not built in.
const firstUserOID = 16384

// ArrayBit turns the OID of a user's type into that of its arrays.
const ArrayBit = 1 << 30

// UserOID returns the OID of the user's type that t is, or is an array of. It is 0 for any other.
func (t Type) UserOID() uint32 {
	if oid := t.OID(); oid >= firstUserOID {
		return oid &^ ArrayBit
	}
	return 0
}

// UserTypes is the catalog, as it is seen by whatever needs the types and extensions that users have made.
type UserTypes interface {
	// LookupType finds a type by its name in pg_type. An empty schema means the search path.
	LookupType(schema, name string) (t Type, found bool, err error)
	// TypeWithOID returns a type as it is now.
	TypeWithOID(oid uint32) (t Type, found bool)
	// ShowType returns the shortest name that finds t, with its modifier.
	ShowType(t Type) string
	// DomainRules returns the rules of a domain, with those of the domains that it is built on.
	DomainRules(oid uint32) DomainRules
	// CheckDomains says which rule a value breaks, among those of all the domains in its type.
	CheckDomains(t Type, v Value) error
	// CheckLabel refuses a label that the transaction has added to an older enum.
	CheckLabel(enum Type, label string) error
	// FindExtension returns the OID of an extension that is in a schema, or on the search path, and otherwise 0.
	FindExtension(schema, name string) uint32
}

// DomainRules are what a domain adds to its base. The expressions are text, and call the value VALUE.
type DomainRules struct {
	Schema    string
	NotNull   bool
	Default   string
	Collation collation.Name
	Checks    []DomainCheck
}

// DomainCheck is a CHECK constraint of a domain.
type DomainCheck struct{ Name, Expr string }

// SetUserTypes lets users' types be found under s. They do not travel to workers.
func (s *Settings) SetUserTypes(user UserTypes) { s.user = user }

// UserTypes returns the users' types, of which there are none away from the catalog.
func (s *Settings) UserTypes() UserTypes {
	if s.user == nil {
		return noUserTypes{}
	}
	return s.user
}

// TypeWithOID returns a built-in type or a user's.
func (s *Settings) TypeWithOID(oid uint32) (t Type, found bool) {
	if oid < firstUserOID {
		return ByOID(oid)
	}
	return s.UserTypes().TypeWithOID(oid)
}

type noUserTypes struct{}

func (noUserTypes) LookupType(string, string) (Type, bool, error) { return Type{}, false, nil }
func (noUserTypes) TypeWithOID(uint32) (Type, bool)               { return Type{}, false }
func (noUserTypes) ShowType(t Type) string                        { return FormatType(t) }
func (noUserTypes) DomainRules(uint32) DomainRules                { return DomainRules{} }
func (noUserTypes) CheckDomains(Type, Value) error                { return nil }
func (noUserTypes) CheckLabel(Type, string) error                 { return nil }
func (noUserTypes) FindExtension(string, string) uint32           { return 0 }

// namesOtherType reports whether the OID in a binary array or record rules out t. A user's
// type has another OID in each database, so PostgreSQL compares only built-in ones.
func namesOtherType(oid uint32, t Type) bool {
	return oid != t.OID() && oid < firstUserOID && t.OID() < firstUserOID
}
