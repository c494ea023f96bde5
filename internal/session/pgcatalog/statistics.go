package pgcatalog

// This file fills the views of statistics. They list their objects, since tools
// join to them, and have NULL for whatever dfd does not count.

import (
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/types"
)

func (m *model) eachUserTable(visit func(*relation, row)) {
	for _, r := range m.relations() {
		if r.Managed() && r.OID >= catalog.FirstOID {
			visit(r, row{"relid": number(r.OID), "schemaname": str(r.schema.Name), "relname": str(r.Name)})
		}
	}
}

func (r *relation) liveRows() types.Value { return either(r.rows < 0, types.Null, number(r.rows)) }

func (m *model) tableStatisticsRows(add func(row)) {
	m.eachUserTable(func(r *relation, values row) {
		values["n_live_tup"] = r.liveRows()
		add(values)
	})
}

func (m *model) tableReadRows(add func(row)) {
	m.eachUserTable(func(_ *relation, values row) { add(values) })
}

func (m *model) indexStatisticsRows(add func(row)) {
	m.each(catalog.KindIndex, func(r *relation) {
		add(row{
			"relid": number(r.table.OID), "schemaname": str(r.schema.Name), "relname": str(r.table.Name),
			"indexrelid": number(r.OID), "indexrelname": str(r.Name),
		})
	})
}
