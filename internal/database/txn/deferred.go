package txn

import (
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/dfd-sql/dfd/internal/immutable"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/managed"
)

// Deferrals is what a transaction knows of constraints that it may check late.
// Like its changes, it returns to what it was at a savepoint.
type Deferrals struct {
	// Timing is what SET CONSTRAINTS has said, by the constraint's OID: true for
	// DEFERRED. The entry for [AllConstraints] covers the rest.
	Timing immutable.Map[uint32, bool]
	// Pending has the table of each constraint whose check has been put off.
	Pending immutable.Map[uint32, uint32]
}

// AllConstraints is no constraint's OID.
const AllConstraints = 0

// Defer replaces the transaction's deferrals.
func (t *Txn) Defer(d Deferrals) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.view.Deferrals = d
}

// CommittedRows returns the rows of a table without the transaction's own changes.
func (v View) CommittedRows(oid uint32) managed.Data { return v.base.tables.Get(oid).data }

// Deleted returns the IDs of the committed rows that the transaction has deleted or updated.
func (v View) Deleted(oid uint32) *roaring64.Bitmap {
	if !v.drafts.Has(oid) {
		return roaring64.New()
	}
	return v.drafts.Get(oid).Deleted()
}

// NextRow returns the ID that the next row which the transaction adds to a table will have.
func (v View) NextRow(oid uint32) uint64 { return max(v.Data(oid).Next(), plan.FirstDraftID) }
