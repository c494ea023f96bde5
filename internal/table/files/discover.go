package files

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/objstore"
)

// Named is a table that a server's PATH gives. Its Spec has no Columns.
type Named struct {
	Name string
	Spec Spec
}

// Discover returns the tables that a server's PATH gives, named in lower case.
// A file or a glob is one table. So is a folder of key=value folders, or of
// files whose columns mostly overlap. Any other folder gives a table for each
// child that holds data, or that cannot be listed. The table of the location
// itself, if there is one, comes last.
func (o *Opener) Discover(ctx context.Context, location string) ([]Named, error) {
	given, err := objstore.Absolute(location)
	if err != nil {
		return nil, err
	}
	spec, err := Spec{Location: given}.located()
	if err != nil {
		return nil, err
	}
	location = spec.Location
	store, err := o.stores.Resolve(ctx, objstore.ResolveRequest{Location: location, Options: spec.Options})
	if err != nil {
		return nil, err
	}
	top, err := store.Stat(ctx, objstore.StatRequest{Path: location})
	if root, pattern := cutGlob(location); errors.Is(err, fs.ErrNotExist) && pattern != nil {
		return o.discoverOne(ctx, location, tableName(objstore.Object{Path: root, Folder: true}))
	} else if err != nil {
		return nil, err
	} else if !top.Folder {
		return []Named{{tableName(top), Spec{Format: guessFormat([]objstore.Object{top}, false), Location: given}}}, nil
	}
	children, err := visibleChildren(ctx, store, location)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(children, isPartition) {
		return o.discoverOne(ctx, location, tableName(top))
	}

	var tables []Named
	var loose []*listing // of the children that are files
	for _, child := range children {
		if !child.Folder && formatOf(child.Path) == notData {
			continue
		}
		l, err := o.list(ctx, Spec{Location: child.Path})
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		spec := Spec{Location: child.Path}
		switch {
		case err != nil: // whoever opens it learns why
		case !o.holdsData(ctx, l):
			continue
		case child.Folder:
			spec.Format = l.format
		default:
			spec.Format, loose = l.format, append(loose, l)
		}
		// Of two children with one name, the later keeps its extension.
		name := tableName(child)
		if slices.ContainsFunc(tables, func(t Named) bool { return t.Name == name }) {
			name = path.Base(child.Path)
		}
		tables = append(tables, Named{name, spec})
	}
	// Side files, such as manifest.json, have no say in whether the rest are one table.
	data := slices.DeleteFunc(slices.Clone(tables), func(t Named) bool {
		return t.Spec.Format == jsonName && isSideFile(t.Spec.Location)
	})
	loose = slices.DeleteFunc(loose, func(l *listing) bool { return isSideFile(l.root) })
	if len(loose) == 0 || len(loose) < len(data) || !o.overlap(ctx, loose) {
		return tables, nil
	}
	whole, err := o.discoverOne(ctx, location, tableName(top))
	return append(withOwnNames(data, tableName(top)), whole...), err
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

func (o *Opener) discoverOne(ctx context.Context, location, name string) ([]Named, error) {
	l, err := o.list(ctx, Spec{Location: location})
	if err != nil {
		return nil, err
	}
	return []Named{{name, Spec{Format: l.format, Location: location}}}, nil
}

func tableName(o objstore.Object) string {
	name := path.Base(o.Path)
	for !o.Folder && (formatOf(name) != "" || path.Ext(name) == ".snappy" || path.Ext(name) == ".zstd") && path.Ext(name) != name {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return strings.ToLower(name)
}

// holdsData reports whether a file is named as data, or the first reads as data.
func (o *Opener) holdsData(ctx context.Context, l *listing) bool {
	if slices.ContainsFunc(l.objects, func(o objstore.Object) bool { return formatOf(o.Path) == l.format }) {
		return true
	}
	if len(l.objects) == 0 {
		return false
	}
	first := *l
	first.objects = l.objects[:1]
	_, err := o.describe(ctx, &first)
	return err == nil
}

// overlap reports whether each file shares most of its columns with the first.
// A file that cannot be read has no say: it is reported when its table is opened.
func (o *Opener) overlap(ctx context.Context, loose []*listing) bool {
	var first []string
	for _, l := range loose {
		files, err := o.describe(ctx, l)
		if err != nil {
			continue
		}
		names := files[0].names()
		if first == nil {
			first = names
		}
		shared := len(slices.DeleteFunc(matchNames(names, first), func(position int) bool { return position < 0 }))
		if l.format != loose[0].format || 4*shared <= len(names)+len(first) {
			return false
		}
	}
	return true
}
