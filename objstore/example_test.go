package objstore_test

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/internal/exampledb"
	"github.com/dfd-sql/dfd/objstore"
)

// notes is a store of a few texts, by path.
type notes struct {
	objstore.ReadOnly
	texts map[string]string
}

func (n notes) Stat(_ context.Context, req objstore.StatRequest) (objstore.Object, error) {
	text, found := n.texts[req.Path]
	if !found {
		return objstore.Object{}, fmt.Errorf("%s: %w", req.Path, fs.ErrNotExist)
	}
	return objstore.Object{Path: req.Path, Size: int64(len(text)), Version: "1"}, nil
}

func (notes) List(context.Context, objstore.ListRequest) ([]objstore.Object, error) { return nil, nil }

func (n notes) Open(_ context.Context, req objstore.OpenRequest) (objstore.Reader, error) {
	return note{strings.NewReader(n.texts[req.Path])}, nil
}

type note struct{ *strings.Reader }

func (note) Close() error { return nil }

func Example() {
	store := notes{texts: map[string]string{"notes://home/costs.csv": "item,cost\ntea,3\nrice,4\n"}}
	connect := func(context.Context, objstore.ResolveRequest) (objstore.Store, error) { return store, nil }

	exampledb.Print(dfd.Options{Stores: map[string]objstore.Connector{"notes": connect}},
		"SELECT sum(cost) FROM 'notes://home/costs.csv'",
		"COPY (SELECT 1) TO 'notes://home/new.csv'")
	// Output:
	// [["7"]]
	// cannot write "notes://home/new.csv": its store is read-only
}
