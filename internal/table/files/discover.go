package files

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/evolve"
	"github.com/dfd-sql/dfd/internal/table/files/layout"
	"github.com/dfd-sql/dfd/internal/table/files/listing"
	"github.com/dfd-sql/dfd/objstore"
)

// Named is a table that a server's PATH gives. Its Spec has no Columns.
type Named struct {
	Name string
	Spec table.Spec
	// Yields marks a child of a folder that is not Parquet, CSV or JSON. It leaves its
	// name to any that is, since it is often a copy that was saved for another program.
	Yields bool
}

// Discover returns the tables that a server's PATH gives, named in lower case.
// A file or a glob is one table. So is a Delta Lake or Iceberg folder, and one of
// key=value folders or of files whose columns mostly overlap.
// Any other folder gives a table for each
// child that holds data, or that cannot be listed. The table of the location
// itself, if there is one, comes last.
func Discover(ctx context.Context, cache *table.Cache, stores *objstore.Resolver, location string) ([]Named, error) {
	s := surveyor{cache: cache, stores: stores}
	given, err := objstore.Absolute(location)
	if err != nil {
		return nil, err
	}
	spec, err := listing.Locate(table.Spec{Location: given})
	if err != nil {
		return nil, err
	}
	location = spec.Location
	store, err := s.stores.Resolve(ctx, objstore.ResolveRequest{Location: location, Options: spec.Options})
	if err != nil {
		return nil, err
	}
	top, err := store.Stat(ctx, objstore.StatRequest{Path: location})
	if root, pattern := listing.CutGlob(location); errors.Is(err, fs.ErrNotExist) && pattern != nil {
		return s.discoverOne(ctx, location, tableName(objstore.Object{Path: root, Folder: true}))
	} else if err != nil {
		return nil, err
	} else if !top.Folder {
		spec := table.Spec{Format: listing.GuessFormat([]objstore.Object{top}, false), Location: given}
		return []Named{{Name: tableName(top), Spec: spec}}, nil
	}
	children, err := listing.VisibleChildren(ctx, store, location)
	if format := listing.TableFormatIn(err, location); format != "" {
		return []Named{{Name: tableName(top), Spec: table.Spec{Format: format, Location: location}}}, nil
	}
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(children, layout.IsPartition) {
		return s.discoverOne(ctx, location, tableName(top))
	}

	var tables []Named
	var loose []*listing.Listing // of the children that are files
	for _, child := range children {
		if !child.Folder && listing.FormatOf(child.Path) == listing.NotData {
			continue
		}
		l, err := listing.Once(ctx, table.Spec{Location: child.Path, Stores: s.stores})
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		spec := table.Spec{Location: child.Path}
		switch {
		case err != nil: // Unless it is a table's folder, whoever opens it learns why.
			spec.Format = listing.TableFormatIn(err, child.Path)
		case !s.holdsData(ctx, l):
			continue
		case child.Folder:
			spec.Format = l.Format
		default:
			spec.Format, loose = l.Format, append(loose, l)
		}
		tables = append(tables, Named{Name: tableName(child), Spec: spec, Yields: yields(child, spec.Format)})
	}
	settleNames(tables)
	// Side files, such as manifest.json, have no say in whether the rest are one table.
	data := slices.DeleteFunc(slices.Clone(tables), func(t Named) bool {
		return t.Spec.Format == table.JSON && listing.IsSideFile(t.Spec.Location)
	})
	loose = slices.DeleteFunc(loose, func(l *listing.Listing) bool { return listing.IsSideFile(l.Root) })
	if len(loose) == 0 || len(loose) < len(data) || !s.overlap(ctx, loose) {
		return tables, nil
	}
	whole, err := s.discoverOne(ctx, location, tableName(top))
	return append(withOwnNames(data, tableName(top)), whole...), err
}

// yields takes the format that a child's listing gave, or "" if that failed.
func yields(child objstore.Object, format string) bool {
	if !child.Folder {
		format = listing.FormatOf(child.Path)
	}
	return format != "" && format != table.Parquet && !table.IsText(format)
}

// settleNames gives a name that several children have to the first that does not
// yield. The others keep their extensions.
func settleNames(tables []Named) {
	taken := map[string]bool{}
	for _, yielding := range []bool{false, true} {
		for i := range tables {
			if t := &tables[i]; t.Yields == yielding {
				if taken[t.Name] {
					t.Name = path.Base(t.Spec.Location)
				}
				taken[t.Name] = true
			}
		}
	}
}

// withOwnNames returns the tables that are named as things, like customers, and
// not as one of a series, like part-0001. None has the name that is taken.
func withOwnNames(tables []Named, taken string) []Named {
	stem := func(name string) string { return name[:strings.IndexAny(name+"0", "0123456789")] }
	uses := map[string]int{}
	for _, t := range tables {
		uses[stem(t.Name)]++
	}
	return slices.DeleteFunc(tables, func(t Named) bool {
		s := stem(t.Name)
		return t.Name == taken || s != t.Name && (len(s) < 2 || uses[s] > 1 || len(uses) == 1)
	})
}

func (s surveyor) discoverOne(ctx context.Context, location, name string) ([]Named, error) {
	l, err := listing.Once(ctx, table.Spec{Location: location, Stores: s.stores})
	if err != nil {
		return nil, err
	}
	return []Named{{Name: name, Spec: table.Spec{Format: l.Format, Location: location}}}, nil
}

func tableName(o objstore.Object) string {
	name := path.Base(o.Path)
	for !o.Folder && (listing.FormatOf(name) != "" || path.Ext(name) == ".snappy" || path.Ext(name) == ".zstd") && path.Ext(name) != name {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return strings.ToLower(name)
}

// holdsData reports whether a file is named as data, or the first reads as data.
func (s surveyor) holdsData(ctx context.Context, l *listing.Listing) bool {
	if slices.ContainsFunc(l.Objects, func(o objstore.Object) bool { return listing.FormatOf(o.Path) == l.Format }) {
		return true
	}
	if len(l.Objects) == 0 {
		return false
	}
	first := *l
	first.Objects = l.Objects[:1]
	_, err := s.describe(ctx, &first)
	return err == nil
}

// overlap reports whether each file has the format and most of the columns of the first.
// A file that cannot be read has no say in the columns: it is reported when its table is opened.
func (s surveyor) overlap(ctx context.Context, loose []*listing.Listing) bool {
	if slices.ContainsFunc(loose, func(l *listing.Listing) bool { return l.Format != loose[0].Format }) {
		return false
	}
	var first []string
	for _, l := range loose {
		files, err := s.describe(ctx, l)
		if err != nil {
			continue
		}
		names := files[0].names()
		if first == nil {
			first = names
		}
		shared := len(slices.DeleteFunc(evolve.MatchNames(names, first), func(position int) bool { return position < 0 }))
		if 4*shared <= len(names)+len(first) {
			return false
		}
	}
	return true
}
