package copier

import (
	"context"
	"io"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/readahead"
	"github.com/dfd-sql/dfd/internal/session/copydata"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/sql"
)

// InputSchema holds the rows that COPY inserts. No SQL can spell it.
const InputSchema = "\x00"

func (c *Copier) copyFrom(ctx context.Context, st *pg.CopyStmt) (int64, error) {
	targets, err := c.copiedColumns(ctx, st)
	if err != nil {
		return 0, err
	}
	columns := make([]copydata.Column, len(targets))
	for i, target := range targets {
		notNull := target.NotNull && st.WhereClause == nil
		columns[i] = copydata.Column{Name: target.Name, Type: target.Type.Unchecked(), NotNull: notNull}
	}
	format, err := c.formatOf(st, columns, false)
	if err != nil {
		return 0, err
	}
	format.Table = st.Relation.Relname
	load := c.newLoader(insertOf(st, targets), columns)
	defer load.close()

	// Inserting no rows finds what is wrong with the table before any data is sent.
	if err := load.store(ctx, load.filling); err != nil {
		return 0, err
	}
	if st.Filename == "" {
		data := c.Client.CopyIn(len(columns), format.Format == copydata.Binary)
		return load.all(ctx, format.charset.NewReader(data), format.Options)
	}
	from, err := c.locate(ctx, st)
	if err != nil {
		return 0, err
	}
	file, err := readahead.OpenAlone(ctx, from.store, objstore.OpenRequest{Path: from.path})
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return load.all(ctx, format.charset.NewReader(io.NewSectionReader(file, 0, file.Size())), format.Options)
}

// insertOf returns the INSERT that moves rows from InputSchema to a COPY's table.
func insertOf(st *pg.CopyStmt, columns []sql.Column) *pg.Node {
	input := &pg.RangeVar{Schemaname: InputSchema, Relname: st.Relation.Relname, Inh: true, Location: -1}
	insert := &pg.InsertStmt{
		Relation:   st.Relation,
		SelectStmt: selectFrom(input, columns, st.WhereClause),
		Override:   pg.OverridingKind_OVERRIDING_SYSTEM_VALUE,
	}
	for _, c := range columns {
		insert.Cols = append(insert.Cols, pg.MakeResTargetNodeWithName(c.Name, -1))
	}
	return &pg.Node{Node: &pg.Node_InsertStmt{InsertStmt: insert}}
}
