package datetime

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/pgerror"
)

// ParseInterval reads an interval and fits it to a type modifier, whose last
// field is also the unit of a bare number.
func ParseInterval(text string, typmod int32, style IntervalStyle) (Interval, error) {
	var sum intervalSum
	err := sum.readUnits(text, typmodFields(typmod), style)
	if errors.Is(err, errSyntax) && !sum.Overflow {
		sum = intervalSum{}
		err = sum.readISO8601(text)
	}
	switch {
	case sum.Overflow || errors.Is(err, errFieldRange):
		return Interval{}, pgerror.New(pgerror.IntervalFieldOverflow, "interval field value out of range: \"%s\"", text)
	case err != nil:
		return Interval{}, inputError(err, "interval", text)
	case sum.infinite != 0:
		return InfiniteInterval(sum.infinite), nil
	}
	iv := Interval{Micros: sum.micros, Days: sum.days, Months: sum.Int32(int64(sum.years)*12 + int64(sum.months))}
	if sum.Overflow {
		return Interval{}, ErrIntervalRange
	}
	return iv.Fit(typmod)
}

// intervalSum adds up the quantities in an interval's text.
type intervalSum struct {
	Checked
	years, months, days int32
	micros              int64
	infinite            int
}

// add adds a quantity. Its fraction spills into the smaller fields.
func (s *intervalSum) add(unit Unit, whole int64, fraction float64) {
	switch {
	case unit < UnitDay:
		s.micros = s.Add(s.micros, s.Mul(whole, unit.Micros()))
		s.addMicros(fraction * float64(unit.Micros()))
	case unit == UnitDay:
		s.addTo(&s.days, whole, 1)
		s.addMicros(fraction * float64(Day))
	case unit == UnitWeek:
		s.addTo(&s.days, whole, 7)
		s.addDays(fraction * 7)
	case unit == UnitMonth:
		s.addTo(&s.months, whole, 1)
		s.addDays(fraction * DaysPerMonth)
	default:
		years := unit.Months() / 12
		s.addTo(&s.years, whole, years)
		s.addTo(&s.months, int64(math.RoundToEven(fraction*float64(years)*12)), 1)
	}
}

func (s *intervalSum) addTo(field *int32, n, scale int64) {
	*field = s.Int32(int64(*field) + int64(s.Int32(int64(s.Int32(n))*scale)))
}

func (s *intervalSum) addDays(days float64) {
	whole, fraction := math.Modf(days)
	s.add(UnitDay, int64(whole), fraction)
}

// addMicros rounds halves towards zero.
func (s *intervalSum) addMicros(micros float64) {
	whole, fraction := math.Modf(micros)
	s.micros = s.Add(s.micros, int64(whole+math.RoundToEven(fraction)))
}

// unitSet has a bit for each unit that a text has given.
type unitSet uint32

const (
	secondUnits unitSet = 1<<UnitMicrosecond | 1<<UnitMillisecond | 1<<UnitSecond
	clockUnits          = secondUnits | 1<<UnitMinute | 1<<UnitHour
)

// readUnits reads PostgreSQL's and the SQL standard's forms. It goes from right
// to left, so that it meets each unit before its number.
func (s *intervalSum) readUnits(text string, fields int32, style IntervalStyle) error {
	var space [maxTokens]token
	tokens, err := lex(space[:0], text)
	if err != nil || len(tokens) == 0 {
		return errSyntax
	}
	// In the standard, a sign that only the first field has applies to all.
	allNegative := style == IntervalSQL && tokens[0].text[0] == '-' &&
		!slices.ContainsFunc(tokens[1:], func(t token) bool { return t.text[0] == '-' || t.text[0] == '+' })
	var seen unitSet
	unit, unitUnused, ago := lastUnit(fields), false, false
	for i, t := range slices.Backward(tokens) {
		var given unitSet
		switch last := i == len(tokens)-1; {
		case t.shape == shapeClock || t.shape == shapeSigned && strings.Contains(t.text, ":"):
			given, unit, err = clockUnits, UnitDay, s.readClock(t.text, fields == fieldMinute|fieldSecond, allNegative)
		case t.shape != shapeWord:
			given, unit, err = s.readQuantity(t.text, unit, allNegative)
		case unitUnused:
			return errSyntax
		case t.text == "ago" && last:
			ago, unit = true, UnitOther
		case keywords[t.text].kind == wordInfinity && last:
			given, s.infinite = math.MaxUint32, int(keywords[t.text].value)
		default:
			unit, unitUnused = LookupField(t.text)
			if !unitUnused || unit >= UnitEpoch {
				return errSyntax
			}
			continue
		}
		if err != nil {
			return err
		}
		if seen&given != 0 {
			return errSyntax
		}
		seen, unitUnused = seen|given, false
	}
	if seen == 0 || unitUnused {
		return errSyntax
	}
	if ago {
		s.years, s.months, s.days = s.Int32(-int64(s.years)), s.Int32(-int64(s.months)), s.Int32(-int64(s.days))
		s.micros = s.Sub(0, s.micros)
	}
	return nil
}

func (s *intervalSum) readClock(text string, minutesFirst, negative bool) error {
	unsigned := strings.TrimLeft(text, "+-")
	c, err := readClock(unsigned, minutesFirst)
	var check Checked
	micros := check.Add(check.Mul(c.hour, Hour), c.minute*Minute+c.second*Second+c.micros)
	switch {
	case (err != nil || check.Overflow) && unsigned != text:
		return errSyntax
	case check.Overflow:
		return errFieldRange
	case negative || text[0] == '-':
		micros = -micros
	}
	s.micros = micros
	return err
}

// readQuantity reads a number of units, or years-months. It returns the units
// that it gave, and the unit of a bare number to its left.
func (s *intervalSum) readQuantity(text string, unit Unit, negative bool) (unitSet, Unit, error) {
	c := cursor(text)
	whole, err := c.integer(64)
	if err != nil {
		return 0, 0, err
	}
	sign := int64(1)
	if negative || text[0] == '-' {
		sign, whole = -1, min(whole, -whole)
	}
	if c.take('-') {
		months, err := c.integer(32)
		if err != nil || months < 0 || months > 11 {
			return 0, 0, errFieldRange
		}
		if c != "" {
			return 0, 0, errSyntax
		}
		unit, whole = UnitMonth, s.Add(s.Mul(whole, 12), sign*months)
	}
	fraction, err := c.fraction()
	if err != nil || unit > UnitMillennium || unit == UnitQuarter {
		return 0, 0, errSyntax
	}
	s.add(unit, whole, fraction*float64(sign))
	switch {
	case unit == UnitHour:
		return 1 << unit, UnitDay, nil
	case unit == UnitSecond && fraction != 0:
		return secondUnits, unit, nil
	}
	return 1 << unit, unit, nil
}

// isoSection describes the part of an ISO 8601 duration before or after its T.
type isoSection struct {
	designators map[byte]Unit
	// The alternative forms give three numbers by position: run together in
	// width digits, or with a separator between them.
	positions [3]Unit
	width     int
	separator byte
}

var (
	isoDate = isoSection{
		map[byte]Unit{'Y': UnitYear, 'M': UnitMonth, 'W': UnitWeek, 'D': UnitDay},
		[3]Unit{UnitYear, UnitMonth, UnitDay}, 8, '-',
	}
	isoTime = isoSection{
		map[byte]Unit{'H': UnitHour, 'M': UnitMinute, 'S': UnitSecond},
		[3]Unit{UnitHour, UnitMinute, UnitSecond}, 6, ':',
	}
	isoNumber = regexp.MustCompile(`^-?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?`)
)

func (s *intervalSum) readISO8601(text string) error {
	if len(text) < 2 || text[0] != 'P' {
		return errSyntax
	}
	section := &isoDate
	for part := range strings.SplitSeq(text[1:], "T") {
		if err := s.readSection(cursor(part), section); err != nil {
			return err
		}
		section = &isoTime
	}
	return nil
}

func (s *intervalSum) readSection(c cursor, section *isoSection) error {
	digits := c
	digits.take('-')
	width := len(digits.span(isDigit, ""))
	for i, position := 0, 0; c != "" || position > 0; i++ {
		whole, fraction, err := c.isoNumber()
		if err != nil {
			return err
		}
		unit, designated := section.designators[c.peek()]
		switch {
		case designated && position == 0:
			c = c[1:]
			s.add(unit, whole, fraction)
		case i != position:
			return errSyntax
		case i == 0 && c == "" && width == section.width:
			s.add(section.positions[0], whole/10000, 0)
			s.add(section.positions[1], whole/100%100, 0)
			s.add(section.positions[2], whole%100, fraction)
		default:
			s.add(section.positions[position], whole, fraction)
			if c == "" {
				return nil
			}
			position++
			if position == len(section.positions) || !c.take(section.separator) {
				return errSyntax
			}
		}
	}
	return nil
}

func (s *cursor) isoNumber() (whole int64, fraction float64, err error) {
	text := isoNumber.FindString(string(*s))
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, 0, errSyntax
	}
	if math.Abs(f) > 1e15 { // beyond which a float has no room for a fraction
		return 0, 0, errFieldRange
	}
	*s = (*s)[len(text):]
	f, fraction = math.Modf(f)
	return int64(f), fraction, nil
}
