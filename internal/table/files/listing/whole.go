package listing

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/cache"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/files/layout"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// No store lists a tree at one moment, so a COPY can start after a listing has passed
// its marker, or end before the listing gets there. This file catches those listings.

// relistings is how often a location that keeps changing is listed again.
const relistings = 4

// listWhole lists a location so that each COPY's changes are in it wholly or not at all.
//
// A COPY never uses a name twice. So if two listings agree, and no COPY was at work
// between them, they hold one version.
func (ls *Lister) listWhole(ctx context.Context, spec table.Spec) (*Listing, error) {
	key := keyOf(spec)
	var previous *Listing
	for range 1 + relistings {
		l, err := Once(ctx, spec)
		if err != nil {
			return nil, err
		}
		isFile := len(l.Objects) == 1 && l.Objects[0].Path == spec.Location
		if isFile || len(l.Objects) > 0 && !slices.ContainsFunc(l.Objects, isPart) {
			return l, nil
		}
		if err := l.obeyRecords(ctx); err != nil {
			return nil, err
		}
		names := fingerprintParts(l.Objects)
		known, _ := ls.whole.Lookup(key)
		if previous == nil && len(l.Objects) > 0 && names == known {
			return l, nil
		}
		if previous != nil && sameVersion(previous.Objects, l.Objects) {
			ls.whole.Put(key, fingerprintParts(previous.Objects))
			return previous, nil
		}
		previous = l
	}
	return nil, pgerror.New(pgerror.ObjectInUse,
		"the files at \"%s\" kept changing while they were listed", spec.Location).
		WithHint("Run the statement again.")
}

func isPart(o objstore.Object) bool { return strings.HasPrefix(path.Base(o.Path), layout.PartPrefix) }

func fingerprintParts(objects []objstore.Object) cache.Fingerprint {
	var d cache.Digest
	for _, o := range objects {
		if isPart(o) {
			d.Strings(o.Path)
		}
	}
	return d.Sum()
}

// sameVersion reports whether no COPY has added or removed a file between two
// listings. Other programs may add files all the time.
func sameVersion(earlier, later []objstore.Object) bool {
	unmatched := make(map[string]bool, len(earlier))
	for _, o := range earlier {
		if isPart(o) {
			unmatched[o.Path] = true
		}
	}
	for _, o := range later {
		if !unmatched[o.Path] && layout.IsCopied(o.Path) {
			return false
		}
		delete(unmatched, o.Path)
	}
	return len(unmatched) == 0
}

// obeyRecords fails if a COPY is writing the listing's root, or a folder that the
// root is a partition of. It drops the files of writers that were abandoned.
func (l *Listing) obeyRecords(ctx context.Context) error {
	parents := layout.PartitionParents(l.Root)
	for _, folder := range append(parents, l.Root) {
		_, err := l.Store.Stat(ctx, objstore.StatRequest{Path: objstore.Join(folder, layout.IncompleteMarker)})
		if err == nil {
			return layout.Incomplete(folder)
		}
		if !errors.Is(err, fs.ErrNotExist) && !layout.IsDenied(err) {
			return err
		}
	}
	for _, parent := range parents {
		l.abandonedFolders = append(l.abandonedFolders, objstore.Join(parent, layout.AbandonedFolder))
	}
	var prefixes []string
	for _, folder := range l.abandonedFolders {
		records, err := l.Store.List(ctx, objstore.ListRequest{Path: folder})
		if err != nil && !layout.IsDenied(err) {
			return err
		}
		for _, record := range records {
			prefixes = append(prefixes, path.Base(record.Path))
		}
	}
	l.Objects = slices.DeleteFunc(l.Objects, func(o objstore.Object) bool { return layout.IsAbandoned(o.Path, prefixes) })
	return nil
}

// recordFinder is a store that notes each AbandonedFolder that a listing passes.
type recordFinder struct {
	objstore.Store
	found *[]string
}

func (r recordFinder) List(ctx context.Context, req objstore.ListRequest) ([]objstore.Object, error) {
	children, err := r.Store.List(ctx, req)
	for _, child := range children {
		if child.Folder && path.Base(child.Path) == layout.AbandonedFolder {
			*r.found = append(*r.found, child.Path)
		}
	}
	return children, err
}
