// Package diskcache keeps what is read from remote stores on the local disk.
//
// An object is cached in pages, which are grouped into segments of one file each.
// A page's checksum covers its bytes, its position and the object's version. So a
// page that is damaged, half written or out of date is only a miss, nothing needs
// to be synced, and readers take no lock. Writers take turns, across processes, to
// keep the folder within its size; one that cannot write just does not cache.
//
// Having a page is no right to read it. Pages are served only under a lease, which
// says that the store has lately let this process read that version of the object
// with the same options. The lease also tells the version of a file that a table's
// metadata names only by its size.
//
// An object that is opened with no size, as a log's record is, may change in place.
// It is never cached.
package diskcache

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/dfd-sql/dfd/internal/cache"
	"github.com/dfd-sql/dfd/objstore"
)

const (
	// leaseTime is how long a store's consent to a read is taken to last.
	leaseTime   = 5 * time.Minute
	leaseBudget = 32 << 20
	leaseWeight = 200
)

// Cache is one process's use of a folder. It is safe for concurrent use.
type Cache struct {
	folder *folder
	leases *cache.Cache[digest, lease]
	now    func() time.Time
}

type lease struct {
	version string
	ends    time.Time
}

// digest is a key that nobody can make collide with another user's.
type digest [sha256.Size]byte

func digestOf(format string, values ...any) digest {
	return sha256.Sum256(fmt.Appendf(nil, format, values...))
}

// Open returns a cache of up to so many bytes, in a private folder that it makes
// in parent. It need not be closed.
func Open(parent string, size int64) (*Cache, error) {
	f, err := openFolder(parent, size)
	if err != nil {
		return nil, err
	}
	weigh := func(lease) int { return leaseWeight }
	return &Cache{folder: f, leases: cache.New[digest](leaseBudget, weigh), now: time.Now}, nil
}

// leased returns the version that a lease is for, or "" if there is none.
func (c *Cache) leased(key digest) string {
	if l, ok := c.leases.Lookup(key); ok && c.now().Before(l.ends) {
		return l.version
	}
	return ""
}

// remoteStore is a store that can be cached. Those of objstore's packages are.
type remoteStore interface {
	objstore.Store
	// Origin tells the store from any other at which the same path means another object.
	Origin() string
}

// remoteReader is what a remoteStore opens, with no request if it is told the size.
type remoteReader interface {
	objstore.Reader
	// ReadParts fills buffers with the consecutive bytes from an offset on, by one request.
	ReadParts(parts [][]byte, offset int64) error
	// Version returns that of the bytes that were read, or "" if they have none to trust.
	Version() string
}

// Wrap returns a connector whose stores read through the cache, if they are remote.
func (c *Cache) Wrap(connect objstore.Connector) objstore.Connector {
	return func(ctx context.Context, req objstore.ResolveRequest) (objstore.Store, error) {
		connected, err := connect(ctx, req)
		remote, ok := connected.(remoteStore)
		if err != nil || !ok {
			return connected, err
		}
		cached := store{Store: remote, cache: c, origin: remote.Origin(), options: req.Options}
		if lister, ok := connected.(objstore.TreeLister); ok {
			return treeStore{cached, lister}, nil
		}
		return cached, nil
	}
}

type store struct {
	objstore.Store
	cache   *Cache
	origin  string
	options map[string]string
}

type treeStore struct {
	store
	objstore.TreeLister
}

// Caches tells package readahead to ask a reader what it holds.
func (store) Caches() bool { return true }

func (s store) Open(ctx context.Context, req objstore.OpenRequest) (objstore.Reader, error) {
	opened, err := s.Store.Open(ctx, req)
	source, ok := opened.(remoteReader)
	if err != nil || !ok || req.Size == 0 {
		return opened, err
	}
	name := digestOf("%q %q %d", s.origin, req.Path, req.Size)
	return &reader{
		ctx: ctx, cache: s.cache, source: source, path: req.Path, name: name,
		leaseKey: digestOf("%x %q %q %q", name, req.Version, req.Lineage, s.options),
	}, nil
}
