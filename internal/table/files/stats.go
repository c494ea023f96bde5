package files

import (
	"context"
	"math"
	"sync"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

type lazyStats struct {
	mu    sync.Mutex
	done  bool
	stats plan.FieldStats
}

func (t *table) Stats(ctx context.Context, field int) plan.FieldStats {
	lazy := &t.stats[field]
	lazy.mu.Lock()
	defer lazy.mu.Unlock()
	if !lazy.done {
		s := t.summarise(field)
		// A file that cannot be sampled is reported by the scan that meets it.
		if drawn, err := t.sample(ctx, field); err == nil && drawn.values.Len() > 0 {
			s.Sample, s.Distinct = drawn.values, s.distinct(t.source.Types[field], drawn)
		}
		lazy.stats, lazy.done = s.FieldStats, ctx.Err() == nil
	}
	return lazy.stats
}

// summary is what the footers say of a field.
type summary struct {
	plan.FieldStats
	rows float64
	// The part with the greatest count of distinct values has so many in so many rows.
	mostDistinct, mostDistinctRows float64
	counted                        bool // every part has such a count
	// clustered says that most parts start where the one before ends, or later.
	clustered bool
}

func (t *table) summarise(field int) summary {
	s, fieldType := summary{rows: t.Rows(), counted: true}, t.source.Types[field]
	s.NotNull = true
	ascents, unranged, previous := 0, false, types.Null
	for _, p := range t.pieces {
		part := p.File.stats(p.Part, field, fieldType)
		s.NotNull = s.NotNull && part.NoNulls
		if part.OnlyNulls {
			continue
		}
		if s.counted = s.counted && part.Distinct > 0; float64(part.Distinct) > s.mostDistinct {
			s.mostDistinct, s.mostDistinctRows = float64(part.Distinct), float64(p.rows())
		}
		if unranged = unranged || !part.HasRange; unranged {
			continue
		}
		if !s.HasRange || types.Compare(fieldType, part.Min, s.Min) < 0 {
			s.Min = part.Min
		}
		if !s.HasRange || types.Compare(fieldType, part.Max, s.Max) > 0 {
			s.Max = part.Max
		}
		if s.HasRange && types.Compare(fieldType, part.Min, previous) >= 0 && part.Max != previous {
			ascents++
		}
		s.HasRange, previous = true, part.Max
	}
	s.HasRange = s.HasRange && !unranged
	s.clustered = ascents > 0 && 2*ascents >= len(t.pieces)-1
	return s
}

// distinct estimates the number of different values.
func (s *summary) distinct(t types.Type, drawn *sample) float64 {
	var counts [3]float64 // of the values seen once and twice
	seen, values := map[types.Value]int{}, 0.0
	for i := range drawn.values.Len() {
		if v := drawn.values.Value(i); !v.Null {
			seen[v]++
			values++
		}
	}
	for _, n := range seen {
		if n < len(counts) {
			counts[n]++
		}
	}
	least := max(float64(len(seen)), s.mostDistinct)
	if float64(drawn.values.Len()) >= s.rows {
		return least
	}
	// A run of equal values is one draw from the population, and a NULL is none.
	drawsPerRow := values / float64(drawn.values.Len()) * drawn.changeRate
	most, draws := s.rows*drawsPerRow, s.mostDistinctRows*drawsPerRow
	if layout := t.Layout(); s.HasRange && (layout == types.LayoutInt32 || layout == types.LayoutInt64) {
		most = min(most, float64(s.Max.N)-float64(s.Min.N)+1)
	}
	estimate := most
	switch {
	case s.counted && s.clustered:
		estimate = s.mostDistinct * s.rows / s.mostDistinctRows
	case s.counted && s.mostDistinct < draws/2: // nearer, the result would swing with any error in draws
		estimate = population(s.mostDistinct, draws)
	case values-float64(len(seen)) > 2:
		// Chao's estimator: the values seen once and twice tell of those never seen.
		estimate = float64(len(seen)) + counts[1]*(counts[1]-1)/(2*(counts[2]+1))
		if s.clustered {
			estimate *= s.rows / drawn.coveredRows
		}
	}
	return math.Round(max(min(estimate, most), least))
}

// population returns how many equally likely values there must be for so many
// draws to be expected to show so many distinct ones.
func population(distinct, draws float64) float64 {
	low, high := distinct, distinct*draws
	for range 40 {
		if n := math.Sqrt(low * high); -n*math.Expm1(-draws/n) < distinct {
			low = n
		} else {
			high = n
		}
	}
	return low
}
