package delta

import (
	"context"
	"iter"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/dfd-sql/dfd/internal/cache"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
)

// manifest implements [table.Manifest] for one statement.
type manifest struct {
	log       *log
	snapshot  *snapshot
	fields    []table.Field
	deletions *cache.Cache[deletionKey, *roaring.Bitmap]
}

// Files prunes first, so that it reads the deletion vectors of only the files that are left.
func (m *manifest) Files(ctx context.Context, where plan.Condition) iter.Seq2[*table.DataFile, error] {
	const batchFiles = 1024
	return func(yield func(*table.DataFile, error) bool) {
		matcher := table.NewMatcher(m.fields, true)
		where := table.ConditionOn(where, len(m.fields))
		var left []*dataFile
		for batch := range slices.Chunk(m.snapshot.files, batchFiles) {
			left = left[:0]
			for _, file := range batch {
				if matcher.MayMatch(&file.DataFile, where) {
					left = append(left, file)
				}
			}
			files, err := m.complete(ctx, left)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, file := range files {
				if !yield(file, nil) {
					return
				}
			}
		}
	}
}

// complete returns files with their deleted rows.
func (m *manifest) complete(ctx context.Context, files []*dataFile) ([]*table.DataFile, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err := m.checkAllowed(ctx, files); err != nil {
		return nil, err
	}
	completed := make([]*table.DataFile, len(files))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for i, file := range files {
		if file.deletion == nil {
			completed[i] = &file.DataFile
			continue
		}
		completed[i] = new(file.DataFile)
		group.Go(func() (err error) {
			read := func(ctx context.Context) (*roaring.Bitmap, error) { return m.log.readDeletion(ctx, file) }
			key := deletionKey{m.log.identity, file.Object.Version, *file.deletion}
			completed[i].Deleted, err = m.deletions.Get(ctx, key, read)
			return err
		})
	}
	return completed, group.Wait()
}

// checkAllowed refuses a file outside the allowed paths. The workers would not,
// since they may also read the warehouse.
func (m *manifest) checkAllowed(ctx context.Context, files []*dataFile) error {
	if m.log.stores == nil || m.log.stores.Allowed == nil {
		return nil
	}
	for _, file := range files {
		if _, err := m.log.storeOf(ctx, file.Object.Path); err != nil {
			return err
		}
	}
	return nil
}
