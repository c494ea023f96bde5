package session

import (
	"context"
	"errors"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/database/write"
	"github.com/dfd-sql/dfd/internal/exec/spill"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/sql"
)

// maxYields ends a true deadlock, in which each side would yield to the other in turn.
const maxYields = 16

// rerunning calls attempt until it meets no change that its snapshot lacks. Each
// later call gets an execution with a newer one, and the locks taken so far,
// unless those were part of a deadlock.
func (x *execution) rerunning(attempt func(*execution) error) error {
	s := x.session
	start := s.stored.Savepoint()
	defer s.stored.Txn().AllowYield(start, false)
	for yields := 0; ; {
		s.stored.Txn().AllowYield(start, yields < maxYields)
		switch err := attempt(x); {
		case errors.Is(err, txn.ErrStale):
			s.stored.Undo(start)
		case errors.Is(err, lock.ErrYield):
			s.stored.RollbackTo(start)
			yields++
		default:
			return err
		}
		next := s.newExecution(x.statement, x.args)
		next.input, next.env.Custom = x.input, x.env.Custom
		x = next
	}
}

// write runs a query that changes or locks rows, and that x has bound as q.
func (x *execution) write(ctx context.Context, node *pg.Node, q *sql.Query, out output) (tag string, err error) {
	writes, promised := x.stored.Writes(), resultOf(q.Fields)
	err = x.rerunning(func(attempt *execution) (err error) {
		if attempt != x {
			if q, err = attempt.bind(ctx, node); err != nil {
				return err
			}
			if !promised.sameTypes(resultOf(q.Fields)) {
				return ErrResultChanged
			}
		}
		rows := x.session.newSpool(ctx)
		defer rows.Close()
		count, err := writes.Run(ctx, q, rows.Append)
		if err != nil {
			return err
		}
		if err := writes.Finish(ctx); err != nil {
			return err
		}
		tag = write.Tag(q, count)
		return rows.Replay(out)
	})
	return tag, err
}

// newSpool returns a place for rows that the client must not see yet. The caller closes it.
func (s *Session) newSpool(ctx context.Context) *spill.Spool {
	return spill.NewSpool(s.engine.node.NewTask(ctx))
}

// define runs a statement that changes the catalog, or that the database has its own use for.
func (x *execution) define(ctx context.Context) (tag string, err error) {
	t := x.session.transaction()
	switch node := x.statement.parsed.Node; {
	case node.GetLockStmt() == nil:
		t.queried = true
	case !t.inBlock():
		return "", errNoBlock("LOCK TABLE")
	}
	err = x.rerunning(func(attempt *execution) (err error) {
		tag, err = attempt.stored.Define(ctx, x.statement.parsed)
		return err
	})
	return tag, err
}

// commitStored checks the deferred constraints, and commits.
func (s *Session) commitStored(ctx context.Context) error {
	if s.stored.HasDeferredChecks() {
		x := s.newExecution(&Statement{parsed: sql.Statement{Text: "COMMIT"}}, []types.Value{})
		if err := x.stored.Writes().SetConstraints(ctx, nil, false); err != nil {
			return err
		}
	}
	return s.stored.Commit(ctx)
}
