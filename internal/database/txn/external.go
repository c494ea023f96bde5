package txn

import (
	"context"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/external"
	lake "github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/pgerror"
)

// A transaction may change one table of an external schema. That table's catalog commits it,
// and no commit can span that catalog and the warehouse. So the transaction may change no other
// table, apart from temporary ones. It may change schemas and views, as dropping a table does.

// discardTime bounds the removal of the files that a transaction has written in vain.
const discardTime = 30 * time.Second

// External returns the change to a table of an external schema, or nil.
func (v View) External() *external.Change { return v.external }

// Versions returns where a repeatable transaction keeps the version of each lakehouse table that it first reads.
// A write starts from that version, so its commit is validated against it.
func (t *Txn) Versions() *lake.Pins {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.versions == nil {
		t.versions = &lake.Pins{}
	}
	return t.versions
}

func errAnotherTable(name string) error {
	return pgerror.Unsupported("changing Iceberg table \"%s\" and anything else in one transaction", name).
		WithDetail("The table's catalog commits on its own, so the two changes could not be atomic.").
		WithHint("Commit each in a transaction of its own. Statements that are sent together are one transaction.")
}

// MayChangeExternal says why the transaction cannot change a table of an external schema.
func (t *Txn) MayChangeExternal(schema uint32, name string) error {
	v := t.View()
	switch {
	case v.external != nil && !v.external.IsTo(schema, name):
		return errAnotherTable(v.external.Name)
	case v.changesWarehouse():
		return errAnotherTable(name)
	}
	return nil
}

// ChangeExternal makes a draft the transaction's.
func (t *Txn) ChangeExternal(c *external.Change) error {
	err := t.MayChangeExternal(c.Schema, c.Name)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.drafted = append(t.drafted, c.Draft)
	if err == nil {
		t.view.external = c
	}
	return err
}

// CheckAtomic fails if the transaction's changes cannot be committed together.
func (v View) CheckAtomic() error {
	if v.external != nil && v.changesWarehouse() {
		return errAnotherTable(v.external.Name)
	}
	return nil
}

// changesWarehouse reports whether v has a lasting change to anything but a schema or a view.
func (v View) changesWarehouse() bool {
	for oid := range v.drafts.All() {
		if !v.temporary(oid) {
			return true
		}
	}
	for oid, edit := range v.edits.All() {
		if edit.Drops() {
			edit = v.base.catalog.Object(oid)
		}
		isView := edit.Relation != nil && edit.Relation.Kind == catalog.KindView
		if !v.temporary(oid) && edit.Schema == nil && !isView {
			return true
		}
	}
	return false
}

// awaitTurn makes the cluster's commits to one external table go one after another.
// Otherwise all but one of those that meet would write their manifests in vain.
func (t *Txn) awaitTurn(ctx context.Context) error {
	change := t.View().external
	if change == nil {
		return nil
	}
	numbers := lock.SetOf(xxh3.HashString(change.Draft.UUID()))
	return t.Lock(ctx, lock.Lock{Space: lock.Space{Kind: lock.Name}, Mode: lock.Exclusive, Numbers: numbers}, Wait{})
}

// commitWithExternal commits the external table, and then what goes with it.
func (t *Txn) commitWithExternal(ctx context.Context) error {
	change := t.view.external
	if err := t.view.CheckAtomic(); err != nil {
		return err
	}
	if err := change.Draft.Commit(ctx); err != nil {
		return err
	}
	t.view.external = nil
	hasMore := t.view.changes != t.start.changes
	if err := t.commit(ctx); err != nil && hasMore {
		// No other code may get out, since the client would take it to mean that nothing has happened.
		return pgerror.New(pgerror.StatementCompletionUnknown,
			"the change to Iceberg table \"%s\" was committed, but perhaps not the rest of the transaction: %v",
			change.Name, err)
	}
	return nil
}

// discardDrafts removes the files of the drafts that were not committed.
func (t *Txn) discardDrafts() {
	if t.drafted == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), discardTime)
	defer cancel()
	for _, draft := range t.drafted {
		draft.Discard(ctx)
	}
	t.drafted = nil
}
