package textfile

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// Options override the guesses that every text format makes.
type Options struct {
	encoding encoding.Encoding
	// legacyEncoding says that the encoding has no U+FFFD of its own.
	legacyEncoding bool
	spelling       spelling
	// firstYear is the earliest year that two digits stand for, or 0.
	firstYear int64
	allText   bool
	types     map[string]types.Type
	// null, if hasNull is set, is the one word that stands for NULL.
	null    string
	hasNull bool
	// footer is how many lines to leave out at the end.
	footer      int
	hasFooter   bool
	skipBadRows bool
}

// Setters gives, for each option's name, the function that takes its value.
type Setters map[string]func(value string) error

// ParseOptions reads the common options, and passes a format's own to their setters.
func ParseOptions(given map[string]string, own Setters) (Options, error) {
	o := Options{encoding: unicode.UTF8}
	orders := map[string]readings{"dmy": asDayFirst, "mdy": asMonthFirst, "ymd": asYearFirst}
	setters := Setters{
		"encoding":   o.setEncoding,
		"decimal":    choice(&o.spelling.Mark, map[string]byte{".": '.', ",": ','}),
		"date_order": choice(&o.spelling.Orders, orders),
		"first_year": o.setFirstYear,
		"all_text":   Flag(&o.allText),
		"types":      o.setTypes,
		"null":       o.setNull,
		"on_error":   choice(&o.skipBadRows, map[string]bool{"stop": false, "skip": true, "ignore": true}),
		"footer":     Count(&o.footer),
	}
	_, o.hasFooter = given["footer"]
	maps.Copy(setters, own)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		set, ok := setters[name]
		if !ok {
			return o, pgerror.New(pgerror.InvalidParameterValue, "option \"%s\" is not recognized", name).
				WithHint("The options are %s.", keysOf(setters))
		}
		if err := set(given[name]); err != nil {
			return o, fmt.Errorf("option \"%s\": %w", name, err)
		}
	}
	return o, nil
}

// Invalid returns the error for an option's value that is not what is expected.
func Invalid(value, expected string) error {
	return pgerror.New(pgerror.InvalidParameterValue, "\"%s\" is not %s", value, expected)
}

// Flag returns a setter for a Boolean option.
func Flag(dst *bool) func(string) error {
	return choice(dst, map[string]bool{"true": true, "on": true, "1": true, "false": false, "off": false, "0": false})
}

// Count returns a setter for an option that is a number of lines.
func Count(dst *int) func(string) error {
	return func(value string) (err error) {
		if *dst, err = strconv.Atoi(value); err != nil || *dst < 0 {
			return Invalid(value, "a number of lines")
		}
		return nil
	}
}

func choice[T any](dst *T, choices map[string]T) func(string) error {
	return func(value string) error {
		chosen, ok := choices[strings.ToLower(value)]
		if !ok {
			return Invalid(value, "one of "+keysOf(choices))
		}
		*dst = chosen
		return nil
	}
}

func keysOf[T any](m map[string]T) string {
	return "'" + strings.Join(slices.Sorted(maps.Keys(m)), "', '") + "'"
}

// HasNull reports whether the options say what stands for NULL.
func (o *Options) HasNull() bool { return o.hasNull }

// UseDecimalPoint is for a grammar whose numbers have only that spelling.
func (o *Options) UseDecimalPoint() { o.spelling.Mark = '.' }

func (o *Options) setFirstYear(value string) (err error) {
	if o.firstYear, err = strconv.ParseInt(value, 10, 64); err != nil || o.firstYear < 1000 || o.firstYear > 9900 {
		return Invalid(value, "a year of four digits")
	}
	return nil
}

// nullWord returns what stands for NULL in any column, if it has no quotes.
func (o *Options) nullWord() string {
	if o.hasNull {
		return o.null
	}
	return `\N`
}

func (o *Options) setNull(word string) error {
	if strings.ContainsAny(word, "\r\n") {
		return Invalid(word, "a word on one line")
	}
	o.null, o.hasNull = word, true
	return nil
}

// setTypes reads a list such as "zip text, unit price numeric".
func (o *Options) setTypes(list string) error {
	var t types.Type
	setType := choice(&t, map[string]types.Type{
		"text": types.Text, "boolean": types.Bool, "integer": types.Int4, "int": types.Int4, "bigint": types.Int8,
		"numeric": types.Numeric, "float8": types.Float8, "date": types.Date, "time": types.Time, "interval": types.Interval,
		"timestamp": types.Timestamp, "timestamptz": types.TimestampTZ, "uuid": types.UUID, "jsonb": types.JSONB,
		"smallint": types.Int2, "real": types.Float4, "bytea": types.Bytea,
	})
	o.types = map[string]types.Type{}
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		if name, ok := strings.CutSuffix(strings.ToLower(item), " double precision"); ok {
			item = name + " float8"
		}
		space := strings.LastIndexByte(item, ' ')
		if space < 0 {
			return Invalid(item, "a column's name and a type")
		}
		if err := setType(item[space+1:]); err != nil {
			return err
		}
		o.types[strings.ToLower(strings.Trim(item[:space], ` "`))] = t
	}
	return nil
}

// missing reports whether a value stands for NULL in a column that is not text.
func (o *Options) missing(s []byte) bool {
	if o.hasNull {
		return len(s) == 0 || string(s) == o.null
	}
	switch string(s) {
	case "", "NULL", "null", "NA", "N/A", "n/a", "#N/A", `\N`:
		return true
	}
	return false
}
