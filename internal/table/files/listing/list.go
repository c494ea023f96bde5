// Package listing finds the data files at a location: a file, a folder or a glob.
//
// A listing holds one version of the folder, even while a COPY is at work in it.
// It passes over hidden files and side files, settles the format by the files'
// names, and refuses the folder of a table format such as Iceberg.
package listing

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/files/layout"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// Listing is the files that a location holds at one moment. Nobody changes it.
type Listing struct {
	Store   objstore.Store
	Format  string
	Options map[string]string
	// Root is the folder below which key=value folders are partitions.
	Root string
	// Objects are the data files, in the order of their paths.
	Objects []objstore.Object
	// LeftOut are the paths of files that may hold data in another format.
	LeftOut []string
	// Folders are the location and all the folders below it, as they were before
	// they were listed. There are none for a file or a glob.
	Folders []objstore.Object
	// abandonedFolders are the paths of those named layout.AbandonedFolder.
	abandonedFolders []string
}

// Once lists the location of a spec that has passed [Locate]. It may catch a COPY
// halfway, which a [Lister] does not.
func Once(ctx context.Context, spec table.Spec) (*Listing, error) {
	location := spec.Location
	store, err := spec.Stores.Resolve(ctx, objstore.ResolveRequest{Location: location, Options: spec.Options})
	if err != nil {
		return nil, err
	}
	l := &Listing{Store: treeOf(store), Format: strings.ToLower(spec.Format), Options: spec.Options, Root: location}
	l.Store = recordFinder{l.Store, &l.abandonedFolders}
	defer func() { l.Store = store }() // the tree is large, and soon out of date
	// A name with a wildcard in it means itself, if there is such a file.
	top, err := l.Store.Stat(ctx, objstore.StatRequest{Path: location})
	switch root, pattern := CutGlob(location); {
	case errors.Is(err, fs.ErrNotExist) && pattern != nil:
		l.Root = root
		err = l.glob(ctx, root, pattern)
		slices.SortFunc(l.Objects, func(a, b objstore.Object) int { return strings.Compare(a.Path, b.Path) })
		l.Objects = slices.CompactFunc(l.Objects, func(a, b objstore.Object) bool { return a.Path == b.Path })
	case err != nil:
	case top.Folder:
		l.Folders = []objstore.Object{top}
		err = l.walk(ctx, location)
	default:
		l.Objects = []objstore.Object{top}
	}
	if err != nil {
		return nil, err
	}
	// A file is data if the location spells out its name, or the end of its name.
	if isGlob := top.Path == ""; top.Folder || isGlob && !namesExtension(location) {
		if err := l.choose(top.Folder); err != nil {
			return nil, err
		}
	} else if l.Format == "" {
		l.Format = GuessFormat(l.Objects, false)
	}
	if (l.Format == table.Parquet || l.Format == table.Avro) && len(l.Objects) > 0 {
		if err := CheckAncestors(ctx, store, l.Root); err != nil {
			return nil, err
		}
	}
	if i := slices.IndexFunc(l.Objects, func(o objstore.Object) bool { return FormatOf(o.Path) == l.Format }); i >= 0 {
		if err := table.CheckKind(l.Objects[i].Path, l.Format); err != nil {
			return nil, err
		}
	}
	l.allowGrowth()
	l.trustCopies()
	if _, err := table.FileFormat(l.Format, l.Options); err != nil {
		return nil, err
	}
	if own := table.FormatOptions(spec.Options); !table.IsGuessed(l.Format) && len(own) > 0 {
		return nil, pgerror.New(pgerror.InvalidParameterValue, "option \"%s\" does not apply to %s files",
			slices.Min(slices.Collect(maps.Keys(own))), l.Format)
	}
	return l, nil
}

// namesExtension reports whether a glob ends in an extension without wildcards.
func namesExtension(glob string) bool {
	extension := path.Ext(glob)
	return extension != "" && !strings.ContainsAny(extension, "*?[]")
}

// CutGlob splits a location before its first segment that has a wildcard.
func CutGlob(location string) (root string, pattern []string) {
	i := strings.IndexAny(location, "*?[")
	if i < 0 {
		return location, nil
	}
	i = strings.LastIndexByte(location[:i], '/') + 1
	return location[:i], strings.Split(strings.TrimSuffix(location[i:], "/"), "/")
}

// walk adds every file below a folder.
func (l *Listing) walk(ctx context.Context, folder string) error {
	children, err := VisibleChildren(ctx, l.Store, folder)
	for _, child := range children {
		if !child.Folder {
			l.Objects = append(l.Objects, child)
			continue
		}
		if l.Folders != nil {
			l.Folders = append(l.Folders, child)
		}
		if err := l.walk(ctx, child.Path); err != nil {
			return err
		}
	}
	return err
}

// glob adds the files below a folder that match a pattern's segments, of which
// "**" matches any number.
func (l *Listing) glob(ctx context.Context, folder string, pattern []string) error {
	if len(pattern) == 0 || len(pattern) == 1 && pattern[0] == "**" {
		return l.walk(ctx, folder)
	}
	rest := pattern[1:]
	if pattern[0] == "**" {
		if err := l.glob(ctx, folder, rest); err != nil {
			return err
		}
		if rest = pattern; pattern[1] == "**" {
			return nil
		}
	}
	children, err := VisibleChildren(ctx, l.Store, folder)
	if err != nil {
		return err
	}
	for _, child := range children {
		switch matches, err := path.Match(pattern[0], path.Base(child.Path)); {
		case err != nil:
			return pgerror.New(pgerror.InvalidParameterValue, "\"%s\" is not a valid glob pattern", pattern[0])
		case !matches:
		case child.Folder:
			if err := l.glob(ctx, child.Path, rest); err != nil {
				return err
			}
		case len(rest) == 0:
			l.Objects = append(l.Objects, child)
		}
	}
	return nil
}

// VisibleChildren lists a folder without its hidden, marker and empty files.
func VisibleChildren(ctx context.Context, store objstore.Store, folder string) ([]objstore.Object, error) {
	children, err := store.List(ctx, objstore.ListRequest{Path: folder})
	if err != nil {
		return nil, err
	}
	for _, child := range children {
		if path.Base(child.Path) == layout.IncompleteMarker {
			return nil, layout.Incomplete(folder)
		}
		if kind := tableFormatOf(ctx, store, child); kind != "" {
			return nil, errTableFormat(folder, kind)
		}
	}
	return slices.DeleteFunc(children, func(o objstore.Object) bool {
		name := path.Base(o.Path)
		// Excel marks an open workbook with a file whose name starts with ~$.
		isMarker := name[0] == '_' && !layout.IsPartition(o) || !o.Folder && strings.HasPrefix(name, "~$")
		return name[0] == '.' || isMarker || !o.Folder && o.Size == 0
	}), nil
}

// allowGrowth lets local text files be read up to their listed sizes, whatever
// is appended to them meanwhile.
func (l *Listing) allowGrowth() {
	if !table.IsText(l.Format) || table.IsRemote(l.Root) {
		return
	}
	for i := range l.Objects {
		l.Objects[i].Version = objstore.Growing(l.Objects[i].Version)
	}
}

// trustCopies turns off the search for titles, totals and filler in CSV files that
// COPY wrote, since each of their lines is the header or a row.
func (l *Listing) trustCopies() {
	foreign := func(o objstore.Object) bool { return !layout.IsCopied(o.Path) }
	if l.Format != table.CSV || slices.ContainsFunc(l.Objects, foreign) {
		return
	}
	options := map[string]string{"skip": "0", "footer": "0", "units": "false", "trim": "false", "keep_empty_rows": "true"}
	maps.Copy(options, l.Options)
	l.Options = options
}
