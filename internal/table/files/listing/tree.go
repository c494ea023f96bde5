package listing

import (
	"context"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/objstore"
)

// tree is a store that answers for all the folders below one from a single
// listing, which takes far fewer requests.
type tree struct {
	objstore.Store
	lister  objstore.TreeLister
	root    string // with its slash; empty until a folder is listed
	objects []objstore.Object
}

func treeOf(store objstore.Store) objstore.Store {
	if lister, ok := store.(objstore.TreeLister); ok {
		return &tree{Store: store, lister: lister}
	}
	return store
}

func (t *tree) List(ctx context.Context, req objstore.ListRequest) (children []objstore.Object, err error) {
	folder := objstore.Join(req.Path, "")
	if t.root == "" || !strings.HasPrefix(folder, t.root) {
		if t.objects, err = t.lister.ListTree(ctx, objstore.ListRequest{Path: req.Path}); err != nil {
			return nil, err
		}
		t.root = folder
	}
	from := func(path string) int {
		i, _ := slices.BinarySearchFunc(t.objects, path, func(o objstore.Object, path string) int { return strings.Compare(o.Path, path) })
		return i
	}
	for i := from(folder); i < len(t.objects) && strings.HasPrefix(t.objects[i].Path, folder); i++ {
		child := t.objects[i]
		// An empty name is no folder's: a key may have two slashes in a row.
		if name, _, nested := strings.Cut(child.Path[len(folder):], "/"); nested && name != "" {
			child = objstore.Object{Path: folder + name, Folder: true}
			i = from(child.Path+string('/'+1)) - 1
		}
		if child.Path > req.After {
			children = append(children, child)
		}
	}
	slices.SortFunc(children, func(a, b objstore.Object) int { return strings.Compare(a.Path, b.Path) })
	return children, nil
}
