package pgwire

import (
	"encoding/binary"
	"math"
	"strconv"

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

// encoding is how the values of a column are written. The commonest types skip
// the detour through a [types.Value].
type encoding uint8

const (
	anyText encoding = iota
	anyBinary
	int32Text
	int64Text
	verbatim
)

func encodingOf(t types.Type, isBinary bool) encoding {
	switch {
	case t.Is(types.KindText), t.Is(types.KindVarchar), t.Is(types.KindName):
		return verbatim
	case isBinary:
		return anyBinary
	case t.Is(types.KindInt2), t.Is(types.KindInt4):
		return int32Text
	case t.Is(types.KindInt8):
		return int64Text
	}
	return anyText
}

// rowEncoder writes the rows of one batch at a time as DataRow messages.
type rowEncoder struct {
	columns  []encodedColumn
	settings *types.Settings
	charset  *charset.Charset
}

type encodedColumn struct {
	*vector.Vector
	encoding encoding
	codec    types.Codec
}

func (e *rowEncoder) start(result *session.Result, b *vector.Batch) {
	e.settings, e.columns = &result.Settings, e.columns[:0]
	for i, v := range b.Columns {
		e.columns = append(e.columns, encodedColumn{v, encodingOf(v.Type, result.IsBinary(i)), types.CodecOf(v.Type)})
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
		switch c.encoding {
		case int32Text:
			dst = strconv.AppendInt(dst, int64(c.Int32s()[row]), 10)
		case int64Text:
			dst = strconv.AppendInt(dst, c.Int64s()[row], 10)
		case verbatim:
			if c.Dict != nil {
				dst = append(dst, c.Dict.Values.Bytes(int(c.Codes()[row]))...)
			} else {
				dst = append(dst, c.Bytes(row)...)
			}
		case anyText:
			dst = c.codec.AppendText(dst, c.Value(row), e.settings)
		case anyBinary:
			dst = c.codec.AppendBinary(dst, c.Value(row))
		}
		if e.charset.Converts() {
			var err error
			if dst, err = encodeValue(e.charset, c.Type, dst, field, c.encoding == anyBinary); err != nil {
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
