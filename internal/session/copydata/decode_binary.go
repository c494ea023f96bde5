package copydata

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/dfd-sql/dfd/internal/types"
)

// read returns the next n bytes, which are valid until the next call. It grows
// its buffer as they arrive, so a length alone takes no memory.
func (d *Decoder) read(n int) ([]byte, error) {
	for d.record = d.record[:0]; len(d.record) < n; {
		have := len(d.record)
		more := min(n-have, max(have, 1<<16))
		d.record = slices.Grow(d.record, more)[:have+more]
		_, err := io.ReadFull(d.r, d.record[have:])
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, malformed("unexpected EOF in COPY data")
		}
		if err != nil {
			return nil, err
		}
	}
	return d.record, nil
}

func (d *Decoder) readBinaryHeader() error {
	header, err := d.read(len(signature) + 8)
	if err != nil {
		return err
	}
	if string(header[:len(signature)]) != signature {
		return malformed("COPY file signature not recognized")
	}
	// The upper half of the flags are those that a reader must understand.
	flags, extension := binary.BigEndian.Uint32(header[len(signature):]), binary.BigEndian.Uint32(header[len(signature)+4:])
	if flags>>16 != 0 || extension > types.MaxValueSize {
		return malformed("invalid COPY file header")
	}
	_, err = d.read(int(extension))
	return err
}

func (d *Decoder) readBinaryRow(row int) (size int, err error) {
	d.line++
	if _, err := d.r.Peek(1); err != nil {
		return 0, err
	}
	data, err := d.read(2)
	if err != nil {
		return 0, err
	}
	switch count := int(int16(binary.BigEndian.Uint16(data))); {
	case count == -1:
		if _, err := d.r.Peek(1); err != nil {
			return 0, err
		}
		return 0, malformed("received copy data after EOF marker")
	case count != len(d.Columns):
		return 0, malformed("row field count is %d, expected %d", count, len(d.Columns))
	}
	for i := range d.Columns {
		value, err := d.readBinaryValue(d.Columns[i].Type)
		if err := d.store(i, row, value, err); err != nil {
			return 0, err
		}
		size += len(d.record)
	}
	return size, nil
}

func (d *Decoder) readBinaryValue(t types.Type) (types.Value, error) {
	data, err := d.read(4)
	if err != nil {
		return types.Value{}, err
	}
	length := int(int32(binary.BigEndian.Uint32(data)))
	if length == -1 {
		return types.Null, nil
	}
	if length < 0 || length > types.MaxValueSize {
		return types.Value{}, malformed("invalid field size")
	}
	if data, err = d.read(length); err != nil {
		return types.Value{}, err
	}
	return types.ParseBinary(t, data)
}
