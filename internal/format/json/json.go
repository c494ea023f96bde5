// Package json reads JSON objects as the rows of a table: one after another,
// usually one a line, or as the elements of one array.
//
// Each key that any object has is a column. The package only checks the syntax
// and finds where the members' values lie; encodings, types and parts are the
// business of package textfile.
package json

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/format/textfile"
)

// New returns the format with the given options.
func New(options map[string]string) (format.Format, error) {
	common, err := textfile.ParseOptions(options, textfile.Setters{
		"decimal": func(value string) error { return textfile.Invalid(value, "for JSON, whose numbers have one spelling") },
	})
	if err != nil {
		return nil, err
	}
	common.UseDecimalPoint()
	return &textfile.Format{Grammar: grammar{}, Options: common}, nil
}

// grammar implements [textfile.Grammar].
type grammar struct{}

// arrayDialect is that of a file that is one array.
var arrayDialect = textfile.Dialect{'['}

func (grammar) Typed() bool { return true }

func (grammar) Detect(head []byte, _ bool) (textfile.Shape, error) {
	if at := skipSpace(head, 0); at < len(head) && head[at] == '[' {
		return textfile.Shape{Dialect: arrayDialect, Start: at + 1, Closer: ']'}, nil
	}
	return textfile.Shape{}, nil
}

func (grammar) NewSplitter(d textfile.Dialect, names []string) textfile.Splitter {
	s := &splitter{inArray: d == arrayDialect, names: slices.Clip(names), columns: make(map[string]int, len(names))}
	for i, name := range names {
		s.columns[name] = i
	}
	return s
}
