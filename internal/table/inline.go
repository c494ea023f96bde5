package table

import (
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// inlineStats describes a field of some inline rows exactly.
func inlineStats(rows [][]types.Value, field int, t types.Type) plan.FieldStats {
	stats := plan.FieldStats{NotNull: true}
	ranged := t.Comparable() && !t.NeedsKey()
	seen := map[types.Value]struct{}{}
	for _, row := range rows {
		v := row[field]
		if v.Null {
			stats.NotNull = false
			continue
		}
		seen[v] = struct{}{}
		if ranged && (!stats.HasRange || types.Compare(t, v, stats.Min) < 0) {
			stats.Min = v
		}
		if ranged && (!stats.HasRange || types.Compare(t, v, stats.Max) > 0) {
			stats.Max = v
		}
		stats.HasRange = ranged
	}
	stats.Distinct = float64(len(seen))
	if n := min(len(rows), sampleRows); n > 0 {
		values := make([]types.Value, n)
		for i := range values {
			values[i] = rows[i*len(rows)/n][field]
		}
		stats.Sample = vector.Of(t, values...)
	}
	return stats
}

// combine describes two sets of rows as one, keeping the sample of the larger.
func combine(t types.Type, larger, smaller plan.FieldStats) plan.FieldStats {
	larger.NotNull = larger.NotNull && smaller.NotNull
	larger.Distinct = max(larger.Distinct, smaller.Distinct)
	if larger.HasRange && smaller.HasRange {
		if types.Compare(t, smaller.Min, larger.Min) < 0 {
			larger.Min = smaller.Min
		}
		if types.Compare(t, smaller.Max, larger.Max) > 0 {
			larger.Max = smaller.Max
		}
	}
	return larger
}
