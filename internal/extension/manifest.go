package extension

import (
	"context"
	"iter"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
)

// FileTable is a [source.Table] whose rows are in files that the engine reads
// itself. Its Splits, and its format's Read, are never called.
type FileTable interface {
	// Define returns the table with the given columns, which fit its schema.
	Define(columns []types.Field) table.Definition
}

func (r *Registry) openFileTable(ctx context.Context, t *foreignTable, inner FileTable) (plan.Table, error) {
	def := inner.Define(t.source.Fields)
	def.Manifest = guardedManifest{inner: def.Manifest, owner: t.source.Owner, cache: r.cache}
	return table.New(ctx, r.cache, def)
}

// guardedManifest is a manifest that runs an extension's code.
type guardedManifest struct {
	inner table.Manifest
	owner owner
	cache *table.Cache
}

func (m guardedManifest) Files(ctx context.Context, where plan.Condition) iter.Seq2[*table.DataFile, error] {
	var files table.FileList
	err := m.owner.call(ctx, func() error {
		for file, err := range m.inner.Files(table.WithCache(ctx, m.cache), where) {
			if err != nil {
				return err
			}
			files = append(files, file)
		}
		return nil
	})
	if err != nil {
		return table.FailedFiles(err)
	}
	return files.Files(ctx, where)
}
