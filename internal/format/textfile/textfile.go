// Package textfile is what the formats that hold rows as text have in common.
//
// Such a file has no footer, so [Format.Describe] makes one by surveying all of
// it, on every core. The survey notes where a record starts after every
// megabyte, which lets threads and nodes read parts on their own whatever the
// quoting. It judges each column's type by every value, so that no later row
// can contradict the guess.
//
// A guess never changes a value or drops a row that could be data. Where two
// readings fit, a column stays text, or reading it is an error that names the
// option that decides. [Format.Agree] and [Format.Settle] pool the evidence of
// a table's files, so the verdict does not depend on how rows fall into files.
//
// A format supplies a [Grammar], which only finds where values lie. This
// package decompresses and decodes the text, guesses types, and converts the
// values that a scan asks for straight into the table's types.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// MaxColumns is the most columns that a file may have, as for any table.
	MaxColumns = 1600
	// Incomplete is the end of anything that needs more text.
	Incomplete = -1
)

// Format implements [format.Format] for a Grammar.
type Format struct {
	Grammar Grammar
	Options Options
}

// Grammar is a way of writing rows as text. It sees only UTF-8.
type Grammar interface {
	// Detect studies the start of a file, which is all of it if final is set.
	Detect(head []byte, final bool) (Shape, error)
	// NewSplitter returns a Splitter that knows of the given columns.
	NewSplitter(dialect Dialect, names []string) Splitter
	// Typed reports whether quotes tell strings from numbers, as in JSON.
	Typed() bool
}

// Dialect is what a Grammar has to remember of a file, in its own terms.
type Dialect [4]byte

// Shape is what the start of a file says of the rest.
type Shape struct {
	Dialect Dialect
	// Start is the offset of the first row.
	Start int
	Names []string
	// Unnamed says that the columns have only positions.
	Unnamed bool
	// BetweenCommas says that commas separate the values, which makes a decimal
	// comma unlikely.
	BetweenCommas bool
	// Findings has, by the option's name, what was guessed for want of it.
	Findings map[string]Finding
	// Doubt, if not nil, says that the header could as well be data. It is the
	// error to report unless other files settle that.
	Doubt error
	// Closer, if not 0, is the character that must end the text.
	Closer byte
	// Note, if not nil, tells of a guess that could surprise.
	Note *Fault
}

// Splitter finds the values in text. It keeps no state between records but the
// names, so it can start at any record of a file.
type Splitter interface {
	// Split adds the records from text[at:] to run, until it has limit rows or
	// no whole record is left, and returns where it stopped. With final, no more
	// text follows. It never stops between CR and LF. It stops before a malformed
	// record, with a *Fault.
	Split(text []byte, at int, final bool, run *Run, limit int) (int, error)
	// Skip returns the end of the malformed record at text[at:], or Incomplete.
	Skip(text []byte, at int, final bool) int
	// Resync returns where a record is likely to start, in text that starts
	// anywhere, or Incomplete. The byte there is no line break.
	Resync(text []byte) int
	// Names returns the names of the columns met so far.
	Names() []string
	// Unescape appends the value of an Escaped cell.
	Unescape(dst, text []byte, c Cell) ([]byte, error)
}

// Run is the cells of up to a batch of rows.
type Run struct {
	Rows int
	// Columns is nil for each column that nobody wants.
	Columns []*Cells
}

// Cells is one column of a Run.
type Cells [vector.BatchSize]Cell

var spareCells = sync.Pool{New: func() any { return new(Cells) }}

// newRun returns a Run with so many columns, which KeepColumns must give back.
func newRun(columns int) *Run {
	r := new(Run)
	for range columns {
		r.AddColumn()
	}
	return r
}

// AddColumn appends a column that is Absent up to the row being split.
func (r *Run) AddColumn() {
	cells := spareCells.Get().(*Cells)
	clear(cells[:min(r.Rows+1, len(cells))])
	r.Columns = append(r.Columns, cells)
}

// KeepColumns drops all columns but the first n. They must come from AddColumn.
func (r *Run) KeepColumns(n int) {
	for _, cells := range r.Columns[n:] {
		spareCells.Put(cells)
	}
	r.Columns = r.Columns[:n]
}

// Cell locates a value in the text, without its quotes.
type Cell struct {
	Start, End int32
	Kind       Kind
}

// Kind is how a value is written.
type Kind uint8

// The kinds of cell.
const (
	Absent  Kind = iota // NULL
	Bare                // without quotes
	Quoted              // within quotes, as it stands
	Escaped             // within quotes, with escapes to undo
	Nested              // an array or an object
)

// Fault is an error at an offset in the text, which gets a file and a line
// before anyone sees it.
type Fault struct {
	At  int
	Err error
}

func (f *Fault) Error() string { return f.Err.Error() }
func (f *Fault) Unwrap() error { return f.Err }

// Malformed returns a Fault for text that breaks the grammar.
func Malformed(at int, format string, args ...any) *Fault {
	return &Fault{at, pgerror.New(pgerror.BadCopyFileFormat, format, args...)}
}

// Excerpt returns as much of the first line of some text as suits a message.
func Excerpt(text []byte) string {
	const longest = 40
	if end := bytes.IndexAny(text, "\r\n\x00"); end >= 0 {
		text = text[:end]
	}
	if len(text) > longest {
		return strings.ToValidUTF8(string(text[:longest]), "") + "..."
	}
	return strings.ToValidUTF8(string(text), "?")
}

// window is some of a file's text.
type window struct {
	path string
	text []byte
	// The text from the offset start on is on this line, and those after it.
	start int
	line  int64
}

func (w *window) lineOf(at int) int64 { return w.line + lineBreaks(w.text[w.start:max(w.start, at)]) }

// locate adds the file to an error, and the line if it is a Fault.
func (w *window) locate(err error) error {
	if f, ok := errors.AsType[*Fault](err); ok {
		return onLine(w.path, w.lineOf(f.At), f.Err)
	}
	return fmt.Errorf("file \"%s\": %w", w.path, err)
}

func onLine(path string, line int64, err error) error {
	return fmt.Errorf("file \"%s\", line %d: %w", path, line, err)
}

// orSkip adds the option that fixes any bad row to the error for one.
func orSkip(err error) error {
	return fmt.Errorf("%w; on_error 'skip' leaves out such rows", err)
}

// lineBreaks counts LF, CRLF and CR.
func lineBreaks(text []byte) int64 {
	n := bytes.Count(text, []byte("\n"))
	if bytes.IndexByte(text, '\r') >= 0 {
		n += bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
	}
	return int64(n)
}
