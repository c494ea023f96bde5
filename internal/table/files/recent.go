package files

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// listingOption gives the seconds for which a remote listing is used again.
	listingOption = "listing_seconds"
	listingTime   = 30 * time.Second
)

// recentListing is a listing, and when it was begun.
type recentListing struct {
	*listing
	at time.Time
}

// listRecent lists a location, unless it is remote and was listed a moment ago.
// With afresh, it lists regardless.
func (o *Opener) listRecent(ctx context.Context, spec Spec, afresh bool) (*listing, error) {
	if !isRemote(spec.Location) {
		return o.listWhole(ctx, spec)
	}
	lifetime := listingTime
	if text, given := spec.Options[listingOption]; given {
		seconds, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, pgerror.New(pgerror.InvalidParameterValue, "option \"%s\" must be a whole number, not \"%s\"", listingOption, text)
		}
		lifetime = time.Duration(seconds) * time.Second
	}
	var d digest
	d.strings(spec.Format, spec.Location)
	d.options(spec.Options)
	d.ints(spec.Refreshes, o.forgotten.Load())
	key, now := xxh3.Hash128(d), o.now()
	if recent, ok := o.listings.get(key); ok && !afresh && now.Sub(recent.at) < lifetime {
		return recent.listing, nil
	}
	l, err := o.listWhole(ctx, spec)
	if err == nil && len(l.objects) > 0 {
		weight := 256
		for i := range l.objects {
			weight += int(unsafe.Sizeof(l.objects[i])) + len(l.objects[i].Path) + len(l.objects[i].Version)
		}
		o.listings.put(key, recentListing{l, now}, weight)
	}
	return l, err
}

// ForgetListings makes the next statement list remote locations afresh. It is
// for when this node has written to one, or has found a listing out of date.
func (o *Opener) ForgetListings() { o.forgotten.Add(1) }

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
