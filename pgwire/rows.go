package pgwire

import (
	"encoding/binary"
	"math"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/dfd-sql/dfd/internal/charset"
	"github.com/dfd-sql/dfd/internal/session"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// Describe sends the names and types of a result's columns.
func (c *conn) Describe(result *session.Result) {
	fields := make([]pgproto3.FieldDescription, len(result.Columns))
	for i, column := range result.Columns {
		fields[i] = pgproto3.FieldDescription{
			Name:                 []byte(c.shown(column.Name)),
			TableOID:             column.Table,
			TableAttributeNumber: column.Number,
			DataTypeOID:          column.Type.Base().OID(),
			DataTypeSize:         column.Type.Length(),
			TypeModifier:         column.Type.Base().DeclaredTypmod(),
		}
		if result.IsBinary(i) {
			fields[i].Format = pgproto3.BinaryFormat
		}
	}
	c.out.send(&pgproto3.RowDescription{Fields: fields})
}

// Rows sends a batch of a result's rows.
func (c *conn) Rows(result *session.Result, b *vector.Batch) error {
	c.rows.charset = c.charset()
	c.rows.start(result, b)
	defer c.rows.finish()
	for row := range b.Rows {
		var err error
		if c.out.buffer, err = c.rows.appendRow(c.out.buffer, row); err != nil {
			return err
		}
		if err := c.out.flushIfFull(); err != nil {
			return err
		}
	}
	return nil
}

// rowEncoder writes the rows of one batch at a time as DataRow messages.
type rowEncoder struct {
	columns []encodedColumn
	charset *charset.Charset
}

type encodedColumn struct {
	*vector.Vector
	// A column has a printer, unless it is sent in a binary form that differs from its text.
	isBinary bool
	printer  vector.Printer
	codec    types.Codec
}

func (e *rowEncoder) start(result *session.Result, b *vector.Batch) {
	e.columns = e.columns[:0]
	for i, v := range b.Columns {
		isText := v.Type.Is(types.KindText) || v.Type.Is(types.KindVarchar) || v.Type.Is(types.KindName)
		e.columns = append(e.columns, encodedColumn{
			Vector: v, isBinary: result.IsBinary(i) && !isText,
			printer: vector.NewPrinter(v, v.Type, &result.Settings), codec: types.CodecOf(v.Type),
		})
	}
}

// finish lets go of the batch, so that an idle connection pins none of it.
func (e *rowEncoder) finish() { clear(e.columns) }

// maxRow is the longest message that PostgreSQL sends, and so that clients take.
const maxRow = 1<<30 - 1

// nullLength is -1, the length that stands for NULL.
const nullLength = math.MaxUint32

func (e *rowEncoder) appendRow(dst []byte, row int) ([]byte, error) {
	message := len(dst)
	dst = binary.BigEndian.AppendUint16(append(dst, 'D', 0, 0, 0, 0), uint16(len(e.columns)))
	for i := range e.columns {
		c := &e.columns[i]
		if dst = binary.BigEndian.AppendUint32(dst, nullLength); c.IsNull(row) {
			continue
		}
		field := len(dst)
		if c.isBinary {
			dst = c.codec.AppendBinary(dst, c.Value(row))
		} else {
			dst = c.printer.Append(dst, row)
		}
		if e.charset.Converts() {
			var err error
			if dst, err = encodeValue(e.charset, c.Type, dst, field, c.isBinary); err != nil {
				return dst[:message], err
			}
		}
		if len(dst)-message > maxRow {
			return dst[:message], pgerror.New(pgerror.ProgramLimitExceeded, "a row of more than %d bytes cannot be sent", maxRow)
		}
		binary.BigEndian.PutUint32(dst[field-4:], uint32(len(dst)-field))
	}
	binary.BigEndian.PutUint32(dst[message+1:], uint32(len(dst)-message-1))
	return dst, nil
}
