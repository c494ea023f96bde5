package copydata

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// Decoder reads rows.
type Decoder struct {
	Options
	r       *bufio.Reader
	batch   *vector.Batch
	codecs  []types.Codec
	started bool
	ended   bool
	// line counts the lines read, or the rows of binary data.
	line int

	record    []byte // a record of several lines, or a binary value
	unescaped []byte // the bytes of the fields that are not in the record as they stand
	fields    []field
}

// NewDecoder returns a decoder of the data in r.
func NewDecoder(r io.Reader, options Options) *Decoder {
	columns, codecs := make([]types.Type, len(options.Columns)), make([]types.Codec, len(options.Columns))
	for i, c := range options.Columns {
		columns[i], codecs[i] = c.Type, types.CodecOf(c.Type)
	}
	return &Decoder{Options: options, r: bufio.NewReaderSize(r, 64<<10), batch: vector.NewBatch(columns), codecs: codecs}
}

// Next returns some rows that are valid until the next call, or none once it
// has read r to its end. An error says where in the data it arose.
func (d *Decoder) Next() (*vector.Batch, error) {
	// A batch of long values is cut short, to bound the memory that it takes.
	const mostBytes = 8 << 20
	d.batch.Reset(vector.BatchSize)
	rows := 0
	for bytes := 0; !d.ended && rows < vector.BatchSize && bytes < mostBytes; rows++ {
		size, err := d.readRow(rows)
		if errors.Is(err, io.EOF) {
			d.ended = true
			if _, err = io.Copy(io.Discard, d.r); err == nil {
				break
			}
		}
		if err != nil {
			return nil, d.locate(err, "")
		}
		bytes += size
	}
	d.batch.Rows = rows
	for _, v := range d.batch.Columns {
		v.Truncate(rows)
	}
	return d.batch, nil
}

// readRow fills a row of the batch, and returns its size in the data.
func (d *Decoder) readRow(row int) (size int, err error) {
	if !d.started {
		d.started = true
		if d.Format == Binary {
			err = d.readBinaryHeader()
		} else if d.Header != NoHeader {
			err = d.readHeader()
		}
		if err != nil {
			return 0, err
		}
	}
	if d.Format == Binary {
		return d.readBinaryRow(row)
	}
	return d.readTextRow(row)
}

// store puts the outcome of parsing a value into the batch.
func (d *Decoder) store(column, row int, value types.Value, err error) error {
	c := &d.Columns[column]
	if err == nil && value.Null && c.NotNull {
		err = pgerror.New(pgerror.NotNullViolation, "null value in column \"%s\" of relation \"%s\" violates not-null constraint", c.Name, d.Table)
	}
	if err != nil {
		return d.locate(err, ", column "+c.Name)
	}
	d.batch.Columns[column].Set(row, value)
	return nil
}

func (d *Decoder) locate(err error, within string) error {
	e := pgerror.From(err)
	if e.Where == "" {
		e.Where = fmt.Sprintf("COPY %s, line %d%s", d.Table, max(d.line, 1), within)
	}
	return e
}

func malformed(format string, args ...any) error {
	return pgerror.New(pgerror.BadCopyFileFormat, format, args...)
}
