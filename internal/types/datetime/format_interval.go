package datetime

import "strconv"

// intervalParts is an interval broken down for people. Each part has the sign
// of the field that it came from.
type intervalParts struct{ years, months, days, hours, minutes, micros int64 }

// AppendInterval appends the text form of an interval.
func AppendInterval(dst []byte, iv Interval, style IntervalStyle) []byte {
	if sign := iv.Infinite(); sign != 0 {
		return appendInfinity(dst, sign < 0)
	}
	p := intervalParts{years: int64(iv.Months / 12), months: int64(iv.Months % 12), days: int64(iv.Days)}
	p.hours, p.minutes, p.micros = SplitClock(iv.Micros)
	switch style {
	case IntervalVerbose:
		return p.appendVerbose(dst)
	case IntervalSQL:
		return p.appendSQL(dst, iv)
	case IntervalISO8601:
		return p.appendISO8601(dst, iv)
	}
	return p.appendPostgres(dst, iv)
}

var partNames = [...]string{" year", " mon", " day", " hour", " min"}

func appendPart(dst []byte, n int64, part int) []byte {
	dst = append(strconv.AppendInt(dst, n, 10), partNames[part]...)
	if n != 1 {
		dst = append(dst, 's')
	}
	return dst
}

func (p intervalParts) appendPostgres(dst []byte, iv Interval) []byte {
	var previous int64
	separate := func(n int64) {
		if previous != 0 {
			dst = append(dst, ' ')
		}
		if previous < 0 && n > 0 {
			dst = append(dst, '+')
		}
		previous = n
	}
	for part, n := range [...]int64{p.years, p.months, p.days} {
		if n != 0 {
			separate(n)
			dst = appendPart(dst, n, part)
		}
	}
	if iv.Micros == 0 && previous != 0 {
		return dst
	}
	separate(iv.Micros)
	if iv.Micros < 0 {
		dst = append(dst, '-')
	}
	return p.appendMinutes(appendAtLeastTwo(dst, abs(p.hours)))
}

func (p intervalParts) appendMinutes(dst []byte) []byte {
	dst = append(appendTwo(append(dst, ':'), abs(p.minutes)), ':')
	return appendFraction(appendTwo(dst, abs(p.micros)/Second), abs(p.micros)%Second)
}

func (p intervalParts) appendVerbose(dst []byte) []byte {
	dst = append(dst, '@')
	var sign int64 // of the first part, which "ago" stands for
	for part, n := range [...]int64{p.years, p.months, p.days, p.hours, p.minutes, p.micros} {
		if n == 0 {
			continue
		}
		if sign == 0 {
			sign = n / abs(n)
		}
		dst = append(dst, ' ')
		if part < len(partNames) {
			dst = appendPart(dst, n*sign, part)
		} else if dst = append(appendSeconds(dst, n*sign), " sec"...); abs(n) != Second {
			dst = append(dst, 's')
		}
	}
	return append(dst, [...]string{" ago", " 0", ""}[sign+1]...)
}

func (p intervalParts) appendSQL(dst []byte, iv Interval) []byte {
	negative := iv.Months < 0 || iv.Days < 0 || iv.Micros < 0
	positive := iv.Months > 0 || iv.Days > 0 || iv.Micros > 0
	dayTime := iv.Days != 0 || iv.Micros != 0
	if !negative && !positive {
		return append(dst, '0')
	}
	// The standard has no form for mixed signs or kinds, so each group gets a sign.
	if negative && positive || iv.Months != 0 && dayTime {
		dst = append(p.appendYearMonth(appendSign(dst, int64(iv.Months))), ' ')
		dst = append(strconv.AppendInt(appendSign(dst, p.days), abs(p.days), 10), ' ')
		return p.appendMinutes(strconv.AppendInt(appendSign(dst, iv.Micros), abs(p.hours), 10))
	}
	if negative {
		dst = append(dst, '-')
	}
	if !dayTime {
		return p.appendYearMonth(dst)
	}
	if p.days != 0 {
		dst = append(strconv.AppendInt(dst, abs(p.days), 10), ' ')
	}
	return p.appendMinutes(strconv.AppendInt(dst, abs(p.hours), 10))
}

func (p intervalParts) appendYearMonth(dst []byte) []byte {
	return strconv.AppendInt(append(strconv.AppendInt(dst, abs(p.years), 10), '-'), abs(p.months), 10)
}

func (p intervalParts) appendISO8601(dst []byte, iv Interval) []byte {
	if iv == (Interval{}) {
		return append(dst, "PT0S"...)
	}
	dst = append(dst, 'P')
	for part, n := range [...]int64{p.years, p.months, p.days, p.hours, p.minutes} {
		if part == 3 && iv.Micros != 0 {
			dst = append(dst, 'T')
		}
		if n != 0 {
			dst = append(strconv.AppendInt(dst, n, 10), "YMDHM"[part])
		}
	}
	if p.micros != 0 {
		dst = append(appendSeconds(dst, p.micros), 'S')
	}
	return dst
}

func appendSeconds(dst []byte, micros int64) []byte {
	if micros < 0 {
		dst = append(dst, '-')
	}
	return appendFraction(strconv.AppendInt(dst, abs(micros)/Second, 10), abs(micros)%Second)
}

func appendSign(dst []byte, n int64) []byte {
	if n < 0 {
		return append(dst, '-')
	}
	return append(dst, '+')
}

func abs(n int64) int64 { return max(n, -n) }
