package files

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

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
func (o *Opener) listWhole(ctx context.Context, spec Spec) (*listing, error) {
	var d digest
	d.strings(spec.Format, spec.Location)
	d.options(spec.Options)
	key := xxh3.Hash128(d)
	var previous *listing
	for range 1 + relistings {
		l, err := o.list(ctx, spec)
		if err != nil {
			return nil, err
		}
		isFile := len(l.objects) == 1 && l.objects[0].Path == spec.Location
		if isFile || len(l.objects) > 0 && !slices.ContainsFunc(l.objects, isPart) {
			return l, nil
		}
		if err := l.obeyRecords(ctx); err != nil {
			return nil, err
		}
		names := fingerprintParts(l.objects)
		known, _ := o.wholeListings.get(key)
		if previous == nil && len(l.objects) > 0 && names == known {
			return l, nil
		}
		if previous != nil && sameVersion(previous.objects, l.objects) {
			o.wholeListings.put(key, fingerprintParts(previous.objects), 128)
			return previous, nil
		}
		previous = l
	}
	return nil, pgerror.New(pgerror.ObjectInUse,
		"the files at \"%s\" kept changing while they were listed", spec.Location).
		WithHint("Run the statement again.")
}

func isPart(o objstore.Object) bool { return strings.HasPrefix(path.Base(o.Path), PartPrefix) }

func fingerprintParts(objects []objstore.Object) fingerprint {
	var d digest
	for _, o := range objects {
		if isPart(o) {
			d.strings(o.Path)
		}
	}
	return xxh3.Hash128(d)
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
		if !unmatched[o.Path] && copiedPattern.MatchString(path.Base(o.Path)) {
			return false
		}
		delete(unmatched, o.Path)
	}
	return len(unmatched) == 0
}

// obeyRecords fails if a COPY is writing the listing's root, or a folder that the
// root is a partition of. It drops the files of writers that were abandoned.
func (l *listing) obeyRecords(ctx context.Context) error {
	parents := PartitionParents(l.root)
	for _, folder := range append(parents, l.root) {
		_, err := l.store.Stat(ctx, objstore.StatRequest{Path: objstore.Join(folder, IncompleteMarker)})
		if err == nil {
			return Incomplete(folder)
		}
		if !errors.Is(err, fs.ErrNotExist) && !IsDenied(err) {
			return err
		}
	}
	for _, parent := range parents {
		l.abandonedFolders = append(l.abandonedFolders, objstore.Join(parent, AbandonedFolder))
	}
	var prefixes []string
	for _, folder := range l.abandonedFolders {
		records, err := l.store.List(ctx, objstore.ListRequest{Path: folder})
		if err != nil && !IsDenied(err) {
			return err
		}
		for _, record := range records {
			prefixes = append(prefixes, path.Base(record.Path))
		}
	}
	l.objects = slices.DeleteFunc(l.objects, func(o objstore.Object) bool { return IsAbandoned(o.Path, prefixes) })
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
		if child.Folder && path.Base(child.Path) == AbandonedFolder {
			*r.found = append(*r.found, child.Path)
		}
	}
	return children, err
}
