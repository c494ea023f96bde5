// Package decimal is the arithmetic of PostgreSQL's numeric type.
//
// A [Decimal] is an integer coefficient and a scale, the number of digits shown
// after the point; or it is NaN or an infinity. The scale is part of the value's
// appearance but not of its order: 1.50 equals 1.5. Every operation gives its
// result the scale that PostgreSQL would.
//
// Coefficients of up to 38 digits are held in an [Int128], and cost no
// allocation. Larger ones move to math/big, and back when they shrink.
//
// Addition and multiplication never fail, so that intermediate results may
// exceed the type's limits. [Decimal.Check] applies the limits to a final one.
package decimal

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/big"

	"github.com/dfd-sql/dfd/pgerror"
)

// The limits of the type: the digits before and after the point.
const (
	MaxWhole = 131072
	MaxScale = 16383
)

// Decimal is an immutable number. The zero Decimal is 0.
type Decimal struct {
	// small is the coefficient, unless there is a large one. An infinity keeps
	// its sign here.
	small Int128
	large *big.Int
	scale int32
	class class
}

type class uint8

const (
	finite class = iota
	infinite
	notANumber
)

// New returns coefficient divided by 10^scale. The scale must not be negative.
func New(coefficient Int128, scale int) Decimal {
	return Decimal{small: coefficient, scale: int32(scale)}
}

// FromInt64 returns n with a scale of zero.
func FromInt64(n int64) Decimal { return Decimal{small: Int128Of(n)} }

// FromBig is [New] for any coefficient, which must not change afterwards.
func FromBig(coefficient *big.Int, scale int) Decimal {
	if coefficient.BitLen() > 127 {
		return Decimal{large: coefficient, scale: int32(scale)}
	}
	var buf [16]byte
	coefficient.FillBytes(buf[:])
	magnitude := Int128{Hi: int64(binary.BigEndian.Uint64(buf[:])), Lo: binary.BigEndian.Uint64(buf[8:])}
	return New(magnitude.negatedIf(int64(coefficient.Sign())>>1), scale)
}

// NaN returns the value that is not a number. It equals itself, and exceeds all others.
func NaN() Decimal { return Decimal{class: notANumber} }

// Inf returns the infinity with the given sign, which is -1 or 1.
func Inf(sign int) Decimal { return Decimal{small: Int128Of(int64(sign)), class: infinite} }

// IsNaN reports whether d is not a number.
func (d Decimal) IsNaN() bool { return d.class == notANumber }

// IsInf reports whether d is either infinity.
func (d Decimal) IsInf() bool { return d.class == infinite }

// IsFinite reports whether d is neither NaN nor infinite.
func (d Decimal) IsFinite() bool { return d.class == finite }

// IsZero reports whether d is zero, at any scale.
func (d Decimal) IsZero() bool { return d.isSmall() && d.small == Int128{} }

func (d Decimal) isSmall() bool { return d.class == finite && d.large == nil }

// Sign returns -1, 0 or 1. It is 0 for NaN.
func (d Decimal) Sign() int {
	if d.large != nil {
		return d.large.Sign()
	}
	return d.small.Sign()
}

// Scale returns the number of digits shown after the point.
func (d Decimal) Scale() int { return int(d.scale) }

// Coefficient returns d times 10^Scale, if d is finite and that fits.
func (d Decimal) Coefficient() (Int128, bool) { return d.small, d.isSmall() }

// BigCoefficient returns a finite d times 10^Scale. The result is read-only.
func (d Decimal) BigCoefficient() *big.Int {
	if d.large != nil {
		return d.large
	}
	return d.small.Big()
}

// Digits returns how many digits the coefficient of a finite d has. Zero has none.
func (d Decimal) Digits() int {
	if d.large == nil {
		return d.small.Digits()
	}
	n := int(float64(d.large.BitLen()) * (math.Ln2 / math.Ln10))
	if d.large.CmpAbs(bigPow10(n)) < 0 {
		return n
	}
	return n + 1
}

// Check fails if d has more digits than the type allows.
func (d Decimal) Check() error {
	const surelyFits = 3 * MaxWhole // bits
	if d.scale > MaxScale || d.large != nil && d.large.BitLen() > surelyFits && d.Digits()-d.Scale() > MaxWhole {
		return errOverflow()
	}
	return nil
}

// Compare returns -1, 0 or 1 as d is less than, equal to or greater than e.
func (d Decimal) Compare(e Decimal) int {
	if d.class != finite || e.class != finite {
		return cmp.Compare(d.rank(), e.rank())
	}
	scale := max(d.scale, e.scale)
	if x, ok := d.smallAt(scale); ok {
		if y, ok := e.smallAt(scale); ok {
			return x.Compare(y)
		}
	}
	return d.bigAt(scale).Cmp(e.bigAt(scale))
}

// rank orders negative infinity, negatives, zero, positives, infinity and NaN.
func (d Decimal) rank() int {
	switch d.class {
	case notANumber:
		return 3
	case infinite:
		return 2 * d.Sign()
	}
	return d.Sign()
}

// smallAt returns the coefficient that a finite d has at a scale no less than
// its own, if that fits.
func (d Decimal) smallAt(scale int32) (Int128, bool) {
	shift := int(scale - d.scale)
	if shift == 0 || d.large != nil {
		return d.small, d.large == nil
	}
	if shift > maxDigits || !d.small.Abs().Less(powersOfTen[maxDigits-shift]) {
		return Int128{}, false
	}
	return d.small.Mul(powersOfTen[shift]), true
}

// bigAt is smallAt for any size. The result is read-only.
func (d Decimal) bigAt(scale int32) *big.Int {
	if scale == d.scale {
		return d.BigCoefficient()
	}
	return new(big.Int).Mul(d.BigCoefficient(), bigPow10(int(scale-d.scale)))
}

func bigPow10(n int) *big.Int {
	if n <= maxDigits {
		return powersOfTen[n].Big()
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

func errOverflow() error {
	return pgerror.New(pgerror.NumericValueOutOfRange, "value overflows numeric format")
}

func errDivisionByZero() error { return pgerror.New(pgerror.DivisionByZero, "division by zero") }
