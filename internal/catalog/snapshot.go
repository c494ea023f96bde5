// Package catalog describes schemas, the relations in them and the roles that
// may use those, as plain data.
//
// A [Snapshot] is the whole catalog at one moment. It never changes:
// [Snapshot.Apply] returns another that shares all that it can. So a statement
// reads its snapshot without locks, and a transaction is a list of [Change]s
// on top of somebody else's. Nothing that a snapshot returns may be modified;
// change a [Relation.Clone] instead.
//
// Objects refer to each other by OID, so renaming one disturbs no other. Their
// JSON form is what the warehouse stores.
package catalog

import (
	"encoding/binary"
	"iter"
	"math"

	"github.com/dfd-sql/dfd/internal/immutable"
	"github.com/dfd-sql/dfd/pgerror"
)

// The OIDs that are the same in every warehouse.
const (
	// DatabaseOID is that of the [Database].
	DatabaseOID uint32 = 5
	// PublicSchema exists from the start.
	PublicSchema uint32 = 2200
	// TemporarySchema is pg_temp, of which each session sees only its own.
	TemporarySchema uint32 = 16000
	// FirstOID is the least OID of anything that a user creates.
	FirstOID uint32 = 16384
)

// Schema is a namespace of relations.
type Schema struct {
	OID     uint32 `json:"oid"`
	Name    string `json:"name"`
	Comment string `json:"comment,omitempty"`
	Protection
	Defaults []DefaultPrivileges `json:"defaults,omitempty"`
}

// Snapshot is a catalog. The zero value is empty.
type Snapshot struct {
	objects immutable.Map[uint32, Change]
	names   immutable.Map[string, uint32] // by nameKey
	// edges holds a pair of OIDs for each relation and what it depends on.
	edges immutable.Map[uint64, struct{}]
}

// Change makes an OID stand for the one object that is set or, with none, for nothing.
type Change struct {
	OID uint32 `json:"oid"`
	// Revision counts the committed changes to the object, from 1.
	Revision uint64    `json:"revision"`
	Schema   *Schema   `json:"schema,omitempty"`
	Relation *Relation `json:"relation,omitempty"`
	Role     *Role     `json:"role,omitempty"`
	Database *Database `json:"database,omitempty"`
}

// Drops reports whether the change removes its object.
func (c Change) Drops() bool { return c == Change{OID: c.OID, Revision: c.Revision} }

// What is in no schema has its name in one of these, which are no schema's OID.
const (
	schemaNames   uint32 = 0
	databaseNames uint32 = 1
	roleNames     uint32 = math.MaxUint32
)

// nameKey orders names by schema.
func nameKey(schema uint32, name string) string {
	return string(binary.BigEndian.AppendUint32(nil, schema)) + name
}

func (c Change) name() (schema uint32, name string) {
	switch {
	case c.Schema != nil:
		return schemaNames, c.Schema.Name
	case c.Role != nil:
		return roleNames, c.Role.Name
	case c.Database != nil:
		return databaseNames, ""
	}
	return c.Relation.Schema, c.Relation.Name
}

func edge(from, to uint32) uint64 { return uint64(from)<<32 | uint64(to) }

// Apply returns s with all the changes made at once. It fails if that would
// give two objects one name.
func (s Snapshot) Apply(changes ...Change) (Snapshot, error) {
	for _, c := range changes {
		if old := s.objects.Get(c.OID); !old.Drops() {
			s.objects, s.names = s.objects.Without(c.OID), s.names.Without(nameKey(old.name()))
			for _, needed := range old.Relation.Dependencies() {
				s.edges = s.edges.Without(edge(needed, c.OID))
			}
		}
	}
	for _, c := range changes {
		if c.Drops() {
			continue
		}
		schema, name := c.name()
		key := nameKey(schema, name)
		switch taken := s.names.Has(key); {
		case taken && c.Schema != nil:
			return s, pgerror.New(pgerror.DuplicateSchema, "schema \"%s\" already exists", name)
		case taken && c.Role != nil:
			return s, pgerror.New(pgerror.DuplicateObject, "role \"%s\" already exists", name)
		case taken:
			return s, pgerror.New(pgerror.DuplicateTable, "relation \"%s\" already exists", name)
		}
		s.objects, s.names = s.objects.With(c.OID, c), s.names.With(key, c.OID)
		for _, needed := range c.Relation.Dependencies() {
			s.edges = s.edges.With(edge(needed, c.OID), struct{}{})
		}
	}
	return s, nil
}

// Contents yields the changes that make s from nothing, in the order of their OIDs.
func (s Snapshot) Contents() iter.Seq[Change] { return s.objects.Values() }

// Revision returns the revision of an object, or 0 if there is none.
func (s Snapshot) Revision(oid uint32) uint64 { return s.objects.Get(oid).Revision }

// Schema returns a schema, or nil.
func (s Snapshot) Schema(oid uint32) *Schema { return s.objects.Get(oid).Schema }

// Relation returns a relation, or nil.
func (s Snapshot) Relation(oid uint32) *Relation { return s.objects.Get(oid).Relation }

// SchemaNamed returns a schema, or nil.
func (s Snapshot) SchemaNamed(name string) *Schema {
	return s.Schema(s.names.Get(nameKey(schemaNames, name)))
}

// RelationNamed returns a relation of a schema, or nil.
func (s Snapshot) RelationNamed(schema uint32, name string) *Relation {
	return s.Relation(s.names.Get(nameKey(schema, name)))
}

// Schemas yields the schemas in the order of their names.
func (s Snapshot) Schemas() iter.Seq[*Schema] {
	return func(yield func(*Schema) bool) {
		for _, oid := range s.names.All() {
			if schema := s.Schema(oid); schema == nil || !yield(schema) {
				return
			}
		}
	}
}

// Relations yields the relations of a schema in the order of their names.
func (s Snapshot) Relations(schema uint32) iter.Seq[*Relation] {
	return func(yield func(*Relation) bool) {
		for _, oid := range s.names.From(nameKey(schema, "")) {
			if r := s.Relation(oid); r == nil || r.Schema != schema || !yield(r) {
				return
			}
		}
	}
}

// Dependents yields the relations whose [Relation.Dependencies] include oid,
// such as a table's indexes and the views that read it.
func (s Snapshot) Dependents(oid uint32) iter.Seq[*Relation] {
	return func(yield func(*Relation) bool) {
		for e := range s.edges.From(edge(oid, 0)) {
			if e > edge(oid, math.MaxUint32) || !yield(s.Relation(uint32(e))) {
				return
			}
		}
	}
}
