package session

import (
	"context"
	"math"

	pg "github.com/pganalyze/pg_query_go/v6"
	"github.com/zeebo/xxh3"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/sql"
)

// enter returns the context in which extensions work for the statement.
func (x *execution) enter(ctx context.Context) (context.Context, error) {
	return x.session.engine.extensions.Enter(ctx, x.env.User, x.env.Custom)
}

// compileEntered compiles the statement, and later runs it, in the context that the
// session hooks make. Those that only steer the session stay out of their reach,
// so that a client can still set what a hook demands.
func (x *execution) compileEntered(ctx context.Context) (*command, error) {
	switch x.statement.parsed.Node.GetNode().(type) {
	case *pg.Node_VariableSetStmt, *pg.Node_VariableShowStmt, *pg.Node_TransactionStmt, *pg.Node_DiscardStmt:
		return x.compile(ctx)
	}
	x.env.Custom = x.settings.Custom()
	ctx, err := x.enter(ctx)
	if err != nil {
		return nil, err
	}
	c, err := x.compile(ctx)
	if err != nil {
		return nil, err
	}
	run := c.run
	c.run = func(ctx context.Context, out output) (string, error) {
		ctx, err := x.enter(ctx)
		if err != nil {
			return "", err
		}
		return run(ctx, out)
	}
	return c, nil
}

// provided returns a table of a schema that an extension provides, or nil.
func (x *execution) provided(ctx context.Context, schema, name string) (*sql.Relation, error) {
	extensions := x.session.engine.extensions
	if !extensions.Provides(schema) {
		return nil, nil
	}
	table, err := extensions.OpenProvided(ctx, schema, name)
	if table == nil {
		return nil, err
	}
	return &sql.Relation{Schema: schema, Name: name, Table: table, AnyCase: true}, nil
}

// withProvided returns the catalog as if it held the schemas that extensions
// provide, for pg_catalog to show.
func (x *execution) withProvided(c catalog.Snapshot) (catalog.Snapshot, error) {
	x.listing.Do(func() { x.listed, x.listingErr = x.listProvided() })
	err := x.listingErr
	for i := 0; i < len(x.listed) && err == nil; i++ {
		c, err = addProvided(c, x.listed[i])
	}
	return c, err
}

// providedSchema is what a provider lists.
type providedSchema struct {
	name   string
	tables []*sql.Relation
}

func (x *execution) listProvided() (schemas []providedSchema, _ error) {
	extensions := x.session.engine.extensions
	for _, schema := range extensions.Schemas() {
		ctx, err := x.enter(x.session.ctx)
		if err != nil {
			return nil, err
		}
		names, err := extensions.Tables(ctx, schema)
		if err != nil {
			return nil, err
		}
		listed := providedSchema{name: schema}
		for _, name := range names {
			// One table that cannot be opened should not hide the rest.
			if table, _ := x.provided(ctx, schema, name); table != nil {
				listed.tables = append(listed.tables, table)
			}
		}
		schemas = append(schemas, listed)
	}
	return schemas, nil
}

func addProvided(c catalog.Snapshot, provided providedSchema) (_ catalog.Snapshot, err error) {
	forAll := func(privileges catalog.Privileges) catalog.Protection {
		return catalog.Protection{ACL: catalog.ACL{{Grantee: catalog.Public, Grantor: catalog.FirstSuperuser, Privileges: privileges}}}
	}
	schema := c.SchemaNamed(provided.name)
	if schema == nil {
		schema = &catalog.Schema{OID: spareOID(c, provided.name), Database: c.Database().OID, Name: provided.name, Protection: forAll(catalog.Usage)}
		c, err = c.Apply(catalog.Change{OID: schema.OID, Schema: schema})
	}
	for _, table := range provided.tables {
		if err != nil || c.RelationNamed(schema.OID, table.Name) != nil {
			continue
		}
		r := &catalog.Relation{
			OID: spareOID(c, provided.name+"."+table.Name), Schema: schema.OID, Name: table.Name,
			Kind: catalog.KindExternalTable, External: &catalog.External{}, Protection: forAll(catalog.Select),
		}
		for _, f := range table.Table.Fields() {
			r.LastColumn++
			r.Columns = append(r.Columns, catalog.Column{Number: r.LastColumn, Name: f.Name, Type: f.Type.Dynamic()})
		}
		c, err = c.Apply(catalog.Change{OID: r.OID, Relation: r})
	}
	return c, err
}

// spareOID returns an OID that follows from a name, so that a client finds it again
// in its next query, and lies far above those of stored objects.
func spareOID(c catalog.Snapshot, name string) uint32 {
	const span = 1 << 29
	oid := math.MaxInt32 - span - uint32(xxh3.HashString(name)%span)
	for c.Schema(oid) != nil || c.Relation(oid) != nil {
		oid++
	}
	return oid
}
