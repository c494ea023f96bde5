package dfd

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"strings"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// secretFile is the name of the nodes' secret in the warehouse.
const secretFile = "secret"

// Secret returns a random text that all the nodes of the warehouse share, with
// which they can keep everybody else out of their traffic. The first node to ask
// makes it. Whoever can read the warehouse can learn it.
func (n NodeInfo) Secret(ctx context.Context) (string, error) {
	root, err := objstore.Absolute(n.warehouse)
	if err != nil {
		return "", err
	}
	store, err := n.stores.Resolve(ctx, objstore.ResolveRequest{Location: root})
	if err != nil {
		return "", err
	}
	path, fresh := objstore.Join(root, secretFile), rand.Text()+rand.Text()
	// Of the nodes that start together, one wins, and all read what it wrote.
	err = store.Put(ctx, objstore.PutRequest{Path: path, Data: []byte(fresh + "\n"), IfAbsent: true, Private: true})
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	stored, err := objstore.Get(ctx, store, path)
	if err != nil {
		return "", err
	}
	secret := strings.TrimSpace(string(stored))
	if len(secret) < len(fresh) {
		return "", pgerror.New(pgerror.DataCorrupted, "the nodes' secret in \"%s\" is too short", path).
			WithHint("Stop all the nodes and delete the file. The first to start makes another.")
	}
	return secret, nil
}
