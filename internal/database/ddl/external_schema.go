package ddl

import (
	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/external"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

func (d *definer) createExternalSchema(st *sql.CreateExternalSchema) error {
	// Its catalog is reached from the server's network, with the secrets in the server's environment.
	if !d.subject().Superuser {
		return access.Denied("to create an external schema").
			WithDetail("Only roles with the SUPERUSER attribute may create one.")
	}
	if err := d.checkSchemaName(st.Name); err != nil {
		return d.skipping(st.IfNotExists && err.Code == pgerror.DuplicateSchema, err)
	}
	options := external.WithDefaults(st.Kind, st.Name, st.Options)
	connection, err := d.Names().Externals.Connections.Connect(st.Kind, st.Location, options)
	if err != nil {
		return err
	}
	if preparer, ok := connection.Catalog.(external.Preparer); ok {
		if err := preparer.Prepare(d.ctx); err != nil {
			return err
		}
	}
	// A mistake in the definition should show now, and not as a schema without tables.
	if _, err := connection.Catalog.Tables(d.ctx); err != nil {
		e := pgerror.From(err)
		e.Message = "cannot create schema \"" + st.Name + "\": " + e.Message
		return e
	}
	oid, err := d.newOID()
	if err != nil {
		return err
	}
	schema := &catalog.Schema{OID: oid, Database: d.req.Database, Name: st.Name}
	schema.Protection = access.Schemas.New(d.catalog().Database(), nil, d.req.Role)
	schema.External = &catalog.External{Format: st.Kind, Location: st.Location}
	if len(options) > 0 {
		schema.External.Options = options
	}
	return d.did(d.txn.PutSchema(schema))
}

// checkHoldsRelations refuses to put a relation of the catalog in a schema whose tables are another's.
func (d *definer) checkHoldsRelations(s *catalog.Schema) error {
	if s.External != nil {
		return pgerror.Unsupported("keeping a relation of dfd's own in external schema \"%s\"", s.Name).
			WithHint("Put it in another schema.")
	}
	return d.checkNotProvided(s)
}
