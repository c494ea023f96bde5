package session

import (
	"context"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/database"
	"github.com/dfd-sql/dfd/internal/database/write"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/session/copier"
	"github.com/dfd-sql/dfd/internal/session/copydata"
	"github.com/dfd-sql/dfd/internal/session/export"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// PlanTypes returns a value of each type that a session puts in a plan, for the
// plan's encoding to register.
func PlanTypes() []any { return append(database.PlanTypes(), export.Target{}) }

// runCopy is COPY.
func (x *execution) runCopy(ctx context.Context, st *pg.CopyStmt) (string, error) {
	engine := x.session.engine
	writes := x.stored.Writes()
	if st.IsFrom {
		// The table's columns say how to read the data, so they must not change once they have been looked at.
		err := x.rerunning(func(attempt *execution) error {
			x = attempt
			table, err := copySession{x, writes}.Table(ctx, st.Relation)
			if err != nil || table == nil || !table.Writable {
				return err
			}
			return writes.LockTable(ctx, table)
		})
		if err != nil {
			return "", err
		}
	}
	c := copier.Copier{
		Session: copySession{x, writes}, Client: x.session.client, Env: &x.env,
		Stores: engine.stores, Cache: engine.extensions.Cache(), Memory: engine.memory, Charset: x.settings.Charset,
	}
	count, err := c.Run(ctx, st)
	if err == nil {
		err = writes.Finish(ctx)
	}
	return counted("COPY", count), err
}

// copySession implements [copier.Session].
type copySession struct {
	x *execution
	// writes has all the chunks of a COPY FROM, whose keys are checked together.
	writes *write.Statement
}

func (s copySession) Table(ctx context.Context, name *pg.RangeVar) (*sql.Relation, error) {
	if err := s.x.scope().CheckDatabase(name); err != nil {
		return nil, err
	}
	return s.x.Target(ctx, name.Schemaname, name.Relname)
}

func (s copySession) MayNameFiles(ctx context.Context) error { return s.x.mayNameFiles(ctx) }

func (s copySession) Compile(ctx context.Context, node *pg.Node) (*copier.Query, error) {
	if !isQuery(node) {
		return nil, pgerror.Unsupported("COPY (SELECT INTO)")
	}
	c, err := s.x.compileQuery(ctx, node)
	if err != nil {
		return nil, err
	}
	query := &copier.Query{Writes: c.writes, Plan: c.query.Plan}
	query.Run = func(ctx context.Context, out func(*vector.Batch) error) error {
		_, err := c.run(ctx, out)
		return err
	}
	if !c.writes {
		query.RunParallel = func(ctx context.Context, out pipe.Sink) error { return s.x.run(ctx, c.query.Plan, out) }
	}
	if c.result != nil {
		query.Columns = make([]copydata.Column, len(c.result.Columns))
		for i, column := range c.result.Columns {
			query.Columns[i] = copydata.Column{Name: column.Name, Type: column.Type}
		}
	}
	return query, nil
}

func (s copySession) RunAtomically(ctx context.Context, q plan.Query, out func(*vector.Batch) error) error {
	return s.x.RunAtomically(ctx, q, out)
}

func (s copySession) Insert(ctx context.Context, insert *pg.Node, rows plan.Table) (count int64, err error) {
	x := s.x.session.newExecution(&Statement{parsed: s.x.statement.parsed}, []types.Value{})
	x.input = rows
	if err := x.fixMode(ctx); err != nil {
		return 0, err
	}
	err = x.rerunning(func(attempt *execution) error {
		q, err := attempt.bind(ctx, insert)
		if err == nil {
			count, err = s.writes.Run(ctx, q, nil)
		}
		return err
	})
	return count, err
}
