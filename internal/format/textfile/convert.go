package textfile

import (
	"bytes"
	"fmt"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// A float64 holds every integer of so many digits.
const exactFloatDigits = 15

// target is a group of types that are converted alike.
type target uint8

const (
	toOther  target = iota
	toText          // which can point into the file's text
	toString        // with a length to keep to
	toNumber
	toMoment
	toJSON // from a typed grammar, whose values are JSON as they stand
)

// converter turns one column's cells into vectors.
type converter struct {
	out      vector.Vector
	target   target
	spelling spelling
	options  *Options
	splitter Splitter
	codec    types.Codec
	settings types.Settings

	unescaped, plain []byte
}

func (c *converter) prepare(f *Format, splitter Splitter, t types.Type, s spelling) {
	c.out.Type, c.codec, c.spelling, c.options, c.splitter = t, types.CodecOf(t), s, &f.Options, splitter
	switch {
	case t.Is(types.KindText):
		c.target = toText
	case t.Category() == types.CategoryString:
		c.target = toString
	case t.Category() == types.CategoryNumeric:
		c.target = toNumber
	case t.Is(types.KindDate) || t.Is(types.KindTimestamp) || t.Is(types.KindTimestampTZ):
		c.target = toMoment
	case f.Grammar.Typed() && (t.Is(types.KindJSONB) || t.Is(types.KindJSON)):
		c.target = toJSON
	default:
		c.target = toOther
	}
}

// convert makes c.out the given rows of cells.
func (c *converter) convert(text []byte, cells *Cells, rows []int32) *Fault {
	c.out.Reset(len(rows))
	var views []vector.View
	var buffer int
	if c.target == toText {
		views, buffer = c.out.Views(), c.out.AddBuffer(text)
	}
	for i, row := range rows {
		cell := cells[row]
		switch s := text[cell.Start:cell.End]; {
		case cell.Kind == Absent, c.options.hasNull && cell.Kind == Bare && string(s) == c.options.null:
			c.out.MakeNulls()[i] = true
		case c.target == toText && cell.Kind != Escaped:
			views[i] = vector.MakeView(text, buffer, int(cell.Start), len(s))
		default:
			if err := c.set(i, text, cell); err != nil {
				return &Fault{int(cell.Start), err}
			}
		}
	}
	return nil
}

func (c *converter) set(i int, text []byte, cell Cell) (err error) {
	s := text[cell.Start:cell.End]
	switch {
	case c.target == toJSON && (cell.Kind == Quoted || cell.Kind == Escaped):
		return c.parse(i, text[cell.Start-1:cell.End+1])
	case cell.Kind == Escaped:
		if c.unescaped, err = c.splitter.Unescape(c.unescaped[:0], text, cell); err != nil {
			return err
		}
		s = c.unescaped
	}
	if c.target == toText || c.target == toString || c.target == toJSON {
		return c.parse(i, s)
	}
	switch s = trim(s); {
	case c.options.missing(s):
		c.out.MakeNulls()[i] = true
		return nil
	case c.target == toNumber:
		return c.setNumber(i, s)
	case c.target == toMoment:
		return c.setMoment(i, s)
	}
	return c.parse(i, s)
}

// parse reads a value as SQL would.
func (c *converter) parse(i int, s []byte) error {
	v, err := c.codec.Parse(types.BytesValue(s).S, &c.settings)
	if err != nil {
		return misfit(err)
	}
	c.out.Set(i, v)
	return nil
}

func misfit(err error) error {
	return fmt.Errorf("%w; give the column another type (option \"types\", or the table's column list), or set the option \"null\" if this means no value", err)
}

func (c *converter) setNumber(i int, s []byte) error {
	var n number
	mark := c.spelling.mark
	if mark == 0 {
		if mark = '.'; bytes.IndexByte(s, ',') >= 0 && n.scan(s, ',') {
			if mark = ','; n.scan(s, '.') {
				return pgerror.New(pgerror.InvalidTextRepresentation,
					"the comma in \"%s\" may mark decimals or thousands; set the option \"decimal\" to ',' or '.'", s)
			}
		}
	}
	if !n.scan(s, mark) {
		if bytes.ContainsAny(s, ".,") {
			return pgerror.New(pgerror.InvalidTextRepresentation,
				"\"%s\" is not a number with the decimal mark '%c'; set the option \"decimal\" or \"types\"", s, mark)
		}
		return c.parse(i, s)
	}
	switch t := &c.out.Type; {
	case !n.short():
	case t.Kind == types.KindInt8 && n.scale == 0:
		c.out.Int64s()[i] = n.digits
		return nil
	case t.Kind == types.KindInt4 && n.scale == 0 && n.digits == int64(int32(n.digits)):
		c.out.Int32s()[i] = int32(n.digits)
		return nil
	case t.Kind == types.KindFloat8 && n.whole+n.scale <= exactFloatDigits && n.digits != 0:
		c.out.Float64s()[i] = float64(n.digits) / float64(powerOfTen(n.scale))
		return nil
	case t.Digits > 0 && t.Digits <= types.MaxDigits64 && n.scale <= int(t.Scale) && n.whole <= int(t.Digits-t.Scale):
		c.out.Int64s()[i] = n.digits * powerOfTen(int(t.Scale)-n.scale)
		return nil
	}
	c.plain = appendPlain(c.plain[:0], s, mark)
	return c.parse(i, c.plain)
}

func (c *converter) setMoment(i int, s []byte) error {
	var m, swapped moment
	ok := m.scan(s, c.spelling.order)
	if c.spelling.order == unknownOrder && m.ordered && swapped.scan(s, monthFirst) {
		if ok && m != swapped {
			return pgerror.New(pgerror.InvalidDatetimeFormat,
				"\"%s\" may have the day or the month first; set the option \"date_order\" to 'dmy' or 'mdy'", s)
		}
		m, ok = swapped, true
	}
	t := &c.out.Type
	switch year, width := (&cursor{s: s}).digits(); {
	case ok:
	case m.ordered:
		return pgerror.New(pgerror.InvalidDatetimeFormat, "\"%s\" is not a valid %s; set the option \"date_order\" or \"types\"", s, *t)
	case width >= 4 && year > 0, bytes.HasSuffix(s, []byte("infinity")):
		return c.parse(i, s)
	default: // SQL would guess at the order, and read "today" as a date
		return misfit(pgerror.New(pgerror.InvalidDatetimeFormat, "invalid input syntax for type %s: \"%s\"", *t, s))
	}
	if t.Kind == types.KindDate {
		c.out.Int32s()[i] = int32(m.days)
		return nil
	}
	micros := m.days*24*60*60*second + m.clock
	if t.Kind == types.KindTimestampTZ {
		micros -= m.offset
	}
	if t.Mod != 0 {
		micros = datetime.RoundTimestamp(micros, t.Typmod())
	}
	c.out.Int64s()[i] = micros
	return nil
}
