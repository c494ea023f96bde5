package decimal

import (
	"math"

	"github.com/holiman/uint256"
)

// Quotients and roots of ordinary numbers pass through values of more than 128
// bits. This file computes those in 256, which allocates nothing.

func widen(magnitude Int128) uint256.Int { return uint256.Int{magnitude.Lo, uint64(magnitude.Hi)} }

// narrow returns n as an Int128, if it fits with room to be rounded up.
func narrow(n *uint256.Int) (Int128, bool) {
	return Int128{Lo: n[0], Hi: int64(n[1])}, n.BitLen() < 126
}

// wideAt returns the magnitude of d's coefficient at a scale no less than its own.
func (d Decimal) wideAt(scale int32) (n uint256.Int, ok bool) {
	if d.large != nil || scale < d.scale || scale-d.scale > maxDigits {
		return n, false
	}
	magnitude, power := widen(d.small.Abs()), widen(powersOfTen[scale-d.scale])
	n.Mul(&magnitude, &power)
	return n, true
}

// divideWide is divide, given the scale to bring the dividend to.
func (d Decimal) divideWide(e Decimal, common int32, scale int, mode rounding) (Decimal, bool) {
	x, xFits := d.wideAt(common)
	y, yFits := e.wideAt(common - int32(scale))
	if !xFits || !yFits {
		return Decimal{}, false
	}
	var whole, remainder uint256.Int
	whole.DivMod(&x, &y, &remainder)
	quotient, ok := narrow(&whole)
	if mode.goesAway(!remainder.IsZero(), !remainder.Lt(y.Sub(&y, &remainder))) {
		quotient = quotient.Add(Int128{Lo: 1})
	}
	return New(quotient.negatedIf((d.small.Hi^e.small.Hi)>>63), scale), ok
}

// sqrtWide returns the square root of d, cut off at the given scale.
func (d Decimal) sqrtWide(scale int) (Decimal, bool) {
	n, ok := d.wideAt(2 * int32(scale))
	if !ok || n.IsZero() {
		return Decimal{}, false
	}
	// Newton's method falls to the root from any start above it, and a float gives a close one.
	var root, next uint256.Int
	dropped := uint(max(n.BitLen()-62, 0)) &^ 1
	root.Lsh(root.SetUint64(uint64(math.Sqrt(float64(next.Rsh(&n, dropped).Uint64())))+2), dropped/2)
	for next.Rsh(next.Add(next.Div(&n, &root), &root), 1).Lt(&root) {
		root = next
	}
	coefficient, ok := narrow(&root)
	return New(coefficient, scale), ok
}
