package session

import (
	"context"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// enter returns the context in which extensions work for the statement.
func (x *execution) enter(ctx context.Context) (context.Context, error) {
	return x.session.engine.extensions.Enter(ctx, x.env.User, x.env.Custom)
}

// compileEntered compiles the statement, and later runs it, in the context that the
// session hooks make. Those that only steer the session stay out of their reach,
// so that a client can still set what a hook demands.
func (x *execution) compileEntered(ctx context.Context) (*command, error) {
	switch x.statement.parsed.Node.GetNode().(type) {
	case *pg.Node_VariableSetStmt, *pg.Node_VariableShowStmt, *pg.Node_TransactionStmt, *pg.Node_DiscardStmt:
		return x.compile(ctx)
	}
	x.env.Custom = x.settings.Custom()
	ctx, err := x.enter(ctx)
	if err != nil {
		return nil, err
	}
	c, err := x.compile(ctx)
	if err != nil {
		return nil, err
	}
	run := c.run
	c.run = func(ctx context.Context, out output) (string, error) {
		ctx, err := x.enter(ctx)
		if err != nil {
			return "", err
		}
		return run(ctx, out)
	}
	return c, nil
}
