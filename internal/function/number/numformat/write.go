package numformat

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/pgerror"
)

// Format writes an exact number.
func (t *Template) Format(d decimal.Decimal) (string, error) {
	switch {
	case t.has(roman):
		n, ok := d.Int64()
		if !ok {
			n = 0
		}
		return t.writeRoman(n), nil
	case t.has(exponent) && d.IsFinite():
		power := 0
		if !d.IsZero() {
			power = d.Digits() - d.Scale() - 1
		}
		return signOrSpace(fmt.Sprintf("%se%+03d", d.Shift(-power).Round(t.fraction), power)), nil
	case t.has(exponent):
		return t.scientificOverflow(), nil
	case d.IsFinite():
		d = d.Shift(t.shifted).Round(t.fraction)
	}
	return t.write(d.String(), t.fraction)
}

// FormatFloat writes a float of 32 or 64 bits, with no more digits after the
// point than its size can vouch for.
func (t *Template) FormatFloat(f float64, size int) (string, error) {
	scaled, reliable := f*math.Pow10(t.shifted), 15
	if size == 32 {
		scaled, reliable = float64(float32(f)*float32(math.Pow10(t.shifted))), 6
	}
	switch {
	case t.has(roman):
		return t.Format(decimal.FromFloat(math.RoundToEven(f), 64))
	case math.IsNaN(scaled) || math.IsInf(scaled, 0):
		special := decimal.FromFloat(scaled, size)
		if t.has(exponent) {
			return t.Format(special)
		}
		return t.write(special.String(), min(t.fraction, max(reliable-len(special.Abs().String()), 0)))
	case t.has(exponent):
		return signOrSpace(strconv.FormatFloat(f, 'e', t.fraction, 64)), nil
	}
	whole := len(strconv.FormatFloat(math.Abs(scaled), 'f', 0, 64))
	fraction := min(t.fraction, max(reliable-whole, 0))
	return t.write(strconv.FormatFloat(scaled, 'f', fraction, 64), fraction)
}

func signOrSpace(number string) string {
	if number[0] == '-' {
		return number
	}
	return " " + number
}

func (t *Template) scientificOverflow() string {
	const exponentWidth = 4
	return " " + strings.Repeat("#", t.whole) + "." + strings.Repeat("#", t.fraction+exponentWidth)
}

func (t *Template) writeRoman(n int64) string {
	const width = 15
	numeral := strings.Repeat("#", width)
	if n >= 1 && n <= 3999 {
		numeral = strings.Repeat("M", int(n/1000)) +
			[...]string{"", "C", "CC", "CCC", "CD", "D", "DC", "DCC", "DCCC", "CM"}[n/100%10] +
			[...]string{"", "X", "XX", "XXX", "XL", "L", "LX", "LXX", "LXXX", "XC"}[n/10%10] +
			[...]string{"", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"}[n%10]
	}
	w := writer{Template: t, fill: t.has(fillMode)}
	for _, token := range t.tokens {
		switch token.pattern {
		case literal:
			w.out = append(w.out, token.text...)
		case roman:
			w.pad(width - len(numeral))
			w.out = append(w.out, token.inCase(numeral)...)
		case currency:
			w.out = append(w.out, ' ')
		case separator, minus, plus:
			w.pad(1)
		}
	}
	return string(w.out)
}

// writer lays the characters of a number into the places of a template, which
// are its digits and its point.
type writer struct {
	*Template
	out  []byte
	fill bool

	number   string // without its sign
	next     int    // the index in number of the next character to place
	negative bool
	// padding is how many places come before the number.
	padding int
	// significant is the index of the last character that fill mode keeps, or -1.
	significant int
	// dropsZero says that the zero before the point is left out, as in .5.
	dropsZero bool

	place, lastPlace int
	signOwed         bool // a sign has yet to be put before the first digit
	inDigits         bool // the last place got a digit
}

// write lays out a number that has so many digits after its point.
func (t *Template) write(number string, fraction int) (string, error) {
	w := t.newWriter(number, fraction)
	for _, token := range t.tokens {
		switch token.pattern {
		case literal:
			w.out = append(w.out, token.text...)
		case digit, zeroDigit, point:
			if !w.fillPlace(token.pattern) {
				return string(w.out), nil
			}
		case separator:
			w.putOrPad(w.inDigits, ',')
		case currency:
			w.out = append(w.out, ' ')
		case minus:
			w.putOrPad(w.negative, '-')
		case plus:
			w.putOrPad(!w.negative, '+')
		case plusOrMinus:
			w.putSign()
		case ordinal:
			if err := w.putOrdinal(token); err != nil {
				return "", err
			}
		}
	}
	return string(w.out), nil
}

func (t *Template) newWriter(number string, fraction int) *writer {
	w := &writer{Template: t, fill: t.has(fillMode), significant: -1}
	w.number, w.negative = strings.CutPrefix(number, "-")
	whole := t.whole + t.shifted
	before, _, _ := strings.Cut(w.number, ".")
	if w.padding = whole - len(before); w.padding < 0 {
		w.number, w.padding = strings.Repeat("#", whole)+"."+strings.Repeat("#", fraction), 0
	}
	w.dropsZero = t.firstZero < 0 && w.number[0] == '0' && fraction > 0
	if w.fill && t.has(point) && strings.Contains(w.number, ".") {
		w.significant = max(len(strings.TrimRight(w.number, "0"))-1, min(t.zerosEnd-w.padding, len(w.number)-1))
	}
	w.signOwed = !t.has(minus, plusOrMinus) && (w.negative || !w.fill || t.has(anchoredSign, plus))
	w.lastPlace = whole + fraction - 1
	if t.has(point) {
		w.lastPlace++
	}
	return w
}

func (w *writer) pad(n int) {
	for ; n > 0 && !w.fill; n-- {
		w.out = append(w.out, ' ')
	}
}

func (w *writer) putOrPad(put bool, c byte) {
	if put {
		w.out = append(w.out, c)
	} else {
		w.pad(1)
	}
}

func (w *writer) putSign() {
	if w.negative {
		w.out = append(w.out, '-')
	} else {
		w.out = append(w.out, '+')
	}
}

// signTrails reports whether the template has an S after its whole digits.
func (w *writer) signTrails() bool {
	return w.has(anchoredSign) && (w.signAfter < 0 || w.signAfter == w.whole+w.shifted)
}

// fillPlace reports false if the number has run out, which ends the output.
func (w *writer) fillPlace(p pattern) bool {
	inPadding := w.place < w.padding
	zeroPadded := w.firstZero >= 0 && w.place >= w.firstZero
	// With nothing after the point, fill mode keeps the zero, as in "0.".
	hidden := w.dropsZero && w.next == 0 && (w.significant < 0 || w.number[w.significant] != '.')
	if w.signOwed && (!inPadding || zeroPadded) && !hidden {
		w.putLeadingSign()
	}
	w.inDigits = false
	switch {
	case inPadding:
		w.putOrPad(zeroPadded, '0')
		w.inDigits = zeroPadded
	case w.significant >= 0 && w.next > w.significant && p != zeroDigit:
	case w.next >= len(w.number):
		return false
	default:
		w.putOrPad(!hidden, w.number[w.next])
		w.inDigits = w.number[w.next] != '.' && (w.next > 0 || !w.dropsZero)
	}
	lastPlace := w.lastPlace
	if !inPadding {
		w.next++
	}
	if w.next-1 == w.significant && w.next > 0 {
		lastPlace = w.place
	} else if w.significant >= 0 && w.next > w.significant {
		lastPlace = -1
	}
	if w.place == lastPlace {
		w.putTrailingSign()
	}
	w.place++
	return true
}

func (w *writer) putLeadingSign() {
	w.signOwed = false
	switch {
	case w.signTrails():
	case w.has(anchoredSign):
		w.putSign()
	case w.has(brackets):
		w.putOrPad(w.negative, '<')
	default:
		w.putOrPad(w.negative, '-')
	}
}

func (w *writer) putTrailingSign() {
	if w.has(brackets) {
		w.putOrPad(w.negative, '>')
	} else if w.signTrails() {
		w.putSign()
	}
}

func (w *writer) putOrdinal(t token) error {
	if w.number[0] == '#' || w.negative || w.has(point) {
		return nil
	}
	n := len(w.number)
	suffix, last := "TH", w.number[n-1]-'0'
	switch {
	case last > 9:
		return pgerror.New(pgerror.InvalidTextRepresentation, "\"%s\" is not a number", w.number)
	case last >= 1 && last <= 3 && (n == 1 || w.number[n-2] != '1'):
		suffix = [...]string{"ST", "ND", "RD"}[last-1]
	}
	w.out = append(w.out, t.inCase(suffix)...)
	return nil
}
