package ddl

import (
	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

func (d *definer) selectInto(statement *pg.Node) error {
	query := proto.CloneOf(statement)
	first := query.GetSelectStmt()
	for first.Larg != nil {
		first = first.Larg
	}
	st := &pg.CreateTableAsStmt{Query: query, Into: first.IntoClause, Objtype: pg.ObjectType_OBJECT_TABLE}
	first.IntoClause = nil
	return d.createTableAs(st)
}

// createTableAs makes a table or a materialised view.
func (d *definer) createTableAs(st *pg.CreateTableAsStmt) error {
	if st.Query.GetSelectStmt() == nil {
		return pgerror.New(pgerror.WrongObjectType, "prepared statement is not a SELECT")
	}
	if schema := d.externalHome(st.Into.Rel); schema != nil && st.Objtype == pg.ObjectType_OBJECT_TABLE {
		return d.createIcebergAs(schema, st)
	}
	r, err := d.newRelation(st.Into.Rel, kindOf(st.Objtype), st.IfNotExists)
	if r == nil {
		return err
	}
	var q *sql.Query
	if r.Kind == catalog.KindTable {
		q, err = sql.BindQuery(d.ctx, st.Query, d.req.Scope)
	} else if q, r.View, err = d.bindView(st.Query, true); err == nil {
		r.View.Unpopulated = st.Into.SkipData
		if d.readsTemporary(r.View) {
			err = pgerror.New(pgerror.FeatureNotSupported, "materialized views must not use temporary tables or views")
		}
	}
	if err != nil {
		return err
	}
	if err := appendFields(r, q.Fields, pgtree.Strings(st.Into.ColNames)); err != nil {
		return err
	}
	if err := setTableOptions(r, st.Into.Options, false); err != nil {
		return err
	}
	if err := d.setOnCommit(r, st.Into.OnCommit); err != nil {
		return err
	}
	if err := d.put(r); err != nil || st.Into.SkipData {
		return err
	}
	d.rows, err = d.load(r, q)
	return err
}

func (d *definer) refreshView(st *pg.RefreshMatViewStmt) error {
	r, err := d.relationFor(catalog.Maintain, st.Relation)
	if err != nil {
		return err
	}
	if r.Kind != catalog.KindMaterializedView {
		return pgerror.New(pgerror.FeatureNotSupported, "\"%s\" is not a materialized view", r.Name)
	}
	if err := d.lock(r, lock.AccessExclusive); err != nil {
		return err
	}
	// The owner wrote the query, so its functions get no more rights than the owner's.
	owner := access.As(d.catalog(), access.Relation(r).Owner)
	d.runAs(owner.OID, d.req.SearchPath)
	d.req.Become(&owner.Role)
	statements, err := sql.Parse(StoredQuery(r.View))
	if err != nil {
		return err
	}
	scope := d.scope(d.ViewCatalog(r, owner.OID))
	scope.Stored, scope.IsDatabase = true, nil
	q, err := sql.BindQuery(d.ctx, statements[0].Node, scope)
	if err != nil {
		return err
	}
	if view := *r.View; view.Unpopulated != st.SkipData {
		r, view.Unpopulated = r.Clone(), st.SkipData
		r.View = &view
		if err := d.put(r); err != nil {
			return err
		}
	}
	d.txn.RelyOnRows(r.OID)
	if err := d.empty(r); err != nil || st.SkipData {
		return err
	}
	if _, err := d.load(r, q); err != nil {
		return err
	}
	for _, part := range d.catalog().Parts(r) {
		if err := d.verifyKey(r, part); err != nil {
			return err
		}
	}
	return nil
}
