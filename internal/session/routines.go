package session

import (
	"context"

	"github.com/dfd-sql/dfd/sql"
)

// routines implements [sql.Routines].
type routines struct{ x *execution }

func (r routines) BuiltinsFirst() bool { return r.x.stored.Routines().BuiltinsFirst() }

func (r routines) Find(ctx context.Context, schema, name string, stored bool) ([]*sql.Routine, error) {
	r.x.usedCatalog.Store(true)
	return r.x.stored.Routines().Find(ctx, schema, name, stored)
}
