package session

import (
	"io"
	"slices"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// Client takes what a session's statements produce. Apart from Disconnect, its
// methods are called one at a time, during a call to the session, and may block.
type Client interface {
	// Describe announces the rows of a statement that [Session.Query] runs.
	Describe(result *Result)
	// Rows takes a batch that is valid until it returns.
	Rows(result *Result, b *vector.Batch) error
	// Complete ends a statement. The tag of an empty statement is empty.
	Complete(tag string)
	// Notice takes a message of the severity NOTICE or WARNING.
	Notice(severity string, notice *pgerror.Error)
	// CopyIn returns the data of COPY FROM STDIN.
	CopyIn(columns int, isBinary bool) io.Reader
	// CopyOut takes the data of COPY TO STDOUT, a row for each write.
	CopyOut(columns int, isBinary bool) io.WriteCloser
	// Disconnect ends the context that the session was opened with.
	Disconnect(cause error)
}

// Result describes the rows of a statement.
type Result struct {
	Columns []Column
	// Binary marks the columns that the client wants in binary form. Nil is none.
	Binary []bool
	// Settings say how values are written as text.
	Settings types.Settings
	// Stoppable says that the statement is the last and changes nothing, so
	// that a client which wants no more rows may end it with no [Session.Abort].
	Stoppable bool
}

// Column is a column of a result.
type Column struct {
	Name string
	Type types.Type
	// Table and Number identify the column of a table that it copies, or are zero.
	Table  uint32
	Number uint16
}

// IsBinary reports whether the client wants column i in binary form.
func (r *Result) IsBinary(i int) bool { return r.Binary != nil && r.Binary[i] }

// sameTypes reports whether a client that was told of r can read the rows of
// other. Either may be nil.
func (r *Result) sameTypes(other *Result) bool {
	if r == nil || other == nil {
		return r == other
	}
	return slices.EqualFunc(r.Columns, other.Columns, func(a, b Column) bool {
		return a.Type.OID() == b.Type.OID() && a.Type.Mod == b.Type.Mod
	})
}

func (r *Result) clone() *Result {
	if r == nil {
		return nil
	}
	return new(*r)
}

// textResult describes rows of text with the given column names.
func textResult(names ...string) *Result {
	result := &Result{Columns: make([]Column, len(names))}
	for i, name := range names {
		result.Columns[i] = Column{Name: name, Type: types.Text}
	}
	return result
}

// output takes a statement's rows. Unlike a pipe.Sink, it is called by one
// goroutine at a time, and may block.
type output func(b *vector.Batch) error

// text sends rows of text, which all have the same length.
func (out output) text(rows [][]string) error {
	for chunk := range slices.Chunk(rows, vector.BatchSize) {
		b := vector.NewBatch(slices.Repeat([]types.Type{types.Text}, len(chunk[0])))
		b.Reset(len(chunk))
		for i, row := range chunk {
			for j, text := range row {
				b.Columns[j].SetString(i, text)
			}
		}
		if err := out(b); err != nil {
			return err
		}
	}
	return nil
}

func discard(*vector.Batch) error { return nil }
