package parquet

import (
	"bytes"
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
	// Of the strings that were walked last, so many are empty, and none is longer than longest.
	empties, longest int
	// isText asks that strings be UTF-8, and noZeros that they hold no zero byte.
	isText, noZeros bool
}

func (p *plainPage) reset(l *leaf, data []byte, count int, asBytes bool) error {
	*p = plainPage{data: data, size: l.size(), isText: l.isText() && !asBytes, noZeros: l.hints&hintZeroBytes == 0}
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
	if !p.isText {
		return nil
	}
	// One pass over all that was walked is the cheaper way, unless most strings were skipped.
	if walked := p.next - skipped; p.size == 0 && walked < 4*len(dst) && p.isShortText(p.data[start:p.offset], walked) {
		return nil
	}
	for i := range dst {
		text := p.bytes(&dst[i])
		if !utf8.Valid(text) || p.noZeros && bytes.IndexByte(text, 0) >= 0 {
			return errNotText(text)
		}
	}
	return nil
}

// isShortText reports whether the strings that were just walked, with their lengths, are
// sure to be text. A short length is an ASCII byte and three zeros, and that of "" is four.
func (p *plainPage) isShortText(walked []byte, count int) bool {
	return p.longest < utf8.RuneSelf && utf8.Valid(walked) && bytes.Count(walked, []byte{0}) == 3*count+p.empties
}

func errNotText(text []byte) error {
	cause := pgerror.New(pgerror.CharacterNotInRepertoire, "invalid byte sequence for encoding \"UTF8\"")
	if utf8.Valid(text) {
		cause = pgerror.New(pgerror.CharacterNotInRepertoire, "text cannot hold a zero byte (0x00)")
	}
	return cause.WithHint("Declare the column as bytea in CREATE EXTERNAL TABLE.")
}

// walk follows the lengths of strings, and reports whether they stay in the page.
func (p *plainPage) walk(dst []vector.View, index, first int, offsets []int32) bool {
	padded, end := p.data[:cap(p.data)], len(p.data)
	next, at := p.next, p.offset
	empties, longest := 0, 0
	for i, offset := range offsets {
		length := 0
		for wanted := first + int(offset); next <= wanted; next++ {
			length = int(binary.LittleEndian.Uint32(padded[at : at+4]))
			empties += vector.Bit(length == 0)
			longest |= length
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
	p.empties, p.longest = empties, longest
	return true
}

// bytes returns the string of a view into the page.
func (p *plainPage) bytes(w *vector.View) []byte {
	if w.Len() <= vector.MaxInline {
		return w.Bytes(nil)
	}
	return p.data[w.Tail>>32:][:w.Len()]
}
