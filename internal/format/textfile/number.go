package textfile

import (
	"bytes"
	"slices"
	"strconv"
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

// startsWithGroup reports whether s starts with three digits, and no more.
func startsWithGroup(s []byte) bool {
	return len(s) >= 3 && isDigit(s[0]) && isDigit(s[1]) && isDigit(s[2]) && (len(s) == 3 || !isDigit(s[3]))
}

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
		for ; i < len(s) && s[i] == otherMark(mark) && startsWithGroup(s[i+1:]); i += 4 {
			digits = digits*1000 + int64(s[i+1]-'0')*100 + twoDigits(s, i+2)
			n.whole, n.grouped = n.whole+3, true
		}
	}
	if i+1 < len(s) && s[i] == mark && isDigit(s[i+1]) {
		for i++; i < len(s) && isDigit(s[i]); i++ {
			digits = digits*10 + int64(s[i]-'0')
			n.scale++
		}
	}
	n.digits = digits
	if s[0] == '-' {
		n.digits = -digits
	}
	if n.whole+n.scale == 0 {
		n.infinite = true
		return !isDigit(s[len(s)-1]) && slices.Contains(floatWords, string(s))
	}
	if i == len(s) || s[i] != 'e' && s[i] != 'E' {
		return i == len(s)
	}
	exponent, err := strconv.Atoi(string(s[i+1:]))
	n.exponent, n.hasExponent = exponent, true
	return err == nil && exponent >= -324 && exponent <= 308
}

var floatWords = strings.Fields("NaN nan Infinity -Infinity +Infinity inf -inf +inf Inf -Inf +Inf")

// isCode reports whether a number would lose something by being one, as a postal code
// or a telephone number would. Unless the decimal mark is given,
// so would an IP address, and a part number like 12E3, which no program prints.
func (n *number) isCode(s []byte, markIsGiven bool) bool {
	hasZeros := n.whole > 1 && (s[0] == '0' || !isDigit(s[0]) && s[1] == '0')
	isTelephone := s[0] == '+' && n.whole >= 7
	isAddress := n.grouped && bytes.Count(s, []byte(".")) == 3
	isPart := n.hasExponent && !bytes.ContainsAny(s, "+-") && (n.whole > 1 || s[1] == 'E')
	return hasZeros || n.scale == 0 && (isTelephone || !markIsGiven && (isAddress || isPart))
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
		case !ended && group > 0 && group <= 3 && strings.ContainsRune(groupers, r) && startsWithGroup(s):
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
		dst = slices.Insert(dst, start, '-')
	}
	return dst, currency, ok
}
