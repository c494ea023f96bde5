package xlsx

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"unicode/utf16"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	maxDepth = 64
	// maxValue bounds a token and a value. Excel's longest has 32,767 characters.
	maxValue  = 1 << 20
	maxMerges = 1 << 20
)

var errLongValue = pgerror.New(pgerror.ProgramLimitExceeded, "a value is longer than %d MB", maxValue>>20)

// walker steps through the elements of a member, and gathers the text of those that hold values.
type walker struct {
	// start and end get each element's name, and that of its parent.
	start func(element xml.StartElement, parent string) error
	end   func(name, parent string) error
	// value is the text so far of a cell or of a shared string.
	value []byte
}

func (w *walker) walk(b *workbook, member string) error {
	source, err := b.open(member)
	if err != nil {
		return err
	}
	defer source.Close()
	limited := &io.LimitedReader{R: source}
	decoder := xml.NewDecoder(limited)
	open := []string{"", ""}
	for sawRoot := false; ; sawRoot = sawRoot || len(open) > 2 {
		limited.N = maxValue
		token, err := decoder.RawToken()
		switch {
		case limited.N == 0:
			return errLongValue
		case errors.Is(err, io.EOF) && (len(open) > 2 || !sawRoot):
			return format.ErrCutShort
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		if open, err = w.step(token, open); err != nil {
			return err
		}
	}
}

// step takes a token within the elements that are open, and returns those that are open after it.
func (w *walker) step(token xml.Token, open []string) ([]string, error) {
	current, parent := open[len(open)-1], open[len(open)-2]
	switch token := token.(type) {
	case xml.StartElement:
		if len(open) > maxDepth {
			return nil, pgerror.New(pgerror.ProgramLimitExceeded, "its XML is nested more than %d deep", maxDepth)
		}
		return append(open, token.Name.Local), w.start(token, current)
	case xml.EndElement:
		if token.Name.Local != current {
			return nil, fmt.Errorf("<%s> ends with </%s>", current, token.Name.Local)
		}
		return open[:len(open)-1], w.end(current, parent)
	case xml.CharData:
		// The element rPh tells how a text is pronounced.
		if current == "v" || current == "t" && parent != "rPh" {
			w.value = append(w.value, token...)
		}
		if len(w.value) > maxValue {
			return nil, errLongValue
		}
	}
	return open, nil
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// scanStrings visits the workbook's shared strings in order.
func (b *workbook) scanStrings(visit func(text []byte) error) error {
	if b.members[b.sharedStrings] == nil {
		return nil
	}
	var w walker
	w.start = func(xml.StartElement, string) error { return nil }
	w.end = func(name, _ string) error {
		if name != "si" {
			return nil
		}
		text := unescape(w.value)
		w.value = w.value[:0]
		return visit(text)
	}
	return w.walk(b, b.sharedStrings)
}

var escapes = regexp.MustCompile(`(?:_x[0-9A-Fa-f]{4}_)+`)

// unescape restores the characters that XML cannot hold, which are written like _x000D_.
func unescape(text []byte) []byte {
	if !bytes.Contains(text, []byte("_x")) {
		return text
	}
	return escapes.ReplaceAllFunc(text, func(run []byte) []byte {
		var units []uint16
		for ; len(run) > 0; run = run[len("_x000D_"):] {
			unit, _ := strconv.ParseUint(string(run[2:6]), 16, 16) // the pattern has checked it
			units = append(units, uint16(unit))
		}
		return []byte(string(utf16.Decode(units)))
	})
}

// rawCell is a cell as its sheet's XML has it.
type rawCell struct {
	row, column int32
	// kind is "s" for the number of a shared string, "b" for a Boolean, and so on.
	kind       string
	style      int
	hasFormula bool
	value      []byte
}

// scanCells visits a sheet's cells in order, and returns the merged areas that span rows.
func (b *workbook) scanCells(t tab, visit func(*rawCell) error) (merges []area, err error) {
	var w walker
	var c rawCell
	w.start = func(element xml.StartElement, parent string) error {
		switch name := element.Name.Local; {
		case name == "row" && parent == "sheetData":
			return c.startRow(attribute(element, "r"))
		case name == "c" && parent == "row":
			w.value = w.value[:0]
			return c.start(element)
		case name == "f" && parent == "c":
			c.hasFormula = true
		case name == "is":
			w.value = w.value[:0] // some writers give the text in a <v> too
		case name == "mergeCell" && len(merges) == maxMerges:
			return pgerror.New(pgerror.ProgramLimitExceeded, "there are more than %d merged cells", maxMerges)
		case name == "mergeCell":
			if a, ok := parseArea(attribute(element, "ref")); ok && a.top < a.bottom {
				merges = append(merges, a)
			}
		}
		return nil
	}
	w.end = func(name, parent string) error {
		if name != "c" || parent != "row" {
			return nil
		}
		c.value = w.value
		return visit(&c)
	}
	if err := w.walk(b, t.member); err != nil {
		return nil, fmt.Errorf("sheet \"%s\": %w", t.name, err)
	}
	return merges, nil
}

// startRow moves to the row of a number, or to the next if there is none.
func (c *rawCell) startRow(number string) error {
	row, column := c.row+1, int32(0)
	if !parseCorner(number, &column, &row) || column != 0 || row <= c.row || row > wholeSheet.bottom {
		return fmt.Errorf("row \"%s\" cannot follow row %d", number, c.row)
	}
	c.row, c.column = row, 0
	return nil
}

// start moves to the cell that an element names, or to the next if it names none.
func (c *rawCell) start(element xml.StartElement) error {
	reference := attribute(element, "r")
	row, column := c.row, c.column+1
	if !parseCorner(reference, &column, &row) || row != c.row || column <= c.column || column > wholeSheet.right {
		return fmt.Errorf("cell \"%s\" is out of place in row %d", reference, c.row)
	}
	c.column, c.kind, c.hasFormula, c.style = column, attribute(element, "t"), false, 0
	if style := attribute(element, "s"); style != "" {
		c.style, _ = strconv.Atoi(style) // a style that does not exist is the default
	}
	return nil
}
