package types

import (
	"cmp"
	"math"

	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/pgerror"
)

// Ranges returns the range types.
func Ranges() []Type {
	var ranges []Type
	for k := KindInt4Range; k <= KindTSTZRange; k++ {
		ranges = append(ranges, Type{Kind: k})
	}
	return ranges
}

// IsRange reports whether t is a range type.
func (t Type) IsRange() bool { return KindInt4Range <= t.Kind && t.Kind <= KindTSTZRange }

// Subtype returns the type of a range's bounds.
func (t Type) Subtype() Type {
	kinds := [...]Kind{KindInt4, KindInt8, KindNumeric, KindDate, KindTimestamp, KindTimestampTZ}
	return Type{Kind: kinds[t.Kind-KindInt4Range]}
}

// Bound is one end of a range. Its value is NULL if the range has no end on that side.
type Bound struct {
	Value
	Inclusive, IsUpper bool
}

// Range is a value of a range type. An empty one has no bounds.
type Range struct {
	Lower, Upper Bound
	Empty        bool
}

// side is -1 for a lower bound and 1 for an upper one.
func (b Bound) side() int {
	if b.IsUpper {
		return 1
	}
	return -1
}

// offset says whether the bound lies just below its value, on it, or just above.
func (b Bound) offset() int {
	if b.Inclusive {
		return 0
	}
	return -b.side()
}

// beyond says whether the bound lies below all values, among them, or above them.
func (b Bound) beyond() int {
	if b.Null {
		return b.side()
	}
	return 0
}

// Compare orders two bounds, lower or upper, by where they cut the values of a subtype.
func (b Bound) Compare(subtype Type, other Bound) int {
	if b.Null || other.Null {
		return cmp.Compare(b.beyond(), other.beyond())
	}
	return cmp.Or(Compare(subtype, b.Value, other.Value), cmp.Compare(b.offset(), other.offset()))
}

// The flags of a range, as the protocol has them. A range is held as a record of its flags and its bounds.
const (
	rangeEmpty = 1 << iota
	rangeLowerInclusive
	rangeUpperInclusive
	rangeNoLower
	rangeNoUpper
)

// Range returns a value of a range type. Its bytes are shared.
func (v Value) Range() Range {
	items := v.Fields()
	return rangeOf(items.At(0).N, items.At(1), items.At(2))
}

func rangeOf(flags int64, lower, upper Value) Range {
	return Range{
		Lower: Bound{Value: lower, Inclusive: flags&rangeLowerInclusive != 0},
		Upper: Bound{Value: upper, Inclusive: flags&rangeUpperInclusive != 0, IsUpper: true},
		Empty: flags&rangeEmpty != 0,
	}
}

func (r Range) flags() int64 {
	if r.Empty {
		return rangeEmpty
	}
	return r.Lower.flag(rangeNoLower, rangeLowerInclusive) | r.Upper.flag(rangeNoUpper, rangeUpperInclusive)
}

func (b Bound) flag(absent, inclusive int64) int64 {
	switch {
	case b.Null:
		return absent
	case b.Inclusive:
		return inclusive
	}
	return 0
}

// RangeValue returns r as a value of t. A range of integers or dates gets the form [lower,upper).
func RangeValue(t Type, r Range) (_ Value, err error) {
	subtype := t.Subtype()
	r.Lower.IsUpper, r.Upper.IsUpper = false, true
	if !r.Empty && !r.Lower.Null && !r.Upper.Null && Compare(subtype, r.Lower.Value, r.Upper.Value) > 0 {
		return Null, pgerror.New(pgerror.DataException,
			"range lower bound must be less than or equal to range upper bound")
	}
	r.Empty = r.Empty || r.Lower.Compare(subtype, r.Upper) > 0
	if !r.Empty && (subtype.IsInteger() || subtype.Is(KindDate)) {
		if r.Lower, err = r.Lower.canonical(subtype); err != nil {
			return Null, err
		}
		if r.Upper, err = r.Upper.canonical(subtype); err != nil {
			return Null, err
		}
		r.Empty = r.Lower.Compare(subtype, r.Upper) > 0
	}
	if r.Empty {
		r.Lower.Value, r.Upper.Value = Null, Null
	}
	return RecordValue([]Value{IntValue(r.flags()), r.Lower.Value, r.Upper.Value})
}

// canonical makes a lower bound inclusive and an upper one exclusive.
func (b Bound) canonical(subtype Type) (Bound, error) {
	isDate := subtype.Is(KindDate)
	switch {
	case b.Null || b.Inclusive != b.IsUpper || isDate && !datetime.IsFiniteDate(int32(b.N)):
		return b, nil
	case isDate && b.N+1 >= datetime.EndDate:
		return b, pgerror.New(pgerror.DatetimeFieldOverflow, "date out of range")
	case b.N == math.MaxInt64 || b.N == math.MaxInt32 && subtype.Is(KindInt4):
		return b, pgerror.New(pgerror.NumericValueOutOfRange, "%s out of range", subtype)
	}
	b.N++
	b.Inclusive = !b.Inclusive
	return b, nil
}
