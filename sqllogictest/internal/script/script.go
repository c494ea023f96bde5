// Package script reads and writes sqllogictest files, and judges a result
// against the one that a file expects. It does not talk to a server.
//
// The format is described in sqllogictest/README.md.
package script

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// Kind says what a record expects of its SQL.
type Kind int

// The kinds of record.
const (
	StatementOK Kind = iota
	StatementError
	Query
)

// Sort says how a query's result is ordered before it is compared.
type Sort string

// The sort modes, as they are spelt in a file.
const (
	NoSort    Sort = "nosort"
	RowSort   Sort = "rowsort"
	ValueSort Sort = "valuesort"
)

// A Record is one piece of SQL with what is expected of it.
type Record struct {
	Line int // of the head line, counted from 1
	Kind Kind
	SQL  string

	Code string // for StatementError: the SQLSTATE, or "" for any

	Types    string // for Query: one letter per column
	Sort     Sort
	Expected []string

	sqlEnd, end int // indexes of the first line after the SQL, and after the record
}

// A Script is a parsed file.
type Script struct {
	// Records holds what is to be run: neither skipped records nor those after a halt.
	Records []Record

	lines []string
	edits []edit
}

// An edit replaces lines[from:to].
type edit struct {
	from, to int
	lines    []string
}

// Load reads the script at path, which is gzipped if it ends in ".gz".
func Load(path string) (*Script, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if compressed(path) {
		if text, err = gunzip(text); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return Parse(path, string(text))
}

// ExpectRows makes rows the result that the query r expects when the script is
// next written. A hashed result stays hashed.
func (s *Script) ExpectRows(r Record, rows [][]string) {
	values := r.arrange(rows)
	if r.hashed() {
		values = []string{hashLine(values)}
	}
	s.edits = append(s.edits, edit{r.sqlEnd, r.end, append([]string{separator}, values...)})
}

// ExpectError makes code the SQLSTATE that the statement r expects when the
// script is next written.
func (s *Script) ExpectError(r Record, code string) {
	s.edits = append(s.edits, edit{r.Line - 1, r.Line, []string{"statement error " + code}})
}

// String returns the script's text, with its changed expectations.
func (s *Script) String() string {
	var lines []string
	next := 0
	for _, e := range slices.SortedFunc(slices.Values(s.edits), func(a, b edit) int { return a.from - b.from }) {
		lines = append(append(lines, s.lines[next:e.from]...), e.lines...)
		next = e.to
	}
	return strings.Join(append(lines, s.lines[next:]...), "\n")
}

// Save writes the script to path, gzipped if that ends in ".gz".
func (s *Script) Save(path string) error {
	text := []byte(s.String())
	if compressed(path) {
		var err error
		if text, err = gzipped(text); err != nil {
			return err
		}
	}
	return os.WriteFile(path, text, 0o644)
}

func compressed(path string) bool { return strings.HasSuffix(path, ".gz") }

func gunzip(data []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

func gzipped(data []byte) ([]byte, error) {
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	if _, err := w.Write(data); err != nil {
		return nil, err
	}
	err := w.Close()
	return buf.Bytes(), err
}
