package datetime

import (
	"archive/zip"
	_ "embed" // for the zone database
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// zoneinfo is IANA's database as Go compiles it. It is embedded, and the
// system's is never read, so that all nodes agree on every zone.
//
//go:generate install -m 644 $GOROOT/lib/time/zoneinfo.zip zoneinfo.zip
//go:embed zoneinfo.zip
var zoneinfo string

// database maps names in lower case to functions that load their zones once.
// The archive is known to be sound: a test loads all of it.
var database = sync.OnceValue(func() map[string]func() Zone {
	archive, _ := zip.NewReader(strings.NewReader(zoneinfo), int64(len(zoneinfo)))
	zones := make(map[string]func() Zone, len(archive.File))
	for _, file := range archive.File {
		zones[strings.ToLower(file.Name)] = sync.OnceValue(func() Zone {
			data, _ := fs.ReadFile(archive, file.Name)
			location, _ := time.LoadLocationFromTZData(file.Name, data)
			return namedZone(file.Name, location)
		})
	}
	return zones
})

// historyEnd is 2100-01-01, in seconds. Package time works out most modern
// periods from a rule on every call, so those before then are listed once.
const historyEnd = 4102444800

func namedZone(name string, location *time.Location) Zone {
	t := time.Time{}.In(location)
	r := &rules{name: name, location: location, periods: []Period{periodOf(t)}}
	for _, end := t.ZoneBounds(); !end.IsZero() && t.Unix() < historyEnd; _, end = t.ZoneBounds() {
		if !end.After(t) {
			end = t.Add(24 * time.Hour) // ZoneBounds stands still on the last day of a leap year
		}
		t = end
		if periodOf(t) != r.periods[len(r.periods)-1] {
			r.periods, r.ends = append(r.periods, periodOf(t)), append(r.ends, t.Unix())
		}
	}
	if len(r.ends) == 0 {
		r.standard, r.location = r.periods[0], nil
	}
	for start := int64(0); len(r.ends) > 0 && start < historyEnd; start += 1 << stretchBits {
		r.firsts = append(r.firsts, uint16(r.periodIndex(start)))
	}
	return Zone{r}
}

func periodOf(t time.Time) Period {
	name, offset := t.Zone()
	return Period{int32(offset), name, t.IsDST()}
}

// Abbreviation returns the zone that an abbreviation such as PST stands for, in
// any letter case. The set is PostgreSQL's default one.
func Abbreviation(name string) (Zone, bool) {
	name = strings.ToUpper(name)
	if minutes, ok := standardAbbreviations[name]; ok {
		return Zone{&rules{name: name, standard: Period{minutes * 60, name, false}}}, true
	}
	if minutes, ok := daylightAbbreviations[name]; ok {
		return Zone{&rules{name: name, standard: Period{minutes * 60, name, true}}}, true
	}
	if place, ok := changingAbbreviations[name]; ok {
		r := *database()[strings.ToLower(place)]().rules
		r.abbreviation = name
		return Zone{&r}, true
	}
	return Zone{}, false
}

// standardAbbreviations holds offsets in minutes east of Greenwich.
//
//nolint:misspell // abbreviations are not words
var standardAbbreviations = map[string]int32{
	"ACST": 570, "ACT": -300, "ACWST": 525, "AEST": 600, "AFT": 270, "AKST": -540, "ALMT": 360, "AMT": -240,
	"AST": -240, "AWST": 480, "AZOT": -60, "BDT": 360, "BNT": 480, "BORT": 480, "BOT": -240, "BRA": -180,
	"BRT": -180, "BTT": 360, "CAST": 570, "CCT": 480, "CET": 60, "CHAST": 765, "CHUT": 600, "COT": -300,
	"CST": -360, "CXT": 420, "DDUT": 600, "EAT": 180, "EET": 120, "EGT": -60, "EST": -300, "FET": 180,
	"FJT": 720, "FNT": -120, "GALT": -360, "GAMT": -540, "GFT": -180, "GILT": 720, "GMT": 0, "HKT": 480,
	"HST": -600, "ICT": 420, "IRT": 210, "IST": 120, "JAYT": 540, "JST": 540, "KST": 540, "LHST": 630,
	"LIGT": 600, "MART": -570, "MET": 60, "MEZ": 60, "MHT": 720, "MMT": 390, "MPT": 600, "MST": -420, "MUT": 240,
	"MVT": 300, "MYT": 480, "NFT": -210, "NPT": 345, "NST": -210, "NZST": 720, "NZT": 720, "PET": -300,
	"PGT": 600, "PHT": 480, "PKT": 300, "PMST": -180, "PONT": 660, "PST": -480, "PWT": 540, "RET": 240,
	"SAST": 120, "SCT": 240, "TAHT": -600, "TFT": 300, "TJT": 300, "TOT": 780, "TRUT": 600, "TVT": 720, "UCT": 0,
	"UT": 0, "UTC": 0, "UYT": -180, "UZT": 300, "VUT": 660, "WAKT": 720, "WAST": 420, "WAT": 60, "WET": 0,
	"WFT": 720, "WGT": -180, "XJT": 360, "YAPT": 600, "Z": 0, "ZULU": 0,
}

// daylightAbbreviations holds those that name daylight-saving time.
var daylightAbbreviations = map[string]int32{
	"ACDT": 630, "ACSST": 630, "ADT": -180, "AEDT": 660, "AESST": 660, "AKDT": -480, "ALMST": 420, "AWSST": 540,
	"AZOST": 0, "BDST": 120, "BRST": -120, "BST": 60, "CADT": 630, "CDT": -300, "CEST": 120, "CETDST": 120,
	"CHADT": 825, "CLST": -180, "EDT": -240, "EEST": 180, "EETDST": 180, "EGST": 0, "FJST": 780, "FNST": -60,
	"IDT": 180, "KDT": 600, "KGST": 360, "MDT": -360, "MEST": 120, "MESZ": 120, "METDST": 120, "MSD": 240,
	"MUST": 300, "NDT": -150, "NZDT": 780, "PDT": -420, "PKST": 360, "PMDT": -120, "PYST": -180, "SADT": 630,
	"ULAST": 540, "UYST": -120, "UZST": 360, "WADT": 480, "WDT": 540, "WETDST": 60, "WGST": -120, "YEKST": 360,
}

// changingAbbreviations holds those whose offset has changed, with the zone that records how.
var changingAbbreviations = map[string]string{
	"AMST": "Asia/Yerevan", "ANAST": "Asia/Anadyr", "ANAT": "Asia/Anadyr",
	"ARST": "America/Argentina/Buenos_Aires", "ART": "America/Argentina/Buenos_Aires", "AZST": "Asia/Baku",
	"AZT": "Asia/Baku", "CKT": "Pacific/Rarotonga", "CLT": "America/Santiago", "DAVT": "Antarctica/Davis",
	"EASST": "Pacific/Easter", "EAST": "Pacific/Easter", "FKST": "Atlantic/Stanley", "FKT": "Atlantic/Stanley",
	"GEST": "Asia/Tbilisi", "GET": "Asia/Tbilisi", "GYT": "America/Guyana", "IOT": "Indian/Chagos",
	"IRKST": "Asia/Irkutsk", "IRKT": "Asia/Irkutsk", "KGT": "Asia/Bishkek", "KOST": "Pacific/Kosrae",
	"KRAST": "Asia/Krasnoyarsk", "KRAT": "Asia/Krasnoyarsk", "LHDT": "Australia/Lord_Howe",
	"LINT": "Pacific/Kiritimati", "LKT": "Asia/Colombo", "MAGST": "Asia/Magadan", "MAGT": "Asia/Magadan",
	"MAWT": "Antarctica/Mawson", "MSK": "Europe/Moscow", "NOVST": "Asia/Novosibirsk", "NOVT": "Asia/Novosibirsk",
	"NUT": "Pacific/Niue", "OMSST": "Asia/Omsk", "OMST": "Asia/Omsk", "PETST": "Asia/Kamchatka",
	"PETT": "Asia/Kamchatka", "PYT": "America/Asuncion", "SGT": "Asia/Singapore", "TKT": "Pacific/Fakaofo",
	"TMT": "Asia/Ashgabat", "ULAT": "Asia/Ulaanbaatar", "VET": "America/Caracas", "VLAST": "Asia/Vladivostok",
	"VLAT": "Asia/Vladivostok", "VOLT": "Europe/Volgograd", "YAKST": "Asia/Yakutsk", "YAKT": "Asia/Yakutsk",
	"YEKT": "Asia/Yekaterinburg",
}

// Zones returns every zone of the database, by name.
func Zones() []Zone {
	var zones []Zone
	for _, name := range slices.Sorted(maps.Keys(database())) {
		zones = append(zones, database()[name]())
	}
	return zones
}

// Abbreviations returns every name that [Abbreviation] knows, in order.
func Abbreviations() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(standardAbbreviations)), maps.Keys(daylightAbbreviations))
	names = slices.AppendSeq(names, maps.Keys(changingAbbreviations))
	slices.Sort(names)
	return names
}
