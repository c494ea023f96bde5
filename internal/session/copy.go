package session

import (
	"bufio"
	"context"
	"io"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/format/parquet"
	"github.com/dfd-sql/dfd/internal/session/copydata"
	"github.com/dfd-sql/dfd/internal/vector"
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
	copyRows := x.copyTo
	if st.IsFrom {
		copyRows = x.copyFrom
	}
	count, err := copyRows(ctx, st)
	return counted("COPY", count), err
}

// copiedColumns returns the columns of a table that a COPY lists or implies.
func (x *execution) copiedColumns(ctx context.Context, st *pg.CopyStmt) ([]sql.Column, error) {
	name := st.Relation.Relname
	table, err := x.Relation(ctx, st.Relation.Schemaname, name)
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

func (x *execution) copyTo(ctx context.Context, st *pg.CopyStmt) (int64, error) {
	node := st.Query
	if node == nil {
		columns, err := x.copiedColumns(ctx, st)
		if err != nil {
			return 0, err
		}
		node = selectFrom(st.Relation, columns, nil)
	}
	if !isQuery(node) {
		return 0, pgerror.Unsupported("COPY (SELECT INTO)")
	}
	query, err := x.compileQuery(ctx, node)
	if err != nil {
		return 0, err
	}
	if query.result == nil {
		return 0, pgerror.New(pgerror.FeatureNotSupported, "COPY query must have a RETURNING clause")
	}
	columns := make([]copydata.Column, len(query.result.Columns))
	for i, c := range query.result.Columns {
		columns[i] = copydata.Column{Name: c.Name, Type: c.Type}
	}
	format, err := copyFormatOf(st, columns, &x.env.Settings)
	if err != nil {
		return 0, err
	}
	if st.Filename != "" {
		return x.exportFile(ctx, query, format, st.Filename)
	}
	data := x.session.client.CopyOut(len(columns), format.Format == copydata.Binary)
	count, err := export(ctx, query, format, data)
	if err != nil {
		return 0, err
	}
	return count, data.Close()
}

// exportFile replaces the file at once, and only if the query succeeds.
func (x *execution) exportFile(ctx context.Context, query *command, format copyFormat, location string) (int64, error) {
	store, path, err := x.locate(ctx, location)
	if err != nil {
		return 0, err
	}
	file, err := store.Create(ctx, objstore.CreateRequest{Path: path})
	if err != nil {
		return 0, err
	}
	defer file.Abort()
	buffered := bufio.NewWriterSize(file, 1<<20)
	count, err := export(ctx, query, format, buffered)
	if err != nil {
		return 0, err
	}
	if err := buffered.Flush(); err != nil {
		return 0, err
	}
	_, err = file.Commit()
	return count, err
}

func (x *execution) locate(ctx context.Context, location string) (store objstore.Store, path string, err error) {
	if path, err = objstore.Absolute(location); err != nil {
		return nil, "", err
	}
	store, err = x.session.engine.stores.Resolve(ctx, objstore.ResolveRequest{Location: path})
	return store, path, err
}

// rowWriter writes rows in some format.
type rowWriter interface {
	Write(b *vector.Batch) error
	Close() error
}

func export(ctx context.Context, query *command, format copyFormat, w io.Writer) (count int64, err error) {
	var rows rowWriter
	if format.parquet {
		rows, err = parquet.NewWriter(w, parquetFields(format.Columns))
	} else {
		rows, err = copydata.NewEncoder(w, format.Options)
	}
	if err != nil {
		return 0, err
	}
	if _, err := query.run(ctx, func(b *vector.Batch) error {
		count += int64(b.Rows)
		return rows.Write(b)
	}); err != nil {
		return 0, err
	}
	return count, rows.Close()
}

func parquetFields(columns []copydata.Column) []parquet.Field {
	fields := make([]parquet.Field, len(columns))
	for i, c := range columns {
		fields[i] = parquet.Field{Name: c.Name, Type: c.Type}
	}
	return fields
}
