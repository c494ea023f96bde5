package pgcatalog

// This file shows the databases. Every session sees them all, but looks into its own alone.

import (
	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/charset"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func (m *model) databaseRows(add func(row)) {
	for db := range m.stored.Catalog.Databases() {
		limit := int32(catalog.NoConnectionLimit)
		if db.ConnectionLimit != nil {
			limit = *db.ConnectionLimit
		}
		add(row{
			"oid": number(db.OID), "datname": str(db.Name),
			"datdba": number(access.Database(db).Owner), "datacl": m.aclOf(db.ACL),
			"datistemplate": truth(db.Template), "datallowconn": truth(!db.Closed), "datconnlimit": number(limit),
			"encoding": number(charset.UTF8.Number), "dattablespace": number(tablespaceOID),
			"datlocprovider": str("b"), "datlocale": str("C.UTF-8"), "datcollversion": str("1"),
			"datcollate": str("C"), "datctype": str("C"),
		})
	}
}

func databaseStatisticsRows(all []Activity) filler {
	return func(m *model, add func(row)) {
		sessions := map[uint32]int{}
		for _, a := range all {
			sessions[a.Database]++
		}
		for db := range m.stored.Catalog.Databases() {
			add(row{"datid": number(db.OID), "datname": str(db.Name), "numbackends": number(sessions[db.OID])})
		}
	}
}

// databaseName returns the name of a database, or NULL if there is none.
func (m *model) databaseName(oid uint32) types.Value {
	if db := m.stored.Catalog.DatabaseWithOID(oid); db != nil {
		return str(db.Name)
	}
	return types.Null
}

func (q inquiry) aboutDatabase() (_ types.Value, err error) {
	db := q.stored.Catalog.DatabaseWithOID(uint32(q.object.N))
	if q.byName {
		db, err = q.roles.FindDatabase(q.object.S)
	}
	if db == nil {
		return types.Null, err
	}
	return q.about(access.Database(db), access.Databases.All)
}

func databaseSizeByName(m *model, args []types.Value) (types.Value, error) {
	db, err := m.roles.FindDatabase(args[0].S)
	if err != nil {
		return types.Null, err
	}
	return m.databaseSize(db)
}

func databaseSizeByOID(m *model, args []types.Value) (types.Value, error) {
	db := m.stored.Catalog.DatabaseWithOID(uint32(args[0].N))
	if db == nil {
		return types.Null, pgerror.New(pgerror.UndefinedObject,
			"database with OID %d does not exist", uint32(args[0].N))
	}
	return m.databaseSize(db)
}

func (m *model) databaseSize(db *catalog.Database) (types.Value, error) {
	err := m.subject.Demand(catalog.Connect, access.Database(db))
	if err != nil && !m.subject.ActsAs(catalog.ReadAllStats) {
		return types.Null, err
	}
	return number(m.bytesIn(db)), nil
}

// tablespaceSize counts every database, since there is one tablespace.
func tablespaceSize(m *model, _ []types.Value) (types.Value, error) {
	var total int64
	for db := range m.stored.Catalog.Databases() {
		total += m.bytesIn(db)
	}
	return number(total), nil
}

// bytesIn returns how much the managed tables of a database take.
func (m *model) bytesIn(db *catalog.Database) (total int64) {
	inside := m.stored.Catalog.In(db.OID)
	for schema := range inside.Schemas() {
		for r := range inside.Relations(schema.OID) {
			if r.Managed() {
				_, bytes := m.stored.Size(r)
				total += bytes
			}
		}
	}
	return total
}
