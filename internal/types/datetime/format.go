package datetime

import (
	"encoding/binary"
	"strconv"
	"time"
)

// AppendDate appends the text form of a date.
func AppendDate(dst []byte, date int32, style DateStyle) []byte {
	if !IsFiniteDate(date) {
		return appendInfinity(dst, date < 0)
	}
	year, month, day := Civil(int64(date))
	return appendEra(appendCivil(dst, EraYear(year), month, day, style), year)
}

func appendCivil(dst []byte, year, month, day int64, style DateStyle) []byte {
	separator := byte('-')
	switch style.Output {
	case OutputISO, OutputXSD:
		dst = binary.LittleEndian.AppendUint32(appendYear(dst, year), '-'|pairOf(month)<<8|'-'<<24)
		return appendTwo(dst, day)
	case OutputSQL:
		separator = '/'
	case OutputGerman:
		separator, style.Order = '.', DMY
	}
	if style.Order == DMY {
		month, day = day, month
	}
	return appendYear(append(appendTwo(append(appendTwo(dst, month), separator), day), separator), year)
}

// AppendTime appends the text form of a time of day.
func AppendTime(dst []byte, clock int64) []byte {
	hour, minute, micros := SplitClock(clock)
	dst = binary.LittleEndian.AppendUint32(appendAtLeastTwo(dst, hour), ':'|pairOf(minute)<<8|':'<<24)
	return appendFraction(appendTwo(dst, micros/Second), micros%Second)
}

// AppendTimeTZ appends the text form of a time with time zone.
func AppendTimeTZ(dst []byte, t TimeTZ) []byte {
	return AppendOffset(AppendTime(dst, t.Micros), t.Offset, false)
}

// AppendTimestamp appends the text form of a timestamp without time zone.
func AppendTimestamp(dst []byte, ts int64, style DateStyle) []byte {
	if !IsFinite(ts) {
		return appendInfinity(dst, ts < 0)
	}
	return appendEra(appendLocal(dst, ts, style))
}

// AppendTimestampTZ appends the text form of an instant, as seen in a zone.
func AppendTimestampTZ(dst []byte, instant int64, zone Zone, style DateStyle) []byte {
	if !IsFinite(instant) {
		return appendInfinity(dst, instant < 0)
	}
	period := zone.At(instant)
	dst, year := appendLocal(dst, instant+int64(period.Offset)*Second, style)
	if style.Output == OutputISO || style.Output == OutputXSD {
		return appendEra(AppendOffset(dst, period.Offset, style.Output == OutputXSD), year)
	}
	return appendEra(append(append(dst, ' '), period.Abbreviation...), year)
}

// appendLocal leaves out the era, and returns the year that decides it.
func appendLocal(dst []byte, ts int64, style DateStyle) ([]byte, int64) {
	days, clock := Split(ts)
	year, month, day := Civil(days)
	if style.Output != OutputPostgres {
		separator := byte(' ')
		if style.Output == OutputXSD {
			separator = 'T'
		}
		return AppendTime(append(appendCivil(dst, EraYear(year), month, day, style), separator), clock), year
	}
	dst = append(append(dst, time.Weekday(Weekday(days)).String()[:3]...), ' ')
	if name := time.Month(month).String()[:3]; style.Order == DMY {
		dst = append(append(appendTwo(dst, day), ' '), name...)
	} else {
		dst = appendTwo(append(append(dst, name...), ' '), day)
	}
	return appendYear(append(AppendTime(append(dst, ' '), clock), ' '), EraYear(year)), year
}

func appendInfinity(dst []byte, negative bool) []byte {
	if negative {
		dst = append(dst, '-')
	}
	return append(dst, "infinity"...)
}

func appendEra(dst []byte, year int64) []byte {
	if year <= 0 {
		return append(dst, " BC"...)
	}
	return dst
}

func appendYear(dst []byte, year int64) []byte {
	if year > 9999 {
		return strconv.AppendInt(dst, year, 10)
	}
	return binary.LittleEndian.AppendUint32(dst, pairOf(year/100)|pairOf(year%100)<<16)
}

// pairOf returns the two digits of a number below 100, the first in the lower byte.
func pairOf(n int64) uint32 {
	tens := uint32(n) * 103 >> 10
	return tens | (uint32(n)-10*tens)<<8 | '0'<<8 | '0'
}

// appendTwo appends a number below 100 as two digits.
func appendTwo(dst []byte, n int64) []byte {
	return binary.LittleEndian.AppendUint16(dst, uint16(pairOf(n)))
}

// appendAtLeastTwo appends a number that is not negative as at least two digits.
func appendAtLeastTwo(dst []byte, n int64) []byte {
	if n < 100 {
		return appendTwo(dst, n)
	}
	return strconv.AppendInt(dst, n, 10)
}

// appendFraction appends less than a second as decimals, without trailing zeros.
func appendFraction(dst []byte, micros int64) []byte {
	if micros == 0 {
		return dst
	}
	dst = appendTwo(appendTwo(appendTwo(append(dst, '.'), micros/10000), micros/100%100), micros%100)
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}
