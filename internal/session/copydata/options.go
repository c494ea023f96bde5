// Package copydata reads and writes the data of COPY, in its text, CSV and
// binary formats. It knows rows and bytes, and nothing of tables or clients.
package copydata

import (
	"strings"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// Format is one of COPY's formats.
type Format uint8

// The formats.
const (
	Text Format = iota
	CSV
	Binary
)

// Header says what the first line of the data is.
type Header uint8

// The kinds of first line.
const (
	NoHeader    Header = iota
	AnyHeader          // names, which a reader skips
	MatchHeader        // names, which a reader checks
)

// Options describe some data. Start from [Defaults].
type Options struct {
	Format                   Format
	Header                   Header
	Delimiter, Quote, Escape byte
	Null                     string
	Columns                  []Column
	Settings                 *types.Settings
	// Table is what errors call the rows' destination.
	Table string
}

// Column is a column of the data.
type Column struct {
	Name string
	Type types.Type
	// NotNull makes a reader refuse NULL.
	NotNull bool
	// The options of these names, for CSV.
	ForceQuote, ForceNotNull, ForceNull bool
}

// Defaults returns the options that a format has unless COPY gives others.
func Defaults(format Format) Options {
	if format == CSV {
		return Options{Format: CSV, Delimiter: ',', Quote: '"', Escape: '"'}
	}
	return Options{Format: format, Delimiter: '\t', Null: `\N`}
}

// Check refuses options under which data could not be read back.
func (o *Options) Check() error {
	var problem string
	switch {
	case o.Delimiter == '\n' || o.Delimiter == '\r':
		problem = "COPY delimiter cannot be newline or carriage return"
	case strings.ContainsAny(o.Null, "\r\n"):
		problem = "COPY null representation cannot use newline or carriage return"
	case o.Format == Text && strings.IndexByte(`\.abcdefghijklmnopqrstuvwxyz0123456789`, o.Delimiter) >= 0:
		problem = "COPY delimiter cannot be \"" + string(o.Delimiter) + "\""
	case o.Format == CSV && o.Delimiter == o.Quote:
		problem = "COPY delimiter and quote must be different"
	case strings.IndexByte(o.Null, o.Delimiter) >= 0:
		problem = "COPY delimiter character must not appear in the NULL specification"
	case o.Format == CSV && strings.IndexByte(o.Null, o.Quote) >= 0:
		problem = "CSV quote character must not appear in the NULL specification"
	default:
		return nil
	}
	return pgerror.New(pgerror.InvalidParameterValue, "%s", problem)
}

// signature opens binary data. Four bytes of flags and the length of an
// extension follow it.
const signature = "PGCOPY\n\xff\r\n\x00"

// endMarker is a line that ends text or CSV data early.
const endMarker = `\.`

// The control characters that text data writes as a backslash and a letter.
const (
	controlBytes   = "\b\f\n\r\t\v"
	controlLetters = "bfnrtv"
)
