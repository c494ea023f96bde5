package copier

import (
	"context"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/session/copydata"
	"github.com/dfd-sql/dfd/internal/session/export"
	"github.com/dfd-sql/dfd/internal/table/files/listing"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

func (c *Copier) copyTo(ctx context.Context, st *pg.CopyStmt) (int64, error) {
	node := st.Query
	if node == nil {
		columns, err := c.copiedColumns(ctx, st)
		if err != nil {
			return 0, err
		}
		node = selectFrom(st.Relation, columns, nil)
	}
	if st.Filename == "" {
		return c.copyToClient(ctx, st, node)
	}
	to, err := c.locate(ctx, st)
	if err != nil {
		return 0, err
	}
	if objstore.Scheme(to.path) != "" {
		defer c.Cache.ForgetListings()
	}
	if wantsFolder(st) || isFolder(ctx, to.store, to.path) {
		return c.copyToFolder(ctx, st, node, &export.Folder{Store: to.store, StoreOptions: to.options, Path: to.path})
	}
	return c.copyToFile(ctx, st, node, to.store, to.path)
}

func (c *Copier) copyToFile(
	ctx context.Context, st *pg.CopyStmt, node *pg.Node, store objstore.Store, path string,
) (int64, error) {
	if err := listing.CheckAncestors(ctx, store, path); err != nil {
		return 0, err
	}
	query, format, err := c.compileCopied(ctx, st, node)
	if err != nil {
		return 0, err
	}
	write := func() (int64, error) {
		file, err := format.Create(ctx, c.Env, store, path)
		if err != nil {
			return 0, err
		}
		defer file.Abort()
		account := c.Memory.OpenFor(ctx)
		defer account.Close()
		file.ChargeTo(account)
		if query.RunParallel != nil {
			err = query.RunParallel(ctx, file.Sink)
		} else {
			err = query.Run(ctx, file.Write)
		}
		if err != nil {
			return 0, err
		}
		return file.Commit()
	}
	// Nobody has seen the rows of a query that loses a node halfway, so the file just starts again.
	const maxAttempts = 4
	for attempt := 1; ; attempt++ {
		count, err := write()
		if query.Writes || attempt == maxAttempts || pgerror.CodeOf(err) != pgerror.SerializationFailure {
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

func (c *Copier) compileCopied(ctx context.Context, st *pg.CopyStmt, node *pg.Node) (*Query, dataFormat, error) {
	query, err := c.Session.Compile(ctx, node)
	if err != nil {
		return nil, dataFormat{}, err
	}
	if query.Columns == nil {
		return nil, dataFormat{}, pgerror.New(pgerror.FeatureNotSupported, "COPY query must have a RETURNING clause")
	}
	format, err := c.formatOf(st, query.Columns, false)
	return query, format, err
}

func (c *Copier) copyToClient(ctx context.Context, st *pg.CopyStmt, node *pg.Node) (count int64, err error) {
	query, format, err := c.compileCopied(ctx, st, node)
	if err != nil {
		return 0, err
	}
	isBinary := format.Kind != export.JSON && format.Format == copydata.Binary
	data := c.Client.CopyOut(len(format.Columns), isBinary)
	rows, err := format.NewEncoder(ctx, c.Env, format.charset.NewWriter(data))
	if err != nil {
		return 0, err
	}
	if err := query.Run(ctx, func(b *vector.Batch) error {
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

func (c *Copier) copyToFolder(
	ctx context.Context, st *pg.CopyStmt, node *pg.Node, folder *export.Folder,
) (int64, error) {
	if err := folder.Observe(ctx); err != nil {
		return 0, err
	}
	if objstore.Scheme(folder.Path) != "" {
		c.Cache.ForgetListings() // the query must see all the rows that it may replace
	}
	query, err := c.Session.Compile(ctx, node)
	if err != nil {
		return 0, err
	}
	if query.Writes {
		return 0, pgerror.Unsupported("COPY to a folder from a query that changes rows")
	}
	format, err := c.formatOf(st, query.Columns, true)
	if err != nil {
		return 0, err
	}
	folder.Encoding, folder.PartitionBy, folder.Mode = format.Encoding, format.partitionBy, format.mode
	return folder.Write(ctx, c.Env, query.Plan, c.Session.RunAtomically)
}
