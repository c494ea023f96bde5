package session

import (
	"context"
	"crypto/rand"

	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/session/settings"
	"github.com/dfd-sql/dfd/pgerror"
)

// exportedSnapshot is one that pg_export_snapshot has offered to other sessions, until its transaction ends.
type exportedSnapshot struct {
	Database uint32
	txn.Snapshot
}

// ExportSnapshot implements [pgcatalog.Session].
func (x *execution) ExportSnapshot(ctx context.Context) (string, error) {
	view, err := x.stored.View(ctx)
	if err != nil {
		return "", err
	}
	s, id := x.session, rand.Text()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.txn.exported == nil {
		s.txn.exported = map[string]exportedSnapshot{}
	}
	s.txn.exported[id] = exportedSnapshot{Database: s.database.oid, Snapshot: view.Snapshot()}
	return id, nil
}

// importSnapshot is SET TRANSACTION SNAPSHOT.
func (s *Session) importSnapshot(ctx context.Context, id string) error {
	isolation := s.values().Mode.Isolation
	switch {
	case s.txn.queried || len(s.txn.savepoints) > 0:
		return pgerror.New(pgerror.ActiveTransaction, "SET TRANSACTION SNAPSHOT must be called before any query")
	case isolation != settings.RepeatableRead && isolation != settings.Serializable:
		return pgerror.New(pgerror.FeatureNotSupported,
			"a snapshot-importing transaction must have isolation level SERIALIZABLE or REPEATABLE READ")
	}
	gone := pgerror.New(pgerror.UndefinedObject, "snapshot \"%s\" does not exist", id)
	snapshot := s.engine.findSnapshot(ctx, id)
	switch {
	case snapshot == nil:
		return gone
	case snapshot.Database != s.database.oid:
		return pgerror.New(pgerror.FeatureNotSupported, "cannot import a snapshot from a different database")
	}
	s.txn.queried = true
	if err := s.stored.Txn().Import(ctx, snapshot.Snapshot); err != nil {
		return err
	}
	if s.engine.findSnapshot(ctx, id) == nil {
		return gone
	}
	return nil
}

// findSnapshot returns a snapshot that a running transaction of any node has exported, or nil.
func (e *Engine) findSnapshot(ctx context.Context, id string) *exportedSnapshot {
	if snapshot := e.ownSnapshot(id); snapshot != nil {
		return snapshot
	}
	for _, r := range e.ask(ctx, request{Snapshot: &id}) {
		if r.Snapshot != nil {
			return r.Snapshot
		}
	}
	return nil
}

func (e *Engine) ownSnapshot(id string) *exportedSnapshot {
	for _, s := range e.allSessions() {
		if snapshot, ok := s.exportedSnapshot(id); ok {
			return &snapshot
		}
	}
	return nil
}

func (s *Session) exportedSnapshot(id string) (snapshot exportedSnapshot, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.txn != nil {
		snapshot, ok = s.txn.exported[id]
	}
	return snapshot, ok
}
