package session

import (
	"context"
	"slices"

	"github.com/dfd-sql/dfd/distributed"
	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/session/pgcatalog"
	"github.com/dfd-sql/dfd/sql"
)

// readable is [sql.Scope.Readable]. A hint is worth no error, so it returns what it can.
func (x *execution) readable(ctx context.Context) []sql.RelationName {
	names := x.stored.Readable(ctx)
	for _, name := range distributed.ViewNames() {
		names = append(names, sql.RelationName{Schema: clusterSchema, Name: name, System: true})
	}
	for schema, name := range pgcatalog.Names() {
		if !access.HoldsVerifiers(name) {
			names = append(names, sql.RelationName{Schema: schema, Name: name, System: true})
		}
	}
	path, _ := x.stored.Schemas(ctx, true)
	for i := range names {
		names[i].OnPath = slices.Contains(path, names[i].Schema)
	}
	return names
}
