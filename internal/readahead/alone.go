package readahead

import (
	"context"

	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/objstore"
)

// aloneMemory is a pool in which a batch has room for one stream.
const aloneMemory = 256 << 20

// OpenAlone opens an object outside any query's account. If it is remote, reads
// that follow each other are fetched ahead.
func OpenAlone(ctx context.Context, store objstore.Store, req objstore.OpenRequest) (objstore.Reader, error) {
	object, err := store.Open(ctx, req)
	if err != nil || objstore.Scheme(req.Path) == "" {
		return object, err
	}
	b := NewBatch(ctx, memory.NewPool(aloneMemory).Open())
	f := &File{batch: b, size: object.Size(), opened: object, object: func() (objstore.Reader, error) { return object, nil }}
	f.cached, _ = object.(cachedReader)
	b.files[req.Path] = f
	return alone{f}, nil
}

// alone is the only file of its batch.
type alone struct{ *File }

func (f alone) Close() error {
	f.batch.Close()
	return nil
}
