package dfd_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

const outageScheme = "outage://"

// outageStore is the disk under a scheme of its own. Once onPut is set, a put calls that and fails.
type outageStore struct {
	objstore.Disk
	onPut atomic.Pointer[func()]
}

func onDisk(path string) string { return strings.TrimPrefix(path, outageScheme) }

func (s *outageStore) Stat(ctx context.Context, req objstore.StatRequest) (objstore.Object, error) {
	return s.Disk.Stat(ctx, objstore.StatRequest{Path: onDisk(req.Path)})
}

func (s *outageStore) List(ctx context.Context, req objstore.ListRequest) ([]objstore.Object, error) {
	found, err := s.Disk.List(ctx, objstore.ListRequest{Path: onDisk(req.Path), After: onDisk(req.After)})
	for i := range found {
		found[i].Path = outageScheme + found[i].Path
	}
	return found, err
}

func (s *outageStore) Open(ctx context.Context, req objstore.OpenRequest) (objstore.Reader, error) {
	req.Path = onDisk(req.Path)
	return s.Disk.Open(ctx, req)
}

func (s *outageStore) Put(ctx context.Context, req objstore.PutRequest) error {
	if onPut := s.onPut.Load(); onPut != nil {
		(*onPut)()
		return errors.New("the store does not answer")
	}
	req.Path = onDisk(req.Path)
	return s.Disk.Put(ctx, req)
}

func TestACancelDoesNotHideThatACommitIsInDoubt(t *testing.T) {
	store := &outageStore{}
	engine := must(dfd.Open(t.Context(), dfd.Options{
		Warehouse: outageScheme + t.TempDir(),
		Stores: map[string]objstore.Connector{
			"outage": func(context.Context, objstore.ResolveRequest) (objstore.Store, error) { return store, nil },
		},
	}))
	t.Cleanup(func() { engine.Close() })
	s := connect(t, engine, dfd.SessionOptions{})
	must(s.Exec(t.Context(), "BEGIN; CREATE SCHEMA doubtful"))

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	store.onPut.Store(new(func() { cancel() }))
	defer store.onPut.Store(nil)
	if _, err := s.Exec(ctx, "COMMIT"); pgerror.CodeOf(err) != "40003" {
		t.Errorf("the commit ended with %v", err)
	}
}
