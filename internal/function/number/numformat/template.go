// Package numformat implements the templates by which to_char writes numbers
// and to_number reads them, such as 'FM999G990D00', in the C locale.
//
// A template is a list of tokens, and some facts about them all: how many
// digits come before and after the point, and how the sign is shown. Writing
// and reading each walk the tokens once.
package numformat

import (
	"strings"
	"unicode/utf8"

	"github.com/dfd-sql/dfd/pgerror"
)

// pattern is what a token stands for.
type pattern uint8

const (
	literal pattern = iota
	digit
	zeroDigit
	point
	separator
	currency
	minus
	plus
	plusOrMinus
	anchoredSign
	brackets
	roman
	ordinal
	shift
	exponent
	fillMode
	blank
	ignored
)

// keywords are tried in order, in upper and in lower case.
var keywords = [...]struct {
	text    string
	pattern pattern
}{
	{"9", digit}, {"0", zeroDigit}, {".", point}, {"D", point}, {",", separator}, {"G", separator}, {"L", currency},
	{"MI", minus}, {"PL", plus}, {"SG", plusOrMinus}, {"SP", ignored}, {"S", anchoredSign}, {"PR", brackets},
	{"RN", roman}, {"TH", ordinal}, {"V", shift}, {"EEEE", exponent}, {"FM", fillMode}, {"B", blank}, {"C", ignored},
}

type token struct {
	pattern pattern
	text    string // as written; one character for a literal
}

// inCase returns upper-case text in the case that the token was written in.
func (t token) inCase(text string) string {
	if t.text[0] >= 'a' {
		return strings.ToLower(text)
	}
	return text
}

// Template is a parsed template. It is immutable.
type Template struct {
	tokens []token
	seen   uint32 // a bit for each pattern
	// whole and fraction count the digits around the point, and shifted those after V.
	whole, fraction, shifted int
	// firstZero is the position, from 0, of the first 0 before the point, or -1.
	firstZero int
	// zerosEnd is the position, from 1, of the last 0.
	zerosEnd int
	// signAfter is how many digits precede an S that is before the point, or -1.
	signAfter int
}

func (t *Template) has(patterns ...pattern) bool {
	for _, p := range patterns {
		if t.seen&(1<<p) != 0 {
			return true
		}
	}
	return false
}

// Scientific reports whether the template has EEEE.
func (t *Template) Scientific() bool { return t.has(exponent) }

// Parse reads a template. Its tokens share memory with text.
func Parse(text string) (*Template, error) {
	const maxLength = 1 << 20
	if len(text) > maxLength {
		return nil, pgerror.New(pgerror.ProgramLimitExceeded, "a number template cannot be longer than %d bytes", maxLength)
	}
	t := &Template{firstZero: -1, signAfter: -1}
	for quoted := false; text != ""; {
		next, isKeyword := keywordAt(text)
		switch {
		case isKeyword && !quoted:
			if conflict := t.conflict(next.pattern); conflict != "" {
				return nil, pgerror.New(pgerror.SyntaxError, "%s", conflict)
			}
			t.count(next.pattern)
		case text[0] == '"':
			quoted, text = !quoted, text[1:]
			continue
		default:
			if text[0] == '\\' && len(text) > 1 && (quoted || text[1] == '"') {
				text = text[1:]
			}
			_, size := utf8.DecodeRuneInString(text)
			next = token{literal, text[:size]}
		}
		t.tokens, text = append(t.tokens, next), text[len(next.text):]
	}
	return t, nil
}

func keywordAt(text string) (token, bool) {
	for _, k := range keywords {
		if n := len(k.text); len(text) >= n && strings.EqualFold(text[:n], k.text) && (text[0] >= 'a') == (text[n-1] >= 'a') {
			return token{k.pattern, text[:n]}, true
		}
	}
	return token{}, false
}

// conflict says why p cannot follow the patterns so far, if it cannot.
func (t *Template) conflict(p pattern) string {
	isSign := p == minus || p == plus || p == plusOrMinus
	switch {
	case t.has(exponent):
		return `"EEEE" must be the last pattern used`
	case (p == digit || p == zeroDigit) && t.has(brackets):
		return `digits must be ahead of "PR"`
	case p == point && t.has(point):
		return "multiple decimal points"
	case p == point && t.has(shift), p == shift && t.has(point):
		return `cannot use "V" and decimal point together`
	case p == anchoredSign && t.has(anchoredSign):
		return `cannot use "S" twice`
	case p == anchoredSign && t.has(minus, plus, plusOrMinus, brackets), isSign && t.has(anchoredSign):
		return `cannot use "S" and "PL"/"MI"/"SG"/"PR" together`
	case p == brackets && t.has(anchoredSign, minus, plus, plusOrMinus):
		return `cannot use "PR" and "S"/"PL"/"MI"/"SG" together`
	case p == exponent && t.has(blank, fillMode, anchoredSign, brackets, minus, plus, plusOrMinus, roman, shift):
		return `"EEEE" is incompatible with other formats`
	}
	return ""
}

func (t *Template) count(p pattern) {
	isDigit := p == digit || p == zeroDigit
	switch {
	case p == digit && t.has(shift):
		t.shifted++
	case isDigit && t.has(point):
		t.fraction++
	case isDigit:
		if p == zeroDigit && t.firstZero < 0 {
			t.firstZero = t.whole
		}
		t.whole++
	case p == anchoredSign && !t.has(point):
		t.signAfter = t.whole
	case p == blank && t.whole+t.fraction > 0:
		return
	}
	if p == zeroDigit {
		t.zerosEnd = t.whole + t.fraction
	}
	t.seen |= 1 << p
}
