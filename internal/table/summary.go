package table

import (
	"math"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// summary is what the statistics of some parts say of a field.
type summary struct {
	plan.FieldStats
	rows float64
	spread
}

// spread is how a field's values are spread over parts.
type spread struct {
	// The part with the greatest count of distinct values has so many in so many rows.
	mostDistinct, mostDistinctRows float64
	counted                        bool // every part has such a count
	// clustered says that most parts start where the one before ends, or later.
	clustered bool
}

func (t *Table) summarize(files []*DataFile, field int) (summary, error) {
	s, fieldType := summary{spread: spread{counted: true}}, t.fields[field].Type
	matcher := NewMatcher(t.def.Fields, t.def.ByName)
	all, previous := noRows, format.Stats{}
	parts, ascents := 0, 0
	for _, file := range files {
		header := headerOf(file)
		b, err := matcher.bind(&header)
		if err != nil {
			return s, err
		}
		for part := range partsOf(file) {
			stats := b.stats(part, field)
			all = union(fieldType, all, stats)
			parts++
			if stats.OnlyNulls {
				continue
			}
			s.counted = s.counted && stats.Distinct > 0
			if float64(stats.Distinct) > s.mostDistinct {
				s.mostDistinct, s.mostDistinctRows = float64(stats.Distinct), float64(guessRows(file))
				if part != nil {
					s.mostDistinctRows = float64(part.Rows)
				}
			}
			if all.HasRange && previous.HasRange && ascends(fieldType, previous, stats) {
				ascents++
			}
			previous = stats
		}
	}
	s.NotNull, s.HasRange, s.Min, s.Max = all.NoNulls, all.HasRange && !all.OnlyNulls, all.Min, all.Max
	s.clustered = ascents > 0 && 2*ascents >= parts-1
	s.Clustered = s.clustered
	return s, nil
}

func ascends(t types.Type, previous, next format.Stats) bool {
	return types.Compare(t, next.Min, previous.Max) >= 0 && next.Max != previous.Max
}

// mostValues returns how many different values so many rows can have, within the field's range.
func (s *summary) mostValues(t types.Type, rows float64) float64 {
	if layout := t.Layout(); s.HasRange && (layout == types.LayoutInt32 || layout == types.LayoutInt64) {
		return min(rows, float64(s.Max.N)-float64(s.Min.N)+1)
	}
	return rows
}

// fromCounts estimates the number of different values from the parts' own
// counts, if they tell. A row is so many draws from those values.
func (s *summary) fromCounts(drawsPerRow float64) (float64, bool) {
	draws := s.mostDistinctRows * drawsPerRow
	switch {
	case !s.counted || s.mostDistinct == 0:
		return 0, false
	case s.clustered:
		return s.mostDistinct * s.rows / s.mostDistinctRows, true
	case s.mostDistinct < draws/2: // nearer, the result would swing with any error in draws
		return population(s.mostDistinct, draws), true
	}
	return 0, false
}

// distinctOfCounts estimates the number of different values with no sample.
func (s *summary) distinctOfCounts(t types.Type) float64 {
	most := s.mostValues(t, s.rows)
	if estimate, ok := s.fromCounts(1); ok {
		most = min(most, estimate)
	}
	return math.Round(max(most, s.mostDistinct))
}

// distinctOfSample estimates the number of different values.
func (s *summary) distinctOfSample(t types.Type, drawn *sample) float64 {
	var seen frequencies[types.Value]
	for i := range drawn.values.Len() {
		if v := drawn.values.Value(i); !v.Null {
			seen.add(v)
		}
	}
	least := max(seen.distinct(), s.mostDistinct)
	if float64(drawn.values.Len()) >= s.rows {
		return least
	}
	// A run of equal values is one draw from the population, and a NULL is none.
	drawsPerRow := seen.total / float64(drawn.values.Len()) * drawn.changeRate
	most := s.mostValues(t, s.rows*drawsPerRow)
	estimate, counted := s.fromCounts(drawsPerRow * seen.rareShare())
	switch {
	case counted:
	case !seen.repeats():
		estimate = most
	case s.clustered:
		estimate = seen.population(drawn.coveredRows*drawsPerRow) * (s.rows / drawn.coveredRows)
	default:
		estimate = seen.population(s.rows * drawsPerRow)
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
