package xlsx

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/xuri/excelize/v2"

	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/pgerror"
)

// sheet is the cells within the range, and then their text. All that grows with them is accounted.
type sheet struct {
	account    *memory.Account
	options    *options
	name       string
	passedOver []string

	// values holds the shared strings, and then the values of the other cells.
	values []byte
	// cells are those that have a value, in order. They are dropped once they are rendered.
	cells  []cell
	merges []area

	text []byte
	// left is the sheet's column of the text's first.
	left int32
	// flaws are in the order of the text.
	flaws []flaw
}

// span is a part of a sheet's values.
type span struct{ start, end uint32 }

type cell struct {
	span
	row    int32
	column int16
	kind   kind
}

// label stands for the file in messages about the sheet's text.
func (s *sheet) label(path string) string { return path + "[" + s.name + "]" }

func (s *sheet) value(c cell) []byte { return s.values[c.start:c.end] }

func (s *sheet) free() {
	memory.Free(s.account, s.values)
	memory.Free(s.account, s.cells)
	memory.Free(s.account, s.text)
	memory.Free(s.account, s.flaws)
}

// push is append in accounted memory.
func push[T any](account *memory.Account, dst *[]T, more ...T) error {
	size := len(*dst)
	grown, err := memory.Extend(account, *dst, size+len(more))
	if err != nil {
		return err
	}
	copy(grown[size:], more)
	*dst = grown
	return nil
}

func (s *sheet) addValue(value []byte) (span, error) {
	start := len(s.values)
	if start+len(value) > math.MaxInt32 {
		return span{}, pgerror.New(pgerror.ProgramLimitExceeded, "the sheet's values take more than 2 GB")
	}
	err := push(s.account, &s.values, value...)
	return span{uint32(start), uint32(len(s.values))}, err
}

// scan reads the cells. It keeps those above the range, since one may be merged with cells in it.
func (s *sheet) scan(book *workbook, t tab) (err error) {
	var shared []span
	defer func() { memory.Free(s.account, shared) }()
	err = book.scanStrings(func(text []byte) error {
		added, err := s.addValue(text)
		if err != nil {
			return err
		}
		return push(s.account, &shared, added)
	})
	if err != nil {
		return err
	}
	var spelled []byte
	s.merges, err = book.scanCells(t, func(raw *rawCell) (err error) {
		if a := s.options.area; raw.row > a.bottom || raw.column < a.left || raw.column > a.right {
			return nil
		}
		c := cell{row: raw.row, column: int16(raw.column)}
		if raw.kind == "s" && len(raw.value) > 0 {
			c.span, err = sharedString(shared, raw.value)
		} else if spelled, c.kind, err = book.appendValue(spelled[:0], raw); err == nil {
			c.span, err = s.addValue(spelled)
		}
		switch {
		case err != nil:
			return fmt.Errorf("cell %s: %w", c.name(), err)
		case c.start == c.end:
			return nil
		}
		return push(s.account, &s.cells, c)
	})
	return err
}

func sharedString(shared []span, number []byte) (span, error) {
	i, err := strconv.Atoi(string(bytes.TrimSpace(number)))
	if err != nil || i < 0 || i >= len(shared) {
		return span{}, errors.New("its text is missing")
	}
	return shared[i], nil
}

func (c cell) name() string {
	name, _ := excelize.CoordinatesToCellName(int(c.column), int(c.row)) // the scan has checked them
	return name
}
