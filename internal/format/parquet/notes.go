package parquet

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/dfd-sql/dfd/internal/types"
)

// This file reads what writers note in a footer's keys and values, where Parquet's own types cannot say it.

const (
	// ownName is the writer that this package names in a footer.
	ownName = "dfd"
	// typesKey has a JSON array with a storedType for each column.
	typesKey = "dfd.types"
	// arrowKey has the schema of the Arrow table that the file was written from.
	arrowKey = "ARROW:schema"
	// pandasKey describes the data frame that the file was written from.
	pandasKey = "pandas"

	sparkVersionKey  = "org.apache.spark.version"
	sparkSchemaKey   = "org.apache.spark.sql.parquet.row.metadata"
	sparkDateTimeKey = "org.apache.spark.legacyDateTime"
	sparkInt96Key    = "org.apache.spark.legacyINT96"
	sparkZoneKey     = "org.apache.spark.timeZone"
	hiveProlepticKey = "writer.date.proleptic"
	hiveZoneKey      = "writer.time.zone"
)

type storedType struct {
	Name string `json:"name"`
	types.Stored
}

// storedTypes finds the SQL types that this package's writer noted.
type storedTypes struct {
	byPosition []storedType
	byName     map[string]storedType
}

// storedTypes goes by position only in a file that dfd wrote, whose note may have no
// names. Another program may have kept the note, and moved or dropped the columns.
func (f *footer) storedTypes() storedTypes {
	var stored []storedType
	if json.Unmarshal(f.notes[typesKey], &stored) != nil {
		return storedTypes{}
	}
	if f.createdBy == ownName {
		return storedTypes{byPosition: stored}
	}
	byName := make(map[string]storedType, len(stored))
	for _, s := range stored {
		if s.Name != "" {
			byName[s.Name] = s
		}
	}
	return storedTypes{byName: byName}
}

func (s storedTypes) find(position int, name string) (types.Type, bool) {
	stored, found := s.byName[name]
	if position < len(s.byPosition) {
		stored, found = s.byPosition[position], true
	}
	t, err := stored.Type()
	return t, found && err == nil
}

// hints are what the footer says of a leaf, beyond its schema element. A column's
// Layout ends with a byte of them for each leaf, since a worker sees no footer.
type hints uint8

const (
	// hintDuration has the timeUnit of an integer that is a length of time.
	hintDuration hints = 7
	// hintJulian says that dates before 15 October 1582 are counted in the Julian calendar.
	hintJulian hints = 1 << (iota + 2)
	// hintLocalZone says that the writer worked out such timestamps in a zone other than UTC.
	hintLocalZone
	// hintZeroBytes lets text hold them. Older releases stored such text, and it must stay readable.
	hintZeroBytes
	// hintWrongNulls says that the writer's counts of NULLs cannot be believed.
	hintWrongNulls
	// hintBareVariant says that a VARIANT in this file may lack its annotation.
	hintBareVariant
)

// fileHints is the part of the hints that no column's own notes decide.
type fileHints struct {
	all                       hints
	dates, timestamps, int96s hints
	// hasCategories says that some column of a data frame was categorical.
	hasCategories bool
}

func (f *footer) fileHints() (h fileHints) {
	if f.createdBy == ownName {
		h.all |= hintZeroBytes
	}
	if bytes.Contains(f.notes[sparkSchemaKey], []byte(`:"variant"`)) {
		h.all |= hintBareVariant
	}
	h.hasCategories = bytes.Contains(f.notes[pandasKey], []byte(`"categorical"`))
	// Spark changed its calendar in 3.0, and that of INT96 in 3.1. Until 2.4 it noted no version.
	var major, minor int
	_, _ = fmt.Sscanf(string(f.notes[sparkVersionKey]), "%d.%d", &major, &minor)
	isSpark := f.has(sparkVersionKey) || f.has(sparkSchemaKey) && f.writer.name == "parquet-mr"
	oldHive := string(f.notes[hiveProlepticKey]) == "false"
	moments := hintJulian
	for _, key := range []string{sparkZoneKey, hiveZoneKey} {
		if f.has(key) && !isUTC(string(f.notes[key])) {
			moments |= hintLocalZone
		}
	}
	if isSpark && major < 3 || f.has(sparkDateTimeKey) || oldHive {
		h.dates, h.timestamps = hintJulian, moments
	}
	if isSpark && (major < 3 || major == 3 && minor < 1) || f.has(sparkInt96Key) || oldHive {
		h.int96s = moments
	}
	return h
}

func (f *footer) has(key string) bool {
	_, found := f.notes[key]
	return found
}

func isUTC(zone string) bool {
	switch zone {
	case "UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z", "+00:00":
		return true
	}
	return false
}

func (h fileHints) of(l *leaf) hints {
	switch {
	case l.physical == physicalInt96:
		return h.all | h.int96s
	case l.logical == logicalDate:
		return h.all | h.dates
	case l.logical == logicalTimestamp && l.utc:
		return h.all | h.timestamps
	}
	return h.all
}

// take applies a leaf's hints.
func (l *leaf) take(h hints) {
	l.hints = h
	switch {
	case h&hintDuration != 0 && l.physical == physicalInt64 && l.sqlType.Is(types.KindInt8):
		l.unit = timeUnit(h & hintDuration)
		l.sqlType, l.convert = types.Interval, convertDuration
	case h&hintJulian != 0 && l.convert != nil:
		l.convert, l.checks = fromJulian(l.convert), false
	}
}
