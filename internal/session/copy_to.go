package session

import (
	"context"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/database"
	"github.com/dfd-sql/dfd/internal/session/copydata"
	"github.com/dfd-sql/dfd/internal/session/export"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// PlanTypes returns a value of each type that a session puts in a plan, for the
// plan's encoding to register.
func PlanTypes() []any { return append(database.PlanTypes(), export.Target{}) }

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
	if st.Filename == "" {
		return x.copyToClient(ctx, st, node)
	}
	store, path, err := x.locate(ctx, st.Filename)
	if err != nil {
		return 0, err
	}
	if objstore.Scheme(path) != "" {
		defer x.session.engine.files.ForgetListings()
	}
	if wantsFolder(st) || isFolder(ctx, store, path) {
		return x.copyToFolder(ctx, st, node, &export.Folder{Store: store, Path: path})
	}
	query, format, err := x.compileCopied(ctx, st, node)
	if err != nil {
		return 0, err
	}
	write := func() (int64, error) {
		file, err := format.Create(ctx, &x.env, store, path)
		if err != nil {
			return 0, err
		}
		defer file.Abort()
		if _, err := query.run(ctx, file.Write); err != nil {
			return 0, err
		}
		return file.Commit()
	}
	// Nobody has seen the rows of a query that loses a node halfway, so the file just starts again.
	const mostAttempts = 4
	for attempt := 1; ; attempt++ {
		count, err := write()
		if query.writes || attempt == mostAttempts || pgerror.CodeOf(err) != pgerror.SerializationFailure {
			return count, err
		}
	}
}

func wantsFolder(st *pg.CopyStmt) bool {
	return strings.HasSuffix(st.Filename, "/") ||
		slices.ContainsFunc(st.Options, func(n *pg.Node) bool { return n.GetDefElem().Defname == "partition_by" })
}

// isFolder leaves any error to the write, which a store may allow where it allows no read.
func isFolder(ctx context.Context, store objstore.Store, path string) bool {
	found, err := store.Stat(ctx, objstore.StatRequest{Path: path})
	return err == nil && found.Folder
}

func (x *execution) compileCopied(ctx context.Context, st *pg.CopyStmt, node *pg.Node) (*command, copyFormat, error) {
	query, err := x.compileQuery(ctx, node)
	if err != nil {
		return nil, copyFormat{}, err
	}
	if query.result == nil {
		return nil, copyFormat{}, pgerror.New(pgerror.FeatureNotSupported, "COPY query must have a RETURNING clause")
	}
	format, err := copyFormatOf(st, copiedAs(query.result), &x.env.Settings, false)
	return query, format, err
}

func copiedAs(result *Result) []copydata.Column {
	columns := make([]copydata.Column, len(result.Columns))
	for i, c := range result.Columns {
		columns[i] = copydata.Column{Name: c.Name, Type: c.Type}
	}
	return columns
}

func (x *execution) copyToClient(ctx context.Context, st *pg.CopyStmt, node *pg.Node) (count int64, err error) {
	query, format, err := x.compileCopied(ctx, st, node)
	if err != nil {
		return 0, err
	}
	data := x.session.client.CopyOut(len(format.Columns), format.Kind != export.JSON && format.Format == copydata.Binary)
	rows, err := format.NewEncoder(ctx, &x.env, data)
	if err != nil {
		return 0, err
	}
	if _, err := query.run(ctx, func(b *vector.Batch) error {
		count += int64(b.Rows)
		return rows.Write(b)
	}); err != nil {
		return 0, err
	}
	if err := rows.Close(); err != nil {
		return 0, err
	}
	return count, data.Close()
}

func (x *execution) copyToFolder(ctx context.Context, st *pg.CopyStmt, node *pg.Node, folder *export.Folder) (int64, error) {
	if err := x.fixMode(ctx); err != nil {
		return 0, err
	}
	if err := folder.Observe(ctx); err != nil {
		return 0, err
	}
	if objstore.Scheme(folder.Path) != "" {
		x.session.engine.files.ForgetListings() // the query must see all the rows that it may replace
	}
	q, err := x.bind(ctx, node)
	if err != nil {
		return 0, err
	}
	if q.Write != nil || len(q.Before) > 0 {
		return 0, pgerror.Unsupported("COPY to a folder from a query that changes rows")
	}
	format, err := copyFormatOf(st, copiedAs(resultOf(q.Fields)), &x.env.Settings, true)
	if err != nil {
		return 0, err
	}
	folder.Encoding, folder.PartitionBy, folder.Mode = format.Encoding, format.partitionBy, format.mode
	return folder.Write(ctx, &x.env, q.Plan, x.request().Run)
}
