package window

import (
	"cmp"
	"math"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// target is the ORDER BY value at a RANGE offset from some row's.
//
// Going an infinite distance back from an infinity has no answer. PostgreSQL
// then counts every value as within range, except NaN, which exceeds them all.
type target interface {
	// aim moves the target to the offset from a row, which is not NULL.
	aim(row int32) error
	// compare orders a row's value, which is not NULL, against the target.
	compare(row int32) int
}

var errOffset = pgerror.New(pgerror.InvalidPrecedingOrFollowingSize, "invalid preceding or following size in window function")

// newTarget returns a target that adds offset to values, or subtracts it.
func newTarget(values *vector.Vector, zone datetime.Zone, offsetType types.Type, offset types.Value, subtract bool) target {
	sign := 1 - 2*vector.Bit(subtract)
	switch values.Type.Kind {
	case types.KindInt2, types.KindInt4:
		return &integerTarget[int32]{values: values.Int32s(), offset: offset.N, sign: sign}
	case types.KindInt8:
		return &integerTarget[int64]{values: values.Int64s(), offset: offset.N, sign: sign}
	case types.KindFloat4, types.KindFloat8:
		return &floatTarget{values: values.Float64s(), offset: offset.Float(), sign: float64(sign)}
	case types.KindNumeric:
		return &numericTarget{values: values, offset: types.DecimalOf(offsetType, offset), subtract: subtract}
	case types.KindTime, types.KindTimeTZ:
		return &timeTarget{values: values, offset: offset.Interval().Micros, sign: int64(sign)}
	case types.KindInterval:
		return &intervalTarget{values: values, offset: offset.Interval(), sign: sign}
	case types.KindTimestampTZ:
		return &timestampTarget{values: values, zone: zone, offset: offset.Interval(), sign: sign}
	}
	return &timestampTarget{values: values, offset: offset.Interval(), sign: sign}
}

type integerTarget[T int32 | int64] struct {
	values []T
	offset int64
	sign   int
	at     types.Int128 // wide enough not to overflow
}

func (t *integerTarget[T]) aim(row int32) error {
	if t.offset < 0 {
		return errOffset
	}
	t.at = types.Int128Of(int64(t.values[row])).Add(types.Int128Of(int64(t.sign) * t.offset))
	return nil
}

func (t *integerTarget[T]) compare(row int32) int {
	return types.Int128Of(int64(t.values[row])).Compare(t.at)
}

type floatTarget struct {
	values           []float64
	offset, sign, at float64
	everywhere       bool
}

func (t *floatTarget) aim(row int32) error {
	if t.offset < 0 || math.IsNaN(t.offset) {
		return errOffset
	}
	t.at = t.values[row] + t.sign*t.offset
	t.everywhere = math.IsNaN(t.at) && !math.IsNaN(t.values[row])
	return nil
}

func (t *floatTarget) compare(row int32) int {
	if t.everywhere {
		return vector.Bit(math.IsNaN(t.values[row]))
	}
	return cmp.Compare(types.FloatKey(t.values[row]), types.FloatKey(t.at))
}

type numericTarget struct {
	values               *vector.Vector
	offset, at           decimal.Decimal
	subtract, everywhere bool
}

func (t *numericTarget) aim(row int32) error {
	if t.offset.IsNaN() || t.offset.Sign() < 0 {
		return errOffset
	}
	base := t.values.Decimal(int(row))
	if t.subtract {
		t.at = base.Sub(t.offset)
	} else {
		t.at = base.Add(t.offset)
	}
	t.everywhere = t.at.IsNaN() && !base.IsNaN()
	return nil
}

func (t *numericTarget) compare(row int32) int {
	value := t.values.Decimal(int(row))
	if t.everywhere {
		return vector.Bit(value.IsNaN())
	}
	return value.Compare(t.at)
}

// timeTarget serves both kinds of time. It does not wrap round midnight, and
// ignores the days and months of its offset.
type timeTarget struct {
	values       *vector.Vector
	offset, sign int64
	at           datetime.TimeTZ
}

func (t *timeTarget) value(row int32) datetime.TimeTZ {
	if t.values.Type.Kind == types.KindTime {
		return datetime.TimeTZ{Micros: t.values.Int64s()[row]}
	}
	return t.values.Value(int(row)).TimeTZ()
}

func (t *timeTarget) aim(row int32) error {
	if t.offset < 0 {
		return errOffset
	}
	const beyondAll = 4 * datetime.Day
	t.at = t.value(row)
	t.at.Micros += t.sign * min(t.offset, beyondAll)
	return nil
}

func (t *timeTarget) compare(row int32) int {
	value := t.value(row)
	return cmp.Or(cmp.Compare(value.UTC(), t.at.UTC()), cmp.Compare(t.at.Offset, value.Offset))
}

type intervalTarget struct {
	values     *vector.Vector
	offset, at datetime.Interval
	sign       int
	everywhere bool
}

func (t *intervalTarget) aim(row int32) (err error) {
	base := t.values.Value(int(row)).Interval()
	switch t.everywhere = t.offset.Infinite()*t.sign*base.Infinite() < 0; {
	case t.offset.Sign() < 0:
		return errOffset
	case t.everywhere:
	case t.sign < 0:
		t.at, err = base.Sub(t.offset)
	default:
		t.at, err = base.Add(t.offset)
	}
	return err
}

func (t *intervalTarget) compare(row int32) int {
	if t.everywhere {
		return 0
	}
	return t.values.Value(int(row)).Interval().Compare(t.at)
}

// timestampTarget serves dates and both kinds of timestamp.
type timestampTarget struct {
	values     *vector.Vector
	zone       datetime.Zone
	offset     datetime.Interval
	sign       int
	at         int64
	everywhere bool
}

func (t *timestampTarget) value(row int32) int64 {
	if t.values.Type.Kind != types.KindDate {
		return t.values.Int64s()[row]
	}
	switch date := t.values.Int32s()[row]; date {
	case datetime.DateNegInfinity:
		return datetime.NegInfinity
	case datetime.DateInfinity:
		return datetime.Infinity
	default:
		return min(int64(date), datetime.EndTimestamp/datetime.Day) * datetime.Day
	}
}

func (t *timestampTarget) aim(row int32) (err error) {
	base := t.value(row)
	switch t.everywhere = t.offset.Infinite()*t.sign*datetime.InfiniteSign(base) < 0; {
	case t.offset.Sign() < 0:
		return errOffset
	case base == datetime.EndTimestamp:
		return datetime.ErrTimestampRange
	case t.everywhere:
	case t.sign < 0:
		t.at, err = t.zone.Sub(base, t.offset)
	default:
		t.at, err = t.zone.Add(base, t.offset)
	}
	return err
}

func (t *timestampTarget) compare(row int32) int {
	if t.everywhere {
		return 0
	}
	return cmp.Compare(t.value(row), t.at)
}
