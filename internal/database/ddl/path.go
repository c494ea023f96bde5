package ddl

import (
	"context"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/table/files"
	"github.com/dfd-sql/dfd/pgerror"
)

// PutPathTable creates or refreshes, in the schema public, a table that one of the server's PATHs gives.
func PutPathTable(ctx context.Context, req Request, path string, t files.Named) error {
	return newDefiner(ctx, req).putPathTable(path, t)
}

// PutUnreadable is like PutPathTable, for a table whose files cannot be read.
func PutUnreadable(ctx context.Context, req Request, path string, t files.Named) error {
	return newDefiner(ctx, req).putUnreadable(path, t)
}

// putUnreadable gives a child that cannot be read a table with no columns, if it
// has none, so that a query on it fails with the cause.
func (d *definer) putUnreadable(path string, t files.Named) error {
	public := d.catalog().SchemaNamed("public")
	if public == nil || d.catalog().RelationNamed(public.OID, t.Name) != nil {
		return nil
	}
	r, err := d.newRelationIn(public.OID, t.Name, catalog.KindExternalTable, d.req.Role)
	if err != nil {
		return err
	}
	r.External = &catalog.External{Format: t.Spec.Format, Location: t.Spec.Location, Path: path}
	return d.reshape(r)
}

func (d *definer) putPathTable(path string, t files.Named) (err error) {
	public := d.catalog().SchemaNamed("public")
	if public == nil {
		return namespace.NoSchema("public")
	}
	r := d.catalog().RelationNamed(public.OID, t.Name)
	switch {
	case r == nil:
		if r, err = d.newRelationIn(public.OID, t.Name, catalog.KindExternalTable, d.req.Role); err != nil {
			return err
		}
	case r.External == nil || r.External.Path == "":
		return pgerror.New(pgerror.DuplicateTable,
			"\"%s\" cannot be table \"%s\", since SQL has made a %s of that name",
			t.Spec.Location, t.Name, noun(r.Kind))
	}
	external := &catalog.External{Format: t.Spec.Format, Location: t.Spec.Location, Path: path}
	if was := r.External; was != nil && was.Location == external.Location && was.Format == external.Format {
		external.Options = was.Options // which ALTER TABLE has set
	}
	r = r.Clone()
	r.External = external
	return d.putExternal(r)
}
