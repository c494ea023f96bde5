// Package csv reads delimited text as a table.
//
// It works out the separator, the quoting, a title and the header from the
// start of a file, by trying each dialect and keeping the one under which most
// rows have the same number of fields. Encodings, types and parts are the
// business of package textfile.
package csv

import (
	"strings"
	"unicode/utf8"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/format/textfile"
)

// grammar implements [textfile.Grammar]. What no option has set is zero.
type grammar struct {
	given                   dialect
	header, hasHeader       bool
	skip                    int
	hasSkip                 bool
	trim, hasTrim           bool
	units, hasUnits         bool
	rowLabels, hasRowLabels bool
	padRows                 bool
	keepEmptyRows           bool
	common                  textfile.Options
}

// dialect is how fields are written. An escape that is the quote means that
// quotes are doubled.
type dialect struct{ delimiter, quote, escape, flags byte }

// The flags of a dialect.
const (
	// padded says that the spaces around a value without quotes are no part of it.
	padded = 1 << iota
	// allQuoted says that every field has quotes, so "" is the only way to write NULL.
	allQuoted
	// waryOfQuotes says that a quote may be no more than a character, as it is in
	// many files that have tabs or bars for delimiters.
	waryOfQuotes
)

// none stands for no character: it is a byte that UTF-8 never has.
const none = 0xff

// New returns the format with the given options.
func New(options map[string]string) (format.Format, error) {
	g := &grammar{}
	_, g.hasHeader = options["header"]
	_, g.hasSkip = options["skip"]
	_, g.hasTrim = options["trim"]
	_, g.hasUnits = options["units"]
	_, g.hasRowLabels = options["row_labels"]
	var err error
	g.common, err = textfile.ParseOptions(options, textfile.Setters{
		"delimiter":       character(&g.given.delimiter),
		"quote":           character(&g.given.quote),
		"escape":          character(&g.given.escape),
		"header":          textfile.Flag(&g.header),
		"pad_rows":        textfile.Flag(&g.padRows),
		"keep_empty_rows": textfile.Flag(&g.keepEmptyRows),
		"row_labels":      textfile.Flag(&g.rowLabels),
		"skip":            textfile.Count(&g.skip),
		"trim":            textfile.Flag(&g.trim),
		"units":           textfile.Flag(&g.units),
	})
	if err != nil {
		return nil, err
	}
	if d := g.given; d.delimiter != 0 && d.delimiter != none && d.delimiter == d.quote {
		return nil, textfile.Invalid(options["quote"], "allowed as both the delimiter and the quote")
	}
	return &textfile.Format{Grammar: g, Options: g.common}, nil
}

// character returns a setter for an option that is one character, or none.
func character(dst *byte) func(string) error {
	return func(value string) error {
		switch {
		case value == "":
			*dst = none
		case value == `\t`:
			*dst = '\t'
		case len(value) == 1 && value[0] != 0 && value[0] < utf8.RuneSelf && !strings.ContainsAny(value, "\r\n"):
			*dst = value[0]
		default:
			return textfile.Invalid(value, "one ASCII character")
		}
		return nil
	}
}

func (*grammar) Typed() bool { return false }

func (g *grammar) NewSplitter(d textfile.Dialect, names []string) textfile.Splitter {
	return &splitter{dialect: dialect{d[0], d[1], d[2], d[3]}, grammar: g, names: names}
}
