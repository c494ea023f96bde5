package iceberg

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// usualBound is the most characters in a bound, unless the table says otherwise.
const usualBound = 16

// boundLength returns how long the table wants the bounds of a column to be. Zero means that it wants none.
func (m *metadata) boundLength(column string) int64 {
	const prefix = "write.metadata.metrics."
	mode := cmp.Or(m.Properties[prefix+"column."+column], m.Properties[prefix+"default"])
	switch mode = strings.ToLower(mode); mode {
	case "none", "counts":
		return 0
	case "full":
		return math.MaxInt32
	}
	length := int64(usualBound)
	_, _ = fmt.Sscanf(mode, "truncate(%d)", &length) // Any other mode gets the usual length.
	return length
}

// writtenMetrics describes a column of a new file. A bound that is unknown is nil.
type writtenMetrics struct {
	ID           int32
	Nulls        int64
	NaNs         *int64
	Lower, Upper []byte
}

// meter gathers the metrics of a column of a primitive type.
type meter struct {
	nulls, nans int64
	hasRange    bool
	least, most types.Value
}

// add takes a flat vector.
func (m *meter) add(t types.Type, v *vector.Vector) {
	for _, null := range v.Nulls {
		m.nulls += int64(vector.Bit(null))
	}
	least, most := -1, -1
	switch t.Layout() {
	case types.LayoutInt32:
		least, most = extremes(v, v.Int32s())
	case types.LayoutInt64:
		least, most = extremes(v, v.Int64s())
	case types.LayoutFloat64:
		least, most = extremes(v, v.Float64s())
		for i, f := range v.Float64s() {
			m.nans += int64(vector.Bit(math.IsNaN(f) && !v.IsNull(i)))
		}
	case types.LayoutBytes:
		least, most = extremeStrings(v)
	default:
		for i := range v.Len() {
			m.include(t, v.Value(i))
		}
	}
	if least >= 0 {
		m.include(t, v.Value(least))
		m.include(t, v.Value(most))
	}
}

// extremes returns the rows of the least and the greatest value that is neither NULL nor NaN, or -1.
func extremes[T int32 | int64 | float64](v *vector.Vector, values []T) (least, most int) {
	least, most = -1, -1
	for i, n := range values {
		switch {
		case v.IsNull(i):
		case least < 0:
			if !math.IsNaN(float64(n)) {
				least, most = i, i
			}
		case n < values[least]:
			least = i
		case n > values[most]:
			most = i
		}
	}
	return least, most
}

func extremeStrings(v *vector.Vector) (least, most int) {
	least, most = -1, -1
	var first, last string
	for i := range v.Len() {
		if v.IsNull(i) {
			continue
		}
		s := v.String(i)
		if least < 0 || s < first {
			least, first = i, s
		}
		if most < 0 || s > last {
			most, last = i, s
		}
	}
	return least, most
}

func (m *meter) include(t types.Type, v types.Value) {
	switch {
	case v.Null:
	case !m.hasRange:
		m.hasRange, m.least, m.most = true, v.Clone(), v.Clone()
	case types.Compare(t, v, m.least) < 0:
		m.least = v.Clone()
	case types.Compare(t, v, m.most) > 0:
		m.most = v.Clone()
	}
}

// check refuses the values that PostgreSQL has and Iceberg lacks, which are all at the ends of a range.
func (m *meter) check(c *TargetColumn) error {
	for _, v := range []types.Value{m.least, m.most} {
		if m.hasRange && !isStorable(c.Type, v) {
			return errUnstorable(c.Name, c.Type, v)
		}
	}
	return nil
}

func isStorable(t types.Type, v types.Value) bool {
	switch t.Kind {
	case types.KindDate:
		return datetime.IsFiniteDate(int32(v.N))
	case types.KindTimestamp, types.KindTimestampTZ:
		return datetime.IsFinite(v.N)
	case types.KindTime:
		return v.N < datetime.Day
	}
	return true
}

func errUnstorable(column string, t types.Type, v types.Value) error {
	return pgerror.New(pgerror.DatetimeFieldOverflow, "column \"%s\" holds %s, which an Iceberg table cannot",
		column, types.AppendText(nil, t, v, &types.Settings{}))
}

func (m *meter) metrics(c *TargetColumn) writtenMetrics {
	described := writtenMetrics{ID: c.ID, Nulls: m.nulls}
	least, most := m.least, m.most
	if c.Type.Layout() == types.LayoutFloat64 {
		described.NaNs = &m.nans
		// Iceberg orders minus zero before zero.
		if least.Float() == 0 {
			least = types.FloatValue(math.Copysign(0, -1))
		}
		if most.Float() == 0 {
			most = types.FloatValue(0)
		}
	}
	switch {
	case !m.hasRange || c.BoundLength <= 0:
	case c.Type.Is(types.KindUUID): // Engines differ on their order.
	case c.Type.Layout() == types.LayoutBytes:
		described.Lower = append([]byte{}, prefixOf(c.Type, least.S, c.BoundLength)...)
		described.Upper = upperBound(c.Type, most.S, c.BoundLength)
	default:
		described.Lower, described.Upper = appendBound(nil, c.Type, least), appendBound(nil, c.Type, most)
	}
	return described
}

// upperBound returns a string of at most some length that is no less than s, or nil if there is none.
func upperBound(t types.Type, s string, length int64) []byte {
	prefix := prefixOf(t, s, length)
	if prefix == s {
		return append([]byte{}, s...)
	}
	if t.Is(types.KindBytea) {
		if above, ok := afterPrefix(scalar{Type: t}, prefix); ok {
			return []byte(above.S)
		}
		return nil
	}
	for prefix != "" {
		last, size := utf8.DecodeLastRuneInString(prefix)
		prefix = prefix[:len(prefix)-size]
		if utf8.ValidRune(last + 1) {
			return utf8.AppendRune([]byte(prefix), last+1)
		}
	}
	return nil
}
