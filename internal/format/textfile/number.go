package textfile

import "github.com/dfd-sql/dfd/internal/types"

// number is a number as it is written.
type number struct {
	// digits is the number without its decimal mark, if it is short.
	digits int64
	// whole and scale count the digits before and after the mark.
	whole, scale int
	// inexact says that it has an exponent, or is NaN or infinite.
	inexact bool
	grouped bool
}

func (n *number) short() bool { return !n.inexact && n.whole+n.scale <= types.MaxDigits64 }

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
		n.inexact = true
		return string(s) == "NaN" || string(word) == "Infinity" || string(word) == "inf" || string(word) == "Inf"
	}
	n.inexact = i < len(s)
	return !n.inexact || isExponent(s[i:])
}

func isExponent(s []byte) bool {
	c := cursor{s: s}
	if !c.take('e') && !c.take('E') {
		return false
	}
	if !c.take('-') {
		c.take('+')
	}
	exponent, width := c.digits()
	return width > 0 && width <= 3 && exponent <= 324 && c.done()
}

// isCode reports whether a number would lose something by being one, as a
// postal code or a telephone number would.
func (n *number) isCode(s []byte) bool {
	if s[0] == '+' && n.scale == 0 && n.whole >= 7 {
		return true
	}
	return n.whole > 1 && (s[0] == '0' || !isDigit(s[0]) && s[1] == '0')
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
