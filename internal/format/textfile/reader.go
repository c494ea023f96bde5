package textfile

import (
	"context"
	"encoding/binary"
	"fmt"
	"unsafe"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

var errChanged = pgerror.New(pgerror.IOError, "the file changed while it was being read")

// NewReader implements [format.Format].
func (f *Format) NewReader(account *memory.Account) format.Reader {
	return &reader{Format: f, account: account}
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
	if _, err := binary.Decode(r.req.Part.Layout, binary.LittleEndian, &p); err != nil {
		return fmt.Errorf("reading the layout of a part: %w", err)
	}
	if r.text, err = memory.Extend(r.account, r.text[:0], int(p.Size)); err != nil {
		return err
	}
	if err := r.stream.seek(r.req.File, p.Packing, p.Offset); err != nil {
		return err
	}
	if n, err := r.stream.read(r.text); err != nil {
		return err
	} else if n < len(r.text) {
		return errChanged
	}
	r.line = p.Line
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
		names[i] = string(c.Layout[2:])
	}
	r.splitter = r.Grammar.Resume(dialect, names)
	r.run.Columns = make([]*Cells, len(names))
	for i, wanted := range r.req.Wanted {
		r.run.Columns[wanted] = &r.cells[i]
		layout := r.req.Columns[wanted].Layout
		r.columns[i].prepare(r.Format, r.splitter, r.req.Types[i], spelling{layout[0], dateOrder(layout[1])})
	}
	return nil
}

func cellsSize(columns int) int64 { return int64(columns) * int64(unsafe.Sizeof(Cells{})) }

// split makes the run the next n records.
func (r *reader) split(n int) (err error) {
	r.run.Rows = 0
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
	wanted, c := r.req.Wanted[i], &r.columns[i]
	if fault := c.convert(r.text, r.run.Columns[wanted], rows); fault != nil {
		fault.Err = fmt.Errorf("column \"%s\": %w", r.req.Columns[wanted].Name, fault.Err)
		return nil, r.locate(fault)
	}
	return &c.out, nil
}

func (r *reader) Close() {
	r.stream.close()
	memory.Free(r.account, r.text)
	r.account.Release(cellsSize(len(r.cells)))
	r.text, r.cells = nil, nil
}
