package datetime

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	posixName   = `(<[^>]*>|[^<\d,+-][^\d,+-]*)`
	posixOffset = `([+-]?\d{1,3}(?::\d\d?){0,2})`
	posixRule   = `,(?:J?\d{1,3}|M\d\d?\.[1-5]\.[0-6])(?:/[+-]?\d{1,3}(?::\d\d?){0,2})?`
)

var posixZone = regexp.MustCompile(`^` + posixName + `?` + posixOffset +
	`(?:` + posixName + posixOffset + `?((?:` + posixRule + `){2})?)?$`)

// parsePOSIXZone reads a specification such as CET-1CEST,M3.5.0,M10.5.0/3, whose
// offsets count west of Greenwich.
func parsePOSIXZone(spec string) (Zone, bool) {
	const longest = 255
	parts := posixZone.FindStringSubmatch(spec)
	if parts == nil || len(spec) > longest {
		return Zone{}, false
	}
	offset, ok := parsePOSIXOffset(parts[2])
	r := &rules{name: spec, standard: Period{Offset: offset, Abbreviation: strings.Trim(parts[1], "<>")}}
	if !ok || parts[3] == "" {
		return Zone{r}, ok
	}
	r.recurring, r.daylight = true, Period{offset + 3600, strings.Trim(parts[3], "<>"), true}
	if parts[4] != "" {
		r.daylight.Offset, ok = parsePOSIXOffset(parts[4])
	}
	// Package time follows such rules when they end a zone file, so make an
	// otherwise empty one: two headers, each with one period.
	section := "TZif2" + strings.Repeat("\x00", 31) + "\x00\x00\x00\x01\x00\x00\x00\x01" + strings.Repeat("\x00", 7)
	file := fmt.Appendf(nil, "%s%s\nSTD%sDST%s%s\n", section, section, parts[2], parts[4], parts[5])
	var err error
	r.location, err = time.LoadLocationFromTZData(spec, file)
	return Zone{r}, ok && err == nil
}

func parsePOSIXOffset(text string) (east int32, ok bool) {
	var parts [3]int
	for i, digits := range strings.Split(strings.TrimLeft(text, "+-"), ":") {
		parts[i], _ = strconv.Atoi(digits) // the pattern admits only digits
	}
	east = int32(parts[0]*3600 + parts[1]*60 + parts[2])
	if text[0] != '-' {
		east = -east
	}
	return east, parts[0] < 7*24 && parts[1] < 60 && parts[2] <= 60
}
