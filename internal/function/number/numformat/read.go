package numformat

import (
	"strings"
	"unicode/utf8"

	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/pgerror"
)

// reader takes about one character of its input for each token, and keeps
// those that belong to a number.
type reader struct {
	*Template
	input string

	sign      byte // a space until one is read
	number    []byte
	digits    int
	pastPoint bool
	scale     int
}

// Read finds a number in text.
func (t *Template) Read(text string) (decimal.Decimal, error) {
	if t.has(exponent, roman) {
		return decimal.Decimal{}, pgerror.Unsupported(`"EEEE" or "RN" for input`)
	}
	r := reader{Template: t, input: text, sign: ' '}
	for _, token := range t.tokens {
		r.read(token.pattern)
	}
	d, err := decimal.Parse(string(r.sign) + string(r.number))
	if err != nil {
		return d, err
	}
	if d, err = d.Fit(t.whole+t.shifted+r.scale, r.scale); err != nil || !t.has(shift) {
		return d, err
	}
	factor, err := decimal.FromInt64(10).Power(decimal.FromInt64(int64(-t.shifted)))
	return d.Mul(factor), err
}

func (r *reader) read(p pattern) {
	switch p {
	case literal:
		_, size := utf8.DecodeRuneInString(r.input)
		r.input = r.input[size:]
	case digit, zeroDigit, point:
		r.readPlace(p)
	case separator:
		if !r.has(fillMode) {
			r.input = strings.TrimPrefix(r.input, ",")
		}
	case currency:
		r.skipText(1)
	case ordinal:
		if !r.has(point) {
			r.skipText(2)
		}
	case minus, plus, plusOrMinus:
		if p != plus && r.takeSign("-") || p != minus && r.takeSign("+") {
			return
		}
		r.skipText(1)
	}
}

// at reports whether the input goes on with one of chars.
func (r *reader) at(chars string) bool {
	return r.input != "" && strings.IndexByte(chars, r.input[0]) >= 0
}

func (r *reader) takeSign(chars string) bool {
	if !r.at(chars) {
		return false
	}
	r.sign = '-'
	if r.input[0] == '+' {
		r.sign = '+'
	}
	r.input = r.input[1:]
	return true
}

// skipText passes up to n characters that cannot be part of a number.
func (r *reader) skipText(n int) {
	for ; n > 0 && !r.at("0123456789.,+-"); n-- {
		r.read(literal)
	}
}

func (r *reader) readPlace(p pattern) {
	r.input = strings.TrimPrefix(r.input, " ")
	if r.sign == ' ' && p != point && r.digits == 0 && !r.takeSign("+-") && r.has(brackets) {
		r.takeSign("<")
	}
	if r.input == "" {
		return
	}
	isDigit := r.at("0123456789")
	kept := isDigit || r.at(".") && r.has(point) && !r.pastPoint
	switch {
	case isDigit && r.pastPoint && r.scale == r.fraction:
		r.input = r.input[1:]
		return
	case isDigit && r.pastPoint:
		r.digits, r.scale = r.digits+1, r.scale+1
	case isDigit:
		r.digits++
	case kept:
		r.pastPoint = true
	case r.sign == ' ' && r.digits > 0 && r.has(plus, minus, plusOrMinus) && r.takeSign("+-"):
		return
	}
	if kept {
		r.number = append(r.number, r.input[0])
	}
	r.input = r.input[1:]
	if kept && r.sign == ' ' && r.digits > 0 && r.has(anchoredSign) {
		r.takeSign("+-")
	}
}
