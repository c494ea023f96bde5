package managed

import (
	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// firstDraftID starts the IDs that rows have until they are committed.
const firstDraftID = 1 << 62

// Draft is a version of a table together with one transaction's changes to it.
// It is immutable too, so a savepoint is a copy.
type Draft struct {
	base, data Data
	deleted    *roaring64.Bitmap // of the rows of base
}

// NewDraft returns a draft that changes nothing.
func NewDraft(base Data) Draft {
	d := Draft{base: base, data: base, deleted: roaring64.New()}
	d.data.next = firstDraftID
	return d
}

// Data returns the table as the transaction sees it.
func (d Draft) Data() Data { return d.data }

// Change returns d without the rows that have the given IDs, which may be nil,
// and with those of added. It fails as [Data.Delete] does.
func (d Draft) Change(ids *roaring64.Bitmap, added []*Segment) (_ Draft, err error) {
	if ids != nil && !ids.IsEmpty() {
		if d.data, err = d.data.Delete(ids); err != nil {
			return d, err
		}
		d.deleted = roaring64.Or(d.deleted, ids)
		if greatest := ids.Maximum(); greatest >= firstDraftID {
			d.deleted.RemoveRange(firstDraftID, greatest+1)
		}
	}
	for _, s := range added {
		d.data = d.data.Append(s)
	}
	return d, nil
}

// Rebase returns the same changes to a later version, or [ErrRowGone].
func (d Draft) Rebase(base Data) (Draft, error) {
	if base == d.base {
		return d, nil
	}
	data, err := base.Delete(d.deleted)
	for _, s := range d.data.segments.From(firstDraftID) {
		data = data.With(s)
	}
	data.next = d.data.next
	return Draft{base: base, data: data, deleted: d.deleted}, err
}

// Changes returns what a commit must do: the IDs to delete, which the caller
// must not change, and the segments to append.
func (d Draft) Changes() (deleted *roaring64.Bitmap, added []*Segment) {
	for _, s := range d.data.segments.From(firstDraftID) {
		unplaced := *s
		unplaced.First = 0
		added = append(added, &unplaced)
	}
	return d.deleted, added
}
