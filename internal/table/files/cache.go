package files

import (
	"container/list"
	"encoding/binary"
	"maps"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
)

// cache keeps the values that were used last, up to a budget of bytes. It
// keeps the newest whatever its size.
type cache[K comparable, V any] struct {
	mu      sync.Mutex
	spare   int
	entries map[K]*list.Element
	order   list.List // of cacheEntry, the last used first
}

type cacheEntry[K, V any] struct {
	key    K
	value  V
	weight int
}

func newCache[K comparable, V any](budget int) *cache[K, V] {
	return &cache[K, V]{spare: budget, entries: map[K]*list.Element{}}
}

func (c *cache[K, V]) get(key K) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries[key]
	if !ok {
		return value, false
	}
	c.order.MoveToFront(e)
	return e.Value.(cacheEntry[K, V]).value, true
}

func (c *cache[K, V]) put(key K, value V, weight int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.entries[key]; old != nil {
		c.spare += c.order.Remove(old).(cacheEntry[K, V]).weight
	}
	c.entries[key] = c.order.PushFront(cacheEntry[K, V]{key, value, weight})
	for c.spare -= weight; c.spare < 0 && c.order.Len() > 1; {
		oldest := c.order.Remove(c.order.Back()).(cacheEntry[K, V])
		delete(c.entries, oldest.key)
		c.spare += oldest.weight
	}
}

// objectKey names one version of a file, as one format sees it.
type objectKey struct {
	format, options, path, version string
	size                           int64
}

// fingerprint stands for all that a table is made from.
type fingerprint = xxh3.Uint128

// digest is the input of a fingerprint.
type digest []byte

func (d *digest) ints(values ...int64) {
	for _, n := range values {
		*d = binary.AppendVarint(*d, n)
	}
}

func (d *digest) strings(values ...string) {
	for _, s := range values {
		d.ints(int64(len(s)))
		*d = append(*d, s...)
	}
}

func (d *digest) flags(values ...bool) {
	for _, b := range values {
		d.ints(types.BoolValue(b).N)
	}
}

func (d *digest) field(name string, t types.Type) {
	d.strings(name)
	d.ints(int64(t.OID()), int64(t.Mod), int64(t.Digits), int64(t.Scale))
}

func (d *digest) options(options map[string]string) {
	d.ints(int64(len(options)))
	for _, name := range slices.Sorted(maps.Keys(options)) {
		d.strings(name, options[name])
	}
}

func (d *digest) object(o *objstore.Object) {
	d.strings(o.Path, o.Version)
	d.ints(o.Size)
}

func fingerprintSpec(spec Spec, found *listing) fingerprint {
	d := make(digest, 0, 1024)
	d.strings(found.format, spec.Location)
	d.strings(found.leftOut...)
	d.flags(spec.WithFileColumn, spec.Declared, spec.Columns == nil)
	d.options(spec.Options)
	d.ints(int64(len(spec.Columns)))
	for _, c := range spec.Columns {
		d.field(c.Name, c.Type)
	}
	for i := range found.objects {
		d.object(&found.objects[i])
	}
	return xxh3.Hash128(d)
}
