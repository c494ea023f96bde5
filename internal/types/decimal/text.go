package decimal

import (
	"bytes"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/pgerror"
)

// Parse reads PostgreSQL's text form: digits with an optional point and
// exponent, an integer with a prefix such as 0x, NaN or an infinity.
func Parse(text string) (Decimal, error) {
	trimmed := strings.Trim(text, " \t\n\r\f\v")
	s, negative := strings.CutPrefix(trimmed, "-")
	if !negative {
		s = strings.TrimPrefix(s, "+")
	}
	var d Decimal
	var err error
	ok := true
	switch {
	case len(s) > 2 && s[0] == '0' && strings.IndexByte("xXoObB", s[1]) >= 0:
		d, ok, err = parsePrefixed(s)
	case s != "" && s[0] <= '9':
		d, ok, err = parseDecimal(s)
	case strings.EqualFold(s, "inf") || strings.EqualFold(s, "infinity"):
		d = Inf(1)
	default:
		d, ok = NaN(), strings.EqualFold(trimmed, "nan")
	}
	if !ok {
		return Decimal{}, pgerror.New(pgerror.InvalidTextRepresentation,
			"invalid input syntax for type numeric: \"%s\"", text)
	}
	if negative {
		d = d.Neg()
	}
	return d, err
}

func parsePrefixed(s string) (d Decimal, ok bool, err error) {
	if len(s) > 4*MaxWhole {
		return d, true, errOverflow()
	}
	n, ok := new(big.Int).SetString(s, 0)
	if !ok {
		return d, false, nil
	}
	d = FromBig(n, 0)
	return d, true, d.Check()
}

func parseDecimal(s string) (d Decimal, ok bool, err error) {
	var buf [2 * maxDigits]byte
	digits, s := takeDigits(buf[:0], s)
	whole := len(digits)
	if s != "" && s[0] == '.' {
		digits, s = takeDigits(digits, s[1:])
	}
	scale := len(digits) - whole
	if s != "" && s[0]|' ' == 'e' {
		var exponent int
		if exponent, ok = parseExponent(s[1:]); ok {
			scale, s = scale-exponent, ""
		}
	}
	if s != "" || len(digits) == 0 {
		return d, false, nil
	}
	for len(digits) > 0 && digits[0] == '0' {
		digits = digits[1:]
	}
	if scale > MaxScale || scale < -math.MaxInt32/2 || len(digits) > 0 && len(digits)-scale > MaxWhole {
		return d, true, errOverflow()
	}
	if len(digits) == 0 {
		return New(Int128{}, max(scale, 0)), true, nil
	}
	return fromDigits(digits).Shift(-scale), true, nil
}

// parseExponent saturates at a magnitude that no value can have.
func parseExponent(s string) (exponent int, ok bool) {
	s, negative := strings.CutPrefix(s, "-")
	if !negative {
		s = strings.TrimPrefix(s, "+")
	}
	digits, rest := takeDigits(make([]byte, 0, 8), s)
	for _, c := range digits {
		exponent = min(exponent*10+int(c-'0'), math.MaxInt32)
	}
	if negative {
		exponent = -exponent
	}
	return exponent, len(digits) > 0 && rest == ""
}

// takeDigits appends the digits that begin s, which single underscores may separate.
func takeDigits(dst []byte, s string) (digits []byte, rest string) {
	for i := range len(s) {
		switch {
		case s[i]-'0' <= 9:
			dst = append(dst, s[i])
		case s[i] != '_' || i == 0 || i+1 == len(s) || s[i+1]-'0' > 9:
			return dst, s[i:]
		}
	}
	return dst, ""
}

func fromDigits(digits []byte) Decimal {
	if len(digits) > maxDigits {
		n, _ := new(big.Int).SetString(string(digits), 10)
		return FromBig(n, 0)
	}
	var n Int128
	for _, c := range digits {
		n = n.Mul(Int128{Lo: 10}).Add(Int128{Lo: uint64(c - '0')})
	}
	return New(n, 0)
}

// String returns PostgreSQL's text form of d.
func (d Decimal) String() string { return string(d.AppendText(nil)) }

// AppendText appends PostgreSQL's text form of d.
func (d Decimal) AppendText(dst []byte) []byte {
	if d.Sign() < 0 {
		dst = append(dst, '-')
	}
	switch d.class {
	case notANumber:
		return append(dst, "NaN"...)
	case infinite:
		return append(dst, "Infinity"...)
	}
	start := len(dst)
	dst = d.appendDigits(dst)
	if d.scale == 0 {
		return dst
	}
	dst = padDigits(dst, start, d.Scale()+1)
	point := len(dst) - d.Scale()
	dst = append(dst, 0)
	copy(dst[point+1:], dst[point:])
	dst[point] = '.'
	return dst
}

// appendDigits appends the magnitude of the coefficient.
func (d Decimal) appendDigits(dst []byte) []byte {
	if d.large != nil {
		return append(dst, strings.TrimPrefix(d.large.String(), "-")...)
	}
	n := d.small.Abs()
	if n.Hi == 0 {
		return strconv.AppendUint(dst, n.Lo, 10)
	}
	const lowDigits = 19
	high, low := n.quoRem(powersOfTen[lowDigits])
	dst = strconv.AppendUint(dst, high.Lo, 10)
	return padDigits(strconv.AppendUint(dst, low.Lo, 10), len(dst), lowDigits)
}

// padDigits puts zeros before the digits from start on, until there are width of them.
func padDigits(dst []byte, start, width int) []byte {
	missing := start + width - len(dst)
	if missing <= 0 {
		return dst
	}
	dst = slices.Grow(dst, missing)[:start+width]
	copy(dst[start+missing:], dst[start:])
	for i := range missing {
		dst[start+i] = '0'
	}
	return dst
}

func trimZeros(digits []byte) []byte { return bytes.TrimRight(digits, "0") }

// FromFloat returns f rounded to the digits that a float of its size, 32 or 64
// bits, always preserves.
func FromFloat(f float64, size int) Decimal {
	switch {
	case f == 0:
		return Decimal{}
	case math.IsNaN(f):
		return NaN()
	case f < 0:
		return FromFloat(-f, size).Neg()
	case math.IsInf(f, 1):
		return Inf(1)
	}
	precision := 15
	if size == 32 {
		precision = 6
	}
	var buf [32]byte
	text := strconv.AppendFloat(buf[:0], f, 'e', precision-1, 64)
	exponent, _ := parseExponent(string(text[precision+2:]))
	text[1] = text[0] // over the point
	digits := trimZeros(text[1 : precision+1])
	return fromDigits(digits).Shift(exponent + 1 - len(digits))
}

// Float64 returns the nearest float: an infinity if d is too large, and zero if it is too small.
func (d Decimal) Float64() float64 {
	// Dividing one exact float by another rounds correctly.
	if n := d.small.Abs(); d.isSmall() && n.Hi == 0 && n.Lo <= 1<<53 && d.scale <= 22 {
		return float64(int64(d.small.Lo)) / math.Pow10(d.Scale())
	}
	return d.parseFloat(64)
}

// Float32 is Float64 for the smaller size.
func (d Decimal) Float32() float32 { return float32(d.parseFloat(32)) }

func (d Decimal) parseFloat(size int) float64 {
	var buf [2 * maxDigits]byte
	f, _ := strconv.ParseFloat(string(d.AppendText(buf[:0])), size) // a range error comes with the infinity
	return f
}
