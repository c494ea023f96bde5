// Package template writes and reads dates and times by the patterns of to_char,
// to_date and to_timestamp, such as 'YYYY-MM-DD HH24:MI'.
package template

import (
	"strings"
	"unicode/utf8"
)

// Template is a parsed pattern.
type Template []item

// item is a field, or else one literal character.
type item struct {
	field field
	// text is the keyword, whose spelling sets the case of names, or the character.
	text string
	// digits is the usual width of a number, and zero for anything else.
	digits int
	// fill is the FM prefix and translate the TM prefix. Both drop padding.
	fill, translate bool
	// ordinal is the suffix TH or th.
	ordinal string
}

type field uint8

// The fields. Those from fieldDayOfYear to fieldYearComma belong to the Gregorian
// calendar, and the rest to that of ISO weeks; input may not mix them.
const (
	literal   field = iota
	separator       // a space or punctuation outside quotes
	fieldFixed
	fieldMeridiem
	fieldEra
	fieldHour12
	fieldHour24
	fieldMinute
	fieldSecond
	fieldDecimals
	fieldSecondOfDay
	fieldZone
	fieldOffset
	fieldOffsetHour
	fieldOffsetMinute
	fieldCentury
	fieldQuarter
	fieldJulian
	fieldDayName
	fieldDayAbbreviation

	fieldDayOfYear
	fieldDay
	fieldWeekday
	fieldWeek
	fieldWeekOfMonth
	fieldMonth
	fieldMonthName
	fieldMonthAbbreviation
	fieldMonthRoman
	fieldYear
	fieldYearComma

	fieldISODayOfYear
	fieldISOWeekday
	fieldISOWeek
	fieldISOYear
)

// keywords has each before those that are a prefix of it. All may also be in lower case.
var keywords = []struct {
	text   string
	field  field
	digits int
}{
	{"A.D.", fieldEra, 0}, {"AD", fieldEra, 0}, {"B.C.", fieldEra, 0}, {"BC", fieldEra, 0},
	{"A.M.", fieldMeridiem, 0}, {"AM", fieldMeridiem, 0}, {"P.M.", fieldMeridiem, 0}, {"PM", fieldMeridiem, 0},
	{"CC", fieldCentury, 2}, {"Q", fieldQuarter, 1}, {"J", fieldJulian, 1}, {"FX", fieldFixed, 0},
	{"DAY", fieldDayName, 0}, {"Day", fieldDayName, 0}, {"DY", fieldDayAbbreviation, 0}, {"Dy", fieldDayAbbreviation, 0},
	{"DDD", fieldDayOfYear, 3}, {"DD", fieldDay, 2}, {"D", fieldWeekday, 1},
	{"FF1", fieldDecimals, 1}, {"FF2", fieldDecimals, 2}, {"FF3", fieldDecimals, 3}, {"FF4", fieldDecimals, 4},
	{"FF5", fieldDecimals, 5}, {"FF6", fieldDecimals, 6}, {"MS", fieldDecimals, 3}, {"US", fieldDecimals, 6},
	{"HH24", fieldHour24, 2}, {"HH12", fieldHour12, 2}, {"HH", fieldHour12, 2}, {"MI", fieldMinute, 2},
	{"SSSSS", fieldSecondOfDay, 5}, {"SSSS", fieldSecondOfDay, 4}, {"SS", fieldSecond, 2},
	{"IDDD", fieldISODayOfYear, 3}, {"ID", fieldISOWeekday, 1}, {"IW", fieldISOWeek, 2},
	{"IYYY", fieldISOYear, 4}, {"IYY", fieldISOYear, 3}, {"IY", fieldISOYear, 2}, {"I", fieldISOYear, 1},
	{"MM", fieldMonth, 2}, {"MONTH", fieldMonthName, 0}, {"Month", fieldMonthName, 0},
	{"MON", fieldMonthAbbreviation, 0}, {"Mon", fieldMonthAbbreviation, 0}, {"RM", fieldMonthRoman, 0},
	{"OF", fieldOffset, 0}, {"TZH", fieldOffsetHour, 0}, {"TZM", fieldOffsetMinute, 2}, {"TZ", fieldZone, 0},
	{"WW", fieldWeek, 2}, {"W", fieldWeekOfMonth, 1},
	{"Y,YYY", fieldYearComma, 4}, {"YYYY", fieldYear, 4}, {"YYY", fieldYear, 3}, {"YY", fieldYear, 2}, {"Y", fieldYear, 1},
}

// Parse reads a pattern. Whatever is not a keyword stands for itself.
func Parse(pattern string) Template {
	var t Template
	rest := input(pattern)
	for rest != "" {
		it := item{fill: rest.takeWord("FM") != ""}
		it.translate = !it.fill && rest.takeWord("TM") != ""
		switch {
		case rest.takeKeyword(&it):
			if it.ordinal = rest.takeWord("TH"); it.ordinal == "" {
				rest.take("SP") // spelling out numbers is accepted, and does nothing
			}
			t = append(t, it)
		case rest.take(`"`):
			for rest != "" && !rest.take(`"`) {
				_ = len(rest) > 1 && rest.take(`\`)
				t = append(t, item{text: rest.next()})
			}
		case rest != "":
			_ = strings.HasPrefix(string(rest), `\"`) && rest.take(`\`)
			if it = (item{text: rest.next()}); isSeparator(it.text[0]) {
				it.field = separator
			}
			t = append(t, it)
		}
	}
	return t
}

// input is the text that remains to be read.
type input string

func (s *input) take(prefix string) bool {
	rest, ok := strings.CutPrefix(string(*s), prefix)
	*s = input(rest)
	return ok
}

// takeWord consumes and returns a word, as given or all in lower case.
func (s *input) takeWord(word string) string {
	if len(*s) < len(word) || (*s)[0]|0x20 != word[0]|0x20 {
		return ""
	}
	if found := string((*s)[:len(word)]); s.take(word) || s.take(strings.ToLower(word)) {
		return found
	}
	return ""
}

func (s *input) takeKeyword(it *item) bool {
	for _, k := range keywords {
		if it.text = s.takeWord(k.text); it.text != "" {
			it.field, it.digits = k.field, k.digits
			return true
		}
	}
	return false
}

// next consumes and returns one character, if there is one.
func (s *input) next() string {
	_, size := utf8.DecodeRuneInString(string(*s))
	c := string((*s)[:size])
	*s = (*s)[size:]
	return c
}

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }
func isSpace(c byte) bool  { return c == ' ' || c-'\t' < 5 }
func isSeparator(c byte) bool {
	return isSpace(c) || c > ' ' && c <= '~' && !isDigit(c) && !isLetter(c)
}

var (
	monthNames  = strings.Fields("January February March April May June July August September October November December")
	dayNames    = strings.Fields("Sunday Monday Tuesday Wednesday Thursday Friday Saturday")
	romanMonths = strings.Fields("I II III IV V VI VII VIII IX X XI XII")
)

// names returns the two values of an era or a meridiem, with points if the keyword has them.
func (it *item) names() []string {
	first := 2 * min(strings.Count(it.text, "."), 1)
	if it.field == fieldEra {
		first += 4
	}
	return pairs[first : first+2]
}

var pairs = strings.Fields("AM PM A.M. P.M. AD BC A.D. B.C.")
