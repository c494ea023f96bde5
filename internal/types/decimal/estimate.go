package decimal

import (
	"math"

	"github.com/dfd-sql/dfd/internal/types/elementary"
)

// estimate is a result to about 28 digits, which nearly always tells how the exact one rounds to the 16 or 20
// that are wanted. That takes a hundredth of the time of long arithmetic. The zero estimate knows nothing.
type estimate struct {
	value elementary.Wide
	// margin bounds the absolute error.
	margin float64
	known  bool
}

// roundoff bounds the relative error of a few multiplications and divisions.
const roundoff = 0x1p-98

func (a Int128) wide() elementary.Wide {
	const half = 1 << 32
	return elementary.WideOf(float64(a.Hi>>32)*half*half*half, float64(uint32(a.Hi))*half*half,
		float64(a.Lo>>32)*half, float64(uint32(a.Lo)))
}

var widePowersOfTen = func() (powers [maxDigits + 1]elementary.Wide) {
	for n := range powers {
		powers[n] = powersOfTen[n].wide()
	}
	return powers
}()

func estimateOf(value elementary.Wide, margin float64) estimate {
	e := estimate{value: value, known: true}
	e.margin = margin + e.size()*roundoff
	return e
}

func (d Decimal) estimate() estimate {
	if !d.isSmall() || d.scale > maxDigits {
		return estimate{}
	}
	// The parts of a negative number would cancel.
	value := d.small.Abs().wide().Div(widePowersOfTen[d.scale])
	if d.Sign() < 0 {
		value = value.Mul(elementary.WideOf(-1))
	}
	return estimateOf(value, 0)
}

func (e estimate) size() float64 {
	hi, _ := e.value.Parts()
	return math.Abs(hi)
}

// ln and sqrt are for the estimate of a positive Decimal, whose logarithm is within elementary.MaxLog.
func (e estimate) ln() estimate {
	if !e.known {
		return e
	}
	return estimateOf(e.value.Log(), 2*elementary.WideError)
}

func (e estimate) sqrt() estimate {
	if !e.known || e.size() == 0 {
		return estimate{}
	}
	return estimateOf(e.value.Sqrt(), 0)
}

func (e estimate) exp() estimate {
	if !e.known || e.size() > elementary.MaxLog || e.margin > 1e-9 {
		return estimate{}
	}
	power := estimateOf(e.value.Exp(), 0)
	power.margin += power.size() * 2 * (e.margin + elementary.WideError)
	return power
}

func (e estimate) mul(f estimate) estimate {
	if !e.known || !f.known {
		return estimate{}
	}
	return estimateOf(e.value.Mul(f.value), e.margin*f.size()+f.margin*(e.size()+e.margin))
}

func (e estimate) div(f estimate) estimate {
	if !e.known || !f.known || f.size() < 2*f.margin {
		return estimate{}
	}
	quotient := estimateOf(e.value.Div(f.value), 0)
	quotient.margin += 2 * (e.margin + quotient.size()*f.margin) / f.size()
	return quotient
}

// round returns the exact result at a scale, unless that might lie on the other side of a half.
func (e estimate) round(scale int) (Decimal, bool) {
	if !e.known || scale < 0 || scale > maxDigits {
		return Decimal{}, false
	}
	scaled := e.mul(estimateOf(widePowersOfTen[scale], 0))
	hi, lo := scaled.value.Parts()
	whole := math.RoundToEven(hi)
	rest := hi - whole + lo
	carried := math.RoundToEven(rest)
	if math.Abs(rest-carried)+scaled.margin >= 0.5-1e-12 {
		return Decimal{}, false
	}
	// The margin keeps the number below 2^98.
	const unit = 1 << 40
	top := math.Trunc(whole / unit)
	return New(Product(int64(top), unit).Add(Int128Of(int64(whole-top*unit)+int64(carried))), scale), true
}
