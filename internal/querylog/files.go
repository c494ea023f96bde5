package querylog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/dfd-sql/dfd/objstore"
)

// grace is how long a file stays after it has ceased to count, for the queries that had listed it.
const grace = 10 * time.Minute

// file is what the name of one of the log's files says.
type file struct {
	// run names one run of one node, which numbers its entries. The file has those from first up to end.
	run        string
	first, end int64
	// expires is in seconds since 1970.
	expires int64

	object objstore.Object
}

func (f file) name() string {
	return fmt.Sprintf("%s-%d-%d-%d.parquet", f.run, f.first, f.end, f.expires)
}

// fileOf undoes name. It reports false for an object that is not the log's.
func fileOf(object objstore.Object) (file, bool) {
	f := file{object: object}
	name := path.Base(object.Path)
	run, numbers, _ := strings.Cut(name, "-")
	f.run = run
	_, err := fmt.Sscanf(numbers, "%d-%d-%d.parquet", &f.first, &f.end, &f.expires)
	return f, err == nil && f.name() == name
}

// classify returns the files that hold each entry once, and those that nobody can still be reading.
func classify(objects []objstore.Object, now time.Time) (current, garbage []file) {
	var files []file
	for _, object := range objects {
		if f, ok := fileOf(object); ok {
			files = append(files, f)
		}
	}
	// A merged file comes right before those that it replaces.
	slices.SortFunc(files, func(a, b file) int {
		return cmp.Or(cmp.Compare(a.run, b.run), cmp.Compare(a.first, b.first), cmp.Compare(b.end, a.end),
			cmp.Compare(b.expires, a.expires))
	})
	var widest file
	for _, f := range files {
		ceased := time.Unix(f.expires, 0)
		if f.run != widest.run || f.end > widest.end {
			widest = f
		} else if widest.object.Modified.Before(ceased) {
			ceased = widest.object.Modified
		}
		switch {
		case now.Sub(ceased) > grace:
			garbage = append(garbage, f)
		case f == widest && now.Before(ceased):
			current = append(current, f)
		}
	}
	return current, garbage
}

func (l *Log) list(ctx context.Context) (current, garbage []file, err error) {
	objects, err := l.store.List(ctx, objstore.ListRequest{Path: l.folder})
	current, garbage = classify(objects, time.Now())
	return current, garbage, err
}

// sweep deletes the files of any node that have expired or been merged.
func (l *Log) sweep(ctx context.Context) error {
	_, garbage, err := l.list(ctx)
	for _, f := range garbage {
		err = errors.Join(err, l.store.Delete(ctx, objstore.DeleteRequest{Path: f.object.Path}))
	}
	return err
}
