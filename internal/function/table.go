package function

import (
	"iter"
	"maps"
	"slices"

	"github.com/dfd-sql/dfd/internal/types"
)

// CastContext says where a cast may be applied unasked.
type CastContext uint8

// The contexts, from the most freely applied.
const (
	Implicit   CastContext = iota // to make a call or a comparison fit
	Assignment                    // to store a value in a column
	Explicit                      // only when the query spells it out
)

// CastName is the Name of every cast's Func.
const CastName = "cast"

// Cast converts from the kind of Func.Args[0] to the kind of Func.Result, in
// whichever forms the Call names, and fits the value to the result's modifier.
// A cast from a kind to itself only changes form or modifier.
type Cast struct {
	Context CastContext
	Func    *Func
}

// Table holds the functions and casts that an engine knows. It does not change
// once queries run.
type Table struct {
	byName map[string][]*Func
	casts  map[[2]types.Kind]Cast
}

// NewTable returns a table of the given functions and casts.
func NewTable(funcs []*Func, casts []Cast) *Table {
	t := &Table{byName: map[string][]*Func{}, casts: map[[2]types.Kind]Cast{}}
	for _, f := range funcs {
		t.byName[f.Name] = append(t.byName[f.Name], f)
	}
	for _, c := range casts {
		t.casts[[2]types.Kind{c.Func.Args[0].Kind, c.Func.Result.Kind}] = c
	}
	return t
}

// With returns a table that has funcs as well as all that t has.
func (t *Table) With(funcs []*Func) *Table {
	return NewTable(append(slices.Collect(t.All()), funcs...), slices.Collect(maps.Values(t.casts)))
}

// Named returns the overloads of a function or operator.
func (t *Table) Named(name string) []*Func { return t.byName[name] }

// All yields every function, by name.
func (t *Table) All() iter.Seq[*Func] {
	return func(yield func(*Func) bool) {
		for _, name := range slices.Sorted(maps.Keys(t.byName)) {
			for _, f := range t.byName[name] {
				if !yield(f) {
					return
				}
			}
		}
	}
}

// Cast returns the conversion between two types, if there is one. The answer
// depends on the types alone, so a plan need not carry it.
func (t *Table) Cast(from, to types.Type) (Cast, bool) {
	if c, ok := t.casts[[2]types.Kind{from.Kind, to.Kind}]; ok {
		return c, true
	}
	return t.derivedCast(from, to)
}
