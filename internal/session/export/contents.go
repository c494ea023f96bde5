package export

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/table/files/layout"
	"github.com/dfd-sql/dfd/objstore"
)

// These match paths within a folder. A job writes only the folder and its partitions.
const partitions = `^((?:[^/]+=[^/]*/)*)`

var (
	// outputPattern matches a file of rows that a job could have written.
	outputPattern = regexp.MustCompile(partitions + layout.PartPrefix + `[^/]*$`)
	// replacedPattern matches all that a commit may delete.
	replacedPattern = regexp.MustCompile(
		partitions + `(` + layout.PartPrefix + `[^/]*|` + writerPrefix + `[^/]*|` + layout.IncompleteMarker +
			`(/` + unclaimedEntry + `)?)$`)
	// recordPattern matches the two folders in which jobs keep records, and what is in them.
	recordPattern = regexp.MustCompile(
		partitions + `(` + layout.IncompleteMarker + `|` + layout.AbandonedFolder + `)(?:/([^/]+))?$`)
)

// unclaimedEntry stands in a marker for the plain file of the marker's name, which
// older releases left when they were cut off. It does not say which files are whole.
const unclaimedEntry = "unclaimed"

// contents is what a folder and its partitions hold.
type contents struct {
	// data has the files that are not hidden, and signs those that writers have while they work.
	data, signs []string
	// claims has a claim for each job that has an entry in a marker.
	claims []claim
	// unclaimed has the markers and entries that belong to no job, and only an overwrite removes.
	unclaimed []string
	// markedFolders has the folders whose marker is a folder on a disk, which may be empty.
	markedFolders []string
	// abandoned has the prefixes of the files that readers skip.
	abandoned []string
}

func listContents(ctx context.Context, store objstore.Store, folder string) (*contents, error) {
	c := &contents{}
	return c, c.add(ctx, store, folder, folder)
}

// add takes in all that is below a folder, which is root or lies within it.
func (c *contents) add(ctx context.Context, store objstore.Store, root, folder string) error {
	list := store.List
	if tree, ok := store.(objstore.TreeLister); ok {
		list = tree.ListTree
	}
	children, err := list(ctx, objstore.ListRequest{Path: folder})
	for _, child := range children {
		c.note(store, root, child)
		if !child.Folder {
			continue
		}
		if err := c.add(ctx, store, root, child.Path); err != nil {
			return err
		}
	}
	return err
}

func (c *contents) note(store objstore.Store, root string, o objstore.Object) {
	root = objstore.Join(root, "")
	name, relative := path.Base(o.Path), strings.TrimPrefix(o.Path, root)
	if strings.Contains(relative, layout.IncompleteMarker) || strings.Contains(relative, layout.AbandonedFolder) {
		if match := recordPattern.FindStringSubmatch(relative); match != nil {
			c.noteRecord(claim{store: store, folder: strings.TrimSuffix(root+match[1], "/")}, o, match[2], match[3])
			return
		}
	}
	switch {
	case o.Folder:
	case strings.HasPrefix(relative, writerPrefix) && relative == name:
		c.signs = append(c.signs, o.Path)
	case name[0] != '.' && name[0] != '_':
		c.data = append(c.data, o.Path)
	}
}

func (c *contents) noteRecord(found claim, o objstore.Object, kind, entry string) {
	switch {
	case kind == layout.AbandonedFolder:
		if entry != "" {
			c.abandoned = append(c.abandoned, entry)
		}
	case o.Folder:
		c.markedFolders = append(c.markedFolders, found.folder)
	case entry == "" || entry == unclaimedEntry:
		c.unclaimed = append(c.unclaimed, o.Path)
	default:
		found.id, _, _ = strings.Cut(entry, ".")
		if !slices.ContainsFunc(c.claims, func(other claim) bool { return other.id == found.id }) {
			c.claims = append(c.claims, found)
		}
	}
}

// addParents takes in the records of the folders of which this one is a partition.
func (c *contents) addParents(ctx context.Context, store objstore.Store, folder string) error {
	for _, parent := range layout.PartitionParents(folder) {
		for _, name := range []string{layout.IncompleteMarker, layout.AbandonedFolder} {
			record, err := store.Stat(ctx, objstore.StatRequest{Path: objstore.Join(parent, name)})
			if errors.Is(err, fs.ErrNotExist) || layout.IsDenied(err) {
				continue
			}
			if err != nil {
				return err
			}
			c.note(store, parent, record)
			if !record.Folder {
				continue
			}
			if err := c.add(ctx, store, parent, record.Path); err != nil {
				return err
			}
		}
	}
	return nil
}

// live returns the files of data that readers do not skip.
func (c *contents) live() []string {
	return slices.DeleteFunc(slices.Clone(c.data), func(file string) bool {
		return layout.IsAbandoned(file, c.abandoned)
	})
}
