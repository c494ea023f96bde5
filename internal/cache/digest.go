package cache

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"
)

// Fingerprint is a short key that stands for a long list of values.
type Fingerprint = xxh3.Uint128

// Digest collects the values of a [Fingerprint]. The zero value has none.
type Digest struct{ data []byte }

// Ints adds integers.
func (d *Digest) Ints(values ...int64) {
	for _, n := range values {
		d.data = binary.AppendVarint(d.data, n)
	}
}

// Strings adds strings, each with its length.
func (d *Digest) Strings(values ...string) {
	for _, s := range values {
		d.Ints(int64(len(s)))
		d.data = append(d.data, s...)
	}
}

// Bools adds booleans.
func (d *Digest) Bools(values ...bool) {
	for _, b := range values {
		if b {
			d.Ints(1)
		} else {
			d.Ints(0)
		}
	}
}

// Map adds the entries of a map, in the order of their keys.
func (d *Digest) Map(entries map[string]string) {
	d.Ints(int64(len(entries)))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		d.Strings(key, entries[key])
	}
}

// Sum returns the fingerprint of all that was added.
func (d *Digest) Sum() Fingerprint { return xxh3.Hash128(d.data) }
