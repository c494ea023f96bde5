package ddl

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// purgeHistory is PURGE HISTORY.
func (d *definer) purgeHistory(st *sql.PurgeHistory) error {
	if st.Tables == nil && !d.subject().Superuser {
		return access.Denied("to purge the history of the whole warehouse").
			WithHint("The owner of a table can run PURGE HISTORY OF that table.")
	}
	var tables []uint32
	for _, name := range st.Tables {
		switch t, err := d.findIceberg(name); {
		case err != nil:
			return err
		case t != nil:
			return t.expire(st)
		case st.Before != nil:
			return pgerror.Unsupported("PURGE HISTORY with BEFORE, for any but an Iceberg table,")
		}
		named, err := d.tablesToPurge(name)
		if err != nil {
			return err
		}
		tables = append(tables, named...)
	}
	complete, err := d.txn.Purge(d.ctx, tables, d.req.Sessions.RenewLeases)
	if err == nil && !complete {
		d.req.Notice(pgerror.New(pgerror.SuccessfulCompletion, "some of the space will be freed later").
			WithDetail("An open transaction, or a node that does not answer, may still be reading it."))
	}
	return err
}

// tablesToPurge returns the table that has a name, and the role's dropped tables that had it.
func (d *definer) tablesToPurge(name *pg.RangeVar) (oids []uint32, err error) {
	schemas := d.req.SearchPath
	if name.Schemaname != "" {
		schemas = []string{name.Schemaname}
	}
	table, missing := d.ownedRelation(name, false)
	switch code := pgerror.CodeOf(missing); {
	case table != nil && (!table.Managed() || table.Temporary()):
		return nil, pgerror.New(pgerror.WrongObjectType, "\"%s\" has no history", table.Name)
	case table != nil:
		oids, schemas = []uint32{table.OID}, []string{d.catalog().Schema(table.Schema).Name}
	case code != pgerror.UndefinedTable && code != pgerror.InvalidSchemaName:
		return nil, missing
	}
	dropped, err := d.req.Store.DroppedTables(d.ctx)
	if err != nil {
		return nil, err
	}
	for _, schema := range schemas {
		for _, t := range dropped {
			switch {
			case t.Database != d.req.Database || t.Schema != schema || t.Name != name.Relname:
			case d.subject().ActsAs(t.Owner):
				oids = append(oids, t.OID)
			default:
				missing = pgerror.New(pgerror.InsufficientPrivilege, "must be owner of dropped table %s", t.Name)
			}
		}
		if oids != nil {
			return oids, nil
		}
	}
	return nil, missing
}
