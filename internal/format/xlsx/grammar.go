package xlsx

import (
	"bytes"
	"strings"

	"github.com/dfd-sql/dfd/internal/format/csv"
	"github.com/dfd-sql/dfd/internal/format/textfile"
)

// Within a value, two of Unicode's noncharacters stand for the line breaks, so
// that the line which a message names is the sheet's row.
const (
	lineFeed       = "\uFDD0"
	carriageReturn = "\uFDD1"
)

var restoreBreaks = strings.NewReplacer(lineFeed, "\n", carriageReturn, "\r")

func hasBreak(text []byte) bool {
	return bytes.Contains(text, []byte(lineFeed)) || bytes.Contains(text, []byte(carriageReturn))
}

func needsQuotes(value []byte) bool { return bytes.ContainsAny(value, ",\"\r\n") }

func appendQuoted(dst, value []byte) []byte {
	dst = append(dst, '"')
	for _, b := range value {
		switch b {
		case '"':
			dst = append(dst, `""`...)
		case '\n':
			dst = append(dst, lineFeed...)
		case '\r':
			dst = append(dst, carriageReturn...)
		default:
			dst = append(dst, b)
		}
	}
	return append(dst, '"')
}

// newTextFormat returns the format of a rendered sheet.
func newTextFormat(options map[string]string) (*textfile.Format, error) {
	f, err := csv.New(options)
	if err != nil {
		return nil, err
	}
	text := f.(*textfile.Format)
	text.Grammar = grammar{text.Grammar}
	return text, nil
}

// grammar is CSV as a renderer writes it.
type grammar struct{ textfile.Grammar }

func (g grammar) Detect(head []byte, final bool) (textfile.Shape, error) {
	shape, err := g.Grammar.Detect(head, final)
	shape.BetweenCommas = true // so a point marks decimals, even in a lone column
	for i, name := range shape.Names {
		shape.Names[i] = strings.TrimSpace(restoreBreaks.Replace(name))
		if name == `\N` {
			shape.Names[i] = ""
		}
	}
	return shape, err
}

func (g grammar) NewSplitter(dialect textfile.Dialect, names []string) textfile.Splitter {
	return splitter{g.Grammar.NewSplitter(dialect, names)}
}

type splitter struct{ textfile.Splitter }

func (s splitter) Split(text []byte, at int, final bool, run *textfile.Run, limit int) (int, error) {
	end, err := s.Splitter.Split(text, at, final, run, limit)
	if !hasBreak(text[at:end]) {
		return end, err
	}
	for _, cells := range run.Columns {
		for i := 0; cells != nil && i < run.Rows; i++ {
			if c := &cells[i]; c.Kind == textfile.Quoted && hasBreak(text[c.Start:c.End]) {
				c.Kind = textfile.Escaped
			}
		}
	}
	return end, err
}

func (s splitter) Unescape(dst, text []byte, c textfile.Cell) ([]byte, error) {
	start := len(dst)
	dst, err := s.Splitter.Unescape(dst, text, c)
	if err != nil || !hasBreak(dst[start:]) {
		return dst, err
	}
	return append(dst[:start], restoreBreaks.Replace(string(dst[start:]))...), nil
}
