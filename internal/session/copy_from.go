package session

import (
	"context"
	"io"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/session/copydata"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/sql"
)

// inputSchema holds the rows that COPY inserts. No SQL can spell it.
const inputSchema = "\x00"

func (x *execution) copyFrom(ctx context.Context, st *pg.CopyStmt) (int64, error) {
	targets, err := x.copiedColumns(ctx, st)
	if err != nil {
		return 0, err
	}
	columns := make([]copydata.Column, len(targets))
	for i, c := range targets {
		columns[i] = copydata.Column{Name: c.Name, Type: c.Type, NotNull: c.NotNull && st.WhereClause == nil}
	}
	format, err := copyFormatOf(st, columns, &x.env.Settings)
	if err != nil {
		return 0, err
	}
	format.Table = st.Relation.Relname
	load := &loader{execution: x, insert: insertOf(st, targets), chunk: copydata.NewChunk(x.session.engine.memory, columns)}
	defer load.chunk.Close()

	// Inserting no rows finds what is wrong with the table before any data is sent.
	if err := load.flush(ctx); err != nil {
		return 0, err
	}
	if st.Filename == "" {
		return load.all(ctx, x.session.client.CopyIn(len(columns), format.Format == copydata.Binary), format.Options)
	}
	store, path, err := x.locate(ctx, st.Filename)
	if err != nil {
		return 0, err
	}
	file, err := store.Open(ctx, objstore.OpenRequest{Path: path})
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return load.all(ctx, io.NewSectionReader(file, 0, file.Size()), format.Options)
}

// insertOf returns the INSERT that moves rows from inputSchema to a COPY's table.
func insertOf(st *pg.CopyStmt, columns []sql.Column) *pg.Node {
	input := &pg.RangeVar{Schemaname: inputSchema, Relname: st.Relation.Relname, Inh: true, Location: -1}
	insert := &pg.InsertStmt{
		Relation: st.Relation, SelectStmt: selectFrom(input, columns, st.WhereClause), Override: pg.OverridingKind_OVERRIDING_SYSTEM_VALUE,
	}
	for _, c := range columns {
		insert.Cols = append(insert.Cols, pg.MakeResTargetNodeWithName(c.Name, -1))
	}
	return &pg.Node{Node: &pg.Node_InsertStmt{InsertStmt: insert}}
}

// loader inserts rows a chunk at a time. It gathers each chunk on the session's
// own goroutine, so waiting for a slow client holds no thread slot.
type loader struct {
	execution *execution
	insert    *pg.Node
	chunk     *copydata.Chunk
	count     int64
}

func (l *loader) all(ctx context.Context, data io.Reader, options copydata.Options) (int64, error) {
	for decoder := copydata.NewDecoder(data, options); ctx.Err() == nil; {
		b, err := decoder.Next()
		if err != nil {
			return 0, err
		}
		if b.Rows == 0 {
			err := l.flush(ctx)
			return l.count, err
		}
		if err := l.add(ctx, b); err != nil {
			return 0, err
		}
	}
	return 0, context.Cause(ctx)
}

func (l *loader) add(ctx context.Context, b *vector.Batch) error {
	if err := l.chunk.Append(b); err != nil || !l.chunk.Full() {
		return err
	}
	return l.flush(ctx)
}

func (l *loader) flush(ctx context.Context) error {
	defer l.chunk.Clear()
	x := l.execution.session.newExecution(&Statement{parsed: l.execution.statement.parsed}, []types.Value{})
	x.input = l.chunk
	insert, err := x.compileQuery(ctx, l.insert)
	if err != nil {
		return err
	}
	tag, err := insert.run(ctx, discard)
	if err != nil {
		return err
	}
	count, err := strconv.ParseInt(tag[strings.LastIndexByte(tag, ' ')+1:], 10, 64)
	l.count += count
	return err
}
