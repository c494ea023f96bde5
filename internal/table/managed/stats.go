package managed

import (
	"context"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Stats implements [plan.Table].
func (t *Table) Stats(ctx context.Context, field int) plan.FieldStats {
	if field == len(t.columns) {
		return plan.FieldStats{NotNull: true, Distinct: t.Rows()}
	}
	t.mu.Lock()
	stats, known := t.stats[field]
	t.mu.Unlock()
	if known {
		return stats
	}
	stats, inlineRows := t.inlineStats(field)
	if t.data.files > 0 {
		filed, err := t.openFiles(ctx)
		if err != nil {
			return plan.FieldStats{} // the scan will report it
		}
		if inFiles := filed.Stats(ctx, field); inlineRows == 0 {
			stats = inFiles
		} else if float64(inlineRows) > filed.Rows() {
			stats = combine(t.fields[field].Type, stats, inFiles)
		} else {
			stats = combine(t.fields[field].Type, inFiles, stats)
		}
	}
	if ctx.Err() == nil {
		t.mu.Lock()
		t.stats[field] = stats
		t.mu.Unlock()
	}
	return stats
}

// inlineStats describes a field of the inline rows exactly, and counts them.
func (t *Table) inlineStats(field int) (stats plan.FieldStats, rows int) {
	var values []types.Value
	for _, run := range t.inline() {
		for _, row := range run.rows {
			values = append(values, row[field])
		}
	}
	fieldType, seen := t.fields[field].Type, map[types.Value]struct{}{}
	ranged := fieldType.Comparable() && !fieldType.NeedsKey()
	stats.NotNull = true
	for _, v := range values {
		if v.Null {
			stats.NotNull = false
			continue
		}
		seen[v] = struct{}{}
		if ranged && (!stats.HasRange || types.Compare(fieldType, v, stats.Min) < 0) {
			stats.Min = v
		}
		if ranged && (!stats.HasRange || types.Compare(fieldType, v, stats.Max) > 0) {
			stats.Max = v
		}
		stats.HasRange = ranged
	}
	stats.Distinct, rows = float64(len(seen)), len(values)
	if n := min(rows, vector.BatchSize); n > 0 {
		for i := range n {
			values[i] = values[i*rows/n]
		}
		stats.Sample = vector.Of(fieldType, values[:n]...)
	}
	return stats, rows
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
