package managed

import (
	"context"

	"github.com/dfd-sql/dfd/internal/cache"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
)

// OpenTables keeps the version of each table that was opened last, so that the
// statements between two writes share its list of files and its statistics. It
// is safe for concurrent use.
type OpenTables struct {
	tables *cache.Cache[cache.Fingerprint, openTable]
}

type openTable struct {
	data  Data
	table plan.Table
}

// NewOpenTables returns an empty set.
func NewOpenTables() *OpenTables {
	const budget, perField, perSegment = 64 << 20, 32 << 10, 1 << 10
	weigh := func(t openTable) int { return perField*len(t.table.Fields()) + perSegment*t.data.segments.Len() }
	return &OpenTables{tables: cache.New[cache.Fingerprint](budget, weigh)}
}

// Open is [Open] for a version of the table that has an OID.
func (o *OpenTables) Open(ctx context.Context, where Files, oid uint32, data Data, columns []Column) (plan.Table, error) {
	// A table's views may see other columns than it has now.
	var d cache.Digest
	d.Ints(int64(oid))
	for _, c := range columns {
		table.DigestField(&d, c.Name, c.Type)
		d.Ints(int64(c.ID))
		d.Strings(string(c.Missing.AppendIdentity(nil)))
	}
	key := d.Sum()
	if kept, ok := o.tables.Lookup(key); ok && kept.data == data {
		return kept.table, nil
	}
	t, err := Open(ctx, where, data, columns)
	if err == nil {
		o.tables.Put(key, openTable{data: data, table: t})
	}
	return t, err
}
