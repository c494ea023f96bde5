// Package files is the table format of plain files: a file, a folder or a glob.
//
// Such a table has no metadata but its listing, which package listing makes, and
// the key=value folders of package layout. This package infers its columns, gives
// its text files one verdict, and presents the files as a manifest to package
// table, which reads them.
//
// A read names the version of a file that was listed, so a query never sees a
// changed file through an old footer. All that follows from a listing is cached.
package files

import (
	"context"
	"slices"

	"github.com/dfd-sql/dfd/internal/cache"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/files/listing"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// Format implements [table.Format]. A node has one. It is safe for concurrent use.
type Format struct {
	cache  *table.Cache
	lister *listing.Lister
	tables *cache.Cache[tableKey, openTable]
}

// tableKey stands for all that a table is made from.
type tableKey struct {
	stores   *objstore.Resolver
	contents cache.Fingerprint
	// described says that the table has the footers of its files.
	described bool
}

type openTable struct {
	table  plan.Table
	weight int
	// provisional says that a file was still being written, so the table serves one statement.
	provisional bool
}

// NewFormat returns the format for a node that has the given cache.
func NewFormat(c *table.Cache) *Format {
	weigh := func(t openTable) int { return t.weight }
	return &Format{cache: c, lister: listing.NewLister(), tables: cache.New[tableKey](64<<20, weigh)}
}

// Locate implements [table.Format].
func (*Format) Locate(_ context.Context, location string) (string, error) {
	return objstore.Absolute(location)
}

func (f *Format) list(ctx context.Context, spec table.Spec, afresh bool) (table.Spec, *listing.Listing, error) {
	spec, err := listing.Locate(spec)
	if err != nil {
		return spec, nil, err
	}
	found, err := f.lister.List(ctx, spec, f.cache.ListingEpoch(), afresh)
	return spec, found, err
}

// Infer implements [table.Format].
func (f *Format) Infer(ctx context.Context, spec table.Spec) ([]types.Field, error) {
	spec, found, err := f.list(ctx, spec, true)
	if err != nil {
		return nil, err
	}
	files, err := surveyor{cache: f.cache, stores: spec.Stores}.describeTable(ctx, found, spec)
	if err != nil {
		return nil, err
	}
	if spec.Columns == nil {
		return inferColumns(spec.Location, files)
	}
	_, held, err := manifestOf(files, storedFields(spec, spec.Columns))
	if err != nil {
		return nil, err
	}
	missing := slices.Index(held, false)
	if missing < 0 || len(files) == 0 {
		return spec.Columns, nil
	}
	advice := ""
	if (found.Format == table.CSV || found.Format == table.Excel) && !files[0].Unnamed {
		advice = `; to take columns by position, set the option "header" to false, and "skip" to 1 if there is a header`
	}
	return nil, pgerror.New(pgerror.UndefinedColumn, "column \"%s\" is in none of the files at \"%s\"%s",
		spec.Columns[missing].Name, spec.Location, advice)
}

// Open implements [table.Format].
func (f *Format) Open(ctx context.Context, spec table.Spec) (plan.Table, error) {
	spec, found, err := f.list(ctx, spec, false)
	if err != nil {
		return nil, err
	}
	key := tableKey{stores: spec.Stores, contents: fingerprint(spec, found), described: true}
	if kept, ok := f.tables.Lookup(key); ok && !kept.provisional {
		return kept.table, nil
	}
	key.described = f.describesAll(spec, found)
	opened, err := f.tables.Get(ctx, key, func(ctx context.Context) (openTable, error) {
		if key.described {
			return f.openDescribed(ctx, spec, found)
		}
		return f.openListed(ctx, spec, found)
	})
	if opened.provisional {
		f.tables.Forget(key)
	}
	return opened.table, err
}

func fingerprint(spec table.Spec, found *listing.Listing) cache.Fingerprint {
	var d cache.Digest
	d.Strings(found.Format, spec.Location)
	d.Bools(spec.WithFileColumn, spec.Declared, spec.Columns == nil)
	d.Map(spec.Options)
	d.Ints(int64(len(spec.Columns)), int64(len(found.LeftOut)))
	for _, c := range spec.Columns {
		table.DigestField(&d, c.Name, c.Type)
	}
	d.Strings(found.LeftOut...)
	for _, object := range found.Objects {
		table.DigestObject(&d, object)
	}
	return d.Sum()
}
