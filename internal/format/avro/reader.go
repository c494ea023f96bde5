package avro

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/twmb/avro/ocf"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/format/internal/rowwise"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// NewReader implements [format.Format].
func (Format) NewReader(account *memory.Account) format.Reader { return &reader{account: account} }

// reader holds one block at a time. A record is read from its start, so a run's
// wanted columns are all decoded at once.
type reader struct {
	account *memory.Account
	ctx     context.Context
	req     format.OpenRequest

	header *header // of the file that req names
	codec  ocf.BoundedDecompressor
	// targets has each of the file's columns' position among outputs, or -1.
	targets  []int
	outputs  []rowwise.Output
	gathered []vector.Vector

	stored   []byte
	inflated int64 // how many bytes are reserved for the block
	decoder  decoder
	// The block has left more records, and the next starts at this offset.
	left, next int64
	row        int64 // in the part, of the next record
}

func (r *reader) Open(ctx context.Context, req format.OpenRequest) (bool, error) {
	if req.Path != r.req.Path {
		r.closeFile()
	}
	r.ctx, r.req, r.row = ctx, req, req.From
	if len(req.Wanted) == 0 {
		return true, nil // the rows were counted when the file was described
	}
	err := r.open()
	return err == nil, format.Blame("Avro", req.Path, err)
}

var errChanged = pgerror.New(pgerror.IOError, "the file changed while it was being read")

func (r *reader) open() error {
	if r.header == nil {
		h, err := readHeader(r.req.File)
		if err != nil {
			return err
		}
		newCodec := codecs[h.codec]
		if newCodec == nil || slices.Max(r.req.Wanted) >= len(h.columns) {
			return errChanged
		}
		r.header, r.codec = h, newCodec()
	}
	r.targets = slices.Repeat([]int{-1}, len(r.header.columns))
	for i, position := range r.req.Wanted {
		r.targets[position] = i
	}
	for len(r.outputs) < len(r.req.Wanted) {
		r.outputs, r.gathered = append(r.outputs, rowwise.Output{}), append(r.gathered, vector.Vector{})
	}
	r.left, r.next = 0, decodeRange(r.req.Part.Layout).Offset
	r.decoder = decoder{julian: r.header.julian}
	for range r.req.From {
		if err := r.readRecord(skipped); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) Next() (first int64, n int, err error) {
	first, n = r.req.Part.First+r.row, int(min(r.req.To-r.row, vector.BatchSize))
	r.row += int64(n)
	if len(r.req.Wanted) == 0 {
		return first, n, nil
	}
	for i, position := range r.req.Wanted {
		r.outputs[i].Start(r.header.columns[position].sqlType, n)
	}
	for row := range n {
		if err := r.readRecord(row); err != nil {
			return 0, 0, format.Blame("Avro", r.req.Path, err)
		}
	}
	return first, n, nil
}

// skipped is the row of a record that nobody wants.
const skipped = -1

// readRecord makes the next record a row of the outputs.
func (r *reader) readRecord(row int) error {
	if r.ctx.Err() != nil {
		return context.Cause(r.ctx)
	}
	for r.left == 0 {
		if err := r.readBlock(); err != nil {
			return err
		}
	}
	d := &r.decoder
	for i, column := range r.header.columns {
		if target := r.targets[i]; target < 0 || row == skipped {
			d.budget = 0
			d.skip(column.node)
		} else {
			d.fail(r.outputs[target].Put(r.account, row, d.value(column.node)))
		}
		if d.err != nil {
			return fmt.Errorf("column \"%s\": %w", column.name, d.err)
		}
	}
	r.left--
	if r.left == 0 && len(d.data) > 0 {
		return errors.New("a block holds more than its records")
	}
	return nil
}

func (r *reader) readBlock() error {
	b, err := r.header.blockAt(r.req.File, r.next)
	if errors.Is(err, io.EOF) {
		return errChanged
	}
	if err != nil {
		return err
	}
	r.left, r.next = b.rows, b.end()
	if b.rows == 0 {
		return nil
	}
	if r.stored, err = memory.Extend(r.account, r.stored[:0], int(b.size)); err != nil {
		return err
	}
	r.decoder.data = r.stored
	if err := format.ReadFull(r.req.File, r.stored, b.offset); err != nil || r.codec == nil {
		return err
	}
	if r.decoder.data, err = decompress(r.codec, r.stored); err != nil {
		return err
	}
	if more := int64(cap(r.decoder.data)) - r.inflated; more > 0 {
		if err := r.account.Reserve(more); err != nil {
			return err
		}
		r.inflated += more
	}
	return nil
}

func (r *reader) Column(i int, rows []int32) (*vector.Vector, error) {
	all := &r.outputs[r.targets[r.req.Wanted[i]]].Vector
	if rows == nil {
		rows = vector.AllRows(all.Len())
	}
	// The caller may relabel the result, and ask for the column again.
	r.gathered[i].Type = all.Type
	r.gathered[i].Gather(all, rows)
	return &r.gathered[i], nil
}

func (r *reader) closeFile() {
	if closer, ok := r.codec.(io.Closer); ok {
		_ = closer.Close() // it has only read from memory
	}
	r.header, r.codec = nil, nil
}

func (r *reader) Close() {
	r.closeFile()
	for i := range r.outputs {
		r.outputs[i].Free(r.account)
	}
	memory.Free(r.account, r.stored)
	r.account.Release(r.inflated)
	r.stored, r.inflated = nil, 0
}
