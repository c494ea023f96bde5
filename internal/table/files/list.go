package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

var errTableFormat = pgerror.Unsupported("reading such a table").WithDetail("Its files include rows that were deleted or replaced.")

// listing is the files that a location holds at one moment.
type listing struct {
	store   objstore.Store
	format  string
	options map[string]string
	// root is the folder below which key=value folders are partitions.
	root    string
	objects []objstore.Object
	// folders are the location and all the folders below it, as they were before
	// they were listed. There are none for a file or a glob.
	folders []objstore.Object
	// abandonedFolders are the paths of those named AbandonedFolder.
	abandonedFolders []string
}

// list takes a spec that is located.
func (o *Opener) list(ctx context.Context, spec Spec) (*listing, error) {
	location := spec.Location
	store, err := o.stores.Resolve(ctx, objstore.ResolveRequest{Location: location, Options: spec.Options})
	if err != nil {
		return nil, err
	}
	l := &listing{store: treeOf(store), format: strings.ToLower(spec.Format), options: spec.Options, root: location}
	l.store = recordFinder{l.store, &l.abandonedFolders}
	defer func() { l.store = store }() // the tree is large, and soon out of date
	// A name with a wildcard in it means itself, if there is such a file.
	top, err := l.store.Stat(ctx, objstore.StatRequest{Path: location})
	switch root, pattern := cutGlob(location); {
	case errors.Is(err, fs.ErrNotExist) && pattern != nil:
		l.root = root
		err = l.glob(ctx, root, pattern)
		slices.SortFunc(l.objects, func(a, b objstore.Object) int { return strings.Compare(a.Path, b.Path) })
		l.objects = slices.CompactFunc(l.objects, func(a, b objstore.Object) bool { return a.Path == b.Path })
	case err != nil:
	case top.Folder:
		l.folders = []objstore.Object{top}
		err = l.walk(ctx, location)
	default:
		l.objects = []objstore.Object{top}
	}
	if err != nil {
		return nil, err
	}
	if l.format == "" {
		l.format = guessFormat(l.objects, top.Folder)
	}
	if top.Folder {
		textIsData := l.format != parquetName && !slices.ContainsFunc(l.objects, func(o objstore.Object) bool { return formatOf(o.Path) == l.format })
		// A file whose name says nothing stays: an error is better than lost rows.
		l.objects = slices.DeleteFunc(l.objects, func(o objstore.Object) bool {
			return formatOf(o.Path) != "" && formatOf(o.Path) != l.format && (!textIsData || !isPlainText(o.Path))
		})
	}
	if _, err := formatNamed(l.format, l.options); err != nil {
		return nil, err
	}
	if own := formatOptions(spec.Options); l.format == parquetName && len(own) > 0 {
		return nil, pgerror.New(pgerror.InvalidParameterValue, "option \"%s\" does not apply to %s files",
			slices.Min(slices.Collect(maps.Keys(own))), l.format)
	}
	return l, nil
}

// guessFormat prefers Parquet, whose files often have others beside them.
// Plain text is taken for CSV, unless it was only found in a folder.
func guessFormat(objects []objstore.Object, inFolder bool) string {
	guess := parquetName
	if !inFolder && len(objects) > 0 && isPlainText(objects[0].Path) {
		guess = csvName
	}
	for _, o := range objects {
		switch name := formatOf(o.Path); name {
		case parquetName:
			return name
		case "", notData:
		default:
			guess = name
		}
	}
	return guess
}

// cutGlob splits a location before its first segment that has a wildcard.
func cutGlob(location string) (root string, pattern []string) {
	i := strings.IndexAny(location, "*?[")
	if i < 0 {
		return location, nil
	}
	i = strings.LastIndexByte(location[:i], '/') + 1
	return location[:i], strings.Split(strings.TrimSuffix(location[i:], "/"), "/")
}

// walk adds every file below a folder.
func (l *listing) walk(ctx context.Context, folder string) error {
	children, err := visibleChildren(ctx, l.store, folder)
	for _, child := range children {
		if !child.Folder {
			l.objects = append(l.objects, child)
			continue
		}
		if l.folders != nil {
			l.folders = append(l.folders, child)
		}
		if err := l.walk(ctx, child.Path); err != nil {
			return err
		}
	}
	return err
}

// glob adds the files below a folder that match a pattern's segments, of which
// "**" matches any number.
func (l *listing) glob(ctx context.Context, folder string, pattern []string) error {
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
	children, err := visibleChildren(ctx, l.store, folder)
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
			l.objects = append(l.objects, child)
		}
	}
	return nil
}

// visibleChildren lists a folder without its hidden, marker and empty files.
func visibleChildren(ctx context.Context, store objstore.Store, folder string) ([]objstore.Object, error) {
	children, err := store.List(ctx, objstore.ListRequest{Path: folder})
	if err != nil {
		return nil, err
	}
	for _, child := range children {
		if path.Base(child.Path) == IncompleteMarker {
			return nil, Incomplete(folder)
		}
		if kind := tableFormatOf(ctx, store, child); kind != "" {
			return nil, fmt.Errorf("folder \"%s\" holds a table of %s: %w", strings.TrimSuffix(folder, "/"), kind, errTableFormat)
		}
	}
	return slices.DeleteFunc(children, func(o objstore.Object) bool {
		name := path.Base(o.Path)
		return name[0] == '.' || name[0] == '_' && !isPartition(o) || !o.Folder && o.Size == 0
	}), nil
}

// tableFormatOf returns the name of the table format whose log o is, if any.
func tableFormatOf(ctx context.Context, store objstore.Store, o objstore.Object) string {
	switch name := path.Base(o.Path); {
	case !o.Folder:
	case name == "_delta_log":
		return "Delta Lake"
	case name == ".hoodie":
		return "Hudi"
	case name == "metadata":
		// A folder that cannot be listed is reported when it is walked.
		logs, _ := store.List(ctx, objstore.ListRequest{Path: o.Path})
		if slices.ContainsFunc(logs, func(o objstore.Object) bool { return strings.Contains(path.Base(o.Path), ".metadata.json") }) {
			return "Iceberg"
		}
	}
	return ""
}
