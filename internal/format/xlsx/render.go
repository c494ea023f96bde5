package xlsx

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"regexp"
	"slices"

	"github.com/dfd-sql/dfd/internal/format/textfile"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/pgerror"
)

// maxText bounds a sheet's text, which can be far larger than its XML: one shared
// string may fill a million cells, and two cells may span a billion empty ones.
const maxText = 1 << 30

// renderer writes a sheet as CSV, in which line N is row N.
type renderer struct {
	*sheet
	columns []column
	// The rows above this one are a title, and are written only as wide as they are.
	tableTop int32
	line     []byte
}

// column is the state of one of the text's columns.
type column struct {
	// hasFraction says that a number has decimals, and showsMark that a text shows which its decimal mark is.
	hasFraction, showsMark bool
	// own is the current row's cell, if its row says so.
	own cell
	// merged is the last cell that was merged downwards, as far as mergedTo.
	merged   cell
	mergedTo int32
}

func (s *sheet) render(ctx context.Context) error {
	r := renderer{sheet: s}
	if err := r.measure(); err != nil || len(r.columns) == 0 {
		return err
	}
	slices.SortFunc(s.merges, func(a, b area) int { return cmp.Compare(a.top, b.top) })
	row := int32(1)
	for cells := range rowsOf(s.cells) {
		for ; row <= cells[0].row; row++ {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if err := r.writeRow(row, cells); err != nil {
				return err
			}
		}
	}
	memory.Free(s.account, s.cells)
	s.cells, s.merges = nil, nil
	return nil
}

// rowsOf yields the cells of each row that has any.
func rowsOf(cells []cell) iter.Seq[[]cell] {
	return func(yield func([]cell) bool) {
		for start, end := 0, 1; end <= len(cells); end++ {
			if end < len(cells) && cells[end].row == cells[start].row {
				continue
			}
			if !yield(cells[start:end]) {
				return
			}
			start = end
		}
	}
}

var (
	// A text like 1.234 is a thousand to half of the world.
	groupedOrDecimal = regexp.MustCompile(`^\s*-?[1-9]\d{0,2}\.\d{3}\s*$`)
	markedNumber     = regexp.MustCompile(`^\PL*\d[.,]\d\PL*$`)
)

// measure finds the columns, and what they hold.
func (r *renderer) measure() error {
	first := slices.IndexFunc(r.cells, func(c cell) bool { return c.row >= r.options.area.top })
	if first < 0 {
		return nil
	}
	cells := r.cells[first:]
	left, right := cells[0].column, cells[0].column
	for _, c := range cells {
		left, right = min(left, c.column), max(right, c.column)
	}
	width := int(right-left) + 1
	if width > textfile.MaxColumns {
		return pgerror.New(pgerror.BadCopyFileFormat,
			"sheet \"%s\" is more than %d columns wide; set the option \"range\"", r.name, textfile.MaxColumns)
	}
	r.left, r.columns = int32(left), make([]column, width)
	size := int64(width) * int64(cells[len(cells)-1].row-cells[0].row)
	for _, c := range cells {
		size += int64(c.end - c.start)
	}
	if size > maxText {
		return r.errInflates()
	}
	for _, c := range cells {
		switch column, value := &r.columns[c.column-left], r.value(c); {
		case c.kind == kindNumber:
			column.hasFraction = column.hasFraction || bytes.IndexByte(value, '.') >= 0
		case c.kind == kindText && !column.showsMark && mayBeNumber(value):
			column.showsMark = markedNumber.Match(value) && !groupedOrDecimal.Match(value)
		}
	}
	r.tableTop = r.options.area.top
	if r.options.findsTitle {
		r.tableTop = findTableTop(cells, width)
	}
	return nil
}

func (r *renderer) errInflates() error {
	return pgerror.New(pgerror.ProgramLimitExceeded, "sheet \"%s\" inflates to more than %d GB of text",
		r.name, maxText>>30).WithHint("Read a part of it with the option \"range\".")
}

// mayBeNumber is a quick test that spares most texts the patterns.
func mayBeNumber(text []byte) bool {
	const longest = 40
	return len(text) <= longest && bytes.ContainsAny(text, ".,") && bytes.ContainsAny(text, digits)
}

// findTableTop returns the first row that fills most of the columns, if an empty
// one sets it apart from a few narrow ones above. Package csv knows such a title,
// with its "Date:" and "Author:", by its short lines.
func findTableTop(cells []cell, width int) int32 {
	const mostTitleRows = 20
	above, count := int32(0), 0
	for row := range rowsOf(cells) {
		isWide := 2*len(row) > width
		if isWide && row[0].row > above+1 {
			return row[0].row
		}
		if isWide || count == mostTitleRows {
			break
		}
		above, count = row[0].row, count+1
	}
	return cells[0].row
}

// writeRow writes a row, given the cells of the first from there on that has any.
func (r *renderer) writeRow(row int32, cells []cell) error {
	if cells[0].row != row {
		cells = nil
	}
	width := r.place(row, cells)
	switch {
	case row < r.options.area.top:
		width = 0
	case row >= r.tableTop:
		width = len(r.columns)
	}
	r.line = r.line[:0]
	for i := range r.columns[:width] {
		if i > 0 {
			r.line = append(r.line, ',')
		}
		// A merged cell makes no row of one that is otherwise empty.
		if c, ok := r.cellOf(&r.columns[i], row); ok && cells != nil {
			if err := r.writeCell(c, &r.columns[i]); err != nil {
				return err
			}
		}
	}
	if len(r.text)+len(r.line) > maxText {
		return r.errInflates()
	}
	r.line = append(r.line, '\n')
	return push(r.account, &r.text, r.line...)
}

// place hands a row's cells to their columns, and returns how many columns reach to the last.
func (r *renderer) place(row int32, cells []cell) (width int) {
	for _, c := range cells {
		if column := r.columnAt(int32(c.column)); column != nil {
			column.own, width = c, int(int32(c.column)-r.left)+1
		}
	}
	for ; len(r.merges) > 0 && r.merges[0].top == row; r.merges = r.merges[1:] {
		if column := r.columnAt(r.merges[0].left); column != nil && column.own.row == row {
			column.merged, column.mergedTo = column.own, r.merges[0].bottom
		}
	}
	return width
}

func (r *renderer) columnAt(number int32) *column {
	if i := int(number - r.left); i >= 0 && i < len(r.columns) {
		return &r.columns[i]
	}
	return nil
}

// cellOf returns what a column shows in the current row, if anything.
func (r *renderer) cellOf(column *column, row int32) (cell, bool) {
	if column.own.row == row {
		return column.own, true
	}
	c := column.merged
	c.row = row
	// Repeating an amount would add to its sum, and not repeating a key would orphan its rows.
	if c.kind == kindNumber && r.options.merged == "" {
		c.kind = kindCovered
	}
	return c, row <= column.mergedTo && r.options.merged != "once"
}

func (r *renderer) writeCell(c cell, column *column) error {
	value, isFlawed := r.value(c), false
	offset := len(r.text) + len(r.line)
	switch {
	case c.kind >= kindError:
		isFlawed = c.kind == kindCovered || !r.options.nullErrors
		if !needsQuotes([]byte(r.options.nullWord)) {
			r.line = append(r.line, r.options.nullWord...)
		}
	case c.kind == kindNumber && r.options.decimal == ",":
		r.line = appendQuoted(r.line, bytes.Replace(value, []byte("."), []byte(","), 1))
	case needsQuotes(value) || string(value) == `\N`:
		r.line = appendQuoted(r.line, value)
	default:
		r.line = append(r.line, value...)
	}
	if c.kind == kindText && r.options.decimal == "" && mayBeNumber(value) {
		isFlawed = column.leavesMarkOpen(value)
	}
	if !isFlawed {
		return nil
	}
	return push(r.account, &r.flaws, flaw{cell: c, offset: int64(offset)})
}

// leavesMarkOpen reports whether a text could be misread as a number. The point
// with which the column's true numbers are rendered says nothing of its texts.
func (c *column) leavesMarkOpen(text []byte) bool {
	endsInComma := bytes.LastIndexByte(text, ',') > bytes.LastIndexByte(text, '.')
	return c.hasFraction && endsInComma || !c.showsMark && groupedOrDecimal.Match(text)
}
