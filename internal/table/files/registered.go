package files

import (
	"context"
	"iter"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
)

// Partition is a folder that a metastore has registered for a table. It may lie anywhere.
type Partition struct {
	Location string
	Values   []table.PartitionValue
	// Refusal, if set, fails the queries that need the partition.
	Refusal error
}

// OpenRegistered opens a table of Parquet files whose fields and partitions a metastore
// has. Only the partitions that a query's conditions leave are listed. The spec
// needs only its location, options and stores.
func (f *Format) OpenRegistered(
	ctx context.Context, spec table.Spec, fields []table.Field, partitions []Partition,
) (plan.Table, error) {
	const rowsPerPartition = 1 << 20 // a guess that serves only until the scan is pruned
	if !slices.ContainsFunc(fields, func(f table.Field) bool { return f.Name == table.FileColumn }) {
		path := table.Field{Name: table.FileColumn, Type: types.Text, Kind: table.FilePath}
		fields = append(slices.Clip(fields), path)
	}
	return table.New(ctx, f.cache, table.Definition{
		Fields: fields, ByName: true, ExactTypes: true, PruneFirst: true,
		Manifest: registered{format: f, spec: spec, fields: fields, partitions: partitions},
		Format:   table.Parquet, Options: spec.Options, Stores: spec.Stores, Remote: table.IsRemote(spec.Location),
		Rows: int64(len(partitions)) * rowsPerPartition,
	})
}

// registered implements [table.Manifest].
type registered struct {
	format     *Format
	spec       table.Spec
	fields     []table.Field
	partitions []Partition
}

func (r registered) Files(ctx context.Context, where plan.Condition) iter.Seq2[*table.DataFile, error] {
	const batchPartitions = 256
	return func(yield func(*table.DataFile, error) bool) {
		matcher, where := table.NewMatcher(r.fields, true), table.ConditionOn(where, len(r.fields))
		left := slices.DeleteFunc(slices.Clone(r.partitions), func(p Partition) bool {
			return !matcher.MayMatch(&table.DataFile{Partition: p.Values}, where)
		})
		for batch := range slices.Chunk(left, batchPartitions) {
			objects, err := r.listAll(ctx, batch)
			if err != nil {
				yield(nil, err)
				return
			}
			for i, partition := range batch {
				for _, object := range objects[i] {
					if !yield(&table.DataFile{Object: object, Partition: partition.Values}, nil) {
						return
					}
				}
			}
		}
	}
}

// listAll returns the files of each partition.
func (r registered) listAll(ctx context.Context, partitions []Partition) ([][]objstore.Object, error) {
	const parallelListings = 32
	objects := make([][]objstore.Object, len(partitions))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelListings)
	for i, partition := range partitions {
		group.Go(func() error {
			if partition.Refusal != nil {
				return partition.Refusal
			}
			spec := r.spec
			spec.Location = partition.Location
			found, err := r.format.lister.ListPartition(ctx, spec, r.format.cache.ListingEpoch())
			if err == nil {
				objects[i] = found.Objects
			}
			return err
		})
	}
	return objects, group.Wait()
}
