package session

import (
	"context"
	"sync"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/distributed"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/telemetry"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/planner"
	"github.com/dfd-sql/dfd/sql"
)

// compileQuery compiles a SELECT, INSERT, UPDATE, DELETE or MERGE.
func (x *execution) compileQuery(ctx context.Context, node *pg.Node) (*command, error) {
	if err := x.fixMode(ctx); err != nil {
		return nil, err
	}
	span := telemetry.Start(ctx, "bind")
	q, err := x.bind(ctx, node)
	telemetry.End(span, err)
	if err != nil {
		return nil, x.withRemark(ctx, node, err)
	}
	c := &command{params: q.Params, query: q}
	if q.Main() == nil || len(q.Fields) > 0 {
		c.result = resultOf(q.Fields)
	}
	if len(q.Writes) > 0 {
		c.writes = true
		c.run = func(ctx context.Context, out output) (string, error) { return x.write(ctx, node, q, out) }
		return c, nil
	}
	c.pausable = true
	c.run = func(ctx context.Context, out output) (string, error) {
		count, err := x.stream(ctx, q.Plan, out)
		return counted("SELECT", count), err
	}
	return c, nil
}

func resultOf(fields []sql.Field) *Result {
	result := &Result{Columns: make([]Column, len(fields))}
	for i, f := range fields {
		result.Columns[i] = Column{Name: f.Name, Type: f.Type, Table: f.Table, Number: uint16(f.Column)}
	}
	return result
}

// plan turns a bound query into what the node runs.
func (x *execution) plan(ctx context.Context, q plan.Query) (distributed.Query, error) {
	if len(x.args) > 0 {
		q = plan.BindParams(q, x.args)
	}
	restricted := !x.superuser() && plan.HasBarrier(q.Root)
	if restricted {
		concealUsage(ctx)
	}
	span := telemetry.Start(ctx, "plan")
	q, err := planner.Plan(ctx, q, planner.Options{Env: &x.env, Disabled: x.settings.DisabledRules, Extensions: x.session.engine.extensions.Rewriter()})
	telemetry.End(span, err)
	return distributed.Query{
		Plan: q, Env: &x.env, SQL: sql.Redact(x.statement.parsed.Text), Distribute: x.settings.Distribute, Joins: x.settings.Joins,
		Adapt: x.settings.Adapt, Retry: x.settings.Retry, Tuning: x.settings.Tuning,
		PID: x.session.key.PID, Restricted: restricted,
	}, err
}

// run plans and runs a bound query.
func (x *execution) run(ctx context.Context, q plan.Query, out pipe.Sink) error {
	planned, err := x.plan(ctx, q)
	if err != nil {
		return err
	}
	return x.runPlanned(ctx, planned, out)
}

func (x *execution) runPlanned(ctx context.Context, q distributed.Query, out pipe.Sink) error {
	return x.withinLimit(ctx, q, func() error {
		return x.remarking(q.Plan.Root, func() error { return x.session.engine.node.Run(ctx, q, out) })
	})
}

// RunAtomically is like run, for a write. Nothing counts before its end, so
// it can survive the loss of a node at any point.
func (x *execution) RunAtomically(ctx context.Context, q plan.Query, out func(*vector.Batch) error) error {
	planned, err := x.plan(ctx, q)
	if err != nil {
		return err
	}
	planned.Atomic = true
	return x.runPlanned(ctx, planned, sinkOf(out))
}

// stream is like run, for an output, and returns the number of rows.
func (x *execution) stream(ctx context.Context, q plan.Query, out output) (count int64, err error) {
	err = x.run(ctx, q, sinkOf(func(b *vector.Batch) error {
		count += int64(b.Rows)
		return out(b)
	}))
	return count, err
}

// sinkOf lets threads take turns at out. They give up their slots meanwhile,
// so a slow client delays no query but its own.
func sinkOf(out output) pipe.Sink {
	var turn sync.Mutex
	return func(t *pipe.Thread, b *vector.Batch) error {
		return t.Block(func() error {
			turn.Lock()
			defer turn.Unlock()
			return out(b)
		})
	}
}
