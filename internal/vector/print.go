package vector

import (
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/types/decimal"
)

// Printer writes the text forms of a vector's rows, as [types.AppendText] does.
// The commonest types skip the detour through a [types.Value].
type Printer struct {
	v        *Vector
	form     printedForm
	codec    types.Codec
	settings *types.Settings
}

type printedForm uint8

const (
	printedByCodec printedForm = iota
	printedInt32
	printedInt64 // or a fixed numeric
	printedDate
	printedString
	printedEntry // of a dictionary
)

// NewPrinter returns a printer of v, whose values it takes to be of type t.
func NewPrinter(v *Vector, t types.Type, settings *types.Settings) Printer {
	p := Printer{v: v, codec: types.CodecOf(t), settings: settings}
	switch t.Kind {
	case types.KindInt2, types.KindInt4:
		p.form = printedInt32
	case types.KindInt8, types.KindNumeric:
		if t.Layout() == types.LayoutInt64 {
			p.form = printedInt64
		}
	case types.KindDate:
		p.form = printedDate
	case types.KindText, types.KindVarchar, types.KindBpchar, types.KindName, types.KindJSON:
		p.form = printedString
		if v.Dict != nil {
			p.form = printedEntry
		}
	}
	return p
}

// Append appends the text of a row that is not NULL. It may overwrite the spare capacity of dst.
func (p *Printer) Append(dst []byte, row int) []byte {
	v := p.v
	switch p.form {
	case printedInt32:
		return decimal.AppendScaled(dst, int64(v.Int32s()[row]), 0)
	case printedInt64:
		return decimal.AppendScaled(dst, v.Int64s()[row], int(v.Type.Scale))
	case printedDate:
		return datetime.AppendDate(dst, v.Int32s()[row], p.settings.DateStyle)
	case printedString:
		return v.Views()[row].Append(dst, v.Buffers)
	case printedEntry:
		entries := v.Dict.Values
		return entries.Views()[v.Codes()[row]].Append(dst, entries.Buffers)
	}
	return p.codec.AppendText(dst, v.Value(row), p.settings)
}
