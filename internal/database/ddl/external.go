package ddl

import (
	"reflect"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// locate returns the location to store for a new table.
func (d *definer) locate(st *sql.CreateExternalTable) (string, error) {
	format, err := d.req.Extensions.Formats().Named(st.Format)
	if err != nil {
		return "", err
	}
	return format.Locate(d.ctx, st.Location)
}

// infer returns the columns to store for a table.
func (d *definer) infer(spec table.Spec) ([]types.Field, error) {
	format, err := d.req.Extensions.Formats().Named(spec.Format)
	if err != nil {
		return nil, err
	}
	return format.Infer(d.ctx, spec)
}

// isVersioned reports whether a table is external, and has its columns in its own metadata.
func (d *definer) isVersioned(e *catalog.External) bool {
	if e == nil {
		return false
	}
	_, ok := d.req.Extensions.Formats()[e.Format].(table.Versioned)
	return ok
}

func (d *definer) createExternalTable(st *sql.CreateExternalTable) error {
	if err := d.subject().DemandFiles(); err != nil {
		return err
	}
	r, err := d.newRelation(st.Table, catalog.KindExternalTable, st.IfNotExists)
	if r == nil {
		return err
	}
	r.External = &catalog.External{Format: st.Format, Declared: len(st.Columns) > 0}
	if len(st.Options) > 0 {
		r.External.Options = st.Options
	}
	if r.External.Location, err = d.locate(st); err != nil {
		return err
	}
	if r.External.Declared && d.isVersioned(r.External) {
		return pgerror.Unsupported("declaring the columns of a table that is stored as %s", r.External.Format).
			WithHint("Leave them out. The table's own metadata has them.")
	}
	for _, def := range st.Columns {
		t, serial, err := d.columnType(def)
		if err != nil {
			return err
		}
		if serial || slices.ContainsFunc(def.Constraints, func(c *pg.Node) bool { return c.GetConstraint().Contype != pg.ConstrType_CONSTR_NULL }) {
			return pgerror.Unsupported("a default or a constraint on column \"%s\" of an external table", def.Colname).
				At(int(def.Location))
		}
		if t.HasDomain() { // Nothing checks what the files hold.
			return pgerror.Unsupported("a domain in column \"%s\" of an external table", def.Colname)
		}
		c := catalog.Column{Name: def.Colname, Type: t}
		if c.Collation, err = d.columnCollation(def, t); err != nil {
			return err
		}
		if _, err := appendColumn(r, c); err != nil {
			return err
		}
	}
	return d.putExternal(r)
}

func (d *definer) refreshTable(name *pg.RangeVar) error {
	r, err := d.relationFor(catalog.Maintain, name)
	if err != nil {
		return err
	}
	if r.External == nil {
		return pgerror.New(pgerror.WrongObjectType, "\"%s\" is not an external table", r.Name)
	}
	r = r.Clone()
	if objstore.Scheme(r.External.Location) != "" {
		r.External = new(*r.External)
		r.External.Refreshes++
	}
	return d.putExternal(r)
}

// putExternal gives r, which is new or a copy, the columns of its files, and
// puts it unless that changes nothing.
func (d *definer) putExternal(r *catalog.Relation) error {
	spec := d.SpecOf(r.External, r.Columns)
	if !r.External.Declared {
		spec.Columns = nil
	}
	fields, err := d.infer(spec)
	if err != nil {
		return err
	}
	was := r.Clone()
	r.Columns, r.LastColumn = nil, 0
	for _, f := range fields {
		c, err := appendColumn(r, catalog.Column{Name: f.Name, Type: f.Type})
		if err != nil {
			return err
		}
		if old := was.ColumnNamed(f.Name); old != nil {
			c.Comment, c.ACL, c.Collation = old.Comment, old.ACL, old.Collation
		}
	}
	if reflect.DeepEqual(r, d.catalog().Relation(r.OID)) {
		return nil
	}
	// Indexes name columns by number, and are only records.
	for _, index := range d.catalog().Parts(r) {
		if !slices.EqualFunc(was.Columns, r.Columns[:min(len(r.Columns), len(was.Columns))], func(a, b catalog.Column) bool { return a.Name == b.Name }) {
			if err := d.txn.Drop(index.OID); err != nil {
				return err
			}
		}
	}
	return d.reshape(r)
}
