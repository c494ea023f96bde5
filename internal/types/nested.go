package types

import (
	"encoding/binary"
	"runtime"
	"slices"
	"sync"
	"weak"

	"github.com/dfd-sql/dfd/internal/collation"
	"github.com/dfd-sql/dfd/pgerror"
)

// Definition is what the catalog says of a type that has a name of its own: an enum, a
// domain or a composite type.
type Definition struct {
	// OID is the type's number, and ArrayOID that of its arrays.
	OID      uint32 `json:"oid"`
	ArrayOID uint32 `json:"arrayOID,omitempty"`
	Name     string `json:"name"`
	// Labels are the values of an enum, in their order.
	Labels []string `json:"labels,omitempty"`
	// Numbers has a number for each label or field, which no change to the type disturbs.
	Numbers []uint32 `json:"numbers,omitempty"`
	// Collations is empty, or has one for each field.
	Collations []collation.Name `json:"collations,omitempty"`
}

// Defined returns the type that has the given definition, and whose values are held as
// those of t are. It is a composite type if t is a record.
func (t Type) Defined(definition Definition) Type {
	definition.Labels = append([]string(nil), definition.Labels...)
	definition.Numbers = append([]uint32(nil), definition.Numbers...)
	definition.Collations = append([]collation.Name(nil), definition.Collations...)
	t = t.Base()
	var parts nested
	if t.nested != nil {
		parts = *t.nested
	}
	parts.definition = &definition
	t.nested = intern(parts)
	return t
}

// Definition returns the definition of t or, for a domain, of its base. It may be nil, and must not be changed.
func (t Type) Definition() *Definition {
	if t.nested == nil {
		return nil
	}
	return t.nested.definition
}

// Parts is a type taken apart by one level, as plain data.
type Parts struct {
	Kind          Kind
	Digits, Scale uint8
	Mod           int32
	// Element is set for an array, and has no modifier.
	Element    *Type
	Fields     []Field
	Definition *Definition
	Domain     *Definition
	// Form and Members are set for a nested type.
	Form    Form
	Members []Field
}

// Parts returns the parts of t, which the caller must not change.
func (t Type) Parts() Parts {
	p := Parts{
		Kind: t.Kind, Digits: t.Digits, Scale: t.Scale, Mod: t.Mod, Fields: t.Fields(), Definition: t.Definition(),
		Domain: t.Domain(), Form: t.Form(), Members: t.Members(),
	}
	if t.IsArray() {
		p.Element = &t.nested.element
	}
	return p
}

// Type returns the type that has these parts, or an error if they do not fit together.
func (p Parts) Type() (Type, error) {
	t := Type{Kind: p.Kind}
	switch {
	case p.Kind == KindArray && p.Element != nil:
		t = ArrayOf(*p.Element)
	case p.Kind == KindRecord:
		t = RecordOf(p.Fields...)
	case p.Kind == KindJSONB && p.Form.holds(len(p.Members)):
		t = shaped(p.Form, p.Members)
	case p.Kind >= kindCount, p.Kind == KindArray, p.Kind == KindEnum && p.Definition == nil, p.Form != NoForm,
		p.Kind == KindCollated && (p.Definition == nil || len(p.Definition.Collations) != 1):
		return Type{}, pgerror.New(pgerror.DataCorrupted, "the description of a type is incomplete")
	}
	if p.Definition != nil {
		t = t.Defined(*p.Definition)
	}
	if p.Domain != nil {
		t = t.InDomain(*p.Domain)
	}
	t.Digits, t.Scale, t.Mod = p.Digits, p.Scale, p.Mod
	return t, nil
}

// nested is what a type holds besides its kind and modifier. It never changes, and equal
// ones are the same object, so that types compare by a pointer however deep they are.
type nested struct {
	element    Type
	hasElement bool
	fields     []Field
	definition *Definition
	form       Form
	members    []Field
	// domain is set for a domain, whose other parts are those of its base.
	domain *Definition
	base   *nested
	// ranks has the position of each of an enum's labels.
	ranks map[string]int

	// serial stands for this object in the keys of those that hold it, which keeps a
	// key as short as the type's own list of parts.
	serial uint64
}

// builtinArrays serves the commonest nested types without a lock.
var builtinArrays = func() (arrays [kindCount]nested) {
	for k := range arrays {
		arrays[k] = nested{element: Type{Kind: Kind(k)}, hasElement: true, serial: uint64(k) + 1}
	}
	return arrays
}()

// interned has every other nested object that is in use, by its key. The pointers are weak,
// because any query can make new record types.
var interned = struct {
	sync.Mutex
	byKey      map[string]weak.Pointer[nested]
	lastSerial uint64
}{byKey: map[string]weak.Pointer[nested]{}, lastSerial: uint64(kindCount)}

// intern returns the one object that equals n, or nil if n holds nothing. It may keep n's lists.
func intern(n nested) *nested {
	if len(n.fields) == 0 && n.definition == nil && n.domain == nil && n.form == NoForm {
		if !n.hasElement {
			return nil
		}
		if n.element.nested == nil {
			return &builtinArrays[n.element.Kind]
		}
	}
	key := n.key()
	interned.Lock()
	defer interned.Unlock()
	if existing := interned.byKey[key].Value(); existing != nil {
		return existing
	}
	fresh := new(n)
	interned.lastSerial++
	fresh.serial = interned.lastSerial
	// A list with spare room would let one caller's append overwrite another's.
	fresh.fields, fresh.members = slices.Clip(fresh.fields), slices.Clip(fresh.members)
	if n.definition != nil && n.domain == nil {
		fresh.ranks = make(map[string]int, len(n.definition.Labels))
		for rank, label := range n.definition.Labels {
			fresh.ranks[label] = rank
		}
	}
	interned.byKey[key] = weak.Make(fresh)
	runtime.AddCleanup(fresh, forget, key)
	return fresh
}

// forget drops the entry of an object that has been collected, unless a new one has its place.
func forget(key string) {
	interned.Lock()
	defer interned.Unlock()
	if interned.byKey[key].Value() == nil {
		delete(interned.byKey, key)
	}
}

// key returns a string that only equal objects share.
func (n *nested) key() string {
	var key []byte
	number := func(n uint64) { key = binary.AppendUvarint(key, n) }
	text := func(s string) {
		number(uint64(len(s)))
		key = append(key, s...)
	}
	part := func(t Type) {
		key = append(key, byte(t.Kind), t.Digits, t.Scale)
		number(uint64(uint32(t.Mod)))
		if t.nested == nil {
			number(0)
		} else {
			number(t.nested.serial)
		}
	}

	if n.hasElement {
		key = append(key, 'e')
		part(n.element)
	}
	for _, f := range n.fields {
		key = append(key, 'f')
		text(f.Name)
		part(f.Type)
	}
	for _, f := range n.members {
		key = append(key, 'm', byte(n.form))
		text(f.Name)
		part(f.Type)
	}
	for i, d := range [...]*Definition{n.definition, n.domain} {
		if d == nil {
			continue
		}
		key = append(key, 'd', byte(i))
		number(uint64(d.OID))
		number(uint64(d.ArrayOID))
		text(d.Name)
		for _, length := range [...]int{len(d.Labels), len(d.Numbers), len(d.Collations)} {
			number(uint64(length))
		}
		for _, label := range d.Labels {
			text(label)
		}
		for _, n := range d.Numbers {
			number(uint64(n))
		}
		for _, name := range d.Collations {
			text(string(name))
		}
	}
	return string(key)
}
