package xlsx

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
	"github.com/xuri/nfp"
)

// meaning is what a style shows a number as. A workbook has no other way to tell a date.
type meaning uint8

const (
	showsDate meaning = 1 << iota
	showsClock
	showsElapsed

	showsNumber meaning = 0
)

func meaningsOfStyles(index *excelize.File) []meaning {
	if index.Styles == nil || index.Styles.CellXfs == nil {
		return nil
	}
	custom := map[int]meaning{}
	if formats := index.Styles.NumFmts; formats != nil {
		for _, f := range formats.NumFmt {
			custom[f.NumFmtID] = meaningOfCode(f.FormatCode)
		}
	}
	meanings := make([]meaning, len(index.Styles.CellXfs.Xf))
	for i, style := range index.Styles.CellXfs.Xf {
		if style.NumFmtID == nil {
			continue
		}
		var isCustom bool
		if meanings[i], isCustom = custom[*style.NumFmtID]; !isCustom {
			meanings[i] = meaningOfBuiltIn(*style.NumFmtID)
		}
	}
	return meanings
}

// meaningOfBuiltIn knows the number formats that a workbook need not spell out, in all languages.
func meaningOfBuiltIn(id int) meaning {
	within := func(first, last int) bool { return id >= first && id <= last }
	switch {
	case id == 22, id == 77:
		return showsDate | showsClock
	case id == 46, id == 79:
		return showsElapsed
	case within(18, 21), within(32, 33), within(45, 47), within(75, 80):
		return showsClock
	case within(14, 17), within(27, 36), within(50, 58), within(71, 81):
		return showsDate
	}
	return showsNumber
}

func meaningOfCode(code string) meaning {
	const longest = 255 // that Excel allows
	parser := nfp.NumberFormatParser()
	sections := parser.Parse(code[:min(len(code), longest)])
	if len(sections) == 0 {
		return showsNumber
	}
	found, hasM := showsNumber, false
	for _, token := range sections[0].Items {
		switch letters := strings.ToLower(token.TValue); {
		case token.TType == nfp.TokenTypeElapsedDateTimes:
			return showsElapsed
		case token.TType != nfp.TokenTypeDateTimes:
		case strings.ContainsAny(letters, "hs/"):
			found |= showsClock
		case strings.ContainsAny(letters, "yd"):
			found |= showsDate
		case strings.Contains(letters, "m"):
			hasM = true
		}
	}
	// The letter m is minutes beside a clock, and otherwise a month.
	if found == showsNumber && hasM {
		return showsDate
	}
	return found
}

// kind is what a cell holds.
type kind uint8

const (
	kindText kind = iota
	kindNumber
	kindOther // a Boolean, a date or a time

	// A cell of the kinds below has no value that could be read.

	kindError
	kindUncalculated
	kindBadDate
	// kindCovered is that of a cell below a number that is merged with it.
	kindCovered
)

// appendValue spells the value of a cell that is not a shared string. It
// appends nothing for an empty one.
func (b *workbook) appendValue(dst []byte, c *rawCell) ([]byte, kind, error) {
	if c.kind == "inlineStr" || c.kind == "str" {
		return append(dst, unescape(c.value)...), kindText, nil
	}
	value := bytes.TrimSpace(c.value)
	shown := showsNumber
	if c.style >= 0 && c.style < len(b.styles) {
		shown = b.styles[c.style]
	}
	switch {
	// A library that cannot calculate writes no result, or 0.
	case c.hasFormula && (len(value) == 0 || b.uncalculated && string(value) == "0"):
		return append(dst, '='), kindUncalculated, nil
	case len(value) == 0:
		return dst, kindText, nil
	case c.kind == "e":
		return append(dst, value...), kindError, nil
	case c.kind == "b":
		truth, err := strconv.ParseBool(string(value))
		return strconv.AppendBool(dst, truth), kindOther, err
	case c.kind == "d":
		// The time is one on the wall, whatever zone its writer has added.
		value = bytes.TrimSuffix(value, []byte("Z"))
		if shown == showsDate {
			value = bytes.TrimSuffix(bytes.TrimSuffix(value, []byte(".000")), []byte("T00:00:00"))
		}
		return append(dst, value...), kindOther, nil
	}
	number, err := strconv.ParseFloat(string(value), 64)
	if err != nil {
		return dst, kindNumber, fmt.Errorf("\"%s\" is not a number", value[:min(len(value), 40)])
	}
	if shown == showsNumber {
		return appendNumber(dst, value, number), kindNumber, nil
	}
	if spelled, ok := appendMoment(dst, number, shown, b.date1904); ok {
		return spelled, kindOther, nil
	}
	return appendNumber(dst, value, number), kindBadDate, nil
}

// appendNumber drops only the digits that say nothing: Excel writes 1.1 as 1.1000000000000001.
func appendNumber(dst, written []byte, number float64) []byte {
	size := math.Abs(number)
	switch {
	case size >= 1<<53 && len(bytes.Trim(written, "-"+digits)) == 0:
		return append(dst, written...) // another writer's integer, which a float would round
	case size == 0:
		return append(dst, '0')
	case size < 1e-18 || size >= 1e21:
		return strconv.AppendFloat(dst, number, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, number, 'f', -1, 64)
}

// appendMoment spells a count of days to the millisecond, as Excel does, or
// reports that it is no date.
func appendMoment(dst []byte, days float64, shown meaning, date1904 bool) ([]byte, bool) {
	const (
		day = 24 * 60 * 60 * 1000
		// The system of 1900 counts a leap day that its year did not have.
		leapDay = 60
	)
	if !(math.Abs(days) < 1e7) {
		return dst, false
	}
	millis := int64(math.Round(days * day))
	isClock := millis >= 0 && millis < day && (!date1904 || shown == showsClock)
	if isClock || shown == showsElapsed {
		return appendElapsed(dst, millis), true
	}
	epoch := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	switch {
	case date1904:
		epoch = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
	case millis/day == leapDay:
		return dst, false
	case millis > 0 && millis/day < leapDay:
		millis += day
	}
	moment, layout := time.UnixMilli(epoch.UnixMilli()+millis).UTC(), "2006-01-02 15:04:05.999"
	if shown == showsDate && millis%day == 0 {
		layout = time.DateOnly
	}
	return moment.AppendFormat(dst, layout), moment.Year() >= 1 && moment.Year() <= 9999
}

func appendElapsed(dst []byte, millis int64) []byte {
	const hour = 60 * 60 * 1000
	if millis < 0 {
		dst, millis = append(dst, '-'), -millis
	}
	dst = fmt.Appendf(dst, "%02d", millis/hour)
	return time.UnixMilli(millis).UTC().AppendFormat(dst, ":04:05.999")
}
