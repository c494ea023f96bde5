package session

import (
	"context"
	"slices"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/session/settings"
	"github.com/dfd-sql/dfd/pgerror"
)

// Status says whether a session is in a transaction block, in the protocol's letters.
type Status byte

// The statuses.
const (
	StatusIdle    Status = 'I'
	StatusInBlock Status = 'T'
	StatusFailed  Status = 'E'
)

// transaction is the work between two commits. It starts with the first
// statement that needs it, and is implicit, ending at the next Sync, unless
// BEGIN makes it a block.
type transaction struct {
	began time.Time
	// settings are the session's from before the transaction.
	settings settings.State
	explicit bool
	// several says that a simple query of several statements makes it a block in all but name.
	several bool
	// failed says that an error has left nothing to do but roll back.
	failed bool
	// queried says that a statement has read the catalog, which fixes the mode.
	queried bool
	// exported has its snapshots by their names. The session's lock guards it.
	exported map[string]exportedSnapshot

	savepoints     []savepoint
	savepointsMade int
}

type savepoint struct {
	name     string
	number   int // counts the transaction's savepoints, from 1
	settings settings.State
	stored   txn.Savepoint
}

func (t *transaction) inBlock() bool { return t.explicit || t.several }

func (t *transaction) checkModeChange(from, to settings.Mode) error {
	switch {
	case t == nil || !t.queried && len(t.savepoints) == 0:
	case from.Isolation != to.Isolation:
		return pgerror.New(pgerror.ActiveTransaction, "SET TRANSACTION ISOLATION LEVEL must be called before any query")
	case from.ReadOnly && !to.ReadOnly:
		return pgerror.New(pgerror.ActiveTransaction, "transaction read-write mode must be set before any query")
	}
	return nil
}

// transaction returns the current transaction, which it starts if need be.
func (s *Session) transaction() *transaction {
	if s.txn == nil {
		s.setTransaction(&transaction{began: s.activity.started, settings: s.settingsState()})
	}
	return s.txn
}

func (s *Session) setTransaction(t *transaction) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.txn = t
}

func (s *Session) status() Status {
	switch {
	case s.txn == nil || !s.txn.explicit:
		return StatusIdle
	case s.txn.failed:
		return StatusFailed
	}
	return StatusInBlock
}

// admit refuses a statement that a failed transaction cannot run.
func (s *Session) admit(statement *pg.Node) error {
	if s.status() != StatusFailed {
		return nil
	}
	switch statement.GetTransactionStmt().GetKind() {
	case pg.TransactionStmtKind_TRANS_STMT_COMMIT, pg.TransactionStmtKind_TRANS_STMT_ROLLBACK, pg.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
		return nil
	}
	return pgerror.New(pgerror.InFailedTransaction, "current transaction is aborted, commands ignored until end of transaction block")
}

// Sync commits an implicit transaction.
func (s *Session) Sync() error {
	defer s.releaseTrees()
	if s.txn == nil || s.txn.explicit {
		return nil
	}
	return s.work(s.activity.text, s.commit)
}

func (s *Session) commitImplicit(ctx context.Context) error {
	if s.txn == nil || s.txn.explicit {
		return nil
	}
	return s.commit(ctx)
}

// Abort reacts to an error. It rolls back an implicit transaction, and leaves
// a block failed, with the queries ended that no savepoint can bring back.
func (s *Session) Abort() {
	if s.txn == nil || !s.txn.explicit {
		s.rollback()
		return
	}
	s.txn.failed = true
	since := 0
	if n := len(s.txn.savepoints); n > 0 {
		since = s.txn.savepoints[n-1].number
	}
	for _, p := range s.portals {
		if p.born >= since {
			p.dropCursor()
		}
	}
	// The locks go at once, or the other side of a deadlock would wait for this client.
	if since > 0 {
		s.stored.RollbackTo(s.txn.savepoints[len(s.txn.savepoints)-1].stored)
	} else {
		s.stored.Rollback()
	}
}

// commit ends the transaction. If it fails, the transaction is rolled back.
func (s *Session) commit(ctx context.Context) error {
	if err := s.publish(ctx); err != nil {
		s.rollback()
		return err
	}
	for _, p := range s.portals {
		p.born = -1
	}
	s.changeSettings((*settings.State).Commit)
	s.setTransaction(nil)
	return nil
}

func (s *Session) publish(ctx context.Context) error {
	s.closePortals(func(p *Portal) bool { return !p.hold || p.cursor == nil })
	for _, p := range s.portals {
		if err := p.cursor.keepRest(ctx); err != nil {
			return err
		}
	}
	return s.commitStored(ctx)
}

func (s *Session) rollback() {
	if s.txn != nil {
		s.undo(0, s.txn.settings)
		s.setTransaction(nil)
	}
	s.stored.Rollback()
}

// undo returns the portals and settings to how they were at a savepoint, or at
// the start of the transaction if its number is zero.
func (s *Session) undo(number int, before settings.State) {
	s.closePortals(func(p *Portal) bool { return p.born >= number })
	s.changeSettings(func(state *settings.State) { *state = before })
}

// runTransaction is BEGIN, COMMIT, ROLLBACK and the statements on savepoints.
func (s *Session) runTransaction(ctx context.Context, st *pg.TransactionStmt) (string, error) {
	switch st.Kind {
	case pg.TransactionStmtKind_TRANS_STMT_BEGIN:
		return "BEGIN", s.runBegin(st.Options)
	case pg.TransactionStmtKind_TRANS_STMT_START:
		return "START TRANSACTION", s.runBegin(st.Options)
	case pg.TransactionStmtKind_TRANS_STMT_COMMIT:
		if !s.txn.failed {
			return "COMMIT", s.endBlock(ctx, "COMMIT", st.Chain)
		}
		fallthrough
	case pg.TransactionStmtKind_TRANS_STMT_ROLLBACK:
		return "ROLLBACK", s.endBlock(ctx, "ROLLBACK", st.Chain)
	case pg.TransactionStmtKind_TRANS_STMT_SAVEPOINT:
		return "SAVEPOINT", s.runSavepoint(st.SavepointName)
	case pg.TransactionStmtKind_TRANS_STMT_RELEASE:
		return "RELEASE", s.runRelease(st.SavepointName)
	case pg.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
		return "ROLLBACK", s.runRollbackTo(st.SavepointName)
	}
	return "", pgerror.Unsupported("two-phase commit")
}

func (s *Session) runBegin(modes []*pg.Node) error {
	if s.txn.explicit {
		s.warn(pgerror.ActiveTransaction, "there is already a transaction in progress")
	}
	if err := s.setModes("", modes, true); err != nil {
		return err
	}
	s.txn.explicit = true
	return nil
}

func (s *Session) endBlock(ctx context.Context, verb string, chain bool) error {
	switch {
	case s.txn.explicit:
	case chain:
		return errNoBlock(verb + " AND CHAIN")
	default:
		s.warn(pgerror.NoActiveTransaction, "there is no transaction in progress")
	}
	mode := s.values().Mode
	if verb == "ROLLBACK" {
		s.rollback()
	} else if err := s.commit(ctx); err != nil {
		return err
	}
	if chain {
		s.transaction().explicit = true
		s.changeSettings(func(state *settings.State) { state.SetMode(mode) })
	}
	return nil
}

func errNoBlock(statement string) error {
	return pgerror.New(pgerror.NoActiveTransaction, "%s can only be used in transaction blocks", statement)
}

func (s *Session) runSavepoint(name string) error {
	t := s.txn
	if !t.explicit {
		return errNoBlock("SAVEPOINT")
	}
	t.savepointsMade++
	t.savepoints = append(t.savepoints, savepoint{name: name, number: t.savepointsMade, settings: s.settingsState(), stored: s.stored.Savepoint()})
	return nil
}

// findSavepoint returns the position of the latest savepoint of a name.
func (t *transaction) findSavepoint(statement, name string) (int, error) {
	if !t.explicit {
		return 0, errNoBlock(statement)
	}
	for i, point := range slices.Backward(t.savepoints) {
		if point.name == name {
			return i, nil
		}
	}
	return 0, pgerror.New(pgerror.InvalidSavepoint, "savepoint \"%s\" does not exist", name)
}

func (s *Session) runRelease(name string) error {
	i, err := s.txn.findSavepoint("RELEASE SAVEPOINT", name)
	if err == nil {
		s.txn.savepoints = s.txn.savepoints[:i]
	}
	return err
}

func (s *Session) runRollbackTo(name string) error {
	t := s.txn
	i, err := t.findSavepoint("ROLLBACK TO SAVEPOINT", name)
	if err != nil {
		return err
	}
	point := t.savepoints[i]
	s.undo(point.number, point.settings)
	s.stored.RollbackTo(point.stored)
	t.savepoints, t.failed = t.savepoints[:i+1], false
	return nil
}
