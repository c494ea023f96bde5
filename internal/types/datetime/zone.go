package datetime

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dfd-sql/dfd/pgerror"
)

// Zone is a time zone, ready for use. It never changes, and is encoded as its
// name. The zero Zone is UTC.
type Zone struct{ *rules }

type rules struct {
	name string
	// location is nil if the zone always has the offset of standard.
	location *time.Location
	// periods is the history of a named zone, and ends the second at which each but the last ends.
	periods []Period
	ends    []int64
	// firsts has the index of the period at the start of each stretch of time since 1970, to spare a search.
	firsts []uint16
	// recurring marks a POSIX zone, whose periods are standard and daylight.
	recurring          bool
	standard, daylight Period
	// abbreviation is set for a zone that stands for whatever that
	// abbreviation has meant in location.
	abbreviation string
}

// Period describes the time that a zone keeps at some instant.
type Period struct {
	// Offset is in seconds east of Greenwich.
	Offset       int32
	Abbreviation string
	Daylight     bool
}

// FixedZone returns the zone that is always offset seconds east of Greenwich.
func FixedZone(offset int32) Zone {
	east := string(AppendOffset(nil, offset, false))
	west := "-" + east[1:]
	if offset < 0 {
		west = "+" + east[1:]
	}
	return Zone{&rules{name: "<" + east + ">" + west, standard: Period{Offset: offset, Abbreviation: east}}}
}

// AppendOffset appends an offset as +hh, with minutes and seconds where it has
// them. With full, the minutes are always there.
func AppendOffset(dst []byte, offset int32, full bool) []byte {
	n, sign := int64(offset), byte('+')
	if n < 0 {
		n, sign = -n, '-'
	}
	dst = appendAtLeastTwo(append(dst, sign), n/3600)
	if full || n%3600 != 0 {
		dst = appendTwo(append(dst, ':'), n/60%60)
	}
	if n%60 != 0 {
		dst = appendTwo(append(dst, ':'), n%60)
	}
	return dst
}

// ParseZoneSetting reads a value for SET TimeZone: a zone's name, a POSIX zone,
// a number of hours east of Greenwich, or INTERVAL '...'.
func ParseZoneSetting(value string) (Zone, error) {
	const maxHours = 168
	hours, err := strconv.ParseFloat(value, 64)
	if len(value) > 8 && strings.EqualFold(value[:8], "interval") {
		var iv Interval
		iv, err = ParseInterval(strings.Trim(value[8:], " '"), -1, IntervalPostgres)
		hours = float64(iv.Micros) / float64(Hour)
		if iv.Months != 0 || iv.Days != 0 {
			return Zone{}, invalidSetting("TimeZone", value).
				WithDetail("Cannot specify months or days in time zone interval.")
		}
	}
	if err == nil && math.Abs(hours) < maxHours {
		return FixedZone(int32(math.Round(hours * 3600))), nil
	}
	if zone, ok := findZone(value); ok {
		return zone, nil
	}
	return Zone{}, invalidSetting("TimeZone", value)
}

// LookupZone returns the zone that an abbreviation, a name or a POSIX
// specification stands for, as in AT TIME ZONE.
func LookupZone(name string) (Zone, error) {
	if zone, ok := Abbreviation(name); ok {
		return zone, nil
	}
	if zone, ok := findZone(name); ok {
		return zone, nil
	}
	return Zone{}, unknownZone(name)
}

func unknownZone(name string) *pgerror.Error {
	return pgerror.New(pgerror.InvalidParameterValue, "time zone \"%s\" not recognized", name)
}

func findZone(name string) (Zone, bool) {
	if load, ok := database()[strings.ToLower(name)]; ok {
		return load(), true
	}
	return parsePOSIXZone(strings.ToUpper(name))
}

// String returns the zone's name as SHOW does.
func (z Zone) String() string {
	if z.rules == nil {
		return "UTC"
	}
	return z.name
}

// MarshalBinary returns the name of a zone that ParseZoneSetting made.
func (z Zone) MarshalBinary() ([]byte, error) { return []byte(z.String()), nil }

// UnmarshalBinary reverses MarshalBinary.
func (z *Zone) UnmarshalBinary(name []byte) (err error) {
	*z, err = ParseZoneSetting(string(name))
	return err
}

// Fixed returns the zone's offset in microseconds, if it never changes.
func (z Zone) Fixed() (offset int64, ok bool) {
	if z.rules == nil {
		return 0, true
	}
	return int64(z.standard.Offset) * Second, z.location == nil
}

// At returns the period that holds a finite instant.
func (z Zone) At(instant int64) Period {
	switch {
	case z.rules == nil:
		return Period{Abbreviation: "UTC"}
	case z.location == nil:
		return z.standard
	case z.abbreviation != "":
		return z.meaningAt(FloorDiv(instant, Second))
	}
	return z.periodAt(FloorDiv(instant, Second))
}

func (r *rules) periodAt(second int64) Period {
	if r.recurring {
		// Package time applies a recurring rule rightly only from 1970 on.
		if time.Unix(FloorMod(second, daysPerEra*86400), 0).In(r.location).IsDST() {
			return r.daylight
		}
		return r.standard
	}
	if second < historyEnd {
		return r.periods[r.periodIndex(second)]
	}
	return periodOf(time.Unix(second, 0).In(r.location))
}

// stretchBits makes a stretch 48 days, in which few zones change twice.
const stretchBits = 22

func (r *rules) periodIndex(second int64) int {
	stretch := uint64(second) >> stretchBits
	if stretch >= uint64(len(r.firsts)) {
		i, _ := slices.BinarySearch(r.ends, second+1)
		return i
	}
	i := int(r.firsts[stretch])
	for i < len(r.ends) && r.ends[i] <= second {
		i++
	}
	return i
}

// meaningAt returns the latest period with the zone's abbreviation that began
// by the given second, or else the first, or else the one in force.
func (r *rules) meaningAt(second int64) Period {
	for _, p := range slices.Backward(r.periods[:r.periodIndex(second)+1]) {
		if p.Abbreviation == r.abbreviation {
			return p
		}
	}
	if i := slices.IndexFunc(r.periods, func(p Period) bool { return p.Abbreviation == r.abbreviation }); i >= 0 {
		return r.periods[i]
	}
	return r.periodAt(second)
}

// OffsetOfLocal returns the offset in seconds at which the zone's clocks show
// local. A time that they skip gets the offset from before the change, and a
// time that they repeat, the one from after it.
func (z Zone) OffsetOfLocal(local int64) int32 {
	if offset, ok := z.Fixed(); ok {
		return int32(offset / Second)
	}
	second := FloorDiv(local, Second)
	offset, after := z.periodAt(second-86400).Offset, z.periodAt(second+86400).Offset
	if offset != after && z.periodAt(second-int64(after)).Offset == after {
		offset = after
	}
	if z.abbreviation != "" {
		return z.meaningAt(second - int64(offset)).Offset
	}
	return offset
}

// Local returns what the zone's clocks show at a finite instant.
func (z Zone) Local(instant int64) int64 { return instant + int64(z.At(instant).Offset)*Second }

// Instant returns when the zone's clocks show a finite timestamp.
func (z Zone) Instant(local int64) int64 { return local - int64(z.OffsetOfLocal(local))*Second }
