package managed

import (
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/dfd-sql/dfd/internal/plan"
)

// Draft is a version of a table together with one transaction's changes to it.
// It is immutable too, so a savepoint is a copy.
type Draft struct {
	base, data Data
	deleted    *roaring64.Bitmap // of the rows of base
	// appended counts the segments that have been added since the last look at compacting them.
	appended int
}

// NewDraft returns a draft that changes nothing.
func NewDraft(base Data) Draft {
	d := Draft{base: base, data: base, deleted: roaring64.New()}
	d.data.next = plan.FirstDraftID
	return d
}

// Data returns the table as the transaction sees it.
func (d Draft) Data() Data { return d.data }

// Deleted returns the IDs of the committed rows that the draft lacks. The caller must not change them.
func (d Draft) Deleted() *roaring64.Bitmap { return d.deleted }

// Change returns d without the rows that have the given IDs, which may be nil,
// and with those of added. It fails as [Data.Delete] does.
func (d Draft) Change(ids *roaring64.Bitmap, added []*Segment) (_ Draft, err error) {
	if ids != nil && !ids.IsEmpty() {
		if d.data, err = d.data.Delete(ids); err != nil {
			return d, err
		}
		d.deleted = roaring64.Or(d.deleted, Committed(ids))
	}
	for _, s := range added {
		d.data = d.data.Append(s)
		d.appended++
	}
	return d, nil
}

// Rebase returns the same changes to a later version, or [ErrRowGone].
func (d Draft) Rebase(base Data) (Draft, error) {
	if base == d.base {
		return d, nil
	}
	data, err := base.Delete(d.deleted)
	for _, s := range d.data.segments.From(plan.FirstDraftID) {
		data = data.With(s)
	}
	data.next = d.data.next
	d.base, d.data = base, data
	return d, err
}

// Untidy is [Data.Untidy] for the draft's own rows. It looks only now and then,
// so that it is cheap after every statement, and returns a draft that remembers when.
func (d Draft) Untidy() (_ Draft, part Data) {
	if d.appended < dueSegments/4 {
		return d, Data{}
	}
	d.appended = 0
	return d, d.data.Since(plan.FirstDraftID).Untidy(nil)
}

// Replace is [Data.Replace] for the draft's own rows.
func (d Draft) Replace(s *Segment) Draft {
	if data, ok := d.data.Replace(s); ok {
		d.data = data
	}
	return d
}

// Changes returns what a commit must do: the IDs to delete, which the caller
// must not change, and the segments to append.
func (d Draft) Changes() (deleted *roaring64.Bitmap, added []*Segment) {
	for _, s := range d.data.segments.From(plan.FirstDraftID) {
		unplaced := *s
		unplaced.First = 0
		added = append(added, &unplaced)
	}
	return d.deleted, added
}
