package textfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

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
	columnLayout
	out      vector.Vector
	target   target
	options  *Options
	splitter Splitter
	codec    types.Codec
	settings types.Settings

	unescaped, undressed, plain []byte
}

func (c *converter) prepare(f *Format, splitter Splitter, t types.Type, layout columnLayout) {
	c.out.Type, c.codec, c.columnLayout, c.options, c.splitter = t, types.CodecOf(t), layout, &f.Options, splitter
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

// convert makes c.out the given rows of cells. It passes each value that it
// cannot convert to bad, and goes on if that returns true.
func (c *converter) convert(text []byte, cells *Cells, rows []int32, bad func(row int32, err error) bool) {
	c.out.Reset(len(rows))
	if c.target == toText {
		c.out.AddBuffer(text)
	}
	for i := 0; ; i++ {
		if i = c.convertPlain(text, cells, rows, i); i == len(rows) {
			return
		}
		cell := cells[rows[i]]
		if cell.Kind == Absent || cell.Kind == Bare && string(text[cell.Start:cell.End]) == c.options.nullWord() {
			c.out.MakeNulls()[i] = true
		} else if err := c.set(i, text, cell); err != nil && !bad(rows[i], err) {
			return
		}
	}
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
	switch s = bytes.TrimSpace(s); {
	case c.options.missing(s):
		c.out.MakeNulls()[i] = true
		return nil
	case c.target == toNumber:
		err = c.setNumber(i, s)
	case c.target == toMoment:
		err = c.setMoment(i, s)
	default:
		err = c.parse(i, s)
	}
	if c.Checked && !isAmbiguity(err) {
		return c.checkStored(s, err)
	}
	return err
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

// ambiguity is the error for a value that has two readings. Such a row is not
// bad, so it is never skipped.
type ambiguity struct{ error }

func (a ambiguity) Unwrap() error { return a.error }

func isAmbiguity(err error) bool {
	_, ok := errors.AsType[ambiguity](err)
	return ok
}

func (c *converter) setNumber(i int, written []byte) error {
	var n number
	s, mark := written, cmp.Or(c.Spelling.Mark, '.')
	ok := n.scan(s, mark)
	if !ok {
		var dressed bool
		if c.undressed, _, dressed = undress(c.undressed[:0], s); dressed {
			s = c.undressed
			ok = n.scan(s, mark)
		}
	}
	if other := (number{}); c.Spelling.Mark == 0 && other.scan(s, ',') {
		if ok && (n.grouped || other.grouped) {
			return ambiguity{pgerror.New(pgerror.InvalidTextRepresentation,
				"the '%c' in \"%s\" is ambiguous: it may mark decimals or thousands; set the option \"decimal\" to '.' or ','", s[bytes.IndexAny(s, ".,")], written)}
		}
		n, mark, ok = other, ',', true
	}
	switch {
	case !ok && n.scan(s, otherMark(mark)):
		return pgerror.New(pgerror.InvalidTextRepresentation,
			"\"%s\" is not a number with the decimal mark '%c'; set the option \"decimal\" or \"types\"", Excerpt(written), mark)
	case !ok:
		return c.parse(i, written)
	case c.setShort(i, &n):
		return nil
	}
	c.plain = slices.DeleteFunc(append(c.plain[:0], s...), func(b byte) bool { return b == otherMark(mark) })
	if at := bytes.IndexByte(c.plain, mark); at >= 0 {
		c.plain[at] = '.'
	}
	return c.parse(i, c.plain)
}

// setShort stores a number that needs no rounding, and reports whether it did.
func (c *converter) setShort(i int, n *number) bool {
	t := &c.out.Type
	if n.infinite || n.whole+n.scale > types.MaxDigits64 {
		return false
	}
	digits, whole, scale := n.digits, max(0, n.whole+n.exponent), n.scale-n.exponent
	// 12.0 and 1.2e1 are integers too.
	for ; t.IsInteger() && scale > 0 && digits%10 == 0; scale-- {
		digits /= 10
	}
	switch {
	case t.IsInteger() && scale <= 0 && whole <= types.MaxDigits64 && -scale <= types.MaxDigits64:
		switch digits *= pow10(-scale); {
		case t.Kind == types.KindInt8:
			c.out.Int64s()[i] = digits
		case digits == int64(int16(digits)), digits == int64(int32(digits)) && t.Kind == types.KindInt4:
			c.out.Int32s()[i] = int32(digits)
		default:
			return false
		}
	case t.Kind == types.KindFloat8 && !n.hasExponent && whole+scale <= exactFloatDigits && digits != 0:
		c.out.Float64s()[i] = float64(digits) / float64(pow10(scale))
	case t.Digits > 0 && t.Digits <= types.MaxDigits64 && scale >= 0 && scale <= int(t.Scale) && whole <= int(t.Digits-t.Scale):
		c.out.Int64s()[i] = digits * pow10(int(t.Scale)-scale)
	default:
		return false
	}
	return true
}

func (c *converter) setMoment(i int, s []byte) error {
	var m moment
	ok := m.scan(s, cmp.Or(c.Spelling.Orders, asDate), c.options.firstYear)
	if ok && m.ambiguous {
		return ambiguity{pgerror.New(pgerror.InvalidDatetimeFormat, "\"%s\" is ambiguous: "+
			"its numbers fit several orders; set the option \"date_order\" to 'dmy', 'mdy' or 'ymd'", s)}
	}
	if ok && m.shortYear && c.options.firstYear == 0 && (c.OpenCentury || m.openCentury != 0) {
		return ambiguity{pgerror.New(pgerror.InvalidDatetimeFormat, "\"%s\" is ambiguous: its year has no century; "+
			"set the option \"first_year\" to the earliest year that two digits can mean, such as 1930", s)}
	}
	t := &c.out.Type
	switch start := new(cursor(s)).digits(); {
	case ok:
	case m.ordered:
		return pgerror.New(pgerror.InvalidDatetimeFormat, "\"%s\" is not a valid %s; set the option \"date_order\" or \"types\"", s, *t)
	case start.width == 5 && (len(s) == 5 || s[5] == '.'):
		return misfit(pgerror.New(pgerror.InvalidDatetimeFormat, "\"%s\" is not a %s, but may be a spreadsheet's serial number of a day", Excerpt(s), *t))
	case start.width >= 4 && start.n > 0, bytes.HasSuffix(s, []byte("infinity")):
		return c.parse(i, s)
	default: // SQL would guess at the order, and read "today" as a date
		return misfit(pgerror.New(pgerror.InvalidDatetimeFormat, "invalid input syntax for type %s: \"%s\"", *t, s))
	}
	if t.Kind == types.KindDate {
		c.out.Int32s()[i] = int32(m.days)
		return nil
	}
	micros := m.days*datetime.Day + m.clock
	if t.Kind == types.KindTimestampTZ {
		micros -= m.offset
	}
	if t.Mod != 0 {
		micros = datetime.RoundTimestamp(micros, t.Typmod())
	}
	c.out.Int64s()[i] = micros
	return nil
}
