// Package cache keeps values that are costly to make, within a budget of bytes.
//
// It is otter, set up in the one way that dfd uses it. Callers that want the
// same missing value share one load. If the caller that runs the load is
// cancelled, one of the others starts it again.
package cache

import (
	"context"

	"github.com/maypok86/otter/v2"
)

// Cache maps keys to values that nobody changes. It is safe for concurrent use.
type Cache[K comparable, V any] struct {
	entries entries
}

// entries hides otter's type parameters. If they showed, the compiler would
// instantiate all of otter again in each package that can reach a cache, for each
// kind of cache, which takes longer than all the rest of the build.
type entries interface {
	get(ctx context.Context, key any, load func(context.Context) (any, error)) (any, error)
	GetIfPresent(key any) (any, bool)
	Set(key, value any) (any, bool)
	Invalidate(key any) (any, bool)
	InvalidateAll()
}

type otterEntries struct{ *otter.Cache[any, any] }

//go:noinline
func newEntries(budget int, weigh func(any) int) entries {
	return otterEntries{otter.Must(&otter.Options[any, any]{
		MaximumWeight: uint64(budget),
		// The largest values cost the most to make again, so none is too large to keep.
		Weigher: func(_, value any) uint32 { return uint32(min(max(weigh(value), 1), budget/2)) },
		// Callers do the upkeep, so a cache has no goroutine and need not be closed.
		Executor: func(upkeep func()) { upkeep() },
	})}
}

func (e otterEntries) get(ctx context.Context, key any, load func(context.Context) (any, error)) (any, error) {
	loader := func(ctx context.Context, _ any) (any, error) { return load(ctx) }
	value, err := e.Get(ctx, key, otter.LoaderFunc[any, any](loader))
	if err != nil && ctx.Err() != nil {
		return value, context.Cause(ctx)
	}
	return value, err
}

// New returns a cache of about so many bytes, below 4 GB. weigh says how many a
// value keeps alive.
func New[K comparable, V any](budget int, weigh func(V) int) *Cache[K, V] {
	return &Cache[K, V]{entries: newEntries(budget, func(value any) int { return weigh(typed[V](value)) })}
}

// typed returns the zero V for a value that is missing.
func typed[V any](value any) V {
	v, _ := value.(V)
	return v
}

// Get returns the value of a key, which it loads if there is none. An error is not kept.
func (c *Cache[K, V]) Get(ctx context.Context, key K, load func(context.Context) (V, error)) (V, error) {
	value, err := c.entries.get(ctx, key, func(ctx context.Context) (any, error) { return load(ctx) })
	return typed[V](value), err
}

// Lookup returns the value of a key, if there is one. It waits for no load.
func (c *Cache[K, V]) Lookup(key K) (V, bool) {
	value, ok := c.entries.GetIfPresent(key)
	return typed[V](value), ok
}

// Put sets the value of a key.
func (c *Cache[K, V]) Put(key K, value V) { c.entries.Set(key, value) }

// Forget drops the value of a key. A load that is under way is not kept.
func (c *Cache[K, V]) Forget(key K) { c.entries.Invalidate(key) }

// Clear forgets every key.
func (c *Cache[K, V]) Clear() { c.entries.InvalidateAll() }
