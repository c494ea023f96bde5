// Package immutable provides an ordered map whose versions share structure, so
// that keeping a snapshot is free and a change costs only a logarithm.
package immutable

import (
	"cmp"
	"iter"

	"github.com/google/btree"
)

// Map never changes, so any number of goroutines can read it and derive others
// from it. The zero value is empty.
type Map[K cmp.Ordered, V any] struct{ tree *btree.BTreeG[entry[K, V]] }

type entry[K cmp.Ordered, V any] struct {
	key   K
	value V
}

// degree is small because every change copies a node on each level.
const degree = 8

// fork returns a tree that copies the nodes of m as it changes them.
func (m Map[K, V]) fork() *btree.BTreeG[entry[K, V]] {
	if m.tree == nil {
		return btree.NewWithFreeListG(degree, func(a, b entry[K, V]) bool { return a.key < b.key }, btree.NewFreeListG[entry[K, V]](0))
	}
	header := *m.tree // Clone writes to its receiver
	return header.Clone()
}

// With returns m with key set to value.
func (m Map[K, V]) With(key K, value V) Map[K, V] {
	tree := m.fork()
	tree.ReplaceOrInsert(entry[K, V]{key, value})
	return Map[K, V]{tree}
}

// Without returns m without key.
func (m Map[K, V]) Without(key K) Map[K, V] {
	if !m.Has(key) {
		return m
	}
	tree := m.fork()
	tree.Delete(entry[K, V]{key: key})
	return Map[K, V]{tree}
}

// Len returns the number of keys.
func (m Map[K, V]) Len() int {
	if m.tree == nil {
		return 0
	}
	return m.tree.Len()
}

// Has reports whether key is set.
func (m Map[K, V]) Has(key K) bool { return m.tree != nil && m.tree.Has(entry[K, V]{key: key}) }

// Get returns the value of key, or the zero value.
func (m Map[K, V]) Get(key K) V {
	var found entry[K, V]
	if m.tree != nil {
		found, _ = m.tree.Get(entry[K, V]{key: key})
	}
	return found.value
}

// Floor returns the value of the greatest key that is not above key, or the zero value.
func (m Map[K, V]) Floor(key K) (value V) {
	if m.tree != nil {
		m.tree.DescendLessOrEqual(entry[K, V]{key: key}, func(e entry[K, V]) bool {
			value = e.value
			return false
		})
	}
	return value
}

// All yields the entries in ascending order.
func (m Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		if m.tree != nil {
			m.tree.Ascend(func(e entry[K, V]) bool { return yield(e.key, e.value) })
		}
	}
}

// From is like All, but starts at the first key that is not below key.
func (m Map[K, V]) From(key K) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		if m.tree != nil {
			m.tree.AscendGreaterOrEqual(entry[K, V]{key: key}, func(e entry[K, V]) bool { return yield(e.key, e.value) })
		}
	}
}

// Values yields the values in the order of their keys.
func (m Map[K, V]) Values() iter.Seq[V] {
	return func(yield func(V) bool) {
		m.All()(func(_ K, value V) bool { return yield(value) })
	}
}
