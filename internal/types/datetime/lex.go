package datetime

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/pgerror"
)

// The ways in which text can be wrong. inputError gives them their context.
var (
	errSyntax       = errors.New("invalid syntax")
	errFieldRange   = errors.New("field out of range")
	errFieldOrder   = errors.New("month or day out of range")
	errDisplacement = errors.New("offset out of range")
)

func inputError(err error, typeName, text string) error {
	switch {
	case errors.Is(err, errSyntax):
		return pgerror.New(pgerror.InvalidDatetimeFormat, "invalid input syntax for type %s: \"%s\"", typeName, text)
	case errors.Is(err, errFieldRange):
		return pgerror.New(pgerror.DatetimeFieldOverflow, "date/time field value out of range: \"%s\"", text)
	case errors.Is(err, errFieldOrder):
		return pgerror.From(inputError(errFieldRange, typeName, text)).
			WithHint("Perhaps you need a different \"datestyle\" setting.")
	case errors.Is(err, errDisplacement):
		return pgerror.New(pgerror.InvalidTimeZoneDisplacement, "time zone displacement out of range: \"%s\"", text)
	}
	return err
}

// token is a piece of input in lower case, classed by its shape alone.
type token struct {
	shape shape
	text  string
}

type shape uint8

const (
	shapeNumber shape = iota // 19990108, 1.5
	shapeJoined              // 1999-01-08, jan/8/99, europe/paris
	shapeClock               // 04:05:06.7
	shapeSigned              // -08:00, +3
	shapeWord                // monday, -infinity
)

// The most tokens in one value, and the most bytes in them.
const (
	maxTokens     = 25
	maxTokenBytes = 256
)

// lex appends the tokens of text to dst. Punctuation between them is ignored.
func lex(dst []token, text string) ([]token, error) {
	size := 0
	for s := cursor(strings.ToLower(text)); s != ""; {
		var t token
		switch c := s.peek(); {
		case isDigit(c) || c == '.':
			t = s.lexNumber()
		case isLetter(c):
			t = s.lexWord()
		case c == '+' || c == '-':
			t = s.lexSigned()
			if len(t.text) == 1 {
				return nil, errSyntax
			}
		case isSpace(c) || c > ' ' && c <= '~':
			s = s[1:]
			continue
		default:
			return nil, errSyntax
		}
		size += len(t.text) + 1
		if len(dst) == maxTokens || size > maxTokenBytes {
			return nil, errSyntax
		}
		dst = append(dst, t)
	}
	return dst, nil
}

func (s *cursor) lexNumber() token {
	start, shape := *s, shapeNumber
	if s.take('.') {
		s.span(isDigit, "")
		return token{shape, s.since(start)}
	}
	s.span(isDigit, "")
	switch delimiter := s.peek(); delimiter {
	case ':':
		shape = shapeClock
		s.span(isDigit, ":.")
	case '-', '/', '.':
		also := string((*s)[:1])
		*s, shape = (*s)[1:], shapeJoined
		switch {
		case s.span(isDigit, "") == "":
			s.span(isAlphanumeric, also)
		case s.peek() == delimiter:
			s.span(isDigit, also)
		case delimiter == '.':
			shape = shapeNumber
		}
	}
	return token{shape, s.since(start)}
}

func (s *cursor) lexWord() token {
	start := *s
	word := s.span(isLetter, "")
	c := s.peek()
	if c == '-' || c == '/' || c == '.' || (c == '+' || isDigit(c)) && keywords[word].kind == 0 {
		s.span(isAlphanumeric, "+-/_.:")
		return token{shapeJoined, s.since(start)}
	}
	return token{shapeWord, word}
}

func (s *cursor) lexSigned() token {
	sign := string((*s)[:1])
	*s = (*s)[1:]
	s.span(isSpace, "")
	if isDigit(s.peek()) {
		return token{shapeSigned, sign + s.span(isDigit, ":.-")}
	}
	return token{shapeWord, sign + s.span(isLetter, "")}
}

// cursor is the text that remains to be read.
type cursor string

// peek returns the next byte, or zero at the end.
func (s *cursor) peek() byte {
	if *s == "" {
		return 0
	}
	return (*s)[0]
}

// take consumes c if it comes next.
func (s *cursor) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	*s = (*s)[1:]
	return true
}

// span consumes the bytes that are of a class, or among also.
func (s *cursor) span(class func(byte) bool, also string) string {
	start := *s
	for *s != "" && (class((*s)[0]) || strings.IndexByte(also, (*s)[0]) >= 0) {
		*s = (*s)[1:]
	}
	return s.since(start)
}

func (s *cursor) since(start cursor) string { return string(start[:len(start)-len(*s)]) }

// integer consumes a signed number of the given bits. It gives zero if none comes next.
func (s *cursor) integer(bits int) (int64, error) {
	start := *s
	_ = s.take('-') || s.take('+')
	if s.span(isDigit, "") == "" {
		*s = start
		return 0, nil
	}
	n, err := strconv.ParseInt(s.since(start), 10, bits)
	if err != nil {
		return 0, errFieldRange
	}
	return n, nil
}

// fraction reads the rest of the text, which is empty or a point and its decimals.
func (s *cursor) fraction() (float64, error) {
	start := *s
	if s.take('.') {
		s.span(isDigit, "")
	}
	if *s != "" {
		return 0, errSyntax
	}
	if len(start) <= 1 {
		return 0, nil
	}
	return strconv.ParseFloat(string(start), 64)
}

// micros is fraction for the decimals of a second.
func (s *cursor) micros() (int64, error) {
	f, err := s.fraction()
	return int64(math.RoundToEven(f * 1e6)), err
}

func isDigit(c byte) bool        { return c-'0' < 10 }
func isLetter(c byte) bool       { return c-'a' < 26 }
func isAlphanumeric(c byte) bool { return isDigit(c) || isLetter(c) }
func isSpace(c byte) bool        { return c == ' ' || c-'\t' < 5 }

// clock is a time of day, or of an interval, as it was written.
type clock struct{ hour, minute, second, micros int64 }

// readClock reads h:m, h:m:s or m:s.f. With minutesFirst, two numbers mean m:s.
func readClock(text string, minutesFirst bool) (c clock, err error) {
	s := cursor(text)
	if c.hour, err = s.integer(64); err != nil {
		return c, err
	}
	if !s.take(':') {
		return c, errSyntax
	}
	if c.minute, err = s.integer(32); err != nil {
		return c, err
	}
	if s.take(':') {
		if c.second, err = s.integer(32); err != nil {
			return c, err
		}
	} else if minutesFirst || s != "" {
		c = clock{minute: c.hour, second: c.minute}
	}
	if c.micros, err = s.micros(); err != nil {
		return c, err
	}
	if c.minute < 0 || c.minute > 59 || c.second < 0 || c.second > 60 {
		return c, errFieldRange
	}
	return c, nil
}

func (c clock) total() int64 { return c.hour*Hour + c.minute*Minute + c.second*Second + c.micros }

// withinDay allows a leap second, and 24:00:00.
func (c clock) withinDay() bool {
	return c.hour <= 24 && c.minute < 60 && c.second <= 60 && c.total() <= Day
}

// MaxOffsetHours is the most hours in the offset of a value's zone.
const MaxOffsetHours = 15

// ParseOffset reads +h, +hhmm or +h:m:s, as seconds east of Greenwich. It fails
// with 22007 or, if a number is too large, with 22009.
func ParseOffset(text string) (int32, error) {
	offset, err := readOffset(text)
	return offset, inputError(err, "time zone", text)
}

func readOffset(text string) (int32, error) {
	s := cursor(text)
	west := s.take('-')
	if !west && !s.take('+') {
		return 0, errSyntax
	}
	var parts [3]int64
	n := 0
	for ; n == 0 || n < len(parts) && s.take(':'); n++ {
		var err error
		parts[n], err = s.integer(32)
		if err != nil || parts[n] < 0 {
			return 0, errDisplacement
		}
	}
	if n == 1 && s == "" && len(text) > 3 {
		parts[0], parts[1] = parts[0]/100, parts[0]%100
	}
	if parts[0] > MaxOffsetHours || parts[1] > 59 || parts[2] > 59 {
		return 0, errDisplacement
	}
	if s != "" {
		return 0, errSyntax
	}
	offset := int32(parts[0]*3600 + parts[1]*60 + parts[2])
	if west {
		offset = -offset
	}
	return offset, nil
}
