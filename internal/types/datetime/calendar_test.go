package datetime

import (
	"bytes"
	"encoding/gob"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestCalendarAgreesWithPackageTime(t *testing.T) {
	check := func(days int64) {
		want := time.Unix(days*86400, 0).UTC()
		year, month, day := Civil(days)
		if y, m, d := want.Date(); year != int64(y) || month != int64(m) || day != int64(d) {
			t.Fatalf("Civil(%d) = %d-%d-%d, want %v", days, year, month, day, want)
		}
		if got := DateOf(year, month, day); got != days {
			t.Fatalf("DateOf(%v) = %d, want %d", want, got, days)
		}
		isoYear, week := ISOWeek(days)
		if y, w := want.ISOWeek(); isoYear != int64(y) || week != int64(w) ||
			DateOfISOWeek(isoYear, week) != Monday(days) {
			t.Fatalf("ISOWeek(%v) = %d, %d", want, isoYear, week)
		}
		if Weekday(days) != int64(want.Weekday()) || DayOfYear(days) != int64(want.YearDay()) {
			t.Fatalf("%v has weekday %d and day of year %d", want, Weekday(days), DayOfYear(days))
		}
		if last := want.AddDate(0, 0, 1).Day() == 1; last != (day == DaysInMonth(year, month)) {
			t.Fatalf("the month of %v has %d days", want, DaysInMonth(year, month))
		}
	}
	for day := range int64(daysPerEra) {
		check(day)
		check(MinDate + day*14000)
	}
	if DateOf(5874898, 1, 1) != EndDate || DateOf(294247, 1, 1)*Day != EndTimestamp ||
		DateOf(-4713, 11, 24) != MinDate {
		t.Error("the limits are not the documented dates")
	}
}

func TestEveryZoneAgreesWithPackageTime(t *testing.T) {
	for name, load := range database() {
		zone := load()
		for _, end := range zone.ends {
			for _, second := range []int64{end - 1, end, end + 100*86400} {
				if got, want := zone.At(second*Second), periodOf(time.Unix(second, 0).In(zone.location)); got != want {
					t.Fatalf("%s at %d keeps %v, want %v", name, second, got, want)
				}
			}
		}
	}
	for name := range changingAbbreviations {
		if zone, _ := Abbreviation(name); zone.location == nil {
			t.Errorf("%s does not change", name)
		}
	}
}

func TestZoneSettings(t *testing.T) {
	const july2024 = 1719792000 * Second
	for _, c := range []struct{ value, name, shows string }{
		{"utc", "UTC", "2024-07-01 00:00:00+00"},
		{"america/new_york", "America/New_York", "2024-06-30 20:00:00-04"},
		{"-7", "<-07>+07", "2024-06-30 17:00:00-07"},
		{"5.5", "<+05:30>-05:30", "2024-07-01 05:30:00+05:30"},
		{"INTERVAL '-08:00'", "<-08>+08", "2024-06-30 16:00:00-08"},
		{"utc+3", "UTC+3", "2024-06-30 21:00:00-03"},
		{"+02:00", "+02:00", "2024-06-30 22:00:00-02"},
		{"CET-1CEST,M3.5.0,M10.5.0/3", "CET-1CEST,M3.5.0,M10.5.0/3", "2024-07-01 02:00:00+02"},
		{"foo5bar", "FOO5BAR", "2024-06-30 20:00:00-04"},
	} {
		sent, err := ParseZoneSetting(c.value)
		if err != nil {
			t.Fatal(err)
		}
		var wire bytes.Buffer
		var got struct{ Zone Zone }
		if err := gob.NewEncoder(&wire).Encode(struct{ Zone Zone }{sent}); err != nil {
			t.Fatal(err)
		}
		if err := gob.NewDecoder(&wire).Decode(&got); err != nil {
			t.Fatal(err)
		}
		if shows := string(AppendTimestampTZ(nil, july2024, got.Zone, DateStyle{})); got.Zone.String() != c.name ||
			shows != c.shows {
			t.Errorf("%s is %s and shows %s, want %s and %s", c.value, got.Zone, shows, c.name, c.shows)
		}
	}
	for _, bad := range []string{"", "Mars/Olympus", "PST", "200", "nan", "interval '1 day'", "../zoneinfo"} {
		if zone, err := ParseZoneSetting(bad); err == nil {
			t.Errorf("%q was taken for %s", bad, zone)
		}
	}
}

func TestDateStyleSettings(t *testing.T) {
	for value, want := range map[string]string{
		"iso": "ISO, YMD", "German": "German, DMY", "mdy, german": "German, MDY", "euro": "SQL, DMY",
		"default": "ISO, MDY", "iso, sql": "", "klingon": "",
	} {
		style, err := ParseDateStyle(value, DateStyle{OutputSQL, YMD})
		if (err != nil) != (want == "") || err == nil && style.String() != want {
			t.Errorf("%q gave %s, %v; want %q", value, style, err, want)
		}
	}
}

func TestTextRoundTrips(t *testing.T) {
	newYork, _ := LookupZone("America/New_York")
	rapid.Check(t, func(t *rapid.T) {
		style := DateStyle{Output: rapid.SampledFrom([]DateOutput{OutputISO, OutputXSD}).Draw(t, "output")}
		ts := rapid.Int64Range(MinTimestamp, EndTimestamp-1).Draw(t, "timestamp")
		text := string(AppendTimestampTZ(nil, ts, newYork, style))
		if got, err := (Parser{}).TimestampTZ(text); got != ts || err != nil {
			t.Fatalf("%s reads as %d, %v", text, got, err)
		}
		iv := Interval{
			rapid.Int64Range(-1<<62, 1<<62).Draw(t, "micros"),
			rapid.Int32Range(-1<<30, 1<<30).Draw(t, "days"),
			rapid.Int32Range(-1<<30, 1<<30).Draw(t, "months"),
		}
		for style := range IntervalStyle(len(intervalStyles)) {
			text := string(AppendInterval(nil, iv, style))
			if got, err := ParseInterval(text, -1, style); got != iv || err != nil {
				t.Fatalf("%s reads as %v, %v", text, got, err)
			}
		}
	})
}
