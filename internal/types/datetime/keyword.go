package datetime

import "strings"

// Unit is a length of time in an interval, or a field that can be extracted.
type Unit uint8

// The units. Those up to UnitMillennium are lengths, in ascending order.
const (
	UnitMicrosecond Unit = iota + 1
	UnitMillisecond
	UnitSecond
	UnitMinute
	UnitHour
	UnitDay
	UnitWeek
	UnitMonth
	UnitQuarter
	UnitYear
	UnitDecade
	UnitCentury
	UnitMillennium
	UnitZone
	UnitZoneHour
	UnitZoneMinute
	UnitDayOfWeek
	UnitISODayOfWeek
	UnitDayOfYear
	UnitISOYear
	UnitJulian
	UnitEpoch
	// UnitOther is a reserved word, such as "today", that no type has as a field.
	UnitOther
)

// LookupUnit returns the unit that intervals and date_trunc know by name.
func LookupUnit(name string) (Unit, bool) {
	const significant = 10 // letters, so that "milliseconds" is "millisecond"
	unit, ok := units[strings.ToLower(name[:min(len(name), significant)])]
	return unit, ok
}

// LookupField returns the unit that extract knows by name.
func LookupField(name string) (Unit, bool) {
	if unit, ok := LookupUnit(name); ok {
		return unit, true
	}
	switch k := keywords[strings.ToLower(name)]; k.kind {
	case wordUnit:
		return Unit(k.value), true
	case wordEpoch:
		return UnitEpoch, true
	case wordNow, wordToday, wordMidnight, wordInfinity:
		return UnitOther, true
	}
	return 0, false
}

// Micros returns the length of a unit up to UnitDay.
func (u Unit) Micros() int64 { return [...]int64{0, 1, Millisecond, Second, Minute, Hour, Day}[u] }

// Months returns the length of a unit from UnitMonth to UnitMillennium.
func (u Unit) Months() int64 { return [...]int64{1, 3, 12, 120, 1200, 12000}[u-UnitMonth] }

var units = func() map[string]Unit {
	byName := map[string]Unit{}
	for unit, names := range map[Unit]string{
		UnitMicrosecond: "us usec usecs usecond useconds microsecon",
		UnitMillisecond: "ms msec msecs msecond mseconds millisecon",
		UnitSecond:      "s sec secs second seconds",
		UnitMinute:      "m min mins minute minutes",
		UnitHour:        "h hr hrs hour hours",
		UnitDay:         "d day days",
		UnitWeek:        "w week weeks",
		UnitMonth:       "mon mons month months",
		UnitQuarter:     "qtr quarter",
		UnitYear:        "y yr yrs year years",
		UnitDecade:      "dec decs decade decades",
		UnitCentury:     "c cent century centuries",
		UnitMillennium:  "mil mils millennium millennia",
		UnitZone:        "timezone",
		UnitZoneHour:    "timezone_h",
		UnitZoneMinute:  "timezone_m",
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = unit
		}
	}
	return byName
}()

// keyword is the meaning of a word in a date or time.
type keyword struct {
	kind  wordKind
	value int64
}

type wordKind uint8

const (
	wordNoise wordKind = iota + 1
	wordMonth          // its number
	wordWeekday
	wordMeridiem // the hours that it adds
	wordEra      // 1 for BC
	wordDaylight
	wordUnit     // the Unit of the number that follows
	wordTimeMark // ISO 8601's T
	wordNow
	wordToday // the days from today
	wordMidnight
	wordEpoch
	wordInfinity // its sign
)

var keywords = func() map[string]keyword {
	byName := map[string]keyword{}
	for meaning, names := range map[keyword]string{
		{wordNoise, 0}: "at on", {wordDaylight, 0}: "dst", {wordTimeMark, 0}: "t",
		{wordMonth, 1}: "jan january", {wordMonth, 2}: "feb february", {wordMonth, 3}: "mar march",
		{wordMonth, 4}: "apr april", {wordMonth, 5}: "may", {wordMonth, 6}: "jun june",
		{wordMonth, 7}: "jul july", {wordMonth, 8}: "aug august", {wordMonth, 9}: "sep sept september",
		{wordMonth, 10}: "oct october", {wordMonth, 11}: "nov november", {wordMonth, 12}: "dec december",
		{wordWeekday, 0}: "sun sunday mon monday tue tues tuesday wed weds wednesday " +
			"thu thur thurs thursday fri friday sat saturday",
		{wordMeridiem, 0}: "am", {wordMeridiem, 12}: "pm", {wordEra, 0}: "ad", {wordEra, 1}: "bc",
		{wordNow, 0}: "now", {wordMidnight, 0}: "allballs", {wordEpoch, 0}: "epoch",
		{wordToday, -1}: "yesterday", {wordToday, 0}: "today", {wordToday, 1}: "tomorrow",
		{wordInfinity, 1}: "infinity +infinity", {wordInfinity, -1}: "-infinity",
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = meaning
		}
	}
	for name, unit := range map[string]Unit{
		"y": UnitYear, "m": UnitMonth, "d": UnitDay, "h": UnitHour, "mm": UnitMinute, "s": UnitSecond,
		"dow": UnitDayOfWeek, "isodow": UnitISODayOfWeek, "doy": UnitDayOfYear, "isoyear": UnitISOYear,
		"j": UnitJulian, "jd": UnitJulian, "julian": UnitJulian,
	} {
		byName[name] = keyword{wordUnit, int64(unit)}
	}
	return byName
}()
