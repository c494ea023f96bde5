package decimal

import (
	"cmp"
	"encoding/binary"
	"math/big"
	"math/bits"
)

// Int128 is a signed integer of 128 bits in two's complement. Its arithmetic
// wraps around, as Go's does.
type Int128 struct {
	Lo uint64
	Hi int64
}

// The most decimal digits that always fit an Int128, and an int64.
const (
	maxDigits   = 38
	maxDigits64 = 18
)

var powersOfTen = func() (powers [maxDigits + 1]Int128) {
	powers[0].Lo = 1
	for n := 1; n < len(powers); n++ {
		powers[n] = powers[n-1].Mul(Int128{Lo: 10})
	}
	return powers
}()

// Int128Of widens n.
func Int128Of(n int64) Int128 { return Int128{Lo: uint64(n), Hi: n >> 63} }

// Pow10 returns ten to the power n, for n from 0 to 38.
func Pow10(n int) Int128 { return powersOfTen[n] }

// Product returns a times b, which cannot overflow.
func Product(a, b int64) Int128 {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	return Int128{Lo: lo, Hi: int64(hi) - a>>63&b - b>>63&a}
}

// Compare returns -1, 0 or 1 as a is less than, equal to or greater than b.
func (a Int128) Compare(b Int128) int {
	if a.Hi != b.Hi {
		return cmp.Compare(a.Hi, b.Hi)
	}
	return cmp.Compare(a.Lo, b.Lo)
}

// Less reports whether a is less than b.
func (a Int128) Less(b Int128) bool { return a.Hi < b.Hi || a.Hi == b.Hi && a.Lo < b.Lo }

// Sign returns -1, 0 or 1.
func (a Int128) Sign() int {
	if a == (Int128{}) {
		return 0
	}
	return int(a.Hi>>63) | 1
}

// IsInt64 reports whether a equals int64(a.Lo).
func (a Int128) IsInt64() bool { return a.Hi == int64(a.Lo)>>63 }

// Add returns a plus b.
func (a Int128) Add(b Int128) Int128 {
	lo, carry := bits.Add64(a.Lo, b.Lo, 0)
	hi, _ := bits.Add64(uint64(a.Hi), uint64(b.Hi), carry)
	return Int128{Lo: lo, Hi: int64(hi)}
}

// AddChecked returns a plus b, and whether both that and its negation fit.
func (a Int128) AddChecked(b Int128) (Int128, bool) {
	sum := a.Add(b)
	return sum, (a.Hi^sum.Hi)&(b.Hi^sum.Hi) >= 0 && sum.Hi != -1<<63
}

// Sub returns a minus b.
func (a Int128) Sub(b Int128) Int128 {
	lo, borrow := bits.Sub64(a.Lo, b.Lo, 0)
	hi, _ := bits.Sub64(uint64(a.Hi), uint64(b.Hi), borrow)
	return Int128{Lo: lo, Hi: int64(hi)}
}

// Neg returns minus a.
func (a Int128) Neg() Int128 { return Int128{}.Sub(a) }

// Abs returns the magnitude of a.
func (a Int128) Abs() Int128 { return a.negatedIf(a.Hi >> 63) }

// negatedIf returns a if sign is 0, and minus a if it is -1.
func (a Int128) negatedIf(sign int64) Int128 {
	return Int128{Lo: a.Lo ^ uint64(sign), Hi: a.Hi ^ sign}.Sub(Int128{Lo: uint64(sign), Hi: sign})
}

// Mul returns a times b.
func (a Int128) Mul(b Int128) Int128 {
	hi, lo := bits.Mul64(a.Lo, b.Lo)
	return Int128{Lo: lo, Hi: int64(hi) + a.Hi*int64(b.Lo) + int64(a.Lo)*b.Hi}
}

// shifted returns a, which is not negative, times 2^n.
func (a Int128) shifted(n int) Int128 {
	hi, lo := uint64(a.Hi), a.Lo
	if n < 0 {
		by := uint(-n)
		return Int128{Lo: lo>>by | hi<<(64-by) | hi>>(by-64), Hi: int64(hi >> by)}
	}
	by := uint(n)
	return Int128{Lo: lo << by, Hi: int64(hi<<by | lo>>(64-by) | lo<<(by-64))}
}

// quoRem divides a, which is not negative, by b, which is positive.
func (a Int128) quoRem(b Int128) (quotient, remainder Int128) {
	if b.Hi == 0 {
		hi := uint64(a.Hi)
		if hi >= b.Lo {
			quotient.Hi, hi = int64(hi/b.Lo), hi%b.Lo
		}
		quotient.Lo, remainder.Lo = bits.Div64(hi, a.Lo, b.Lo)
		return quotient, remainder
	}
	// Dividing by the top 64 bits of b gives a quotient that is at most one too large.
	dropped := uint(bits.Len64(uint64(b.Hi)))
	estimate, _ := bits.Div64(uint64(a.Hi), a.Lo, uint64(b.Hi)<<(64-dropped)|b.Lo>>dropped)
	quotient.Lo = max(estimate>>dropped, 1) - 1
	remainder = a.Sub(quotient.Mul(b))
	if !remainder.Less(b) {
		return Int128{Lo: quotient.Lo + 1}, remainder.Sub(b)
	}
	return quotient, remainder
}

// bitLen returns the bits of a, which is not negative.
func (a Int128) bitLen() int {
	if a.Hi != 0 {
		return 64 + bits.Len64(uint64(a.Hi))
	}
	return bits.Len64(a.Lo)
}

// Digits returns how many decimal digits a has. Zero has none.
func (a Int128) Digits() int {
	a = a.Abs()
	// 1233/4096 is just under log10(2), so the estimate is right or one short.
	n := a.bitLen() * 1233 >> 12
	if a.Less(powersOfTen[n]) {
		return n
	}
	return n + 1
}

// Big returns a as a new big.Int.
func (a Int128) Big() *big.Int {
	var buf [16]byte
	magnitude := a.Abs()
	binary.BigEndian.PutUint64(buf[:], uint64(magnitude.Hi))
	binary.BigEndian.PutUint64(buf[8:], magnitude.Lo)
	n := new(big.Int).SetBytes(buf[:])
	if a.Hi < 0 {
		n.Neg(n)
	}
	return n
}
