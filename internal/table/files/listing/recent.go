package listing

import (
	"context"
	"time"
	"unsafe"

	"github.com/dfd-sql/dfd/internal/cache"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/objstore"
)

// Lister lists local files afresh each time, and remote ones every so often. It
// is safe for concurrent use.
type Lister struct {
	recent *cache.Cache[recentKey, recentListing]
	// whole has, for each location, the last listing that was seen to be one version.
	whole *cache.Cache[location, cache.Fingerprint]
}

// location stands for what is listed. Stores may confine a listing, so each has its own.
type location struct {
	stores *objstore.Resolver
	spec   cache.Fingerprint
}

func keyOf(spec table.Spec) location {
	var d cache.Digest
	d.Strings(spec.Format, spec.Location)
	d.Map(spec.Options)
	return location{stores: spec.Stores, spec: d.Sum()}
}

type recentKey struct {
	location
	refreshes, epoch int64
}

// recentListing is a listing, and when it was begun.
type recentListing struct {
	*Listing
	at time.Time
}

func (r recentListing) weight() int {
	weight := 256
	for _, o := range r.Objects {
		weight += int(unsafe.Sizeof(o)) + len(o.Path) + len(o.Version)
	}
	return weight
}

// NewLister returns a lister that has seen nothing yet.
func NewLister() *Lister {
	return &Lister{
		recent: cache.New[recentKey](32<<20, recentListing.weight),
		whole:  cache.New[location](1<<20, func(cache.Fingerprint) int { return 128 }),
	}
}

// List lists the location of a spec that has passed [Locate]. A recent listing
// answers only if it is of the same [table.Cache.ListingEpoch], and not with afresh.
func (ls *Lister) List(ctx context.Context, spec table.Spec, epoch int64, afresh bool) (*Listing, error) {
	return ls.listRecent(ctx, spec, epoch, afresh, ls.listWhole)
}

func (ls *Lister) listRecent(
	ctx context.Context, spec table.Spec, epoch int64, afresh bool,
	listNow func(context.Context, table.Spec) (*Listing, error),
) (*Listing, error) {
	if !table.IsRemote(spec.Location) {
		return listNow(ctx, spec)
	}
	lifetime, err := table.ListingLifetime(spec.Options)
	if err != nil {
		return nil, err
	}
	key := recentKey{location: keyOf(spec), refreshes: spec.Refreshes, epoch: epoch}
	list := func(ctx context.Context) (recentListing, error) {
		at := time.Now()
		l, err := listNow(ctx, spec)
		return recentListing{Listing: l, at: at}, err
	}
	oldest := time.Now().Add(-lifetime)
	if afresh {
		oldest = time.Now()
	}
	for {
		// This may join a listing that is under way, and was begun too long ago.
		recent, err := ls.recent.Get(ctx, key, list)
		if err != nil {
			return nil, err
		}
		stale := recent.at.Before(oldest)
		if stale || len(recent.Objects) == 0 {
			ls.recent.Forget(key)
		}
		if !stale {
			return recent.Listing, nil
		}
	}
}
