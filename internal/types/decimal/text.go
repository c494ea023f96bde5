package decimal

import (
	"bytes"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/pgerror"
)

// Parse reads PostgreSQL's text form: digits with an optional point and
// exponent, an integer with a prefix such as 0x, NaN or an infinity.
func Parse(text string) (Decimal, error) {
	if d, ok := ParsePlain(text); ok {
		return d, nil
	}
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

// ParsePlain is a short cut for the usual text: up to 18 digits, perhaps with a minus sign and a point among them.
func ParsePlain(text string) (Decimal, bool) {
	s, negative := strings.CutPrefix(text, "-")
	if s == "" || len(s) > maxDigits64 {
		return Decimal{}, false
	}
	var n int64
	scale := 0
	for i := range len(s) {
		switch c := s[i]; {
		case c-'0' <= 9:
			n = n*10 + int64(c-'0')
		case c == '.' && scale == 0 && i+1 < len(s):
			scale = len(s) - i - 1
		default:
			return Decimal{}, false
		}
	}
	if negative {
		n = -n
	}
	return New(Int128Of(n), scale), true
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
	if d.isSmall() && d.small.IsInt64() && d.scale <= maxDigits64 {
		return AppendScaled(dst, int64(d.small.Lo), d.Scale())
	}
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
		return AppendDigits(dst, n.Lo, 1)
	}
	const lowDigits = 19
	high, low := n.quoRem(powersOfTen[lowDigits])
	return AppendDigits(AppendDigits(dst, high.Lo, 1), low.Lo, lowDigits)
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
