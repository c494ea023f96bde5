package textfile

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// number is a number as it is written.
type number struct {
	// digits is the number without its decimal mark, if it has at most 18 digits.
	digits int64
	// whole and scale count the digits before and after the mark.
	whole, scale          int
	exponent              int
	hasExponent, infinite bool // NaN counts as infinite
	grouped               bool
}

func isDigit(b byte) bool { return b-'0' <= 9 }

// otherMark returns what groups thousands where mark is the decimal mark.
func otherMark(mark byte) byte { return '.' + ',' - mark }

// scan reads s, which is not empty, and reports whether it is a number.
func (n *number) scan(s []byte, mark byte) bool {
	i, digits := 0, int64(0)
	if s[0] == '-' || s[0] == '+' {
		i++
	}
	start := i
	for ; i < len(s) && isDigit(s[i]); i++ {
		digits = digits*10 + int64(s[i]-'0')
	}
	*n = number{whole: i - start}
	if n.whole > 0 && n.whole <= 3 && s[start] != '0' {
		for ; i+3 < len(s) && s[i] == otherMark(mark) && isDigit(s[i+1]) && isDigit(s[i+2]) && isDigit(s[i+3]); i += 4 {
			digits = digits*1000 + int64(s[i+1]-'0')*100 + int64(s[i+2]-'0')*10 + int64(s[i+3]-'0')
			n.whole, n.grouped = n.whole+3, true
		}
	}
	if i+1 < len(s) && s[i] == mark && isDigit(s[i+1]) {
		for i++; i < len(s) && isDigit(s[i]); i++ {
			digits = digits*10 + int64(s[i]-'0')
			n.scale++
		}
	}
	if n.digits = digits; s[0] == '-' {
		n.digits = -digits
	}
	if n.whole+n.scale == 0 {
		word := s[start:]
		n.infinite = true
		return string(s) == "NaN" || string(s) == "nan" || string(word) == "Infinity" || string(word) == "inf" || string(word) == "Inf"
	}
	return i == len(s) || n.scanExponent(s[i:])
}

func (n *number) scanExponent(s []byte) bool {
	c := cursor{s: s}
	if !c.take('e') && !c.take('E') {
		return false
	}
	negative := c.take('-')
	if !negative {
		c.take('+')
	}
	exponent, width := c.digits()
	if n.exponent, n.hasExponent = int(exponent), true; negative {
		n.exponent = -n.exponent
	}
	return width > 0 && width <= 3 && n.exponent >= -324 && n.exponent <= 308 && c.done()
}

// isCode reports whether a number would lose something by being one, as a
// postal code or a telephone number would.
func (n *number) isCode(s []byte) bool {
	if s[0] == '+' && n.scale == 0 && n.whole >= 7 {
		return true
	}
	return n.whole > 1 && (s[0] == '0' || !isDigit(s[0]) && s[1] == '0')
}

// isAddress reports whether a number with points between its thousands is more
// likely an IP address.
func (n *number) isAddress(s []byte) bool {
	return n.grouped && n.scale == 0 && bytes.Count(s, []byte(".")) == 3
}

// isPartNumber reports whether a number is like 12E3, which no program prints.
func (n *number) isPartNumber(s []byte) bool {
	return n.hasExponent && n.scale == 0 && !bytes.ContainsAny(s, "+-") && (n.whole > 1 || s[1] == 'E')
}

// significantDigits counts a number's digits from the first that is not zero.
func significantDigits(s []byte) (n int) {
	for _, b := range s {
		if isDigit(b) && (b != '0' || n > 0) {
			n++
		}
	}
	return n
}

// appendPlain appends a number as SQL writes it.
func appendPlain(dst, s []byte, mark byte) []byte {
	for _, b := range s {
		if b == mark {
			dst = append(dst, '.')
		} else if b != otherMark(mark) {
			dst = append(dst, b)
		}
	}
	return dst
}

const (
	// Those who use pointCurrencies write a decimal point.
	pointCurrencies = "$£¥₹₩"
	currencies      = pointCurrencies + "€₽"
	spaces          = " \u00a0\u2009\u202f"
	// groupers are what stands between thousands, other than a point or a comma.
	groupers = spaces + "'’"
)

// undress appends s without what spreadsheets and accountants dress a number
// in: a currency sign, spaces or apostrophes between thousands, full-width
// digits, and other ways to write a minus. It reports false if s holds anything
// else, or no digit.
func undress(dst, s []byte) (_ []byte, currency rune, ok bool) {
	const longest = 64
	if len(s) > longest {
		return dst, 0, false
	}
	negative := len(s) > 2 && s[0] == '(' && s[len(s)-1] == ')'
	if negative {
		s = s[1 : len(s)-1]
	}
	// The digits and marks are the body, which a sign or a currency may follow.
	start, group, ended := len(dst), 0, false
	for len(s) > 0 {
		r, size := utf8.DecodeRune(s)
		if s = s[size:]; r >= '！' && r <= '～' {
			r -= '！' - '!'
		}
		switch hasBody := len(dst) > start; {
		case !ended && r < utf8.RuneSelf && isDigit(byte(r)):
			dst, group, ok = append(dst, byte(r)), group+1, true
		case !ended && (r == '.' || r == ','):
			dst, group = append(dst, byte(r)), longest
		case !ended && group > 0 && group <= 3 && strings.ContainsRune(groupers, r) && len(s)-len(bytes.TrimLeft(s, "0123456789")) == 3:
			group = 0
		case !negative && (r == '-' || r == '−'):
			negative, ended = true, hasBody
		case currency == 0 && strings.ContainsRune(currencies, r):
			currency, ended = r, hasBody
		case strings.ContainsRune(spaces, r):
			ended = hasBody
		default:
			return dst, 0, false
		}
	}
	if negative {
		dst = append(dst, 0)
		copy(dst[start+1:], dst[start:])
		dst[start] = '-'
	}
	return dst, currency, ok
}
