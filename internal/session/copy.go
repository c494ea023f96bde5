package session

import (
	"context"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/database"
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
	c := copier.Copier{
		Session: copySession{x}, Client: x.session.client, Env: &x.env,
		Stores: engine.stores, Files: engine.files, Memory: engine.memory,
	}
	count, err := c.Run(ctx, st)
	return counted("COPY", count), err
}

// copySession implements [copier.Session].
type copySession struct{ x *execution }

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
	if c.result != nil {
		query.Columns = make([]copydata.Column, len(c.result.Columns))
		for i, column := range c.result.Columns {
			query.Columns[i] = copydata.Column{Name: column.Name, Type: column.Type}
		}
	}
	return query, nil
}

func (s copySession) RunAtomically(ctx context.Context, q plan.Query, out func(*vector.Batch) error) error {
	return s.x.runAtomically(ctx, q, sinkOf(out))
}

func (s copySession) Insert(ctx context.Context, insert *pg.Node, rows plan.Table) (int64, error) {
	x := s.x.session.newExecution(&Statement{parsed: s.x.statement.parsed}, []types.Value{})
	x.input = rows
	c, err := x.compileQuery(ctx, insert)
	if err != nil {
		return 0, err
	}
	tag, err := c.run(ctx, discard)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(tag[strings.LastIndexByte(tag, ' ')+1:], 10, 64)
}
