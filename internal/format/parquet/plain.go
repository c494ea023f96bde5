package parquet

import (
	"encoding/binary"
	"unicode/utf8"

	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// plainPage is values in the PLAIN encoding.
type plainPage struct {
	data []byte
	size int // of each value, or 0 if each follows its length
	// The string with index next starts at offset.
	next, offset int
	// checkText says that some string may not be UTF-8.
	checkText bool
}

func (p *plainPage) reset(l *leaf, data []byte, count int) error {
	*p = plainPage{data: data, size: l.size()}
	if l.physical == physicalBytes && 4*count > len(data) || count*p.size > len(data) {
		return errShortPage
	}
	// Short lengths are ASCII, so one pass usually clears the whole page.
	p.checkText = l.isText() && !utf8.Valid(data)
	return nil
}

// views is values.read for strings. The page is at index in the result's buffers.
func (p *plainPage) views(dst []vector.View, index, first int, offsets []int32) error {
	for offsets == nil {
		n := min(len(dst), vector.BatchSize)
		if err := p.views(dst[:n], index, first, vector.AllRows(n)); err != nil || n == len(dst) {
			return err
		}
		dst, first = dst[n:], first+n
	}
	dst = dst[:len(offsets)]
	padded := p.data[:cap(p.data)]
	if p.size != 0 {
		for i, offset := range offsets {
			dst[i] = vector.MakeView(padded, index, (first+int(offset))*p.size, p.size)
		}
	} else if !p.walk(dst, index, first, offsets) {
		return errShortPage
	}
	for i := 0; p.checkText && i < len(dst); i++ {
		if !utf8.Valid(p.bytes(&dst[i])) {
			return pgerror.New(pgerror.CharacterNotInRepertoire, "invalid byte sequence for encoding \"UTF8\"")
		}
	}
	return nil
}

// walk follows the lengths of strings, and reports whether they stay in the page.
func (p *plainPage) walk(dst []vector.View, index, first int, offsets []int32) bool {
	padded, end := p.data[:cap(p.data)], len(p.data)
	next, at := p.next, p.offset
	for i, offset := range offsets {
		length := 0
		for wanted := first + int(offset); next <= wanted; next++ {
			length = int(binary.LittleEndian.Uint32(padded[at : at+4]))
			if at += 4 + length; at > end {
				return false
			}
		}
		dst[i] = vector.MakeView(padded, index, at-length, length)
	}
	p.next, p.offset = next, at
	return true
}

// bytes returns the string of a view into the page.
func (p *plainPage) bytes(w *vector.View) []byte {
	if w.Len() <= vector.MaxInline {
		return w.Bytes(nil)
	}
	return p.data[w.Tail>>32:][:w.Len()]
}
