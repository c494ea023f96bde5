package catalog

import (
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/collation"
	"github.com/dfd-sql/dfd/internal/types"
)

// A user's type is kept as a relation, so it has a name, an owner, grants, locks and
// dependents as a table has. A composite type has columns. A domain has one, [DomainValue],
// with the base type and the default, and its checks are constraints on that column.
// The type has the relation's own OID, which also gives each table and view a row type.
//
// A column holds the whole of its type, so that a query needs no second lookup.
// Whatever changes a type must therefore change the columns that have it.

// DomainValue is the name of a domain's one column.
const DomainValue = "value"

// Label is a value of an enum.
type Label struct {
	OID  uint32 `json:"oid"`
	Name string `json:"name"`
	// Order is pg_enum's enumsortorder.
	Order float32 `json:"order"`
}

// IsType reports whether r is an enum, a domain or a composite type.
func (r *Relation) IsType() bool {
	return r.Kind == KindEnum || r.Kind == KindDomain || r.Kind == KindComposite
}

// HasType reports whether r is a type, or has rows of a type of its own.
func (r *Relation) HasType() bool {
	return r.IsType() || r.Managed() || r.Kind == KindView || r.Kind == KindExternalTable
}

// InClass reports whether PostgreSQL would list r in pg_class, where the names of tables are looked up.
func (r *Relation) InClass() bool { return len(r.Kind) == 1 }

// AsType returns the type that r is, or that of its rows.
func (r *Relation) AsType() types.Type {
	d := types.Definition{OID: r.OID, ArrayOID: r.OID | types.ArrayBit, Name: r.Name}
	switch r.Kind {
	case KindDomain:
		return r.Columns[0].Type.InDomain(d)
	case KindEnum:
		for _, label := range r.Labels {
			d.Labels, d.Numbers = append(d.Labels, label.Name), append(d.Numbers, label.OID)
		}
		return types.EnumOf(d)
	}
	for _, c := range r.Columns {
		d.Numbers, d.Collations = append(d.Numbers, uint32(c.Number)), append(d.Collations, c.Collation)
	}
	if !slices.ContainsFunc(d.Collations, func(name collation.Name) bool { return name != "" }) {
		d.Collations = nil
	}
	return types.RecordOf(Fields(r.Columns)...).Defined(d)
}

// Type returns the user's type, or the array of one, that has an OID.
func (s Snapshot) Type(oid uint32) (t types.Type, found bool) {
	r := s.Relation(oid &^ types.ArrayBit)
	switch {
	case r == nil || !r.HasType():
		return t, false
	case oid&types.ArrayBit != 0:
		return types.ArrayOf(r.AsType()), true
	}
	return r.AsType(), true
}

// typeList is no object's OID. Its dependents are the types and the extensions, which are few among many tables.
const typeList uint32 = 1

// edges returns what r is listed as a dependent of. A nil relation has none.
func (r *Relation) edges() []uint32 {
	if r != nil && (r.IsType() || r.Kind == KindExtension) {
		return append(r.Dependencies(), typeList)
	}
	return r.Dependencies()
}

// Types yields the enums, domains, composite types and extensions, in the order of their OIDs.
func (s Snapshot) Types() iter.Seq[*Relation] {
	return func(yield func(*Relation) bool) {
		for r := range s.Dependents(typeList) {
			if r != nil && !yield(r) { // It is nil if it is in another database.
				return
			}
		}
	}
}

// DomainRules returns the rules of a domain, after those of the domains that it is built on.
func (s Snapshot) DomainRules(oid uint32) (rules types.DomainRules) {
	r := s.Relation(oid)
	if r == nil || r.Kind != KindDomain {
		return rules
	}
	value := r.Columns[0]
	rules = s.DomainRules(value.Type.OID())
	rules.Schema, rules.NotNull = s.Schema(r.Schema).Name, rules.NotNull || value.NotNull
	rules.Default, rules.Collation = value.Default, value.Collation
	first := len(rules.Checks)
	for _, c := range r.Constraints {
		if c.Kind == Check {
			rules.Checks = append(rules.Checks, types.DomainCheck{Name: c.Name, Expr: c.Expr})
		}
	}
	slices.SortFunc(rules.Checks[first:], func(a, b types.DomainCheck) int { return strings.Compare(a.Name, b.Name) })
	return rules
}

// extensionMark starts the name of an extension's relation, which no table can then have.
const extensionMark = "\x01"

// ExtensionKey returns the name of the relation that stands for an extension.
func ExtensionKey(extension string) string { return extensionMark + extension }

// ExtensionName undoes [ExtensionKey], and returns the name of any other relation as it is.
func (r *Relation) ExtensionName() string { return strings.TrimPrefix(r.Name, extensionMark) }

// Extension returns an extension, in whichever schema it is, or nil.
func (s Snapshot) Extension(name string) *Relation {
	for schema := range s.Schemas() {
		if r := s.RelationNamed(schema.OID, ExtensionKey(name)); r != nil {
			return r
		}
	}
	return nil
}

// Stored SQL must keep its meaning through renames, and on any search path. So it qualifies
// a user's type or function, or a function of an extension, by a schema that spells that object's OID.
const pinPrefix = "pg_object_"

// pinnedName also matches quoted text, so that what is inside it is passed over.
var pinnedName = regexp.MustCompile(`'[^']*'|"[^"]*"|\b` + pinPrefix + `(\d+)\.((?:"[^"]*")+|[\w$[:^ascii:]]+)`)

// PinSchema returns the qualifier by which stored SQL names a type or a function.
func PinSchema(oid uint32) string { return pinPrefix + strconv.FormatUint(uint64(oid), 10) }

// PinnedOID undoes [PinSchema]. It returns 0 for any other name.
func PinnedOID(schema string) uint32 {
	digits, found := strings.CutPrefix(schema, pinPrefix)
	oid, err := strconv.ParseUint(digits, 10, 32)
	if !found || err != nil {
		return 0
	}
	return uint32(oid)
}

// ReplacePins returns stored SQL with each pinned name replaced by what spell makes of its OID and its last part.
func ReplacePins(text string, spell func(oid uint32, name string) string) string {
	if !strings.Contains(text, pinPrefix) {
		return text
	}
	return pinnedName.ReplaceAllStringFunc(text, func(match string) string {
		parts := pinnedName.FindStringSubmatch(match)
		if oid := PinnedOID(pinPrefix + parts[1]); oid != 0 {
			return spell(oid, parts[2])
		}
		return match
	})
}

// PinsIn returns the types, functions and extensions that some stored SQL names.
func PinsIn(text string) (oids []uint32) {
	ReplacePins(text, func(oid uint32, name string) string {
		oids = append(oids, oid)
		return name
	})
	return oids
}

// Texts returns where r keeps SQL. They can be assigned to only in a copy from [Relation.CloneTexts].
func (r *Relation) Texts() (texts []*string) {
	for i := range r.Columns {
		texts = append(texts, &r.Columns[i].Default)
	}
	for i := range r.Constraints {
		texts = append(texts, &r.Constraints[i].Expr)
	}
	if r.View != nil {
		texts = append(texts, &r.View.Query)
	}
	if r.Index != nil {
		texts = append(texts, &r.Index.Where)
		for i := range r.Index.Keys {
			texts = append(texts, &r.Index.Keys[i].Expr)
		}
	}
	for i := range r.RowSecurity.Policies {
		for _, condition := range r.RowSecurity.Policies[i].Conditions() {
			texts = append(texts, &condition.Query)
		}
	}
	for i := 0; r.Function != nil && i < len(r.Function.Parameters); i++ {
		texts = append(texts, &r.Function.Parameters[i].Default)
	}
	return texts
}

// Spelling is what it takes to write one of a relation's texts anew, once the types of its literals have changed.
type Spelling struct {
	// Position is that of the text in [Relation.Texts], and Tree is its encoded parse tree.
	Position int
	Tree     []byte
	// Literals are those of users' types, by their locations in the tree.
	Literals map[int32]Literal
}

// Literal is a value of one version of a user's type.
type Literal struct {
	Type  types.Type
	Value types.Value
}

// CloneTexts is like [Relation.Clone], but the copy shares none of its [Relation.Texts].
func (r *Relation) CloneTexts() *Relation {
	r = r.Clone()
	views := []**View{&r.View}
	for i := range r.RowSecurity.Policies {
		views = append(views, &r.RowSecurity.Policies[i].Using, &r.RowSecurity.Policies[i].Check)
	}
	for _, view := range views {
		if *view != nil {
			*view = new(**view)
		}
	}
	if r.Function != nil {
		r.Function = new(*r.Function)
		r.Function.Parameters = slices.Clone(r.Function.Parameters)
	}
	if r.Index != nil {
		r.Index = new(*r.Index)
		r.Index.Keys = slices.Clone(r.Index.Keys)
	}
	return r
}

// TypesNeeded returns the users' types of r's columns or parameters, and all that its SQL pins.
func (r *Relation) TypesNeeded() (oids []uint32) {
	oids = r.Function.typesNeeded()
	if r.OfType != 0 {
		oids = append(oids, r.OfType)
	}
	for i := range r.Columns {
		if oid := r.Columns[i].Type.UserOID(); oid != 0 {
			oids = append(oids, oid)
		}
	}
	for _, text := range r.Texts() {
		oids = append(oids, PinsIn(*text)...)
	}
	return oids
}

// withTypesRenumbered is the part of [Relation.Renumbered] that concerns types and extensions.
func (r *Relation) withTypesRenumbered(n renumbering) *Relation {
	r = r.CloneTexts()
	n.replace(&r.OfType)
	for i := range r.Columns {
		r.Columns[i].Type = r.Columns[i].Type.Renumbered(n)
	}
	for _, text := range r.Texts() {
		*text = ReplacePins(*text, func(oid uint32, name string) string {
			n.replace(&oid)
			return PinSchema(oid) + "." + name
		})
	}
	return r
}
