// Package rowwise serves the formats that decode one value at a time. It checks
// and bounds the values, and accounts for the vectors that they fill.
package rowwise

import (
	"math"
	"unsafe"

	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// Output is a vector whose strings are accounted. A file can make one long string
// stand for many, so its own size does not bound them.
type Output struct {
	vector.Vector
	used, reserved int64
}

// Start makes the vector n rows of type t.
func (o *Output) Start(t types.Type, n int) {
	o.Type, o.used = t, 0
	o.Reset(n)
}

// Put copies a value into row i.
func (o *Output) Put(account *memory.Account, i int, v types.Value) error {
	if o.used += int64(len(v.S)); o.used > o.reserved {
		more := o.used - o.reserved + o.used/4
		if err := account.Reserve(more); err != nil {
			return err
		}
		o.reserved += more
	}
	o.Set(i, v)
	return nil
}

// Free gives back what the vector has taken.
func (o *Output) Free(account *memory.Account) {
	account.Release(o.reserved)
	*o = Output{}
}

const maxNestedSize = 256 << 20

var errLargeValue = pgerror.New(pgerror.ProgramLimitExceeded, "a nested value takes more than %d MB", maxNestedSize>>20)

// Budget bounds one nested value, of which a few bytes can claim billions of elements.
type Budget int

// Spend counts a part of the value.
func (b *Budget) Spend(part types.Value) error {
	*b += Budget(int(unsafe.Sizeof(part)) + len(part.S))
	if *b > maxNestedSize {
		return errLargeValue
	}
	return nil
}

// Check fails at once for a list whose elements alone would spend too much.
func (b *Budget) Check(elements int64) error {
	if elements > (maxNestedSize-int64(*b))/int64(unsafe.Sizeof(types.Null)) {
		return errLargeValue
	}
	return nil
}

// CheckRange returns a date, a time or a timestamp, if SQL's type can hold it.
// The greatest and the least integers stand for the infinities.
func CheckRange(t types.Type, v types.Value) (types.Value, error) {
	valid := true
	switch {
	case v.Null:
	case t.Is(types.KindDate) && v.N == -math.MaxInt32:
		v.N = datetime.DateNegInfinity
	case t.Is(types.KindDate):
		valid = datetime.ValidDate(v.N) || v.N == datetime.DateInfinity || v.N == datetime.DateNegInfinity
	case t.Is(types.KindTime):
		valid = v.N >= 0 && v.N <= datetime.Day
	case !t.Is(types.KindTimestamp) && !t.Is(types.KindTimestampTZ):
	case v.N == -math.MaxInt64:
		v.N = datetime.NegInfinity
	default:
		valid = datetime.ValidTimestamp(v.N) || datetime.InfiniteSign(v.N) != 0
	}
	if !valid {
		return v, OutOfRange(t)
	}
	return v, nil
}

// OutOfRange returns the error for a date, a time or an interval that t cannot hold.
func OutOfRange(t types.Type) error {
	return pgerror.New(pgerror.DatetimeFieldOverflow, "a value is out of range for type %s", t)
}
