// Package copier runs COPY.
//
// A COPY becomes ordinary statements, which its session binds and runs, so that
// rights, defaults and constraints are checked in one place. COPY TO becomes a
// SELECT whose rows are encoded. COPY FROM becomes one INSERT for each chunk of
// the rows that it decodes.
//
// Package copydata knows PostgreSQL's formats, and package export writes files and folders.
package copier

import (
	"cmp"
	"context"
	"io"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/charset"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/session/copydata"
	"github.com/dfd-sql/dfd/internal/session/export"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// Session runs the statements that a COPY becomes.
type Session interface {
	// Table returns the relation that a name means, or nil. It demands no privilege on it.
	Table(ctx context.Context, name *pg.RangeVar) (*sql.Relation, error)
	// MayNameFiles says why the session's role cannot name a path or a URL.
	MayNameFiles(ctx context.Context) error
	// Compile binds a query.
	Compile(ctx context.Context, query *pg.Node) (*Query, error)
	// RunAtomically plans and runs a query of which no row counts before its end.
	RunAtomically(ctx context.Context, q plan.Query, out func(*vector.Batch) error) error
	// Insert runs an INSERT for which [InputSchema] holds rows, and returns how many it inserted.
	Insert(ctx context.Context, insert *pg.Node, rows plan.Table) (int64, error)
}

// Query is a bound query.
type Query struct {
	// Columns is nil if it returns no rows.
	Columns []copydata.Column
	// Writes says that it changes rows. Plan is all of the query only if it does not.
	Writes bool
	Plan   plan.Query
	Run    func(ctx context.Context, out func(*vector.Batch) error) error
	// RunParallel, unless nil, is Run for a sink that the query's threads may all be in at once.
	RunParallel func(ctx context.Context, out pipe.Sink) error
}

// Client is the other end of STDIN and STDOUT.
type Client interface {
	CopyIn(columns int, isBinary bool) io.Reader
	CopyOut(columns int, isBinary bool) io.WriteCloser
}

// Copier is all that one COPY works with.
type Copier struct {
	Session Session
	Client  Client
	Env     *function.Env
	Stores  *objstore.Resolver
	// Cache is told when writing to a store makes listings stale.
	Cache  *table.Cache
	Memory *memory.Pool
	// Charset is the client's encoding, which is that of the data unless an option names another.
	Charset *charset.Charset
}

// Run runs a COPY, and returns the number of its rows.
func (c *Copier) Run(ctx context.Context, st *pg.CopyStmt) (int64, error) {
	if st.IsProgram {
		return 0, pgerror.Unsupported("COPY with PROGRAM")
	}
	if st.Filename != "" {
		if err := c.Session.MayNameFiles(ctx); err != nil {
			return 0, err
		}
	}
	if st.IsFrom {
		return c.copyFrom(ctx, st)
	}
	return c.copyTo(ctx, st)
}

// copiedColumns returns the columns of a table that a COPY lists or implies.
// The query that the COPY turns into checks the rights on it.
func (c *Copier) copiedColumns(ctx context.Context, st *pg.CopyStmt) ([]sql.Column, error) {
	name := st.Relation.Relname
	table, err := c.Session.Table(ctx, st.Relation)
	switch {
	case err != nil:
		return nil, err
	case table == nil:
		return nil, pgerror.New(pgerror.UndefinedTable, "relation \"%s\" does not exist", name)
	case table.Table == nil:
		return nil, pgerror.New(pgerror.WrongObjectType, "cannot copy from or to view \"%s\"", name).
			WithHint("Try COPY (SELECT ...) TO.")
	case st.IsFrom && table.RowSecurity != nil:
		return nil, cmp.Or[error](table.RowSecurity.Refusal,
			pgerror.Unsupported("COPY FROM with row-level security").WithHint("Use INSERT statements instead."))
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
			return nil, pgerror.New(pgerror.UndefinedColumn,
				"column \"%s\" of relation \"%s\" does not exist", column, name)
		case all[i].Generated:
			return nil, pgerror.New(pgerror.InvalidColumnReference,
				"generated column \"%s\" cannot be used in COPY", column)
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
		column := pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(c.Name)}, -1)
		query.TargetList = append(query.TargetList, pg.MakeResTargetNodeWithVal(column, -1))
	}
	return &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: query}}
}

// charsetOf returns the encoding of a COPY's data.
func (c *Copier) charsetOf(st *pg.CopyStmt, format dataFormat) (*charset.Charset, error) {
	chosen := cmp.Or(format.charset, c.Charset)
	switch {
	case format.Kind != export.Native && format.charset == nil:
		return charset.UTF8, nil
	case !chosen.Converts():
	case format.Format == copydata.Binary:
		return nil, pgerror.Unsupported("COPY of anything but text and csv in the encoding %s", chosen.Name)
	case !st.IsFrom && st.Filename != "":
		return nil, pgerror.Unsupported("COPY to a file in the encoding %s", chosen.Name).
			WithHint("Add ENCODING 'UTF8', or use psql's \\copy.")
	}
	return chosen, nil
}
