package table

import (
	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/types"
)

// ColumnStats describes one column of one file.
type ColumnStats struct {
	// ID is the field's.
	ID int32
	// Type is the one in which the file holds the column, and that of Min and Max.
	Type types.Type
	format.Stats
}

// Summarize returns the statistics of each column of a file, over all its parts.
// It leaves the counts of distinct values unknown, since they do not add up.
func Summarize(file *format.File) []ColumnStats {
	columns := make([]ColumnStats, len(file.Columns))
	for i, column := range file.Columns {
		stats := noRows
		for _, part := range file.Parts {
			stats = union(column.Type, stats, part.Chunks[i].Stats)
		}
		columns[i] = ColumnStats{ID: column.ID, Type: column.Type, Stats: stats}
	}
	return columns
}

// noRows describes an empty set of rows, of which every promise holds.
var noRows = format.Stats{NoNulls: true, OnlyNulls: true}

// union describes two sets of rows as one. Both are in type t.
func union(t types.Type, a, b format.Stats) format.Stats {
	var both format.Stats
	switch {
	case a.OnlyNulls:
		both = b
	case b.OnlyNulls:
		both = a
	case a.HasRange && b.HasRange:
		both = a
		both.MaybeNaN = a.MaybeNaN || b.MaybeNaN
		if types.Compare(t, b.Min, a.Min) < 0 {
			both.Min = b.Min
		}
		if types.Compare(t, b.Max, a.Max) > 0 {
			both.Max = b.Max
		}
	}
	both.NoNulls = a.NoNulls && b.NoNulls
	both.Distinct = 0
	return both
}
