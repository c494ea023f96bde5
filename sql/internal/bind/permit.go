package bind

import (
	"context"

	"github.com/dfd-sql/dfd/pgerror"
)

// AnyColumn asks [Relation.Permit] about the relation, or else any one of its columns.
const AnyColumn = -1

func (r *Relation) refusal(command string, column int) error {
	if r.Permit == nil {
		return nil
	}
	return r.Permit(command, column)
}

// readable finds a relation of which the statement may read all, or some
// columns. Each column then knows whether reading it fails.
func (b *binder) readable(ctx context.Context, schema, name string) (*Relation, error) {
	found, err := b.catalog.Relation(ctx, schema, name)
	if pgerror.CodeOf(err) == pgerror.InsufficientPrivilege {
		if partly, _ := b.catalog.Target(ctx, schema, name); partly != nil && partly.Permit != nil && partly.Permit("SELECT", AnyColumn) == nil {
			return partly, nil
		}
	}
	return found, err
}

// demand fails unless the statement may run a command on a column of its target.
func (w *writer) demand(command string, column int) {
	w.demandOfViews(command, column)
	if err := w.table.refusal(command, column); err != nil {
		w.report(err, nowhere)
	}
}
