package txn

import "github.com/dfd-sql/dfd/internal/catalog"

// Committed returns the view's catalog without the transaction's own changes.
func (v View) Committed() catalog.Snapshot { return v.base.catalog }

// strandsSchema reports whether a change, once merged with what others have
// committed, leaves a schema without its database.
func strandsSchema(c catalog.Change, merged catalog.Snapshot) bool {
	if c.Schema != nil {
		return merged.DatabaseWithOID(merged.DatabaseOf(c)) == nil
	}
	if c.Drops() {
		for range merged.In(c.OID).Schemas() {
			return true
		}
	}
	return false
}
