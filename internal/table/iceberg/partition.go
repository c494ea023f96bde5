package iceberg

import (
	"encoding/json"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/types/decimal"
)

// A partition's value is a transform of a column. All the transforms but bucket keep
// order, so their values become ranges of the column, which package table prunes by.

// spec is how the files of a manifest are partitioned.
type spec struct {
	ID     int32            `json:"spec-id"`
	Fields []partitionField `json:"fields"`
}

type partitionField struct {
	Source    int32     `json:"source-id"`
	ID        int32     `json:"field-id"`
	Name      string    `json:"name"`
	Transform transform `json:"transform"`
}

// The transforms. One that is unknown says nothing of its rows, as void does.
const (
	identity = "identity"
	bucket   = "bucket"
	truncate = "truncate"
	void     = "void"
	year     = "year"
	month    = "month"
	day      = "day"
	hour     = "hour"
)

type transform struct {
	name string
	// n is the number of buckets, or the width to truncate to.
	n int64
}

// UnmarshalJSON takes a name such as "day" or "bucket[16]".
func (t *transform) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, &t.name); err != nil {
		return err
	}
	name, parameter, _ := strings.Cut(t.name, "[")
	if n, err := strconv.ParseInt(strings.TrimSuffix(parameter, "]"), 10, 32); err == nil && n > 0 {
		t.name, t.n = name, n
	}
	return nil
}

// MarshalText undoes UnmarshalJSON.
func (t transform) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

func (t transform) String() string {
	if t.n == 0 {
		return t.name
	}
	return t.name + "[" + strconv.FormatInt(t.n, 10) + "]"
}

func (s *spec) isUnpartitioned() bool {
	return !slices.ContainsFunc(s.Fields, func(f partitionField) bool { return f.Transform.name != void })
}

// keepsNulls reports whether the transform is NULL for NULL, and for nothing else.
func (t transform) keepsNulls() bool {
	return t.n > 0 && (t.name == bucket || t.name == truncate) ||
		slices.Contains([]string{identity, year, month, day, hour}, t.name)
}

// narrow gives stats, if it has none, the range of the values whose transforms lie between two others.
func (t transform) narrow(stats *format.Stats, of scalar, lower, upper string) {
	if stats.HasRange {
		return
	}
	switch t.name {
	case identity:
		of.setRange(stats, lower, upper)
	case truncate:
		of.setRange(stats, lower, upper)
		if stats.HasRange {
			stats.Max, stats.HasRange = lastTruncated(of, stats.Max, t.n)
		}
	case year, month, day, hour:
		t.setPeriods(stats, of, lower, upper)
	}
}

// setRange takes bounds, if they can be believed.
func (t scalar) setRange(stats *format.Stats, lower, upper string) {
	least, hasLeast := t.decode(lower)
	most, hasMost := t.decode(upper)
	isNaN := t.Layout() == types.LayoutFloat64 && (math.IsNaN(least.Float()) || math.IsNaN(most.Float()))
	// Some writers order UUIDs as signed numbers.
	isOrdered := !t.Is(types.KindUUID) || lower == upper
	if hasLeast && hasMost && !isNaN && isOrdered && types.Compare(t.Type, least, most) <= 0 {
		stats.HasRange, stats.Min, stats.Max = true, least, most
	}
}

// lastTruncated returns a value that is no less than any that is truncated to v.
func lastTruncated(t scalar, v types.Value, width int64) (types.Value, bool) {
	switch {
	case width == 0:
	case t.IsInteger():
		// Truncating the least integers wraps around to the greatest, of either size.
		last := v.N + width - 1
		return types.IntValue(last), last >= v.N && (v.N > math.MaxInt32 || last <= math.MaxInt32)
	case t.IsFixed():
		last := big.NewInt(width - 1)
		last.Add(last, types.DecimalOf(t.Type, v).BigCoefficient())
		v, err := types.NumericValue(t.Type, decimal.FromBig(last, int(t.Scale)))
		return v, err == nil
	case t.Is(types.KindText) || t.Is(types.KindBytea):
		if int64(len(v.S)) < width {
			return v, true
		}
		return afterPrefix(t, v.S)
	}
	return v, false
}

// afterPrefix returns a value that is greater than all that start with a prefix.
func afterPrefix(t scalar, prefix string) (types.Value, bool) {
	// Raising a byte of ASCII keeps text valid.
	limit := byte(0x7f)
	if t.Is(types.KindBytea) {
		limit = 0xff
	}
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] < limit {
			return types.TextValue(prefix[:i] + string([]byte{prefix[i] + 1})), true
		}
	}
	return types.Null, false
}

// setPeriods takes years, months, days or hours since 1970.
func (t transform) setPeriods(stats *format.Stats, of scalar, lower, upper string) {
	first, hasFirst := decodeInteger(lower)
	last, hasLast := decodeInteger(upper)
	if first <= 0 {
		first-- // Old writers rounded the times before 1970 up.
	}
	start, hasStart := t.start(first)
	end, hasEnd := t.start(last + 1)
	if !hasFirst || !hasLast || !hasStart || !hasEnd || start >= end {
		return
	}
	switch of.Kind {
	case types.KindDate:
		start, end = datetime.FloorDiv(start, datetime.Day), datetime.FloorDiv(end-1, datetime.Day)
	case types.KindTimestamp, types.KindTimestampTZ:
		end--
	default:
		return
	}
	stats.HasRange, stats.Min, stats.Max = true, types.IntValue(start), types.IntValue(end)
}

// start returns the timestamp at which a period starts.
func (t transform) start(period int64) (int64, bool) {
	if period != int64(int32(period)) {
		return 0, false
	}
	days, clock := period, int64(0)
	switch t.name {
	case year:
		days = datetime.DateOf(1970+period, 1, 1)
	case month:
		days = datetime.DateOf(1970+datetime.FloorDiv(period, 12), datetime.FloorMod(period, 12)+1, 1)
	case hour:
		days, clock = datetime.FloorDiv(period, 24), datetime.FloorMod(period, 24)*(datetime.Day/24)
	}
	if !datetime.ValidDate(days) {
		return 0, false
	}
	return datetime.Join(days, clock)
}

// mayHold reports whether a value may be in one of the buckets from lower to upper.
func (t transform) mayHold(of types.Type, v types.Value, lower, upper string) bool {
	first, hasFirst := decodeInteger(lower)
	last, hasLast := decodeInteger(upper)
	if !hasFirst || !hasLast || t.n == 0 {
		return true
	}
	own, known := table.BucketOf(of, v, t.n)
	return !known || first <= own && own <= last
}
