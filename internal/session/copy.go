package session

import (
	"context"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// runCopy is COPY. It turns into a SELECT whose rows are encoded, or into
// INSERTs of the rows that were decoded.
func (x *execution) runCopy(ctx context.Context, st *pg.CopyStmt) (string, error) {
	if st.IsProgram {
		return "", pgerror.Unsupported("COPY with PROGRAM")
	}
	if st.Filename != "" {
		if err := x.mayNameFiles(ctx); err != nil {
			return "", err
		}
	}
	copyRows := x.copyTo
	if st.IsFrom {
		copyRows = x.copyFrom
	}
	count, err := copyRows(ctx, st)
	return counted("COPY", count), err
}

// copiedColumns returns the columns of a table that a COPY lists or implies.
// The query that the COPY turns into checks the rights on it.
func (x *execution) copiedColumns(ctx context.Context, st *pg.CopyStmt) ([]sql.Column, error) {
	if err := x.scope().CheckDatabase(st.Relation); err != nil {
		return nil, err
	}
	name := st.Relation.Relname
	table, err := x.Target(ctx, st.Relation.Schemaname, name)
	switch {
	case err != nil:
		return nil, err
	case table == nil:
		return nil, pgerror.New(pgerror.UndefinedTable, "relation \"%s\" does not exist", name)
	case table.Table == nil:
		return nil, pgerror.New(pgerror.WrongObjectType, "cannot copy from or to view \"%s\"", name).
			WithHint("Try COPY (SELECT ...) TO.")
	}
	all := table.Columns
	if all == nil {
		for _, f := range table.Table.Fields() {
			all = append(all, sql.Column{Name: f.Name, Type: f.Type})
		}
	}
	if len(st.Attlist) == 0 {
		return slices.DeleteFunc(slices.Clone(all), func(c sql.Column) bool { return c.Generated || c.Hidden }), nil
	}
	var listed []sql.Column
	for _, node := range st.Attlist {
		column := node.GetString_().GetSval()
		isNamed := func(c sql.Column) bool { return c.Name == column && !c.Hidden }
		switch i := slices.IndexFunc(all, isNamed); {
		case i < 0:
			return nil, pgerror.New(pgerror.UndefinedColumn, "column \"%s\" of relation \"%s\" does not exist", column, name)
		case all[i].Generated:
			return nil, pgerror.New(pgerror.InvalidColumnReference, "generated column \"%s\" cannot be used in COPY", column)
		case slices.ContainsFunc(listed, isNamed):
			return nil, pgerror.New(pgerror.DuplicateColumn, "column \"%s\" specified more than once", column)
		default:
			listed = append(listed, all[i])
		}
	}
	return listed, nil
}

// selectFrom returns the tree of a query that reads columns of a table.
func selectFrom(table *pg.RangeVar, columns []sql.Column, where *pg.Node) *pg.Node {
	query := &pg.SelectStmt{
		Op: pg.SetOperation_SETOP_NONE, LimitOption: pg.LimitOption_LIMIT_OPTION_DEFAULT,
		FromClause: []*pg.Node{{Node: &pg.Node_RangeVar{RangeVar: table}}}, WhereClause: where,
	}
	for _, c := range columns {
		query.TargetList = append(query.TargetList, pg.MakeResTargetNodeWithVal(pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(c.Name)}, -1), -1))
	}
	return &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: query}}
}

// locate returns the store of a location, and its path there, which is safe to show.
func (x *execution) locate(ctx context.Context, location string) (store objstore.Store, path string, err error) {
	location, secret := objstore.CutSecret(location)
	if path, err = objstore.Absolute(location); err != nil {
		return nil, "", err
	}
	req := objstore.ResolveRequest{Location: path}
	if secret != "" {
		req.Options = map[string]string{objstore.SecretOption: secret}
	}
	store, err = x.session.engine.stores.Resolve(ctx, req)
	return store, path, err
}
