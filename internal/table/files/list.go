package files

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// listing is the files that a location holds at one moment.
type listing struct {
	store   objstore.Store
	format  string
	options map[string]string
	// root is the folder below which key=value folders are partitions.
	root    string
	objects []objstore.Object
	// leftOut are the paths of files that may hold data in another format.
	leftOut []string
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
	// A file is data if the location spells out its name, or the end of its name.
	if isGlob := top.Path == ""; top.Folder || isGlob && !namesExtension(location) {
		if err := l.choose(top.Folder); err != nil {
			return nil, err
		}
	} else if l.format == "" {
		l.format = guessFormat(l.objects, false)
	}
	if l.format == parquetName && len(l.objects) > 0 {
		if err := checkAncestors(ctx, store, l.root); err != nil {
			return nil, err
		}
	}
	l.allowGrowth()
	if _, err := formatNamed(l.format, l.options); err != nil {
		return nil, err
	}
	if own := formatOptions(spec.Options); l.format == parquetName && len(own) > 0 {
		return nil, pgerror.New(pgerror.InvalidParameterValue, "option \"%s\" does not apply to %s files",
			slices.Min(slices.Collect(maps.Keys(own))), l.format)
	}
	return l, nil
}

// namesExtension reports whether a glob ends in an extension without wildcards.
func namesExtension(glob string) bool {
	extension := path.Ext(glob)
	return extension != "" && !strings.ContainsAny(extension, "*?[]")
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
			return nil, errTableFormat(folder, kind)
		}
	}
	return slices.DeleteFunc(children, func(o objstore.Object) bool {
		name := path.Base(o.Path)
		return name[0] == '.' || name[0] == '_' && !isPartition(o) || !o.Folder && o.Size == 0
	}), nil
}
