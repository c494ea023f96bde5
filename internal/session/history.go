package session

import (
	"context"
	"time"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/sql"
)

// Evaluate implements [sql.PastCatalog].
func (x *execution) Evaluate(ctx context.Context, q plan.Query) (_ []types.Value, known bool, err error) {
	known = true
	if x.args == nil {
		plan.RewriteExprs(q.Root, func(e plan.Expr) plan.Expr {
			_, isParam := e.(*plan.Param)
			known = known && !isParam
			return e
		})
	}
	if !known {
		return nil, false, nil
	}
	values, err := x.stored.Evaluate(ctx, q)
	return values, true, err
}

// RelationAsOf implements [sql.PastCatalog].
func (x *execution) RelationAsOf(ctx context.Context, schema, name string, at time.Time) (*sql.Relation, error) {
	x.usedCatalog.Store(true)
	return x.stored.RelationAsOf(ctx, schema, name, at)
}

// pastRecorder is the recorder of a statement's own catalog. A binding that reads
// the past is not reused, since the next execution may mean another time.
type pastRecorder struct {
	recorder
	x *execution
}

func (r pastRecorder) Evaluate(ctx context.Context, q plan.Query) ([]types.Value, bool, error) {
	r.binding.readsPast = true
	q.Root = replaceLookups(q.Root, func(l *lookup) plan.Table { return l.Table })
	return r.x.Evaluate(ctx, q)
}

func (r pastRecorder) RelationAsOf(ctx context.Context, schema, name string, at time.Time) (*sql.Relation, error) {
	return r.x.RelationAsOf(ctx, schema, name, at)
}

// compileRestore compiles RESTORE TABLE, whose time may be a parameter.
func (x *execution) compileRestore(ctx context.Context, restore *sql.RestoreTable) (*command, error) {
	q, err := sql.BindQuery(ctx, restore.Time, x.scope())
	if err != nil {
		return nil, err
	}
	c := utility(x.define)
	c.writes, c.params = true, q.Params
	return c, nil
}

func (o otherSessions) RenewLeases(ctx context.Context) {
	o.x.session.engine.ask(ctx, request{RenewLease: true})
}

// renewLease answers a peer that is purging. It waits no longer than that would.
func (e *Engine) renewLease() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	_ = e.database.RenewLease(ctx) // The peer sees from the lease whether it worked.
}
