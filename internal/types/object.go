package types

import (
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/pgerror"
)

// ObjectNames is the catalog, as the types that name its objects see it:
// regclass and its kin.
type ObjectNames interface {
	// FindObject returns the OID of the object of a kind that name spells.
	FindObject(kind Kind, name string) (uint32, error)
	// NameObject returns the name of an object, or "" if there is none.
	NameObject(kind Kind, oid uint32) (string, error)
	// FindType returns the type, with its modifier, that name spells.
	FindType(name string) (Type, error)
}

// IsObjectName reports whether t is regclass or one of its kin. Such a value is
// an OID together with the name that it had when the value was made, so it can
// be shown anywhere. The OID alone decides its order.
func (t Type) IsObjectName() bool { return KindRegClass <= t.Kind && t.Kind <= KindRegRole }

// ObjectValue returns the value of regclass or its kin that has the given OID
// and name. An object with no name is shown as its number.
func ObjectValue(oid uint32, name string) Value {
	switch {
	case oid == 0:
		name = "-"
	case name == "":
		name = strconv.FormatUint(uint64(oid), 10)
	}
	return BytesValue(append(binary.BigEndian.AppendUint32(nil, oid), name...))
}

// ObjectID returns the OID in a value of regclass or its kin.
func (v Value) ObjectID() uint32 { return binary.BigEndian.Uint32([]byte(v.S[:oidSize])) }

const oidSize = 4

// SetObjectNames lets values of regclass and its kin be made under s. The
// names do not travel to workers.
func (s *Settings) SetObjectNames(names ObjectNames) { s.names = names }

// Object returns the value of t, which is regclass or its kin, for an OID.
func (s *Settings) Object(t Type, oid uint32) (Value, error) {
	if s.names == nil {
		return Null, errNoCatalog(t)
	}
	name, err := s.names.NameObject(t.Kind, oid)
	return ObjectValue(oid, name), err
}

// TypeNamed returns the type, with its modifier, that SQL spells as name.
func (s *Settings) TypeNamed(name string) (Type, error) {
	if s.names == nil {
		return Type{}, errNoCatalog(RegType)
	}
	return s.names.FindType(name)
}

func errNoCatalog(t Type) error {
	return pgerror.Unsupported("making a value of type %s away from the catalog",
		t).WithHint("SET dfd.distribute = never.")
}

type objectCodec struct{}

func (objectCodec) parse(t Type, text string, s *Settings) (Value, error) {
	switch {
	case text == "-":
		return ObjectValue(0, ""), nil
	case text != "" && strings.Trim(text, "0123456789") == "":
		oid, err := Parse(OID, text, s)
		if err != nil {
			return Null, err
		}
		return s.Object(t, uint32(oid.N))
	case s.names == nil:
		return Null, errNoCatalog(t)
	}
	oid, err := s.names.FindObject(t.Kind, text)
	if err != nil {
		return Null, err
	}
	return s.Object(t, oid)
}

func (objectCodec) parseBinary(t Type, data []byte) (Value, error) {
	if len(data) != oidSize {
		return Null, invalidBinary(t)
	}
	return ObjectValue(binary.BigEndian.Uint32(data), ""), nil
}

func (objectCodec) appendText(dst []byte, _ Type, v Value, _ *Settings) []byte {
	return append(dst, v.S[oidSize:]...)
}

func (objectCodec) appendBinary(dst []byte, _ Type, v Value) []byte {
	return append(dst, v.S[:oidSize]...)
}

func (c objectCodec) key(dst []byte, t Type, v Value) []byte { return c.appendBinary(dst, t, v) }
