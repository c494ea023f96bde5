package ddl

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
)

// mayCreateIn says why the statement cannot give a relation a name in a schema.
func (d *definer) mayCreateIn(schema uint32) error {
	if schema == catalog.TemporarySchema {
		return nil
	}
	return d.subject().Demand(catalog.Create, access.Schema(d.catalog().Schema(schema)))
}

func (d *definer) subject() access.Subject { return access.As(d.catalog(), d.req.Role) }

func (d *definer) directory() access.Directory {
	return access.Directory{Catalog: d.catalog(), Alias: d.req.Alias}
}

// database returns the session's database as an object.
func (d *definer) database() access.Object { return access.Database(d.catalog().Database()) }

// ownedRelation is like [definer.anyRelation], for a statement that only the owner may run.
func (d *definer) ownedRelation(name *pg.RangeVar, forgiven bool) (*catalog.Relation, error) {
	r, err := d.anyRelation(name, forgiven)
	if r == nil {
		return nil, err
	}
	if err := d.subject().DemandOwner(access.Relation(r)); err != nil {
		return nil, err
	}
	return r, nil
}

// relationFor is like [definer.anyRelation], for a statement that needs a privilege.
func (d *definer) relationFor(privilege catalog.Privileges, name *pg.RangeVar) (*catalog.Relation, error) {
	r, err := d.anyRelation(name, false)
	if err != nil {
		return nil, err
	}
	return r, d.subject().Demand(privilege, access.Relation(r))
}
