package catalog

import (
	"cmp"
	"iter"
	"maps"
)

// DefaultDatabaseName is the name of the database that every warehouse has.
const DefaultDatabaseName = "dfd"

// Database is a set of schemas. A session sees those of one database alone.
type Database struct {
	OID     uint32 `json:"oid"`
	Name    string `json:"name"`
	Comment string `json:"comment,omitempty"`
	Protection
	Defaults []DefaultPrivileges `json:"defaults,omitempty"`

	// Template lets every role that may create databases copy this one.
	Template bool `json:"template,omitempty"`
	// Closed refuses all new sessions, even a superuser's.
	Closed bool `json:"closed,omitempty"`
	// ConnectionLimit, if set, is how many sessions it may have.
	ConnectionLimit *int32 `json:"connectionLimit,omitempty"`

	// Settings are what every session in the database starts with, and
	// RoleSettings what those of one role do, by that role's OID.
	Settings     []Setting            `json:"settings,omitempty"`
	RoleSettings map[uint32][]Setting `json:"roleSettings,omitempty"`

	// Cluster is set in the default database alone. Read it with [Snapshot.Cluster].
	Cluster
}

// Cluster holds what concerns all the databases together.
type Cluster struct {
	// Configured is the verifier of the last password that a node was started
	// with. Once there is one, every client must give a password.
	Configured string `json:"configured,omitempty"`
	// Decoy is a random key, from which every node derives the same salt for a
	// user that does not exist.
	Decoy string `json:"decoy,omitempty"`
	// CommonSettings are what every session in every database starts with.
	CommonSettings []Setting `json:"commonSettings,omitempty"`
}

// Clone returns a copy whose own fields and RoleSettings can be assigned to.
func (d *Database) Clone() *Database {
	c := *d
	c.RoleSettings = map[uint32][]Setting{}
	maps.Copy(c.RoleSettings, d.RoleSettings)
	return &c
}

// defaultDatabase is stored only once it is changed. It keeps its name.
var defaultDatabase = &Database{OID: DefaultDatabase, Name: DefaultDatabaseName}

// named returns the change with the OID and the name that format version 1,
// which had only the default database, leaves out.
func (c Change) named() Change {
	if c.Database != nil && c.Database.OID == 0 {
		c.Database = c.Database.Clone()
		c.Database.OID, c.Database.Name = DefaultDatabase, DefaultDatabaseName
	}
	return c
}

// In returns s as a session in a database sees it: with every role and every
// database, but with the schemas and relations of that database alone.
func (s Snapshot) In(database uint32) Snapshot {
	s.database = database
	return s
}

// databaseOID returns the database in which s looks schemas up by name.
func (s Snapshot) databaseOID() uint32 { return cmp.Or(s.database, DefaultDatabase) }

// Database returns the database that s is [Snapshot.In], or else the default
// one. It is nil if that database has been dropped.
func (s Snapshot) Database() *Database { return s.DatabaseWithOID(s.databaseOID()) }

// DatabaseWithOID returns a database, or nil.
func (s Snapshot) DatabaseWithOID(oid uint32) *Database {
	stored := s.objects.Get(oid).Database
	if stored == nil && oid == DefaultDatabase {
		return defaultDatabase
	}
	return stored
}

// DatabaseNamed returns a database, or nil.
func (s Snapshot) DatabaseNamed(name string) *Database {
	if name == DefaultDatabaseName {
		return s.DatabaseWithOID(DefaultDatabase)
	}
	return s.DatabaseWithOID(s.names.Get(nameKey(databaseNames, name)))
}

// Databases yields the default database, and then the others in the order of their names.
func (s Snapshot) Databases() iter.Seq[*Database] {
	return func(yield func(*Database) bool) {
		if !yield(s.DatabaseWithOID(DefaultDatabase)) {
			return
		}
		for oid := range s.namesIn(databaseNames) {
			if oid != DefaultDatabase && !yield(s.DatabaseWithOID(oid)) {
				return
			}
		}
	}
}

// DatabaseOf returns the OID of the database that holds a schema or a relation.
// It returns zero for roles and databases, which all databases share.
func (s Snapshot) DatabaseOf(c Change) uint32 {
	if c.Relation != nil {
		c = s.objects.Get(c.Relation.Schema)
	}
	if c.Schema == nil {
		return 0
	}
	return cmp.Or(c.Schema.Database, DefaultDatabase)
}

// shows reports whether an object is shared, or is in the database that s is in.
func (s Snapshot) shows(c Change) bool {
	return s.database == 0 || c.Role != nil || c.Database != nil || s.DatabaseOf(c) == s.database
}

// Cluster returns what concerns all the databases together.
func (s Snapshot) Cluster() Cluster { return s.DatabaseWithOID(DefaultDatabase).Cluster }
