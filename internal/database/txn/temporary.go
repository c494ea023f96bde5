package txn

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
