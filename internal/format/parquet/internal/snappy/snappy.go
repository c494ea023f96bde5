// Package snappy decompresses Snappy blocks, which is most of the work of
// scanning a typical Parquet file.
//
// A block is a sequence of elements, each either literal bytes or a copy of
// earlier output. Columns compress to elements of a few bytes, and an ordinary
// decoder spends its time finding where the next one starts and guessing its
// kind. With AVX-512, this one parses up to 24 at once, and then moves their
// bytes without a branch. With AVX2 it takes one at a time, also without a
// branch. Other machines use package s2.
package snappy

import (
	"encoding/binary"
	"errors"
	"sync"

	"github.com/klauspost/compress/s2"
)

var errCorrupt = errors.New("invalid Snappy data")

// vectorDecoder decodes from src[in] to dst[out], and returns the positions at
// which it stopped: at a rare kind of element, before a fault, or near an end of
// either buffer. It always leaves some input.
type vectorDecoder func(dst, src []byte, out, in int) (nextOut, nextIn int)

var decoders = sync.OnceValue(vectorDecoders)

// Decode fills dst, exactly, from the block in src.
func Decode(dst, src []byte) error {
	if available := decoders(); len(available) > 0 {
		return decode(dst, src, available[0])
	}
	return decode(dst, src, nil)
}

func decode(dst, src []byte, decodeVectors vectorDecoder) error {
	size, in := binary.Uvarint(src)
	if in <= 0 || size != uint64(len(dst)) {
		return errCorrupt
	}
	if decodeVectors == nil {
		_, err := s2.Decode(dst, src)
		return err
	}
	out := 0
	for in < len(src) {
		var ok bool
		out, in = decodeVectors(dst, src, out, in)
		if out, in, ok = decodeElement(dst, src, out, in); !ok {
			return errCorrupt
		}
	}
	if out != len(dst) {
		return errCorrupt
	}
	return nil
}

// The kinds of element, which are the low two bits of the first byte.
const (
	literal = iota
	copy1   // with an offset of 11 bits
	copy2   // of 16 bits
	copy4   // of 32 bits
)

// decodeElement decodes the element at src[in] to dst[out], and returns the
// positions after it.
func decodeElement(dst, src []byte, out, in int) (nextOut, nextIn int, ok bool) {
	tag := int(src[in])
	kind, length := tag&3, tag>>2+1
	extra := [...]int{literal: max(length-60, 0), copy1: 1, copy2: 2, copy4: 4}[kind]
	if in += 1 + extra; in > len(src) {
		return 0, 0, false
	}
	number := 0
	for i := range extra {
		number = number<<8 | int(src[in-1-i])
	}
	switch {
	case kind == literal && extra > 0:
		length = number + 1
	case kind == copy1:
		length, number = tag>>2&7+4, tag>>5<<8|number
	}
	end := out + length
	switch {
	case end > len(dst):
		return 0, 0, false
	case kind == literal:
		return end, in + length, copy(dst[out:end], src[in:]) == length
	case number == 0 || number > out:
		return 0, 0, false
	}
	for from := out - number; out < end; {
		out += copy(dst[out:end], dst[from:out])
	}
	return end, in, true
}
