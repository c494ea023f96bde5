package managed

import (
	"context"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/format/parquet"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/objstore"
)

// longestBound is the most bytes of a string that the log keeps as a limit of a range.
const longestBound = 64

// Statistics describe each column of a segment's file, deleted rows included.
// With them in the log, a query rules files out without opening them.
type Statistics []table.ColumnStats

type storedStatistics struct {
	ID        int32        `json:"id"`
	Type      types.Stored `json:"type"`
	NoNulls   bool         `json:"noNulls,omitempty"`
	OnlyNulls bool         `json:"onlyNulls,omitempty"`
	MaybeNaN  bool         `json:"maybeNaN,omitempty"`
	Distinct  int64        `json:"distinct,omitempty"`
	// Range holds a lower and an upper limit in PostgreSQL's binary form, or nothing.
	Range [][]byte `json:"range,omitempty"`
}

// MarshalJSON implements [json.Marshaler].
func (s Statistics) MarshalJSON() ([]byte, error) {
	stored := make([]storedStatistics, len(s))
	for i, c := range s {
		stored[i] = storedStatistics{
			ID: c.ID, Type: c.Type.Stored(),
			NoNulls: c.NoNulls, OnlyNulls: c.OnlyNulls, MaybeNaN: c.MaybeNaN, Distinct: c.Distinct,
		}
		if c.HasRange {
			stored[i].Range = [][]byte{
				types.AppendBinary([]byte{}, c.Type, c.Min),
				types.AppendBinary([]byte{}, c.Type, c.Max),
			}
		}
	}
	return json.Marshal(stored)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (s *Statistics) UnmarshalJSON(data []byte) error {
	var stored []storedStatistics
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	*s = make(Statistics, len(stored))
	for i, c := range stored {
		declared, err := c.Type.Type()
		if err != nil {
			return err
		}
		t := Form(declared)
		stats := format.Stats{NoNulls: c.NoNulls, OnlyNulls: c.OnlyNulls, MaybeNaN: c.MaybeNaN, Distinct: c.Distinct}
		if len(c.Range) == 2 {
			// A limit need not be a value of the type, and the file is readable without one.
			var minErr, maxErr error
			stats.Min, minErr = types.ParseBinary(t, c.Range[0])
			stats.Max, maxErr = types.ParseBinary(t, c.Range[1])
			stats.HasRange = minErr == nil && maxErr == nil
		}
		(*s)[i] = table.ColumnStats{ID: c.ID, Type: t, Stats: stats}
	}
	return nil
}

// collector gathers the statistics of one file while it is being written.
type collector struct {
	columns  []Column
	counters []table.DistinctCounter
}

func newCollector(columns []Column) collector {
	return collector{columns: columns, counters: make([]table.DistinctCounter, len(columns))}
}

func (c collector) add(b *vector.Batch) {
	for i := range c.counters {
		c.counters[i].Add(b.Columns[i])
	}
}

// finish takes the ranges from the footer of the finished file, so the log
// promises nothing that a reader of the file would not believe.
func (c collector) finish(ctx context.Context, stores *objstore.Resolver, object objstore.Object) (Statistics, error) {
	store, err := stores.Resolve(ctx, objstore.ResolveRequest{Location: object.Path})
	if err != nil {
		return nil, err
	}
	file, err := store.Open(ctx, objstore.OpenRequest{Path: object.Path, Version: object.Version, Size: object.Size})
	if err != nil {
		return nil, err
	}
	defer file.Close()
	footer, err := parquet.Format{}.Describe(file, object.Path)
	if err != nil {
		return nil, err
	}
	statistics := table.Summarize(footer)[:len(c.columns)]
	for i, column := range c.columns {
		s := &statistics[i]
		s.HasRange = s.HasRange && s.Type.Interchangeable(column.Type)
		s.Type = column.Type
		s.Distinct = c.counters[i].Estimate()
		if s.HasRange && s.Type.Layout() == types.LayoutBytes {
			shorten(&s.Stats)
		}
	}
	return statistics, nil
}

// shorten widens a range of strings until its limits are short, or else drops it.
func shorten(s *format.Stats) {
	s.Min.S = strings.Clone(prefix(s.Min.S))
	if len(s.Max.S) <= longestBound {
		return
	}
	// Raising one byte gives a string above all that share the prefix. An ASCII
	// byte can be raised without spoiling the encoding.
	limit := []byte(s.Max.S[:longestBound])
	for len(limit) > 0 && limit[len(limit)-1] >= utf8.RuneSelf-1 {
		limit = limit[:len(limit)-1]
	}
	if len(limit) == 0 {
		s.HasRange, s.Min, s.Max = false, types.Value{}, types.Value{}
		return
	}
	limit[len(limit)-1]++
	s.Max.S = string(limit)
}

// prefix cuts a string to longestBound, between two characters.
func prefix(s string) string {
	if len(s) <= longestBound {
		return s
	}
	end := longestBound
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end]
}
