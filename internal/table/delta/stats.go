package delta

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/decimal"
)

// fileStats is what a writer says of a file, by the physical names of its columns.
type fileStats struct {
	Rows  int64                      `json:"numRecords"`
	Min   map[string]json.RawMessage `json:"minValues"`
	Max   map[string]json.RawMessage `json:"maxValues"`
	Nulls map[string]json.RawMessage `json:"nullCount"`
	// Tight says that the rest leaves out the deleted rows.
	Tight bool `json:"tightBounds"`
}

// statsOf returns what can be believed of a file. Statistics are optional, so
// those that make no sense count as none.
func (s *schema) statsOf(add *fileAction) (rows int64, all []table.ColumnStats) {
	// No file has so many rows for each of its bytes, and the scan cuts a file by its rows.
	const mostRowsPerByte = 1 << 20
	text := []byte(add.Stats)
	if add.Stats == "" {
		text = add.ParsedStats
	}
	said := fileStats{Tight: true}
	if json.Unmarshal(text, &said) != nil || said.Rows <= 0 || said.Rows > math.MaxUint32 ||
		said.Rows/mostRowsPerByte > add.Size {
		return 0, nil
	}
	if add.DeletionVector != nil && said.Tight {
		return said.Rows, nil
	}
	for i := range s.columns {
		c := &s.columns[i]
		if c.partition || c.Type.IsArray() || c.Type.Is(types.KindJSONB) {
			continue
		}
		stats := table.ColumnStats{ID: c.ID, Type: c.Type}
		if nulls, err := strconv.ParseInt(string(said.Nulls[c.physical]), 10, 64); err == nil {
			stats.NoNulls, stats.OnlyNulls = nulls == 0, nulls == said.Rows
		}
		least, hasMin := c.bound(said.Min[c.physical], below)
		most, hasMax := c.bound(said.Max[c.physical], above)
		if hasMin && hasMax && !stats.OnlyNulls && types.Compare(c.Type, least, most) <= 0 {
			stats.HasRange, stats.Min, stats.Max = true, least, most
			stats.MaybeNaN = c.Type.Is(types.KindFloat4) || c.Type.Is(types.KindFloat8)
		}
		if stats.HasRange || stats.NoNulls || stats.OnlyNulls {
			all = append(all, stats)
		}
	}
	return said.Rows, all
}

// side says on which side of a column's values a bound lies.
type side int64

const (
	below side = -1
	above side = 1
)

// bound returns a value that is sure to lie on one side of a column's, given what the writer said.
func (c *column) bound(said json.RawMessage, s side) (types.Value, bool) {
	if len(said) == 0 {
		return types.Null, false
	}
	if said[0] != '"' {
		return c.numberBound(string(said))
	}
	var text string
	if json.Unmarshal(said, &text) != nil {
		return types.Null, false
	}
	switch c.Type.Kind {
	case types.KindText:
		return textBound(text, s), true
	case types.KindDate, types.KindTimestamp, types.KindTimestampTZ:
		return timeBound(c.Type, text, s)
	}
	return types.Null, false
}

func (c *column) numberBound(text string) (types.Value, bool) {
	// Some writers put a decimal through a double, which keeps so many digits.
	const exactDigits = 15
	switch {
	case c.Type.Is(types.KindNumeric):
		d, err := decimal.Parse(text)
		if err != nil {
			return types.Null, false
		}
		v, err := types.NumericValue(c.Type, d)
		return v, err == nil && types.DecimalOf(c.Type, v).Digits() <= exactDigits
	case c.Type.Is(types.KindFloat8) && c.widened: // The digits may be those of a float.
	case c.Type.Category() == types.CategoryNumeric:
		v, err := types.Parse(c.Type, text, &types.Settings{})
		return v, err == nil
	}
	return types.Null, false
}

// textBound takes any string for a prefix. Writers cut long ones, and mark that in several ways or not at all.
func textBound(text string, s side) types.Value {
	if mark := strings.IndexAny(text, "\x7f\uFFFD\U0010FFFF"); mark >= 0 {
		text = text[:mark]
	}
	if s == above {
		text += "\xff" // No character starts with so great a byte.
	}
	return types.TextValue(text)
}

// timeBound allows for timestamps that were cut to milliseconds. It believes no
// time before 1900, where writers differ on calendars and zones.
func timeBound(t types.Type, text string, s side) (types.Value, bool) {
	for _, layout := range []string{time.DateOnly, time.RFC3339, "2006-01-02T15:04:05", time.DateTime} {
		at, err := time.Parse(layout, text)
		if err != nil {
			continue
		}
		if t.Is(types.KindDate) {
			const secondsPerDay = 24 * 60 * 60
			return types.IntValue(at.Unix() / secondsPerDay), layout == time.DateOnly && at.Year() >= 1900
		}
		_, offset := at.Zone()
		sure := at.Year() >= 1900 && (offset == 0 || t.Is(types.KindTimestampTZ))
		return types.IntValue(at.Add(time.Duration(s) * time.Millisecond).UnixMicro()), sure
	}
	return types.Null, false
}
