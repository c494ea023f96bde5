package txn

import "context"

// Snapshot names a committed state, so that a transaction on any node can read it.
type Snapshot struct {
	Version uint64
	// Time is that of the last commit, in microseconds.
	Time int64
}

// Snapshot returns the name of the committed state that the view is built on.
func (v View) Snapshot() Snapshot { return Snapshot{Version: v.base.commits, Time: int64(v.base.time)} }

// Import starts a repeatable transaction on another's snapshot. That one's pin keeps
// the files until this one's does, so it must still be running when Import returns.
func (t *Txn) Import(ctx context.Context, snapshot Snapshot) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pin == nil {
		t.pin = t.store.log.Pin(ctx)
	}
	t.pin.Keep(snapshot.Version)
	if err := t.store.log.Renew(ctx); err != nil {
		return err
	}
	head, err := t.store.head(ctx)
	if err != nil {
		return err
	}
	then, err := t.store.stateAt(ctx, instant(snapshot.Time), head)
	if err != nil {
		return err
	}
	then.commits = snapshot.Version
	t.frozen = &then
	return nil
}
