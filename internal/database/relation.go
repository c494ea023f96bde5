package database

import (
	"context"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/ddl"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/database/write"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// Relation implements that method of [sql.Catalog].
func (s *Statement) Relation(ctx context.Context, schema, name string) (*sql.Relation, error) {
	return s.openNamed(ctx, schema, name, true)
}

// Target implements that method of [sql.Catalog].
func (s *Statement) Target(ctx context.Context, schema, name string) (*sql.Relation, error) {
	return s.openNamed(ctx, schema, name, false)
}

func (s *Statement) openNamed(ctx context.Context, schema, name string, toRead bool) (*sql.Relation, error) {
	// The system's tables need no snapshot, so they can be had while the warehouse is out of reach.
	if namespace.IsSystem(schema) {
		return s.req.System(schema).Open(ctx, name)
	}
	view, err := s.View(ctx)
	if err != nil {
		return nil, err
	}
	found, err := s.resolverOf(view.Catalog).Find(ctx, schema, name)
	if found == nil {
		return nil, err
	}
	subject := access.As(view.Catalog, s.req.Role)
	r := found.Stored
	if r == nil {
		return guard(found, subject, toRead)
	}
	if err := subject.Demand(catalog.Select, access.Relation(r)); err != nil && toRead && !r.IsType() {
		return nil, err
	}
	if r, err = s.follow(ctx, r); err != nil {
		return nil, err
	}
	return s.openFor(ctx, view, r, subject, s.req.Role, toRead)
}

// openFor presents r as it is, with the policies and, unless it is only to be read, the rights of a subject.
func (s *Statement) openFor(
	ctx context.Context, view txn.View, r *catalog.Relation, subject access.Subject, invoker uint32, toRead bool,
) (*sql.Relation, error) {
	opened, err := s.open(ctx, view, r, r.Columns, invoker)
	if err != nil {
		return nil, err
	}
	opened.RowSecurity = s.rowSecurity(subject, r, r.Columns, invoker)
	if !toRead {
		opened.Permit, opened.Keys = permit(subject, r, r.Columns), write.Keys(view.Catalog, r)
	}
	return opened, nil
}

// open presents r with the given columns. If it is a view, invoker is as in [viewCatalog].
func (s *Statement) open(ctx context.Context, view txn.View, r *catalog.Relation, columns []catalog.Column, invoker uint32) (_ *sql.Relation, err error) {
	opened := write.Describe(view.Catalog, r, columns)
	switch r.Kind {
	case catalog.KindView:
		opened.View, opened.Barrier = ddl.StoredQuery(r.View), r.View.Barrier
		opened.ViewCatalog, opened.CheckOption = viewCatalog{s, r, invoker}, r.View.CheckOption
	case catalog.KindExternalTable:
		err = s.openExternal(ctx, opened, r, columns)
	case catalog.KindSequence:
		counter := s.conn.txn.Counter(r.OID)
		row := []types.Value{types.IntValue(counter.Last), types.IntValue(0), types.BoolValue(counter.Called)}
		opened.Table = memory.Local(catalog.Fields(r.Columns), [][]types.Value{row})
	case catalog.KindComposite:
		err = pgerror.New(pgerror.WrongObjectType, "\"%s\" is a composite type", r.Name)
	case catalog.KindIndex:
		err = pgerror.New(pgerror.WrongObjectType, "cannot open relation \"%s\"", r.Name).WithDetail("This operation is not supported for indexes.")
	default:
		opened.Table, err = s.conn.db.store.Table(ctx, view, r.OID, columns)
		if err == nil && r.View != nil && r.View.Unpopulated {
			opened.Table = unpopulated{opened.Table, r.Name}
		}
		if rows, ok := opened.Table.(plan.NestedTable); ok {
			opened.Table = withKeys(rows, s.trustedKeys(view, r, columns))
		}
	}
	return opened, err
}

// unpopulated is a materialised view that can be named, but not scanned.
type unpopulated struct {
	plan.Table
	name string
}

func (u unpopulated) Splits(context.Context, plan.SplitRequest) plan.SplitBatches {
	return plan.FailedSplits(pgerror.New(pgerror.ObjectNotInPrerequisiteState, "materialized view \"%s\" has not been populated", u.name).
		WithHint("Use the REFRESH MATERIALIZED VIEW command."))
}

// keyedTable tells the planner of a table's keys. The queries that check keys open their tables without it.
type keyedTable struct {
	plan.NestedTable
	keys []plan.UniqueKey
}

func withKeys(rows plan.NestedTable, keys []plan.UniqueKey) plan.NestedTable {
	if keys == nil {
		return rows
	}
	return &keyedTable{rows, keys}
}

// Descend drops the keys if it unnests a list, which repeats the rows.
func (k *keyedTable) Descend(members []plan.Member, list *plan.Member) plan.NestedTable {
	descended := k.NestedTable.Descend(members, list)
	if list != nil {
		return descended
	}
	return withKeys(descended, k.keys)
}

func (k *keyedTable) Traits() plan.TableTraits {
	traits := k.NestedTable.Traits()
	traits.Keys = k.keys
	return traits
}

// trustedKeys returns the keys that hold for all the rows that a view has of a table.
func (s *Statement) trustedKeys(view txn.View, table *catalog.Relation, columns []catalog.Column) []plan.UniqueKey {
	// New rows are checked against the latest commit. An older snapshot may still
	// show a row that has since given its key up to one of them.
	if s.conn.txn.Repeatable() && view.Data(table.OID) != view.CommittedRows(table.OID) {
		return nil
	}
	return write.ProvenKeys(view.Catalog, table, columns)
}
