package textfile

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"unsafe"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/readahead"
	"github.com/dfd-sql/dfd/internal/vector"
)

// NewReader implements [format.Format].
func (f *Format) NewReader(account *memory.Account) format.Reader {
	return &reader{Format: f, account: account, stream: stream{options: &f.Options}}
}

// Ranges implements [format.Locator].
func (*Format) Ranges(req format.OpenRequest) []readahead.Range {
	var p place
	if len(req.Wanted) == 0 || p.decode(req.Part.Layout) != nil || !p.Packing.plain() {
		return nil
	}
	return []readahead.Range{{Offset: p.Offset, Length: p.Size}}
}

// reader holds one part's text at a time.
type reader struct {
	*Format
	window
	account *memory.Account
	stream  stream

	req      format.OpenRequest
	splitter Splitter
	run      Run
	cells    []Cells // for each wanted column
	columns  []converter
	gaps     []gap // that lie ahead
	at       int   // in the text, of the next record
	row      int64 // in the part, of the next record
}

func (r *reader) Open(ctx context.Context, req format.OpenRequest) (bool, error) {
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	if req.Path != r.path {
		r.stream.close()
	}
	r.req, r.path, r.at, r.row = req, req.Path, 0, req.From
	if len(req.Wanted) == 0 {
		return true, nil // the rows were counted when the file was described
	}
	if err := r.load(); err != nil {
		return false, r.locate(err)
	}
	return true, nil
}

// load reads the part, and moves to the first row that is wanted.
func (r *reader) load() (err error) {
	var p place
	if err := p.decode(r.req.Part.Layout); err != nil {
		return err
	}
	if r.text, err = memory.Extend(r.account, r.text[:0], int(p.Size)); err != nil {
		return err
	}
	if err := r.stream.seek(r.req.File, p.Packing, p.Offset); err != nil {
		return err
	}
	if n, err := r.stream.read(r.text); err != nil {
		return err
	} else if n < len(r.text) || !p.Seal.matches(r.text) {
		return errChanged
	}
	r.line, r.gaps = p.Line, p.gaps
	if err := r.prepareColumns(p.Dialect); err != nil {
		return err
	}
	for skip := r.req.From; skip > 0 && err == nil; skip -= vector.BatchSize {
		err = r.split(int(min(skip, vector.BatchSize)))
	}
	return err
}

func (r *reader) prepareColumns(dialect Dialect) error {
	if more := len(r.req.Wanted) - len(r.cells); more > 0 {
		if err := r.account.Reserve(cellsSize(more)); err != nil {
			return err
		}
		r.cells, r.columns = make([]Cells, len(r.req.Wanted)), make([]converter, len(r.req.Wanted))
	}
	names := make([]string, len(r.req.Columns))
	for i, c := range r.req.Columns {
		names[i] = string(c.Layout[columnLayoutSize:])
	}
	r.splitter = r.Grammar.NewSplitter(dialect, names)
	r.run.Columns = make([]*Cells, len(names))
	for i, wanted := range r.req.Wanted {
		r.run.Columns[wanted] = &r.cells[i]
		var layout columnLayout
		if _, err := binary.Decode(r.req.Columns[wanted].Layout, binary.LittleEndian, &layout); err != nil {
			return fmt.Errorf("reading the layout of a column: %w", err)
		}
		r.columns[i].prepare(r.Format, r.splitter, r.req.Types[i], layout)
	}
	return nil
}

func cellsSize(columns int) int64 { return int64(columns) * int64(unsafe.Sizeof(Cells{})) }

// split makes the run the next n records.
func (r *reader) split(n int) (err error) {
	for r.run.Rows = 0; len(r.gaps) > 0; r.at, r.gaps = int(r.gaps[0].End), r.gaps[1:] {
		if r.at, err = r.splitter.Split(r.text[:r.gaps[0].Start], r.at, true, &r.run, n); err != nil || r.run.Rows == n {
			return err
		}
	}
	if r.at, err = r.splitter.Split(r.text, r.at, true, &r.run, n); err == nil && r.run.Rows < n {
		return errChanged
	}
	return err
}

func (r *reader) Next() (first int64, n int, err error) {
	first, n = r.req.Part.First+r.row, int(min(r.req.To-r.row, vector.BatchSize))
	if r.row += int64(n); n > 0 && len(r.req.Wanted) > 0 {
		if err := r.split(n); err != nil {
			return 0, 0, r.locate(err)
		}
	}
	return first, n, nil
}

func (r *reader) Column(i int, rows []int32) (*vector.Vector, error) {
	if rows == nil {
		rows = vector.AllRows(r.run.Rows)
	}
	var failure error
	r.columns[i].convert(r.text, &r.cells[i], rows, func(row int32, err error) bool {
		if !isAmbiguity(err) {
			err = orSkip(err)
		}
		failure = r.blame(i, row, err)
		return false
	})
	return &r.columns[i].out, failure
}

// blame adds the file, the line and the column to the error for a value.
func (r *reader) blame(i int, row int32, err error) error {
	return r.locate(&Fault{int(r.cells[i][row].Start), fmt.Errorf("column \"%s\": %w", r.req.Columns[r.req.Wanted[i]].Name, err)})
}

// Misfits implements [format.Vetter].
func (r *reader) Misfits(skipped *format.Skipped) (rows []int32) {
	for i := range r.req.Wanted {
		r.columns[i].convert(r.text, &r.cells[i], vector.AllRows(r.run.Rows), func(row int32, err error) bool {
			if !isAmbiguity(err) {
				if rows = append(rows, row); skipped.Example == "" {
					skipped.Example = r.blame(i, row, err).Error()
				}
			}
			return true
		})
	}
	slices.Sort(rows)
	rows = slices.Compact(rows)
	skipped.Rows += int64(len(rows))
	return rows
}

func (r *reader) Close() {
	r.stream.close()
	memory.Free(r.account, r.text)
	r.account.Release(cellsSize(len(r.cells)))
	r.text, r.cells = nil, nil
}
