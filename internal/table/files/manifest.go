package files

import (
	"context"
	"fmt"
	"slices"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/evolve"
	"github.com/dfd-sql/dfd/internal/table/files/layout"
	"github.com/dfd-sql/dfd/internal/table/files/listing"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// Footers let a table narrow its numerics, and prune without asking the workers.
// They are read when it is opened, unless that could cost more than the query.
const (
	mostDescribed = 1024
	// A query on a table with partitions may well want only a few of its files.
	mostDescribedPartitions = 16
)

// describesAll reports whether a table gets the footers of all its files when it is opened.
func (f *Format) describesAll(spec table.Spec, l *listing.Listing) bool {
	// Only the files can tell columns that are not stored, and guessed files share one verdict.
	if len(spec.Columns) == 0 || table.IsGuessed(l.Format) {
		return true
	}
	if count := len(l.Objects); count <= mostDescribedPartitions || count <= mostDescribed && !isPartitioned(l) {
		return true
	}
	footers, err := f.cache.Footers(spec.Stores, l.Format, l.Options)
	return err != nil || !slices.ContainsFunc(l.Objects, func(o objstore.Object) bool {
		_, cached := footers.Cached(o)
		return !cached
	})
}

func isPartitioned(l *listing.Listing) bool {
	return slices.ContainsFunc(l.Objects, func(o objstore.Object) bool { return layout.PartitionsOf(l.Root, o.Path) != nil })
}

// openListed makes a table that knows only the names and sizes of its files.
func (f *Format) openListed(ctx context.Context, spec table.Spec, l *listing.Listing) (openTable, error) {
	columns := slices.Clone(spec.Columns)
	for i, c := range columns {
		if c.Type.Is(types.KindNumeric) {
			columns[i].Type = types.NumericFor(c.Type.Typmod())
		}
	}
	def, manifest, err := define(spec, l, filesOf(l), columns)
	if err != nil {
		return openTable{}, err
	}
	def.ExactTypes, def.PruneFirst = true, true
	return f.finish(ctx, def, manifest)
}

// openDescribed makes a table that has the footers of its files.
func (f *Format) openDescribed(ctx context.Context, spec table.Spec, l *listing.Listing) (openTable, error) {
	files, err := surveyor{cache: f.cache, stores: spec.Stores}.describeTable(ctx, l, spec)
	if err != nil {
		return openTable{}, err
	}
	columns := spec.Columns
	if len(columns) == 0 {
		// A table that has no columns may be one whose files disagree.
		inferred, err := inferColumns(spec.Location, files)
		if err != nil {
			return openTable{}, err
		}
		if columns == nil {
			columns = inferred
		}
	}
	def, manifest, err := define(spec, l, files, columns)
	if err != nil {
		return openTable{}, err
	}
	def.PruneFirst = len(files) > mostDescribed && isPartitioned(l)
	def.Remarks = append(gatherRemarks(files, columns, spec.Declared), def.Remarks...)
	if err := f.skipBadRows(ctx, &def, manifest); err != nil {
		return openTable{}, err
	}
	return f.finish(ctx, def, manifest)
}

func (f *Format) finish(ctx context.Context, def table.Definition, manifest table.FileList) (openTable, error) {
	const perField, perFile = 32 << 10, 256
	def.Rows = manifest.Rows()
	t, err := table.New(ctx, f.cache, def)
	if err != nil {
		return openTable{}, err
	}
	opened := openTable{table: t, weight: perField * len(def.Fields)}
	for _, file := range manifest {
		opened.weight += perFile + len(file.Object.Path)
		if file.Footer != nil {
			opened.weight += table.WeighFooter(file.Footer)
			opened.provisional = opened.provisional || file.Footer.Provisional
		}
		if file.Deleted != nil {
			opened.weight += int(file.Deleted.GetSizeInBytes())
		}
	}
	return opened, nil
}

func define(
	spec table.Spec, l *listing.Listing, files []file, columns []types.Field,
) (table.Definition, table.FileList, error) {
	fields := storedFields(spec, columns)
	manifest, _, err := manifestOf(files, fields)
	if spec.WithFileColumn {
		fields = append(fields, table.Field{Name: table.FileColumn, Type: types.Text, Kind: table.FilePath})
	}
	return table.Definition{
		Fields: fields, ByName: true, Manifest: manifest,
		Format: l.Format, Options: l.Options, Stores: spec.Stores, Remote: table.IsRemote(spec.Location),
		Files: len(files), Remarks: remarkOnLeftOut(l),
	}, manifest, err
}

func storedFields(spec table.Spec, columns []types.Field) []table.Field {
	fields := table.NumberFields(columns)
	for i := range fields {
		fields[i].Lossless = !spec.Declared
	}
	return fields
}

// manifestOf also reports which of the fields any file or partition holds. It
// fails if a partition or a footer does not fit them.
func manifestOf(files []file, fields []table.Field) (manifest table.FileList, held []bool, err error) {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	held = make([]bool, len(fields))
	matcher := table.NewMatcher(fields, true)
	var keys []string
	var keyOf []int // has each field's position in keys, or -1
	for _, f := range files {
		if own := f.keys(); !slices.Equal(own, keys) {
			keys, keyOf = own, evolve.MatchNames(names, own)
		}
		listed := &table.DataFile{Object: f.Object, Footer: f.File}
		for i, key := range keyOf {
			if key < 0 {
				continue
			}
			value, err := partitionValue(f.partitions[key], fields[i])
			if err != nil {
				return nil, nil, fmt.Errorf("file \"%s\": partition \"%s\": %w", f.Path, names[i], err)
			}
			listed.Partition = append(listed.Partition, table.PartitionValue{ID: fields[i].ID, Value: value})
			held[i] = true
		}
		positions, err := matcher.Columns(listed)
		if err != nil {
			return nil, nil, err
		}
		for i, position := range positions {
			held[i] = held[i] || position >= 0
		}
		manifest = append(manifest, listed)
	}
	return manifest, held, nil
}

func partitionValue(p layout.Partition, field table.Field) (types.Value, error) {
	if field.Lossless && !keeps(field.Type, p) {
		return types.Null, pgerror.New(pgerror.InvalidTextRepresentation,
			"\"%s\" does not fit the type %s, which was guessed from earlier values; %s",
			p.Value.S, field.Type, format.RefreshAdvice)
	}
	return p.As(field.Type)
}
