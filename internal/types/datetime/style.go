package datetime

import (
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/pgerror"
)

// DateStyle is the setting of that name. The zero value is "ISO, MDY".
type DateStyle struct {
	Output DateOutput
	Order  DateOrder
}

// DateOutput is a way to write dates and timestamps.
type DateOutput uint8

// The outputs. No setting selects OutputXSD, which is the form that JSON uses.
const (
	OutputISO DateOutput = iota
	OutputSQL
	OutputPostgres
	OutputGerman
	OutputXSD
)

// DateOrder says how to read a date whose numbers are ambiguous.
type DateOrder uint8

// The orders.
const (
	MDY DateOrder = iota
	DMY
	YMD
)

// String returns the style as SHOW does.
func (s DateStyle) String() string {
	return [...]string{"ISO", "SQL", "Postgres", "German",
		"XSD"}[s.Output] + ", " + [...]string{"MDY", "DMY", "YMD"}[s.Order]
}

// ParseDateStyle reads a value for SET DateStyle. What it leaves unsaid stays as in current.
func ParseDateStyle(value string, current DateStyle) (DateStyle, error) {
	var outputs []DateOutput
	var orders []DateOrder
	for word := range strings.SplitSeq(value, ",") {
		word = strings.ToLower(strings.Trim(word, " \t\r\n\""))
		switch {
		case word == "iso":
			outputs = append(outputs, OutputISO)
		case word == "sql":
			outputs = append(outputs, OutputSQL)
		case strings.HasPrefix(word, "postgres"):
			outputs = append(outputs, OutputPostgres)
		case word == "german":
			outputs, current.Order = append(outputs, OutputGerman), DMY
		case word == "ymd":
			orders = append(orders, YMD)
		case word == "dmy" || strings.HasPrefix(word, "euro"):
			orders = append(orders, DMY)
		case word == "mdy" || word == "us" || strings.HasPrefix(word, "noneuro"):
			orders = append(orders, MDY)
		case word == "default":
			current = DateStyle{}
		case strings.TrimSpace(value) != "":
			return current, invalidSetting("DateStyle", value).WithDetail("Unrecognized key word: \"%s\".", word)
		}
	}
	outputs, orders = slices.Compact(outputs), slices.Compact(orders)
	if len(outputs) > 1 || len(orders) > 1 {
		return current, invalidSetting("DateStyle", value).WithDetail("Conflicting \"datestyle\" specifications.")
	}
	if len(outputs) > 0 {
		current.Output = outputs[0]
	}
	if len(orders) > 0 {
		current.Order = orders[0]
	}
	return current, nil
}

// IntervalStyle is the setting of that name.
type IntervalStyle uint8

// The styles.
const (
	IntervalPostgres IntervalStyle = iota
	IntervalVerbose
	IntervalSQL
	IntervalISO8601
)

var intervalStyles = []string{"postgres", "postgres_verbose", "sql_standard", "iso_8601"}

// String returns the style as SHOW does.
func (s IntervalStyle) String() string { return intervalStyles[s] }

// ParseIntervalStyle reads a value for SET IntervalStyle.
func ParseIntervalStyle(value string) (IntervalStyle, error) {
	if i := slices.Index(intervalStyles, strings.ToLower(value)); i >= 0 {
		return IntervalStyle(i), nil
	}
	return 0, invalidSetting("IntervalStyle", value).
		WithHint("Available values: %s.", strings.Join(intervalStyles, ", "))
}

func invalidSetting(name, value string) *pgerror.Error {
	return pgerror.New(pgerror.InvalidParameterValue, "invalid value for parameter \"%s\": \"%s\"", name, value)
}
