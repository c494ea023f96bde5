package session

import (
	"context"

	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/session/pgcatalog"
	"github.com/dfd-sql/dfd/sql"
)

// routines implements [sql.Routines].
type routines struct{ x *execution }

func (r routines) BuiltinsFirst() bool { return r.x.stored.Routines().BuiltinsFirst() }

func (r routines) Find(ctx context.Context, schema, name string, stored bool) ([]*sql.Routine, error) {
	r.x.usedCatalog.Store(true)
	return r.x.stored.Routines().Find(ctx, schema, name, stored)
}

// envWith returns the environment in which to bind a function that has its own search path or role.
func (x *execution) envWith(names namespace.Resolver) *function.Env {
	env := x.env
	catalog := pgcatalog.New(&env, withinBody{x, names})
	env.Settings.SetObjectNames(catalog)
	env.Settings.SetUserTypes(catalog)
	return &env
}

// withinBody is the [pgcatalog.Session] of such a function.
type withinBody struct {
	*execution
	names namespace.Resolver
}

func (w withinBody) Stored() (pgcatalog.Stored, error) {
	stored, err := w.execution.Stored()
	stored.Names, stored.Path, stored.Role = w.names, w.names.Path(true), w.names.Role
	return stored, err
}
