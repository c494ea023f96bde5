package parquet

import (
	"encoding/binary"
	"fmt"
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
	if l.logical == logicalDecimal && !l.signed() && f.misordersDecimals() {
		return false
	}
	return f.orders[position] == typeDefinedOrder || f.orders[position] == totalFloatOrder
}

// misordersDecimals recognises the C++ writer before version 4, which compared
// the bytes of a decimal as if each had a sign.
func (f *footer) misordersDecimals() bool {
	for _, prefix := range []string{"parquet-cpp version %d", "parquet-cpp-arrow version %d"} {
		var major int
		if _, err := fmt.Sscanf(f.createdBy, prefix, &major); err == nil {
			return major < 4
		}
	}
	return false
}

// trust returns what can be believed of the statistics of so many rows.
func (l *leaf) trust(s *statistics, rows int64, ordered bool) format.Stats {
	least, most := s.min, s.max
	if least == nil && l.signed() {
		least, most, ordered = s.signedMin, s.signedMax, true
	}
	stats := format.Stats{
		NoNulls:   s.nulls == 0 || l.most.definition == 0,
		OnlyNulls: s.nulls == rows && l.most.definition > 0,
		Distinct:  max(s.distinct, 0),
	}
	if !ordered || l.sqlType.NeedsKey() || l.physical == physicalInt96 || l.isText() && l.convert != nil {
		return stats
	}
	var hasMin, hasMax bool
	stats.Min, hasMin = l.decode(least)
	stats.Max, hasMax = l.decode(most)
	stats.HasRange = hasMin && hasMax && types.Compare(l.sqlType, stats.Min, stats.Max) <= 0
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
	if l.convert == nil || l.checks && l.isFinite(v) {
		return v, true
	}
	var converted vector.Vector
	if l.toSQL(&converted, vector.Of(l.rawType(), v)) != nil {
		return types.Null, false
	}
	return converted.Value(0), true
}

// isFinite reports whether a leaf whose conversion only checks would pass v as it is.
func (l *leaf) isFinite(v types.Value) bool {
	switch l.logical {
	case logicalDate:
		return datetime.ValidDate(v.N)
	case logicalTimestamp:
		return datetime.ValidTimestamp(v.N)
	}
	return v.N == int64(int16(v.N))
}
