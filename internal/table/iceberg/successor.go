package iceberg

import (
	"context"
	"path"
	"slices"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// Dropping a table may leave its files, and a new table in that folder numbers its own from the start.
// The highest number is then the dropped table's. This file notices that.

// stamp says which table a metadata file is of, and when it was written.
type stamp struct {
	uuid    string
	updated int64
}

// otherEnds returns the metadata files of a folder, apart from the latest, that may end a table's
// series. Those are the last that was written, and all whose number has more files than the next.
func otherEnds(children []objstore.Object, latest objstore.Object) (ends []objstore.Object) {
	numbers, counts, newest := make([]int64, len(children)), map[int64]int{}, latest
	for i, child := range children {
		numbers[i] = versionOf(path.Base(child.Path))
		counts[numbers[i]]++
		if numbers[i] >= 0 && child.Modified.After(newest.Modified) {
			newest = child
		}
	}
	for i, n := range numbers {
		if n >= 0 && (counts[n] > counts[n+1] || children[i].Path == newest.Path) {
			ends = append(ends, children[i])
		}
	}
	return slices.DeleteFunc(ends, func(o objstore.Object) bool { return o.Path == latest.Path })
}

// checkSuccessors fails if one of some metadata files is of another table, and newer than the root.
// Neither can be preferred, since a failed attempt to create a table leaves such a file too.
func (r *root) checkSuccessors(ctx context.Context, files []objstore.Object) error {
	stamps, err := inParallel(ctx, files, r.stampOf)
	if err != nil {
		return err
	}
	for i, other := range stamps {
		if other.uuid != r.UUID && other.updated > r.Updated {
			return pgerror.New(pgerror.DataCorrupted,
				"file \"%s\" has the highest number, but file \"%s\" is of a newer table", r.path, files[i].Path).
				WithHint("Remove the metadata files of the table that is gone, or give one file as the location.")
		}
	}
	return nil
}

// stampOf returns the zero value for a file that a failed commit has left torn, or that is gone.
func (r *root) stampOf(ctx context.Context, file objstore.Object) (stamp, error) {
	return r.format.stamps.Get(ctx, r.keyOfListed(file), func(ctx context.Context) (stamp, error) {
		switch m, err := r.readMetadata(ctx, file.Path); {
		case err == nil:
			return stamp{m.UUID, m.Updated}, nil
		case pgerror.CodeOf(err) == pgerror.DataCorrupted || pgerror.CodeOf(err) == pgerror.UndefinedFile:
			return stamp{}, nil
		default:
			return stamp{}, err
		}
	})
}
