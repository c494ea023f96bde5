// Package plan is the language in which the binder, the planner, the
// distributor and the engine talk: trees of relational nodes and expressions.
//
// Plans are plain data, and are never changed once built: a rewrite makes a new
// node and shares what is below it. A plan is a tree, so one node never appears
// in it twice; work that is used twice is a [With].
//
// A column is known by an ID that is unique in the whole plan, never by
// position or name, so nodes can be moved without renumbering anything. One
// node defines each ID, and the nodes above pass it on. Most nodes take their
// operands as columns, and leave computing them to a [Project] below.
//
// Each node says in one method where its inputs, expressions and columns are, and in
// another what its [Traits] are. [Walk], [Copy], [Rename] and the Map functions work
// from the first. Rules work from the second wherever they have no case for a node.
package plan

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/dfd-sql/dfd/internal/types"
)

// ColumnID identifies a column within one plan. Zero is no column.
type ColumnID int32

// Column is a column of a node's output.
type Column struct {
	ID ColumnID
	// Name is for people who read the plan.
	Name string
	T    types.Type
}

// Ref returns the expression that reads c.
func (c Column) Ref() *Ref { return &Ref{c} }

// IDs numbers the columns and shared subplans of one plan.
type IDs struct{ Last int32 }

// Column returns a new column.
func (ids *IDs) Column(name string, t types.Type) Column {
	return Column{ID: ColumnID(ids.Next()), Name: name, T: t}
}

// Next returns a number that nothing else in the plan has.
func (ids *IDs) Next() int32 {
	ids.Last++
	return ids.Last
}

// Query is a whole plan.
type Query struct {
	// Root yields the result's columns, in order. One may appear more than once.
	Root Node
	IDs  IDs
}

// TypesOf returns the type of each column.
func TypesOf(columns []Column) []types.Type {
	ts := make([]types.Type, len(columns))
	for i, c := range columns {
		ts[i] = c.T
	}
	return ts
}

// IndexOf returns the position of the column id among columns, or -1.
func IndexOf(columns []Column, id ColumnID) int {
	return slices.IndexFunc(columns, func(c Column) bool { return c.ID == id })
}

// Positions returns where each of wanted is among columns.
func Positions(columns, wanted []Column) []int {
	positions := make([]int, len(wanted))
	for i, c := range wanted {
		positions[i] = IndexOf(columns, c.ID)
	}
	return positions
}

// ColumnSet is a set of columns. The zero value is empty. Add changes a set in
// place, so it is only for sets that the caller made.
type ColumnSet struct{ words []uint64 }

// SetOf returns the set of the given columns.
func SetOf(columns ...Column) ColumnSet {
	if len(columns) == 0 {
		return ColumnSet{}
	}
	var last ColumnID
	for i := range columns {
		last = max(last, columns[i].ID)
	}
	s := ColumnSet{make([]uint64, last/64+1)}
	for i := range columns {
		s.Add(columns[i].ID)
	}
	return s
}

// Add puts id in the set.
func (s *ColumnSet) Add(id ColumnID) {
	if missing := int(id/64) + 1 - len(s.words); missing > 0 {
		s.words = append(s.words, make([]uint64, missing)...)
	}
	s.words[id/64] |= 1 << (id % 64)
}

// Has reports whether id is in the set.
func (s ColumnSet) Has(id ColumnID) bool { return s.word(int(id/64))>>(id%64)&1 != 0 }

func (s ColumnSet) word(i int) uint64 {
	if i < len(s.words) {
		return s.words[i]
	}
	return 0
}

// Len returns the number of columns.
func (s ColumnSet) Len() int {
	n := 0
	for _, w := range s.words {
		n += bits.OnesCount64(w)
	}
	return n
}

// Empty reports whether the set has no column.
func (s ColumnSet) Empty() bool { return !s.Intersects(s) }

// Intersects reports whether the sets share a column.
func (s ColumnSet) Intersects(t ColumnSet) bool {
	for i, w := range s.words {
		if w&t.word(i) != 0 {
			return true
		}
	}
	return false
}

// SubsetOf reports whether every column of s is in t.
func (s ColumnSet) SubsetOf(t ColumnSet) bool {
	for i, w := range s.words {
		if w&^t.word(i) != 0 {
			return false
		}
	}
	return true
}

// Union returns the columns that are in either set.
func (s ColumnSet) Union(t ColumnSet) ColumnSet {
	words := make([]uint64, max(len(s.words), len(t.words)))
	for i := range words {
		words[i] = s.word(i) | t.word(i)
	}
	return ColumnSet{words}
}

// Minus returns the columns of s that are not in t.
func (s ColumnSet) Minus(t ColumnSet) ColumnSet {
	words := make([]uint64, len(s.words))
	for i, w := range s.words {
		words[i] = w &^ t.word(i)
	}
	return ColumnSet{words}
}

// All yields the columns in ascending order.
func (s ColumnSet) All() iter.Seq[ColumnID] {
	return func(yield func(ColumnID) bool) {
		for i, w := range s.words {
			for ; w != 0; w &= w - 1 {
				if !yield(ColumnID(i*64 + bits.TrailingZeros64(w))) {
					return
				}
			}
		}
	}
}

// Pick returns those of columns that are in the set, in their order.
func (s ColumnSet) Pick(columns []Column) []Column {
	var picked []Column
	for _, c := range columns {
		if s.Has(c.ID) {
			picked = append(picked, c)
		}
	}
	return picked
}
