// Package namespace says what the name of a table means. It is the one place
// that does, for queries and for definitions alike.
//
// A schema is a namespace, which lists and opens its tables on demand. Tables
// come from four kinds:
//
//   - The system's, such as pg_catalog, which the session supplies.
//   - The catalog's own, whose tables are stored.
//   - A provided one, whose tables something outside the catalog knows. It is
//     asked for a table only when a statement names that.
//   - An external one, which is like that, but which SQL has defined.
//
// Grants apply to the last three alike. A [Resolver] demands USAGE on a schema
// before it looks inside, and its caller demands what it needs on the [Entry].
package namespace

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// Namespace is a schema whose tables are not in the catalog.
type Namespace interface {
	// Tables lists the names of its tables, without opening any. Open may know others too.
	Tables(ctx context.Context) ([]string, error)
	// Open returns a table for one statement, or nil if there is none of that name.
	Open(ctx context.Context, name string) (*sql.Relation, error)
}

// The schemas whose names have a meaning of their own.
const (
	PgCatalog         = "pg_catalog"
	InformationSchema = "information_schema"
	// Cluster holds the views of the nodes and their queries.
	Cluster   = "dfd"
	Temporary = "pg_temp"
)

var systemSchemas = []string{PgCatalog, InformationSchema, Cluster}

// IsSystem reports whether a schema is one of those that the session supplies.
func IsSystem(schema string) bool { return slices.Contains(systemSchemas, schema) }

// Resolver finds names for one role, in one snapshot of one database.
type Resolver struct {
	Catalog catalog.Snapshot
	Role    uint32
	// SearchPath lists schemas, which need not exist.
	SearchPath []string
	// System returns one of the system's schemas. If it is nil, they are empty.
	System func(schema string) Namespace
	// Provided has the provided schemas by name. Every database has them all.
	Provided  map[string]Namespace
	Externals Externals
}

// Outside returns what knows the tables of a provided or an external schema, and nil for any other.
func (r Resolver) Outside(schema *catalog.Schema) Namespace {
	switch {
	case schema == nil:
		return nil
	case schema.External != nil:
		return External{r.Externals, schema}
	}
	return r.Provided[schema.Name]
}

// Entry is a relation that a name leads to.
type Entry struct {
	// Schema is nil for one of the system's.
	Schema *catalog.Schema
	Name   string
	// Stored is set for a relation of the catalog, which is not yet opened.
	Stored *catalog.Relation
	// Opened is set for any other, if it was found by its name.
	Opened *sql.Relation
}

// IsSystem reports whether the relation is one of the system's, which guard themselves.
func (e *Entry) IsSystem() bool { return e.Schema == nil }

// Object returns what privileges are held on. It is not for the system's relations.
func (e *Entry) Object() access.Object {
	if e.Stored != nil {
		return access.Relation(e.Stored)
	}
	return access.ProvidedTable(e.Schema, e.Name)
}

// Schema returns a schema that is not the system's, or nil. A provided one is
// stored only once something is granted in it, and until then has no OID.
func (r Resolver) Schema(name string) *catalog.Schema {
	if stored := r.Catalog.SchemaNamed(name); stored != nil || r.Provided[name] == nil {
		return stored
	}
	return &catalog.Schema{Database: r.Catalog.Database().OID, Name: name, Placeholder: true}
}

// Schemas returns all but the system's schemas, in the order of their names.
func (r Resolver) Schemas() []*catalog.Schema {
	schemas := slices.Collect(r.Catalog.Schemas())
	for name := range maps.Keys(r.Provided) {
		if r.Catalog.SchemaNamed(name) == nil {
			schemas = append(schemas, r.Schema(name))
		}
	}
	slices.SortFunc(schemas, func(a, b *catalog.Schema) int { return strings.Compare(a.Name, b.Name) })
	return schemas
}

// MayUse says why the role cannot look for names in a schema.
func (r Resolver) MayUse(schema *catalog.Schema) error {
	if schema.OID == catalog.TemporarySchema {
		return nil
	}
	return access.As(r.Catalog, r.Role).Demand(catalog.Usage, access.Schema(schema))
}

// Path returns the schemas of the search path that exist and that the role may
// use and, if implicit, before them those that are searched without being named.
func (r Resolver) Path(implicit bool) (names []string) {
	path := r.SearchPath
	for _, always := range []string{PgCatalog, Temporary} {
		if implicit && !slices.Contains(path, always) {
			path = append([]string{always}, path...)
		}
	}
	for _, name := range path {
		schema := r.Schema(name)
		usable := IsSystem(name) || schema != nil && r.MayUse(schema) == nil
		if usable && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Find returns the relation of a name, or nil. An empty schema means the search path.
func (r Resolver) Find(ctx context.Context, schema, name string) (*Entry, error) {
	if schema == "" {
		return r.search(ctx, name, r.findIn)
	}
	if in := r.Schema(schema); in != nil {
		if err := r.MayUse(in); err != nil {
			return nil, err
		}
	}
	return r.findIn(ctx, schema, name)
}

// FindUnstored is like Find for the names in a view that were not the catalog's
// when it was made. No stored relation can take their place, and a schema that
// is named needs no USAGE, which was checked then.
func (r Resolver) FindUnstored(ctx context.Context, schema, name string) (*Entry, error) {
	if schema == "" {
		return r.search(ctx, name, r.openIn)
	}
	return r.openIn(ctx, schema, name)
}

// finder looks for a name in one schema.
type finder func(ctx context.Context, schema, name string) (*Entry, error)

func (r Resolver) search(ctx context.Context, name string, find finder) (*Entry, error) {
	for _, schema := range r.Path(true) {
		if entry, err := find(ctx, schema, name); entry != nil || err != nil {
			return entry, err
		}
	}
	return nil, nil
}

func (r Resolver) findIn(ctx context.Context, schema, name string) (*Entry, error) {
	if in := r.Catalog.SchemaNamed(schema); in != nil {
		if stored := r.Catalog.RelationNamed(in.OID, name); stored != nil && stored.InClass() {
			return &Entry{Schema: in, Name: name, Stored: stored}, nil
		}
	}
	return r.openIn(ctx, schema, name)
}

func (r Resolver) openIn(ctx context.Context, schema, name string) (*Entry, error) {
	entry := &Entry{Name: name}
	from := r.Outside(r.Schema(schema))
	switch {
	case IsSystem(schema) && r.System != nil:
		from = r.System(schema)
	case from != nil:
		entry.Schema = r.Schema(schema)
	default:
		return nil, nil
	}
	opened, err := from.Open(ctx, name)
	if opened == nil || err != nil {
		return nil, err
	}
	entry.Opened = opened
	return entry, nil
}

// ListProvided returns the names that a schema's provider lists, but for those that a
// stored relation has. A role that may not use the schema gets none.
func (r Resolver) ListProvided(ctx context.Context, schema *catalog.Schema) ([]string, error) {
	provider := r.Provided[schema.Name]
	if provider == nil || schema.External != nil || r.MayUse(schema) != nil {
		return nil, nil
	}
	names, err := provider.Tables(ctx)
	isStored := func(name string) bool { return r.Catalog.RelationNamed(schema.OID, name) != nil }
	return slices.DeleteFunc(slices.Clone(names), isStored), err
}

// Readable lists the tables and views, other than the system's, of which the
// role may read some column. They are in the order of their schemas and names.
func (r Resolver) Readable(ctx context.Context) (entries []Entry, _ error) {
	subject := access.As(r.Catalog, r.Role)
	listings := r.ListExternal(ctx)
	for _, schema := range r.Schemas() {
		if r.MayUse(schema) != nil {
			continue
		}
		first := len(entries)
		for stored := range r.Catalog.Relations(schema.OID) {
			if stored.HasType() && !stored.IsType() && subject.MayAnyColumn(catalog.Select, stored) {
				entries = append(entries, Entry{Schema: schema, Name: stored.Name, Stored: stored})
			}
		}
		names, err := r.ListProvided(ctx, schema)
		if err != nil {
			return entries, err
		}
		if listing := listings[schema.OID]; listing != nil {
			names = listing.Names
		}
		for _, name := range names {
			if subject.May(catalog.Select, access.ProvidedTable(schema, name)) {
				entries = append(entries, Entry{Schema: schema, Name: name})
			}
		}
		slices.SortFunc(entries[first:], func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	}
	return entries, nil
}

// Suggestions lists what a hint may offer for a name that was not found. A hint
// is worth no error, so it returns what it can.
func (r Resolver) Suggestions(ctx context.Context) (names []sql.RelationName) {
	path := r.Path(true)
	add := func(schema, name string) {
		onPath := slices.Contains(path, schema)
		names = append(names, sql.RelationName{Schema: schema, Name: name, OnPath: onPath, System: IsSystem(schema)})
	}
	readable, _ := r.Readable(ctx)
	for _, entry := range readable {
		add(entry.Schema.Name, entry.Name)
	}
	for _, schema := range systemSchemas {
		tables, _ := r.System(schema).Tables(ctx)
		for _, name := range tables {
			if !access.HoldsVerifiers(name) {
				add(schema, name)
			}
		}
	}
	return names
}

// NoSchema returns the error for a name that no schema has.
func NoSchema(name string) *pgerror.Error {
	return pgerror.New(pgerror.InvalidSchemaName, "schema \"%s\" does not exist", name)
}

// NoColumn returns the error for a name that no column of a relation has.
func NoColumn(r *catalog.Relation, name string) *pgerror.Error {
	return pgerror.New(pgerror.UndefinedColumn, "column \"%s\" of relation \"%s\" does not exist", name, r.Name)
}
