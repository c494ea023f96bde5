package database

import (
	"context"
	"maps"
	"slices"

	"github.com/dfd-sql/dfd/catalog"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/files"
	"github.com/dfd-sql/dfd/internal/table/managed"
	"github.com/dfd-sql/dfd/internal/table/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// Relation returns a relation as the binder wants it, or nil if there is none.
// An empty schema means the search path.
func (s *Statement) Relation(ctx context.Context, schema, name string) (*sql.Relation, error) {
	view, err := s.View(ctx)
	if err != nil {
		return nil, err
	}
	r := s.find(view.Catalog, schema, name)
	if r == nil {
		return nil, nil
	}
	return s.open(ctx, view, r, r.Columns)
}

// open presents r with the given columns.
func (s *Statement) open(ctx context.Context, view txn.View, r *catalog.Relation, columns []catalog.Column) (_ *sql.Relation, err error) {
	opened := &sql.Relation{
		OID: r.OID, Schema: view.Catalog.Schema(r.Schema).Name, Name: r.Name,
		Columns: make([]sql.Column, len(columns)), Writable: r.Kind == catalog.KindTable,
	}
	key := r.PrimaryKey()
	for i, c := range columns {
		opened.Columns[i] = sql.Column{
			Name: c.Name, Type: managed.Form(c.Type), Number: c.Number, NotNull: c.NotNull, Default: c.Default,
			Identity: c.Identity != "", AlwaysIdentity: c.Identity == catalog.IdentityAlways, Generated: c.Generated,
		}
		if key != nil && slices.Contains(key.Columns, c.Number) {
			opened.PrimaryKey = append(opened.PrimaryKey, i)
		}
	}
	for _, c := range r.Constraints {
		if c.Kind == catalog.Check {
			opened.Checks = append(opened.Checks, sql.Check{Name: c.Name, Expr: c.Expr})
		}
	}
	switch r.Kind {
	case catalog.KindView:
		opened.View, opened.ViewCatalog = r.View.Query, viewCatalog{s, r}
	case catalog.KindExternalTable:
		spec := specOf(r.External, columns)
		if spec.WithFileColumn = r.ColumnNamed(files.FileColumn) == nil; spec.WithFileColumn {
			opened.Columns = append(opened.Columns, sql.Column{Name: files.FileColumn, Type: types.Text, Hidden: true})
		}
		opened.AnyCase = true
		opened.Table, err = s.conn.db.files.Open(ctx, spec)
	case catalog.KindSequence:
		counter := s.conn.txn.Counter(r.OID)
		row := []types.Value{types.IntValue(counter.Last), types.IntValue(0), types.BoolValue(counter.Called)}
		opened.Table = memory.Local(fieldsOf(r.Columns), [][]types.Value{row})
	case catalog.KindIndex:
		err = pgerror.New(pgerror.WrongObjectType, "cannot open relation \"%s\"", r.Name).WithDetail("This operation is not supported for indexes.")
	default:
		opened.Table, err = s.conn.db.store.Table(ctx, view, r.OID, columns)
		if err == nil && r.View != nil && r.View.Unpopulated {
			opened.Table = unpopulated{opened.Table, r.Name}
		}
	}
	return opened, err
}

func fieldsOf(columns []catalog.Column) []types.Field {
	fields := make([]types.Field, len(columns))
	for i, c := range columns {
		fields[i] = types.Field{Name: c.Name, Type: c.Type}
	}
	return fields
}

// unpopulated is a materialised view that can be named, but not scanned.
type unpopulated struct {
	plan.Table
	name string
}

func (u unpopulated) Splits(context.Context, plan.SplitRequest) ([]plan.Split, error) {
	return nil, pgerror.New(pgerror.ObjectNotInPrerequisiteState, "materialized view \"%s\" has not been populated", u.name).
		WithHint("Use the REFRESH MATERIALIZED VIEW command.")
}

// viewCatalog gives the names in a view's query the meanings that they had when
// it was made, whatever has been renamed or added since.
type viewCatalog struct {
	statement *Statement
	view      *catalog.Relation
}

func (v viewCatalog) Files(ctx context.Context, f sql.Files) (plan.Table, error) {
	for _, ref := range v.view.View.Files {
		if ref.Spelled == f.Path && ref.Format == f.Format && maps.Equal(ref.Options, f.Options) {
			f.Path, f.Columns = ref.Location, fieldsOf(ref.Columns)
			break
		}
	}
	return v.statement.req.Scope.Catalog.Files(ctx, f)
}

func (v viewCatalog) Relation(ctx context.Context, schema, name string) (*sql.Relation, error) {
	ref := referenceTo(v.view.View, schema, name)
	if ref == nil { // one of the system's
		return v.statement.req.Scope.Catalog.Relation(ctx, schema, name)
	}
	view, err := v.statement.View(ctx)
	r := view.Catalog.Relation(ref.OID)
	if err != nil || r == nil {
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
			columns[j].Type, columns[j].Missing = now.Type, now.Missing
		case slices.Contains(ref.Used, then.Number):
			return nil, pgerror.New(pgerror.UndefinedColumn, "view \"%s\" reads column \"%s\", which \"%s\" no longer has", v.view.Name, then.Name, r.Name)
		default:
			columns[j].Number = -then.Number // it keeps its place, and matches no data
		}
	}
	opened, err := v.statement.open(ctx, view, r, columns)
	if err == nil && schema != "" {
		opened.Schema = schema
	}
	return opened, err
}
