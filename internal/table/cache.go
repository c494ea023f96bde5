package table

import (
	"context"
	"maps"
	"strings"
	"sync/atomic"

	"github.com/dfd-sql/dfd/internal/cache"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
)

// The budgets of a node's caches, in bytes.
const (
	footerBudget   = 128 << 20
	estimateBudget = 64 << 20
)

// Cache is what a node remembers of files between statements: their footers, and
// the estimates made from them. It is safe for concurrent use.
type Cache struct {
	slots     Slots
	footers   *cache.Cache[footerKey, cachedFooter]
	estimates *cache.Cache[estimateKey, plan.FieldStats]
	epoch     atomic.Int64
}

// Slots are a node's thread slots, which bound how much of its work runs at once.
type Slots interface {
	// Acquire waits for a slot, or returns the cause of ctx.
	Acquire(ctx context.Context) error
	Release()
}

// NewCache returns an empty cache, which holds a slot for as long as it computes
// over a text file. A node has one. If slots is nil, nothing bounds that work.
func NewCache(slots Slots) *Cache {
	if slots == nil {
		slots = endlessSlots{}
	}
	return &Cache{
		slots:     slots,
		footers:   cache.New[footerKey](footerBudget, cachedFooter.weight),
		estimates: cache.New[estimateKey](estimateBudget, weighEstimate),
	}
}

type endlessSlots struct{}

func (endlessSlots) Acquire(context.Context) error { return nil }
func (endlessSlots) Release()                      {}

// ForgetListings makes the next statement list remote locations afresh. It is
// for when this node has written to one, or has found a listing out of date.
func (c *Cache) ForgetListings() { c.epoch.Add(1) }

// ListingEpoch counts the calls of ForgetListings. A format that keeps listings
// uses none from an earlier epoch.
func (c *Cache) ListingEpoch() int64 { return c.epoch.Load() }

type cacheKey struct{}

// WithCache returns a context that carries a node's cache through the public
// interfaces, which have no place for it.
func WithCache(ctx context.Context, c *Cache) context.Context {
	return context.WithValue(ctx, cacheKey{}, c)
}

// CacheOf returns the cache that a context carries, or else an empty one.
func CacheOf(ctx context.Context) *Cache {
	if c, ok := ctx.Value(cacheKey{}).(*Cache); ok {
		return c
	}
	return NewCache(nil)
}

// Link gives the cache to a source that has just arrived from another node. It
// leaves any other kind of source alone.
func (c *Cache) Link(source plan.Source) {
	if s, ok := source.(*Source); ok {
		s.cache = c
	}
}

func weighEstimate(stats plan.FieldStats) int {
	weight := 256 + len(stats.Min.S) + len(stats.Max.S)
	if stats.Sample != nil {
		weight += len(stats.Sample.Raw()) + len(stats.Sample.Nulls)
		for _, buffer := range stats.Sample.Buffers {
			weight += cap(buffer)
		}
	}
	return weight
}

// DigestField adds a column's name and type to a cache's key.
func DigestField(d *cache.Digest, name string, t types.Type) {
	d.Strings(name)
	d.Ints(int64(t.OID()), int64(t.Mod), int64(t.Digits), int64(t.Scale))
	if definition := t.Element().Definition(); definition != nil {
		d.Strings(definition.Labels...)
		for _, number := range definition.Numbers {
			d.Ints(int64(number))
		}
	}
	for _, field := range t.Element().Fields() {
		DigestField(d, field.Name, field.Type)
	}
	if t.IsNested() {
		d.Ints(int64(t.Form()), int64(len(t.Members())))
	}
	for _, member := range t.Members() {
		DigestField(d, member.Name, member.Type)
	}
}

// DigestOptions adds a table's options to a cache's key, without the credentials that a catalog keeps renewing.
func DigestOptions(d *cache.Digest, options map[string]string) {
	lasting := maps.Clone(options)
	maps.DeleteFunc(lasting, func(name, _ string) bool { return strings.HasPrefix(name, objstore.VendedPrefix) })
	d.Map(lasting)
}

// DigestObject adds one version of a file to a cache's key.
func DigestObject(d *cache.Digest, o objstore.Object) {
	d.Strings(o.Path, o.Version)
	d.Ints(o.Size)
}
