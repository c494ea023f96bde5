package datetime

import (
	"strconv"
	"strings"
)

// fieldSet records which fields a text has given. It may give each only once,
// and what it has given so far decides what a bare number means.
type fieldSet uint16

const (
	hasYear fieldSet = 1 << iota
	hasMonth
	hasDay
	hasDayOfYear
	hasWeekday
	hasClock
	hasMeridiem
	hasEra
	hasZone
	hasDaylightZone
	hasDaylightWord

	hasDate = hasYear | hasMonth | hasDay
)

// reader gathers the fields of a date or time from its tokens.
type reader struct {
	Parser
	moment
	timeOnly bool

	seen                        fieldSet
	year, month, day, dayOfYear int64
	written                     clock
	meridiem                    int64
	// pending is the word, T or J, that says what the next token is.
	pending keyword
	// exactYear says that year is astronomical already, and shortYear that it lacks its century.
	exactYear, shortYear bool
	monthByName, bc      bool
	// zoneByName says that zone came from a name, which needs a date to give an offset.
	zoneByName bool
}

var julianMark = keyword{wordUnit, int64(UnitJulian)}

func (p Parser) read(text string, timeOnly bool) (moment, error) {
	var space [maxTokens]token
	tokens, err := lex(space[:0], text)
	if err != nil {
		return moment{}, err
	}
	r := reader{Parser: p, timeOnly: timeOnly}
	for i, t := range tokens {
		// Before a time, a date counts as one only if something is sure to be the time.
		leadingDate := i == 0 && len(tokens) > 1 &&
			(tokens[len(tokens)-1].shape == shapeJoined || t.shape == shapeJoined && tokens[1].shape == shapeClock)
		switch t.shape {
		case shapeJoined:
			err = r.readJoined(t.text, leadingDate)
		case shapeClock:
			err = r.readClock(t.text)
		case shapeSigned:
			err = r.readOffset(t.text)
		case shapeNumber:
			err = r.readNumber(t.text, leadingDate)
		case shapeWord:
			err = r.readWord(t.text)
		}
		if err != nil {
			return moment{}, err
		}
	}
	err = r.finish()
	return r.moment, err
}

// claim records fields as given, unless one was before.
func (r *reader) claim(fields fieldSet) error {
	if r.seen&fields != 0 {
		return errSyntax
	}
	r.seen |= fields
	return nil
}

func (r *reader) has(fields fieldSet) bool { return r.seen&fields == fields }

// startClock consumes a T, if one came before.
func (r *reader) startClock() error {
	if r.pending.kind == wordUnit {
		return errSyntax
	}
	r.pending = keyword{}
	return nil
}

func (r *reader) readClock(text string) (err error) {
	if err := r.startClock(); err != nil {
		return err
	}
	if r.written, err = readClock(text, false); err != nil {
		return err
	}
	if !r.timeOnly && !r.written.withinDay() {
		return errFieldRange
	}
	return r.claim(hasClock)
}

func (r *reader) readOffset(text string) (err error) {
	if r.moment.offset, err = readOffset(text); err != nil {
		return err
	}
	r.source = fromOffset
	return r.claim(hasZone)
}

// readJoined reads a date, a zone's name, or digits with an offset after them.
func (r *reader) readJoined(text string, leadingDate bool) error {
	expectsDate := r.pending.kind == 0 && !r.has(hasMonth|hasDay)
	if r.timeOnly && leadingDate || !r.timeOnly && expectsDate {
		return r.readDate(text)
	}
	if !isDigit(text[0]) && r.pending.kind == 0 {
		if !r.nameZone(text) {
			return unknownZone(text)
		}
		return r.claim(hasZone)
	}
	dash := strings.IndexByte(text, '-')
	if dash < 0 || r.has(hasClock) {
		return errSyntax
	}
	if err := r.readOffset(text[dash:]); err != nil {
		return err
	}
	if r.pending == julianMark && !r.timeOnly {
		r.seen |= hasClock
		return r.readJulian(text[:dash])
	}
	if err := r.startClock(); err != nil {
		return err
	}
	return r.readRunTogether(text[:dash], r.timeOnly)
}

func (r *reader) nameZone(name string) (ok bool) {
	r.zone, ok = findZone(name)
	r.source, r.zoneByName = fromZone, true
	return ok
}

// readDate reads a whole date whose parts are joined by punctuation.
func (r *reader) readDate(text string) error {
	var space [3]string
	numbers, monthByName := space[:0], false
	for s := cursor(text); s != ""; s = s[min(1, len(s)):] {
		s.span(func(c byte) bool { return !isAlphanumeric(c) }, "")
		if digits := s.span(isDigit, ""); digits != "" {
			numbers = append(numbers, digits)
			continue
		}
		k := keywords[s.span(isLetter, "")]
		if k.kind != wordMonth || r.claim(hasMonth) != nil {
			return errSyntax
		}
		r.month, monthByName = k.value, true
	}
	for _, digits := range numbers {
		if err := r.readPart(digits, monthByName); err != nil {
			return err
		}
	}
	if r.seen&^(hasDayOfYear|hasZone) != hasDate {
		return errSyntax
	}
	return nil
}

func (r *reader) readNumber(text string, leadingDate bool) error {
	point := strings.IndexByte(text, '.')
	switch {
	case r.pending == julianMark:
		return r.readJulian(text)
	case r.pending.kind != 0:
		if err := r.startClock(); err != nil {
			return err
		}
		return r.readRunTogether(text, true)
	case point >= 0 && (r.timeOnly && leadingDate || !r.timeOnly && r.seen&hasDate == 0):
		return r.readDate(text)
	case r.timeOnly || point > 2 || len(text) >= 6 && (r.seen&hasDate == 0 || !r.has(hasClock)):
		return r.readRunTogether(text, r.timeOnly)
	}
	return r.readPart(text, r.monthByName)
}

func (r *reader) readJulian(text string) error {
	s := cursor(text)
	day, err := s.integer(32)
	if err != nil {
		return err
	}
	fields := hasDate
	if s != "" {
		fraction, err := s.fraction()
		if err != nil {
			return err
		}
		r.written.hour, r.written.minute, r.written.micros = SplitClock(int64(fraction * float64(Day)))
		fields |= hasClock
	}
	r.pending = keyword{}
	r.setDate(day - JulianEpoch)
	return r.claim(fields)
}

func (r *reader) setDate(days int64) {
	r.year, r.month, r.day = Civil(days)
	r.exactYear = true
}

// readRunTogether reads a date or, once that is known, a time, written without punctuation.
func (r *reader) readRunTogether(text string, mustBeClock bool) (err error) {
	digits, _, hasPoint := strings.Cut(text, ".")
	n := len(digits)
	if strings.Trim(digits, "0123456789") != "" {
		return errSyntax
	}
	if !hasPoint && !mustBeClock && !r.has(hasDate) && n >= 6 {
		if r.year, err = strconv.ParseInt(digits[:n-4], 10, 32); err != nil {
			return errFieldRange
		}
		r.month, r.day, r.shortYear = twoDigits(digits[n-4:]), twoDigits(digits[n-2:]), n == 6
		return r.claim(hasDate)
	}
	if n != 4 && n != 6 {
		return errSyntax
	}
	r.written.hour, r.written.minute = twoDigits(digits), twoDigits(digits[2:])
	if n == 6 {
		r.written.second = twoDigits(digits[4:])
	}
	decimals := cursor(text[n:])
	if r.written.micros, err = decimals.micros(); err != nil {
		return err
	}
	return r.claim(hasClock)
}

// readPart reads a number as whichever part of the date is due.
func (r *reader) readPart(text string, monthByName bool) error {
	s := cursor(text)
	n, err := s.integer(32)
	if err != nil {
		return err
	}
	if len(s) == len(text) {
		return errSyntax
	}
	if r.has(hasDate) {
		return r.readRunTogether(text, true)
	}
	if s != "" {
		if r.written.micros, err = s.micros(); err != nil {
			return err
		}
	}
	long, known := len(text) >= 3, r.seen&hasDate
	switch {
	case known == hasYear && len(text) == 3 && n >= 1 && n <= 366:
		r.dayOfYear = n
		return r.claim(hasDayOfYear | hasMonth | hasDay)
	case known == hasMonth|hasDay, (known == 0 || known == hasMonth && monthByName) && (long || r.Order == YMD):
		r.year, r.shortYear = n, !long
		return r.claim(hasYear)
	case known == hasYear|hasMonth && monthByName && long && r.shortYear:
		// What was taken for the year was the day.
		r.year, r.day, r.shortYear = n, r.year, false
		return r.claim(hasDay)
	case known&hasMonth != 0, known == 0 && r.Order == DMY:
		r.day = n
		return r.claim(hasDay)
	case known == hasYear|hasDay:
		return errSyntax
	}
	r.month = n
	return r.claim(hasMonth)
}

func (r *reader) readWord(word string) error {
	if k, ok := keywords[word]; ok {
		return r.readKeyword(k)
	}
	zone, ok := Abbreviation(word)
	if !ok {
		if !r.nameZone(word) {
			return errSyntax
		}
		return r.claim(hasZone)
	}
	if zone.location != nil {
		r.source, r.zone = fromZone, zone
		return r.claim(hasZone)
	}
	r.source, r.moment.offset = fromOffset, zone.standard.Offset
	if zone.standard.Daylight {
		return r.claim(hasZone | hasDaylightZone)
	}
	return r.claim(hasZone)
}

func (r *reader) readKeyword(k keyword) error {
	switch k.kind {
	case wordNoise:
		return nil
	case wordMeridiem:
		r.meridiem = k.value
		return r.claim(hasMeridiem)
	case wordEra:
		r.bc = k.value == 1
		return r.claim(hasEra)
	case wordDaylight:
		r.moment.offset += 3600
		return r.claim(hasDaylightWord | hasDaylightZone)
	case wordUnit, wordTimeMark:
		if r.pending.kind != 0 || k.kind == wordTimeMark && !r.timeOnly && !r.has(hasDate) {
			return errSyntax
		}
		r.pending = k
		return nil
	case wordMidnight:
		r.source = fromOffset
		return r.claim(hasClock | hasZone)
	case wordNow:
		days, now := Split(r.Zone.Local(r.Now))
		r.written.hour, r.written.minute, r.written.micros = SplitClock(now)
		if r.timeOnly {
			return r.claim(hasClock)
		}
		r.setDate(days)
		r.source, r.moment.offset = fromOffset, r.Zone.At(r.Now).Offset
		return r.claim(hasDate | hasClock | hasZone)
	}
	if r.timeOnly {
		return errSyntax
	}
	return r.readDateKeyword(k)
}

func (r *reader) readDateKeyword(k keyword) error {
	switch k.kind {
	case wordWeekday:
		return r.claim(hasWeekday)
	case wordToday:
		r.setDate(r.today() + k.value)
		return r.claim(hasDate)
	case wordMonth:
		field := hasMonth
		if r.seen&(hasMonth|hasDay) == hasMonth && !r.monthByName && r.month >= 1 && r.month <= 31 {
			field, r.day = hasDay, r.month // what was taken for the month was the day
		}
		r.month, r.monthByName = k.value, true
		return r.claim(field)
	}
	r.setDate(0)
	r.source, r.infinite = fromOffset, k.value
	return r.claim(hasDate | hasClock | hasZone)
}

func (r *reader) today() int64 { return FloorDiv(r.Zone.Local(r.Now), Day) }

// finish checks the fields against each other, and fills in the moment.
func (r *reader) finish() error {
	if r.pending.kind != 0 {
		return errSyntax
	}
	if err := r.finishDate(); err != nil {
		return err
	}
	if r.has(hasMeridiem) {
		if r.written.hour > 12 {
			return errFieldRange
		}
		r.written.hour = r.written.hour%12 + r.meridiem
	}
	if r.timeOnly && !r.written.withinDay() {
		return errFieldRange
	}
	r.clock = r.written.total()
	_, fixed := r.zone.Fixed()
	switch {
	case r.has(hasDaylightWord) && r.source != fromOffset, r.timeOnly && !r.has(hasClock):
		return errSyntax
	case r.has(hasDate):
		r.days = DateOf(r.year, r.month, r.day)
	case !r.timeOnly || r.zoneByName && !fixed:
		return errSyntax
	default:
		r.days = r.today()
	}
	return nil
}

func (r *reader) finishDate() error {
	switch {
	case !r.has(hasYear) || r.exactYear:
	case r.shortYear && !r.bc:
		r.year = 1970 + (r.year+30)%100
	case r.year <= 0:
		return errFieldRange
	case r.bc:
		r.year = 1 - r.year
	}
	if r.has(hasDayOfYear) {
		r.setDate(DateOf(r.year, 1, r.dayOfYear))
	}
	if r.has(hasMonth) && (r.month < 1 || r.month > 12) || r.has(hasDay) && (r.day < 1 || r.day > 31) {
		return errFieldOrder
	}
	if r.has(hasDate) && r.day > DaysInMonth(r.year, r.month) {
		return errFieldRange
	}
	return nil
}
