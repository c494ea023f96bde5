// Package catalog describes databases, their schemas, the relations in those
// and the roles that may use them, as plain data.
//
// A [Snapshot] is the whole catalog at one moment. It never changes:
// [Snapshot.Apply] returns another that shares all that it can. So a statement
// reads its snapshot without locks, and a transaction is a list of [Change]s
// on top of somebody else's. Nothing that a snapshot returns may be modified;
// change a [Relation.Clone] instead.
//
// One snapshot holds every database, and no two objects in it have the same OID.
// A session works on [Snapshot.In], which hides the contents of other databases,
// so no name or OID that it spells can reach them.
//
// Objects refer to each other by OID, so renaming one disturbs no other. Their
// JSON form is what the warehouse stores.
package catalog

import (
	"cmp"
	"encoding/binary"
	"iter"
	"math"
	"strings"

	"github.com/dfd-sql/dfd/internal/immutable"
	"github.com/dfd-sql/dfd/pgerror"
)

// The OIDs that are the same in every warehouse.
const (
	// DefaultDatabase is dfd, which can be neither dropped nor renamed.
	DefaultDatabase uint32 = 5
	// PublicSchema is the one that the default database starts with.
	PublicSchema uint32 = 2200
	// TemporarySchema is pg_temp, of which each session sees only its own.
	TemporarySchema uint32 = 16000
	// FirstOID is the least OID of anything that a user creates.
	FirstOID uint32 = 16384
)

// MaxName is the most bytes in a name.
const MaxName = 63

// Schema is a namespace of relations.
type Schema struct {
	OID uint32 `json:"oid"`
	// Database is the OID of the one that holds it. Zero means [DefaultDatabase].
	Database uint32 `json:"database,omitempty"`
	Name     string `json:"name"`
	Comment  string `json:"comment,omitempty"`
	Protection
	Defaults []DefaultPrivileges `json:"defaults,omitempty"`

	// External, if set, is the catalog that has all the schema's tables. Its Format is the kind of catalog.
	External *External `json:"external,omitempty"`
	// Provided holds the grants on the tables of an external schema, or on those that a provider has for
	// a schema of this name. They are by the tables' names, since those tables are not in the catalog.
	Provided map[string]ACL `json:"provided,omitempty"`
	// Placeholder says that no CREATE SCHEMA made it: it only holds a provided schema's grants.
	Placeholder bool `json:"placeholder,omitempty"`
}

// AnyTable is the key in [Schema.Provided] for the tables that have none of their own.
const AnyTable = ""

// Snapshot is a catalog. The zero value is empty.
type Snapshot struct {
	objects immutable.Map[uint32, Change]
	names   immutable.Map[string, uint32] // by nameKey
	// edges holds a pair of OIDs for each relation and what it depends on.
	edges immutable.Map[uint64, struct{}]

	// database is set by In. While it is zero, an OID finds an object in any database.
	database uint32
	// base and latest are set by WithLatest.
	base, latest immutable.Map[uint32, Change]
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

// A relation's name is unique within its schema, and a schema's within its
// database. The other names are in these namespaces, which are no object's OID.
const (
	databaseNames uint32 = 0
	roleNames     uint32 = math.MaxUint32
)

// nameKey orders names by namespace.
func nameKey(namespace uint32, name string) string {
	return string(binary.BigEndian.AppendUint32(nil, namespace)) + name
}

func (c Change) name() (namespace uint32, name string) {
	switch {
	case c.Schema != nil:
		return cmp.Or(c.Schema.Database, DefaultDatabase), c.Schema.Name
	case c.Role != nil:
		return roleNames, c.Role.Name
	case c.Database != nil:
		return databaseNames, c.Database.Name
	case c.Relation.Function != nil:
		return c.Relation.Schema, functionKey(c.Relation.Name, c.Relation.Function)
	}
	return c.Relation.Schema, c.Relation.Name
}

// QualifiedName returns a string that no two objects can share, or "" if c drops its object.
func (c Change) QualifiedName() string {
	if c.Drops() {
		return ""
	}
	return nameKey(c.name())
}

// Object returns whatever has an OID, in any database.
func (s Snapshot) Object(oid uint32) Change { return s.objects.Get(oid) }

// namesIn yields the OIDs in a namespace, in the order of their names.
func (s Snapshot) namesIn(namespace uint32) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		prefix := nameKey(namespace, "")
		for key, oid := range s.names.From(prefix) {
			if !strings.HasPrefix(key, prefix) || !yield(oid) {
				return
			}
		}
	}
}

func edge(from, to uint32) uint64 { return uint64(from)<<32 | uint64(to) }

// Apply returns s with all the changes made at once. It fails if that would
// give two objects one name.
func (s Snapshot) Apply(changes ...Change) (Snapshot, error) {
	for _, c := range changes {
		if old := s.objects.Get(c.OID); !old.Drops() {
			s.objects, s.names = s.objects.Without(c.OID), s.names.Without(nameKey(old.name()))
			for _, needed := range old.Relation.edges() {
				s.edges = s.edges.Without(edge(needed, c.OID))
			}
		}
	}
	for _, c := range changes {
		if c.Drops() {
			continue
		}
		c = c.named()
		namespace, name := c.name()
		key := nameKey(namespace, name)
		switch taken := s.names.Has(key); {
		case taken && c.Schema != nil:
			return s, pgerror.New(pgerror.DuplicateSchema, "schema \"%s\" already exists", name)
		case taken && c.Role != nil:
			return s, pgerror.New(pgerror.DuplicateObject, "role \"%s\" already exists", name)
		case taken && c.Database != nil:
			return s, pgerror.New(pgerror.DuplicateDatabase, "database \"%s\" already exists", name)
		case taken && c.Relation.Function != nil:
			return s, pgerror.New(pgerror.DuplicateFunction,
				"function \"%s\" already exists with same argument types", c.Relation.Name)
		case taken:
			return s, pgerror.New(pgerror.DuplicateTable, "relation \"%s\" already exists", name)
		}
		s.objects, s.names = s.objects.With(c.OID, c), s.names.With(key, c.OID)
		for _, needed := range c.Relation.edges() {
			s.edges = s.edges.With(edge(needed, c.OID), struct{}{})
		}
	}
	return s, nil
}

// Contents yields the changes that make s from nothing, in the order of their
// OIDs. They include what is in other databases.
func (s Snapshot) Contents() iter.Seq[Change] { return s.objects.Values() }

// Visible is like Contents, without the schemas and relations of other databases.
func (s Snapshot) Visible() iter.Seq[Change] {
	return func(yield func(Change) bool) {
		for c := range s.Contents() {
			if s.shows(c) && !yield(c) {
				return
			}
		}
	}
}

// visible returns the object that has an OID, unless it is in another database.
func (s Snapshot) visible(oid uint32) Change {
	if c := s.objects.Get(oid); s.shows(c) {
		return c
	}
	return Change{}
}

// Revision returns the revision of an object, or 0 if there is none.
func (s Snapshot) Revision(oid uint32) uint64 { return s.objects.Get(oid).Revision }

// Schema returns a schema, or nil.
func (s Snapshot) Schema(oid uint32) *Schema { return s.visible(oid).Schema }

// Relation returns a relation, or nil.
func (s Snapshot) Relation(oid uint32) *Relation { return s.visible(oid).Relation }

// SchemaNamed returns a schema, or nil.
func (s Snapshot) SchemaNamed(name string) *Schema {
	return s.Schema(s.names.Get(nameKey(s.databaseOID(), name)))
}

// RelationNamed returns a relation of a schema, or nil.
func (s Snapshot) RelationNamed(schema uint32, name string) *Relation {
	return s.Relation(s.names.Get(nameKey(schema, name)))
}

// Schemas yields the schemas in the order of their names.
func (s Snapshot) Schemas() iter.Seq[*Schema] {
	return func(yield func(*Schema) bool) {
		for oid := range s.namesIn(s.databaseOID()) {
			if schema := s.Schema(oid); schema == nil || !yield(schema) {
				return
			}
		}
	}
}

// Relations yields the relations of a schema in the order of their names, without its functions.
func (s Snapshot) Relations(schema uint32) iter.Seq[*Relation] {
	return func(yield func(*Relation) bool) {
		for r := range s.Members(schema) {
			if r.Function == nil && !yield(r) {
				return
			}
		}
	}
}

// NamesIn yields the names of a schema's relations in order, more quickly than [Snapshot.Relations] could.
func (s Snapshot) NamesIn(schema uint32) iter.Seq[string] {
	return func(yield func(string) bool) {
		prefix := nameKey(schema, "")
		for key := range s.names.From(prefix) {
			if name, within := strings.CutPrefix(key, prefix); !within || !yield(name) {
				return
			}
		}
	}
}

// Len returns the number of objects in all databases.
func (s Snapshot) Len() int { return s.objects.Len() }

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

// Parts returns the indexes and sequences that go wherever a table does.
func (s Snapshot) Parts(table *Relation) (parts []*Relation) {
	for r := range s.Dependents(table.OID) {
		if r.PartOf() == table.OID {
			parts = append(parts, r)
		}
	}
	return parts
}
