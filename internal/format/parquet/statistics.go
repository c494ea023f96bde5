package parquet

import (
	"encoding/binary"
	"math"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/vector"
)

// The members of ColumnOrder under which a minimum and a maximum order as in SQL.
const (
	typeDefinedOrder = 1
	totalFloatOrder  = 2
)

// signed reports whether the leaf's order is that of its physical type, which
// every writer has got right.
func (l *leaf) signed() bool {
	return l.rawType().Layout() != types.LayoutBytes && !l.unsigned
}

// ordered reports whether the writer ordered the leaf at a position as SQL does.
func (f *footer) ordered(l *leaf, position int) bool {
	if position >= len(f.orders) {
		return l.signed()
	}
	return f.orders[position] == typeDefinedOrder || f.orders[position] == totalFloatOrder
}

// trust returns what can be believed of the statistics of so many rows.
func (l *leaf) trust(s *statistics, rows int64, ordered bool) format.Stats {
	least, most := s.min, s.max
	if least == nil && l.signed() {
		least, most, ordered = s.signedMin, s.signedMax, true
	}
	nulls := s.nulls
	if l.hints&hintWrongNulls != 0 {
		nulls = -1
	}
	stats := format.Stats{
		NoNulls: nulls == 0 || l.most.definition == 0,
		// Rows that have a maximum cannot all be NULL, so the count is wrong.
		OnlyNulls: nulls == rows && l.most.definition > 0 && len(most) == 0,
		Distinct:  max(s.distinct, 0),
	}
	ordersAsStored := !l.sqlType.NeedsKey() && l.physical != physicalInt96 && (!l.isText() || l.convert == nil)
	if !ordered || !ordersAsStored || l.wrongRanges {
		return stats
	}
	var hasMin, hasMax bool
	stats.Min, hasMin = l.decode(least)
	stats.Max, hasMax = l.decode(most)
	stats.HasRange = hasMin && hasMax && types.Compare(l.sqlType, stats.Min, stats.Max) <= 0
	if l.hints&hintJulian != 0 && !l.sqlType.Is(types.KindDate) {
		// The change of calendar puts the hours of two days on one, out of their order.
		stats.HasRange = stats.HasRange && stats.Min.N >= gregorianReform*datetime.Day
	}
	if l.sqlType.Layout() == types.LayoutFloat64 {
		// Writers leave NaN out of the range; those that did not got it wrong.
		stats.MaybeNaN = s.nans != 0
		stats.HasRange = stats.HasRange && !math.IsNaN(stats.Max.Float())
	}
	return stats
}

// decode reads one value of statistics.
func (l *leaf) decode(b []byte) (types.Value, bool) {
	// A bound on strings may be cut short, and still bounds them.
	if b == nil || l.size() != 0 && len(b) != l.size() {
		return types.Null, false
	}
	var v types.Value
	switch l.rawType().Layout() {
	case types.LayoutBool:
		v = types.BoolValue(b[0] != 0)
	case types.LayoutInt32:
		v = types.IntValue(int32(binary.LittleEndian.Uint32(b)))
	case types.LayoutInt64:
		v = types.IntValue(int64(binary.LittleEndian.Uint64(b)))
	default:
		v = types.TextValue(string(b))
	}
	if l.convert == nil || l.checks && within([]int64{v.N}, l.validRange()) {
		return v, true
	}
	var converted vector.Vector
	if l.toSQL(&converted, vector.Of(l.rawType(), v)) != nil {
		return types.Null, false
	}
	return converted.Value(0), true
}

// validRange returns the values that a leaf whose conversion only checks would pass as they are.
func (l *leaf) validRange() valueRange {
	switch l.logical {
	case logicalDate:
		return valueRange{datetime.MinDate, datetime.EndDate - 1}
	case logicalTimestamp:
		return valueRange{datetime.MinTimestamp, datetime.EndTimestamp - 1}
	}
	return valueRange{math.MinInt16, math.MaxInt16}
}
