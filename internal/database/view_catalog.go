package database

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// viewCatalog gives the names in a view's query the meanings that they had when
// it was made, whatever has been renamed or added since.
type viewCatalog struct {
	statement *Statement
	view      *catalog.Relation
	// invoker is the role whose rights a view has if it is to have no others:
	// the statement's or, beneath a materialised view, its owner.
	invoker uint32
}

// reader returns the role with whose rights the view reads.
func (v viewCatalog) reader(c catalog.Snapshot) access.Subject {
	return access.ViewReader(c, v.view, v.invoker)
}

func (v viewCatalog) Files(ctx context.Context, f sql.Files) (plan.Table, error) {
	i := slices.IndexFunc(v.view.View.Files, func(ref catalog.FileReference) bool {
		return ref.Spelled == f.Path && ref.Format == f.Format && maps.Equal(ref.Options, f.Options)
	})
	if i < 0 { // a path that is computed, so that the view's owner never chose it
		return v.statement.req.Scope.Catalog.Files(ctx, f)
	}
	view, err := v.statement.View(ctx)
	if err != nil {
		return nil, err
	}
	if err := v.reader(view.Catalog).DemandFiles(); err != nil {
		return nil, err
	}
	ref := v.view.View.Files[i]
	f.Path, f.Columns = ref.Location, catalog.Fields(ref.Columns)
	return v.statement.req.OpenFiles(ctx, f)
}

func (v viewCatalog) Relation(ctx context.Context, schema, name string) (*sql.Relation, error) {
	return v.open(ctx, schema, name, true)
}

func (v viewCatalog) Target(ctx context.Context, schema, name string) (*sql.Relation, error) {
	return v.open(ctx, schema, name, false)
}

func (v viewCatalog) open(ctx context.Context, schema, name string, toRead bool) (*sql.Relation, error) {
	view, err := v.statement.View(ctx)
	if err != nil {
		return nil, err
	}
	if ref := v.view.View.ExternalReferenceTo(schema, name); ref != nil {
		return v.openExternal(ctx, view.Catalog, ref, toRead)
	}
	ref := v.view.View.ReferenceTo(schema, name)
	if ref == nil {
		return v.openUnstored(ctx, view.Catalog, schema, name, toRead)
	}
	r := view.Catalog.Relation(ref.OID)
	if r == nil {
		return nil, nil
	}
	reader := v.reader(view.Catalog)
	if err := reader.Demand(catalog.Select, access.Relation(r)); err != nil && toRead {
		return nil, err
	}
	if r, err = v.statement.follow(ctx, r); err != nil {
		return nil, err
	}
	columns := slices.Clone(ref.Columns)
	for j, then := range columns {
		now := r.Column(then.Number)
		if r.External != nil {
			now = r.ColumnNamed(then.Name)
		}
		switch {
		case now != nil:
			columns[j].Missing, columns[j].ACL = now.Missing, now.ACL
			// A subscript means one thing on a nested column, and another on plain jsonb.
			if now.Type.Plain() != then.Type.Plain() || now.Type.IsNested() == then.Type.IsNested() {
				columns[j].Type = now.Type
			}
		case slices.Contains(ref.Used, then.Number):
			return nil, pgerror.New(pgerror.UndefinedColumn, "view \"%s\" reads column \"%s\", which \"%s\" no longer has", v.view.Name, then.Name, r.Name)
		default:
			columns[j].Number = -then.Number // it keeps its place, and matches no data
		}
	}
	if reader.IsRestricted(r) { // A policy may read columns that are newer than the view.
		columns = append(columns, addedSince(r, ref.Columns)...)
	}
	opened, err := v.statement.open(ctx, view, r, columns, v.invoker)
	if err != nil {
		return nil, err
	}
	for i := len(ref.Columns); i < len(columns); i++ {
		opened.Columns[i].Name, opened.Columns[i].Hidden = "", true
	}
	opened.Schema = cmp.Or(schema, opened.Schema)
	opened.RowSecurity = v.statement.rowSecurity(reader, r, columns, v.invoker)
	if !toRead {
		opened.Permit = permit(reader, r, columns)
		opened.Current = func(ctx context.Context) (*sql.Relation, error) {
			return v.statement.openFor(ctx, view, r, reader, v.invoker, false)
		}
	}
	return opened, nil
}

// openUnstored opens what was the system's or a provider's when the view was made.
func (v viewCatalog) openUnstored(
	ctx context.Context, c catalog.Snapshot, schema, name string, toRead bool,
) (*sql.Relation, error) {
	schema = cmp.Or(schema, v.view.View.Provided[name])
	reader := v.reader(c)
	if schema == "" { // the search path of the view's user decides, so that must gain no rights by it
		reader = access.As(c, v.invoker)
	}
	found, err := v.statement.resolverOf(c).FindUnstored(ctx, schema, name)
	if found == nil {
		return nil, err
	}
	return guard(found, reader, toRead)
}
