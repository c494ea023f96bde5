package metrics

import (
	"context"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/evolve"
	"github.com/dfd-sql/dfd/internal/table/files/listing"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector/sqlarrow"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// A local location with at most so many files is listed for each statement.
	// Of a larger one, at most so many folders are checked for changes instead.
	cheapListing = 500
	// listingLifetime bounds how long a change that no folder shows can go unseen.
	listingLifetime = 30 * time.Second
	// A folder can change twice within so long, and keep its time.
	clockGrain = 50 * time.Millisecond
	// footersAtOnce bounds the whole footers that the index holds while it is built.
	footersAtOnce = 1024
)

// index is the splits of a table at one moment. It never changes.
type index struct {
	listing *listing.Listing
	listed  time.Time
	// files has each file of the listing, with as much of its footer as prunes it.
	files   []*table.DataFile
	tags    tagSet
	summary Summary
}

// current reports whether a local location is large, and need not be listed again.
func (x *index) current(ctx context.Context) bool {
	folders, age := x.listing.Folders, time.Since(x.listed)
	switch {
	case len(x.files) <= cheapListing || age >= listingLifetime:
		return false
	case len(folders) == 0 || len(folders) > cheapListing:
		return true
	}
	return !slices.ContainsFunc(folders, func(was objstore.Object) bool {
		is, err := x.listing.Store.Stat(ctx, objstore.StatRequest{Path: was.Path})
		return err != nil || !is.Modified.Equal(was.Modified) || x.listed.Sub(was.Modified).Abs() < clockGrain
	})
}

// build reads the footers that an older index, which may be nil, lacks.
func (x *index) build(ctx context.Context, footers *table.Footers, old *index, refresh bool) error {
	objects, known := x.listing.Objects, map[string]*table.DataFile{}
	if old != nil && slices.EqualFunc(old.files, objects, isVersion) {
		x.files, x.tags, x.summary = old.files, old.tags, old.summary
		return nil
	}
	// Only starting again drops the tags of splits that are gone.
	if old != nil && !refresh {
		x.tags = slices.Clone(old.tags)
		for _, f := range old.files {
			known[f.Object.Path] = f
		}
	}
	x.files = make([]*table.DataFile, len(objects))
	var missing []int
	for i, o := range objects {
		if f := known[o.Path]; f != nil && isVersion(f, o) {
			x.files[i] = f
		} else {
			missing = append(missing, i)
		}
	}
	for some := range slices.Chunk(missing, footersAtOnce) {
		if err := x.read(ctx, footers, some); err != nil {
			return err
		}
	}
	x.summary = Summary{Tags: sqlarrow.Schema(x.tags.columns()).Fields(), Splits: len(objects)}
	for _, f := range x.files {
		x.summary.Rows += f.Rows
	}
	return nil
}

func isVersion(f *table.DataFile, o objstore.Object) bool {
	return f.Object.Path == o.Path && f.Object.Version == o.Version && f.Object.Size == o.Size
}

// read indexes the files at some positions of the listing.
func (x *index) read(ctx context.Context, reader *table.Footers, positions []int) error {
	objects := make([]objstore.Object, len(positions))
	for i, position := range positions {
		objects[i] = x.listing.Objects[position]
	}
	footers, err := reader.GetAll(ctx, objects)
	if err != nil {
		return err
	}
	for i, footer := range footers {
		if x.files[positions[i]], err = indexed(objects[i], footer); err != nil {
			return err
		}
		x.tags.add(footer.Columns)
	}
	return nil
}

// indexed returns a split with the statistics of its footer, but not the layouts.
func indexed(object objstore.Object, footer *format.File) (*table.DataFile, error) {
	for _, name := range []string{nameColumn, timeColumn} {
		if !slices.ContainsFunc(footer.Columns, func(c format.Column) bool { return strings.EqualFold(c.Name, name) }) {
			return nil, pgerror.New(pgerror.UndefinedColumn,
				"file \"%s\" is not a metrics split: it has no column \"%s\"", object.Path, name)
		}
	}
	kept := &format.File{Columns: make([]format.Column, len(footer.Columns))}
	for i, c := range footer.Columns {
		// Thousands of splits have the same names.
		kept.Columns[i] = format.Column{Name: unique.Make(c.Name).Value(), Type: c.Type}
	}
	file := &table.DataFile{Object: object, Footer: kept}
	for _, part := range footer.Parts {
		chunks := make([]format.Chunk, len(part.Chunks))
		for i := range chunks {
			chunks[i].Stats = part.Chunks[i].Stats
		}
		kept.Parts = append(kept.Parts, format.Part{First: part.First, Rows: part.Rows, Chunks: chunks})
		file.Rows += part.Rows
	}
	return file, nil
}

// tagSet is the tags of some splits, ordered by their names in lower case.
type tagSet []tag

type tag struct {
	types.Field
	folded string
}

func (s *tagSet) add(columns []format.Column) {
	for _, c := range columns {
		folded := strings.ToLower(c.Name)
		switch i, found := slices.BinarySearchFunc(*s, folded, func(t tag, name string) int { return strings.Compare(t.folded, name) }); {
		case found:
			wider, ok := evolve.Widen((*s)[i].Type, c.Type)
			if !ok {
				wider = types.Text
			}
			(*s)[i].Type = wider
		case !slices.ContainsFunc(fixedColumns, func(f types.Field) bool { return f.Name == folded }):
			*s = slices.Insert(*s, i, tag{types.Field{Name: c.Name, Type: c.Type}, folded})
		}
	}
}

func (s tagSet) columns() (columns []types.Field) {
	for _, t := range s {
		if t.Type.Is(types.KindUnknown) || isText(t.Type) {
			t.Type = types.Text
		}
		columns = append(columns, t.Field)
	}
	return columns
}
