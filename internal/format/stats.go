package format

import (
	"math"
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// Stats is what a file says of some rows of a column, as far as that can be
// trusted. The zero value says nothing.
type Stats struct {
	NoNulls, OnlyNulls bool
	// HasRange says that every value lies between Min and Max, which need not
	// occur themselves. With MaybeNaN, there may be NaNs besides.
	HasRange, MaybeNaN bool
	Min, Max           types.Value
	// Distinct estimates the number of different values, and is 0 if unknown.
	Distinct int64
}

// StatsOf returns the statistics of a column that holds only v.
func StatsOf(t types.Type, v types.Value) Stats {
	return Stats{NoNulls: !v.Null, OnlyNulls: v.Null, HasRange: !v.Null && t.Comparable(), Min: v, Max: v, Distinct: 1}
}

// Admits reports whether a row might satisfy b. Both are in type t.
func (s *Stats) Admits(t types.Type, b *plan.Bound) bool {
	if s.OnlyNulls || !s.HasRange {
		return !s.OnlyNulls
	}
	most := s.Max
	if s.MaybeNaN {
		most = types.FloatValue(math.NaN())
	}
	overlaps := func(from, to types.Value) bool {
		return (from.Null || types.Compare(t, from, most) <= 0) && (to.Null || types.Compare(t, to, s.Min) >= 0)
	}
	return overlaps(b.Min, b.Max) &&
		(len(b.Values) == 0 || slices.ContainsFunc(b.Values, func(v types.Value) bool { return overlaps(v, v) }))
}
