package listing

import (
	"context"
	"strings"

	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/objstore"
)

// ListPartition lists a location that a metastore has registered. As for Hive, every
// file that is not hidden is data, whatever its name, and a missing folder is empty.
func (ls *Lister) ListPartition(ctx context.Context, spec table.Spec, epoch int64) (*Listing, error) {
	spec.Format = "partition" // which no other listing of the location has in its key
	return ls.listRecent(ctx, spec, epoch, false, everyFile)
}

func everyFile(ctx context.Context, spec table.Spec) (*Listing, error) {
	store, err := spec.Stores.Resolve(ctx, objstore.ResolveRequest{Location: spec.Location, Options: spec.Options})
	if err != nil {
		return nil, err
	}
	l := &Listing{Store: treeOf(store), Root: spec.Location}
	err = l.walk(ctx, spec.Location)
	l.Store = store
	if len(l.Objects) == 0 && !strings.HasSuffix(spec.Location, "/") {
		// Glue's crawlers also register single files.
		file, statErr := store.Stat(ctx, objstore.StatRequest{Path: spec.Location})
		if statErr == nil && file.Size > 0 {
			l.Objects, err = []objstore.Object{file}, nil
		}
	}
	return l, err
}
