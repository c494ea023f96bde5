package textfile

import (
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/vector"
)

// This file has the loops that convert values in their commonest spellings.
// Each starts at index i of rows, and returns the index of the first value that
// needs a closer look.

func (c *converter) convertPlain(text []byte, cells *Cells, rows []int32, i int) int {
	switch t := &c.out.Type; {
	case c.target == toText:
		return c.plainTexts(text, cells, rows, i)
	case c.Checked:
		return i
	case c.options.hasNull && c.options.null != "" && isDigit(c.options.null[len(c.options.null)-1]):
		return i // a number or a date may stand for NULL
	case t.Is(types.KindDate):
		return plainDates(c.out.Int32s(), text, cells, rows, i)
	case c.target == toMoment:
		return plainTimestamps(c.out.Int64s(), text, cells, rows, i)
	case c.target == toNumber:
		return c.plainNumbers(text, cells, rows, i)
	}
	return i
}

func (c *converter) plainTexts(text []byte, cells *Cells, rows []int32, i int) int {
	views, null := c.out.Views(), c.options.nullWord()
	for ; i < len(rows); i++ {
		cell := &cells[rows[i]]
		n := int(cell.End - cell.Start)
		if cell.Kind == Absent || cell.Kind == Escaped || n == len(null) && cell.Kind == Bare && string(text[cell.Start:cell.End]) == null {
			break
		}
		views[i] = vector.MakeView(text, 0, int(cell.Start), n)
	}
	return i
}

func plainDates(out []int32, text []byte, cells *Cells, rows []int32, i int) int {
	for ; i < len(rows); i++ {
		cell := &cells[rows[i]]
		s := text[cell.Start:cell.End]
		if len(s) != isoDateSize || !isISODate(s) {
			break
		}
		out[i] = int32(isoDays(s))
	}
	return i
}

func plainTimestamps(out []int64, text []byte, cells *Cells, rows []int32, i int) int {
	for ; i < len(rows); i++ {
		cell := &cells[rows[i]]
		s := text[cell.Start:cell.End]
		if !isISOTimestamp(s, true) {
			break
		}
		minutes := (isoDays(s)*24+twoDigits(s, 11))*60 + twoDigits(s, 14)
		out[i] = (minutes*60 + twoDigits(s, 17)) * datetime.Second
	}
	return i
}

func (c *converter) plainNumbers(text []byte, cells *Cells, rows []int32, i int) int {
	t, mark := &c.out.Type, c.Spelling.Mark
	mostWhole, mostScale := types.MaxDigits64, 0
	switch {
	case t.Kind == types.KindInt8:
	case t.Kind == types.KindInt4:
		mostWhole = 9
	case t.Kind == types.KindFloat8:
		mostScale = exactFloatDigits
	case t.Digits > 0 && t.Digits <= types.MaxDigits64:
		mostWhole, mostScale = int(t.Digits-t.Scale), int(t.Scale)
	default:
		return i
	}
	for ; i < len(rows); i++ {
		cell := &cells[rows[i]]
		s, sign := text[cell.Start:cell.End], int64(1)
		if len(s) > 0 && s[0] == '-' {
			s, sign = s[1:], -1
		}
		digits, whole, scale := int64(0), 0, 0
		for ; whole < len(s) && isDigit(s[whole]); whole++ {
			digits = digits*10 + int64(s[whole]-'0')
		}
		if whole < len(s) {
			if scale = len(s) - whole - 1; s[whole] != mark || scale == 0 {
				break
			}
			for _, b := range s[whole+1:] {
				if !isDigit(b) {
					return i
				}
				digits = digits*10 + int64(b-'0')
			}
		}
		switch {
		case whole == 0 || whole > mostWhole || scale > mostScale:
			return i
		case t.Kind == types.KindInt4:
			c.out.Int32s()[i] = int32(sign * digits)
		case t.Kind != types.KindFloat8:
			c.out.Int64s()[i] = sign * digits * pow10(mostScale-scale)
		case whole+scale > exactFloatDigits:
			return i
		default:
			c.out.Float64s()[i] = float64(sign) * float64(digits) / float64(pow10(scale))
		}
	}
	return i
}
