// Package textfile is what the formats that hold rows as text have in common.
//
// Such a file has no footer, so [Format.Describe] makes one by reading all of
// it once. That pass notes where a record starts after every megabyte, which
// lets threads read parts on their own whatever the quoting, and it judges each
// column's type by every value, so that no later row can contradict the guess.
//
// A format supplies a [Grammar], which only finds where values lie. This
// package decompresses and decodes the text, guesses types, and converts the
// values that a scan asks for straight into the table's types.
package textfile

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// MaxColumns is the most columns that a file may have, as for any table.
const MaxColumns = 1600

// Format implements [format.Format] for a Grammar.
type Format struct {
	Grammar Grammar
	Options Options
}

// Grammar is a way of writing rows as text. It sees only UTF-8.
type Grammar interface {
	// Detect studies the start of a file, which is all of it if final is set.
	Detect(head []byte, final bool) (Shape, error)
	// Resume returns a Splitter for text that starts at any record of a file
	// that has been split once already.
	Resume(dialect Dialect, names []string) Splitter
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
	// Unnamed says that the columns have only positions.
	Unnamed bool
	// Splitter splits the whole file, in order, from Start.
	Splitter Splitter
}

// Splitter finds the values in text.
type Splitter interface {
	// Split adds the records from text[at:] to run, until it has limit rows or
	// no whole record is left, and returns where it stopped. With final, no more
	// text follows. It never stops between CR and LF. Malformed text is reported
	// as a *Fault.
	Split(text []byte, at int, final bool, run *Run, limit int) (int, error)
	// Names returns the names of the columns met so far.
	Names() []string
	// Unescape appends the value of an Escaped cell.
	Unescape(dst, text []byte, c Cell) ([]byte, error)
}

// Run is the cells of up to a batch of rows.
type Run struct {
	Rows int
	// Columns is nil for each column that nobody wants. A Splitter that meets a
	// new column appends it.
	Columns []*Cells
}

// Cells is one column of a Run.
type Cells [vector.BatchSize]Cell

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
func Malformed(at int, format string, args ...any) error {
	return &Fault{at, pgerror.New(pgerror.BadCopyFileFormat, format, args...)}
}

// window is some of a file's text.
type window struct {
	path string
	text []byte
	line int64 // on which the text starts
}

// locate adds the file to an error, and the line if it is a Fault.
func (w *window) locate(err error) error {
	if f, ok := errors.AsType[*Fault](err); ok {
		return fmt.Errorf("file \"%s\", line %d: %w", w.path, w.line+lineBreaks(w.text[:f.At]), f.Err)
	}
	return fmt.Errorf("file \"%s\": %w", w.path, err)
}

// lineBreaks counts LF, CRLF and CR.
func lineBreaks(text []byte) int64 {
	n := bytes.Count(text, []byte("\n"))
	if returns := bytes.Count(text, []byte("\r")); returns > 0 {
		n += returns - bytes.Count(text, []byte("\r\n"))
	}
	return int64(n)
}
