package objstore

import (
	"context"

	"github.com/dfd-sql/dfd/pgerror"
)

// ReadOnly is the writing half of a [Store] that cannot be written. Embed it,
// and only Stat, List and Open are left to implement.
type ReadOnly struct{}

// Create implements Store, by failing with 0A000.
func (ReadOnly) Create(_ context.Context, req CreateRequest) (Writer, error) {
	return nil, errReadOnly(req.Path)
}

// Put implements Store, by failing with 0A000.
func (ReadOnly) Put(_ context.Context, req PutRequest) error { return errReadOnly(req.Path) }

// Delete implements Store, by failing with 0A000.
func (ReadOnly) Delete(_ context.Context, req DeleteRequest) error { return errReadOnly(req.Path) }

func errReadOnly(path string) error {
	return pgerror.New(pgerror.FeatureNotSupported, "cannot write \"%s\": its store is read-only", Redact(path))
}
