package txn

import "github.com/dfd-sql/dfd/internal/catalog"

// HasTemporaryObjects reports whether a transaction that has ended left any.
func (t *Txn) HasTemporaryObjects() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, edit := range t.start.edits.All() {
		if edit.Relation != nil {
			return true
		}
	}
	return false
}

// PutRefreshed replaces a temporary relation with one that means the same. That is no change of the transaction's.
func (t *Txn) PutRefreshed(r *catalog.Relation) (View, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	view, err := t.view.edit(catalog.Change{OID: r.OID, Relation: r})
	if err != nil {
		return t.view, err
	}
	if t.view.changes == t.start.changes {
		t.start = view
		t.start.Deferrals = Deferrals{}
	}
	t.view = view
	return view, nil
}
