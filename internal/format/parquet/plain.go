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
	isText       bool
}

func (p *plainPage) reset(l *leaf, data []byte, count int) error {
	*p = plainPage{data: data, size: l.size(), isText: l.isText()}
	if l.physical == physicalBytes && 4*count > len(data) || count*p.size > len(data) {
		return errShortPage
	}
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
	padded, start, skipped := p.data[:cap(p.data)], p.offset, p.next
	if p.size != 0 {
		for i, offset := range offsets {
			dst[i] = vector.MakeView(padded, index, (first+int(offset))*p.size, p.size)
		}
	} else if !p.walk(dst, index, first, offsets) {
		return errShortPage
	}
	// Short lengths are ASCII, so one pass over all that was walked usually
	// clears it. That is the cheaper way unless most strings were skipped.
	if !p.isText || p.size == 0 && p.next-skipped < 4*len(dst) && utf8.Valid(p.data[start:p.offset]) {
		return nil
	}
	for i := range dst {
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
		if start := at - length; length > vector.MaxInline {
			dst[i] = vector.LongView(padded, index, start, length)
		} else {
			dst[i] = vector.MakeView(padded, index, start, length)
		}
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
