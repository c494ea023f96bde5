package catalog

// WithLatest returns s with a way to see what other transactions have committed
// since it was taken. base is s without its own transaction's changes.
//
// A transaction under REPEATABLE READ keeps its definitions and its rows, but
// must not keep a right that has been revoked. So only [Snapshot.Latest] looks
// at the later catalog, and only the checks of rights call that.
func (s Snapshot) WithLatest(base, latest Snapshot) Snapshot {
	if base.objects != latest.objects {
		s.base, s.latest = base.objects, latest.objects
	}
	return s
}

// Latest returns an object as it is now, if another transaction has changed or
// dropped it since s was taken. That outranks a change by the transaction of s,
// which can no longer commit.
func (s Snapshot) Latest(oid uint32) (c Change, changed bool) {
	c = s.latest.Get(oid)
	return c, c.Revision != s.base.Get(oid).Revision
}
