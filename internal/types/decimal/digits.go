package decimal

import (
	"encoding/binary"
	"math/bits"
)

// AppendScaled appends the text form of n divided by 10^scale, for a scale of at most 18.
func AppendScaled(dst []byte, n int64, scale int) []byte {
	magnitude := uint64(n)
	if n < 0 {
		dst, magnitude = append(dst, '-'), -magnitude
	}
	if scale == 0 {
		return AppendDigits(dst, magnitude, 1)
	}
	unit := powersOfTen[scale].Lo
	dst = append(AppendDigits(dst, magnitude/unit, 1), '.')
	return AppendDigits(dst, magnitude%unit, scale)
}

// AppendDigits appends n, after enough zeros to fill a positive width.
// It may overwrite the spare capacity of dst.
func AppendDigits(dst []byte, n uint64, width int) []byte {
	const step, zeros = 8, 0x3030303030303030
	if n >= 1e8 || width > step {
		dst = AppendDigits(dst, n/1e8, max(width-step, 1))
		n, width = n%1e8, step
	}
	digits := eightDigits(n)
	unwanted := min(bits.TrailingZeros64(digits)/8, step-width)
	dst = binary.LittleEndian.AppendUint64(dst, (digits|zeros)>>(8*unwanted&63))
	return dst[:len(dst)-unwanted]
}

// eightDigits returns the digits of a number below 10^8, a byte each, the first lowest.
// It halves the number three times, dividing all the parts in one multiplication.
func eightDigits(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	hundreds := fours * 10486 >> 20 & 0x0000007F0000007F
	twos := hundreds | (fours-100*hundreds)<<16
	tens := twos * 103 >> 10 & 0x000F000F000F000F
	return tens | (twos-10*tens)<<8
}
