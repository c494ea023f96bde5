package mysql

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/pgerror"
)

// layouts gives Go's layout for the specifiers that have one.
var layouts = map[byte]string{
	'a': "Mon", 'b': "Jan", 'c': "1", 'd': "02", 'e': "2", 'H': "15", 'h': "03", 'I': "03", 'i': "04", 'j': "002", 'l': "3",
	'M': "January", 'm': "01", 'p': "PM", 'r': "03:04:05 PM", 'S': "05", 's': "05", 'T': "15:04:05", 'W': "Monday", 'Y': "2006", 'y': "06",
}

// weekModes gives the mode of WEEK for the specifiers of weeks and of their years.
var weekModes = map[byte]int64{'U': 0, 'u': 1, 'V': 2, 'v': 3, 'X': 2, 'x': 3}

func dateFormat(args []types.Value) types.Value {
	if !datetime.IsFinite(args[0].N) {
		return types.Null
	}
	var out []byte
	for format := args[1].S; format != ""; format = format[1:] {
		if format[0] != '%' || len(format) == 1 {
			out = append(out, format[0])
		} else {
			format = format[1:]
			out = appendField(out, format[0], args[0].N)
		}
	}
	return types.BytesValue(out)
}

func appendField(out []byte, specifier byte, ts int64) []byte {
	t := time.UnixMicro(ts).UTC()
	if layout, ok := layouts[specifier]; ok {
		return t.AppendFormat(out, layout)
	}
	switch specifier {
	case 'D':
		return append(strconv.AppendInt(out, int64(t.Day()), 10), ordinalSuffix(t.Day())...)
	case 'f':
		return fmt.Appendf(out, "%06d", t.Nanosecond()/1000)
	case 'k':
		return strconv.AppendInt(out, int64(t.Hour()), 10)
	case 'w':
		return strconv.AppendInt(out, int64(t.Weekday()), 10)
	case 'U', 'u', 'V', 'v':
		_, week := weekOf(datetime.FloorDiv(ts, datetime.Day), weekModes[specifier])
		return fmt.Appendf(out, "%02d", week)
	case 'X', 'x':
		year, _ := weekOf(datetime.FloorDiv(ts, datetime.Day), weekModes[specifier])
		return fmt.Appendf(out, "%04d", year)
	}
	return append(out, specifier)
}

func ordinalSuffix(day int) string {
	if day/10 == 1 || day%10 > 3 {
		return "th"
	}
	return [...]string{"th", "st", "nd", "rd"}[day%10]
}

// dateReader reads the fields of STR_TO_DATE.
type dateReader struct {
	rest                                           string
	year, month, day, hour, minute, second, micros int
	dayOfYear                                      int
	failed                                         bool
}

var compoundSpecifiers = strings.NewReplacer("%%", "%%", "%T", "%H:%i:%s", "%r", "%h:%i:%s %p")

func strToDate(_ *function.Call, args []types.Value) (types.Value, error) {
	r := dateReader{rest: args[0].S, year: -1}
	// As in MySQL, the text may end before the format does, or go on after it.
	for format := compoundSpecifiers.Replace(args[1].S); format != "" && !r.failed; format = format[1:] {
		switch r.rest = strings.TrimLeft(r.rest, " "); {
		case r.rest == "" || format[0] == ' ':
		case format[0] != '%' || len(format) == 1:
			r.word(format[:1])
		default:
			if format = format[1:]; !r.field(format[0]) {
				return types.Null, pgerror.Unsupported("%%%c in the format of STR_TO_DATE", format[0])
			}
		}
	}
	return r.timestamp(), nil
}

// field reads what a specifier stands for, and reports whether it knows the specifier.
func (r *dateReader) field(specifier byte) bool {
	switch specifier {
	case 'Y', 'y':
		before := len(r.rest)
		if r.year = r.number(map[byte]int{'Y': 4, 'y': 2}[specifier]); before-len(r.rest) <= 2 {
			r.year = 1970 + (r.year+30)%100
		}
	case 'm', 'c':
		r.month = r.number(2)
	case 'M', 'b':
		r.month = 1 + r.name(12, layouts[specifier], func(i int) time.Time { return time.Date(1, time.Month(i+1), 1, 0, 0, 0, 0, time.UTC) })
	case 'W', 'a':
		r.name(7, layouts[specifier], func(i int) time.Time { return time.Time{}.AddDate(0, 0, i) })
	case 'd', 'e':
		r.day = r.number(2)
	case 'D':
		r.day = r.number(2)
		r.word("st", "nd", "rd", "th")
	case 'j':
		r.dayOfYear = r.number(3)
	case 'H', 'k':
		r.hour = r.number(2)
	case 'h', 'I', 'l':
		hour := r.number(2)
		r.hour, r.failed = r.hour+hour%12, r.failed || hour < 1 || hour > 12
	case 'p':
		r.hour += 12 * r.word("AM", "PM")
	case 'i':
		r.minute = r.number(2)
	case 's', 'S':
		r.second = r.number(2)
	case 'f':
		before := len(r.rest)
		r.micros = r.number(6)
		for range 6 - (before - len(r.rest)) {
			r.micros *= 10
		}
	case '%':
		r.word("%")
	default:
		return false
	}
	return true
}

// number reads at most width digits.
func (r *dateReader) number(width int) (n int) {
	r.failed = r.failed || !isDigit(r.rest[0])
	for ; width > 0 && r.rest != "" && isDigit(r.rest[0]); width-- {
		n, r.rest = 10*n+int(r.rest[0]-'0'), r.rest[1:]
	}
	return n
}

// word reads one of choices, in any letter case, and returns which.
func (r *dateReader) word(choices ...string) int {
	for i, choice := range choices {
		if len(r.rest) >= len(choice) && strings.EqualFold(r.rest[:len(choice)], choice) {
			r.rest = r.rest[len(choice):]
			return i
		}
	}
	r.failed = true
	return 0
}

// name reads the name that layout gives to one of count moments.
func (r *dateReader) name(count int, layout string, moment func(int) time.Time) int {
	names := make([]string, count)
	for i := range names {
		names[i] = moment(i).Format(layout)
	}
	return r.word(names...)
}

func (r *dateReader) timestamp() types.Value {
	t := time.Date(r.year, time.Month(r.month), r.day, r.hour, r.minute, r.second, 1000*r.micros, time.UTC)
	valid := int(t.Month()) == r.month && t.Day() == r.day
	if r.dayOfYear > 0 {
		t, valid = time.Date(r.year, time.January, r.dayOfYear, r.hour, r.minute, r.second, 1000*r.micros, time.UTC), true
	}
	if r.failed || !valid || r.year < 1 || r.hour > 23 || r.minute > 59 || r.second > 59 {
		return types.Null
	}
	return types.IntValue(t.UnixMicro())
}
