package thrift

import (
	"errors"
	"io"
	"testing"
)

func TestUnknownFieldsOfEveryTypeAreSkipped(t *testing.T) {
	const data = "\x11" + // true
		"\x13\x7f" + // a byte
		"\x17" + "12345678" + // a double
		"\x18\x02ab" + // a string
		"\x19\x21\x01\x02" + // a list of two booleans
		"\x1b\x01\x85\x01k\x04" + // a map from a string to an integer
		"\x1c\x15\x02\x00" + // a struct
		"\x1d" + "0123456789abcdef" + // a UUID
		"\x06\xc8\x01\x53" + // field 100 is -42
		"\x00"
	for size := range len(data) + 1 {
		r, got := NewReader([]byte(data[:size])), int64(0)
		for id := range r.Struct() {
			if id == 100 {
				got = r.Int()
			}
		}
		if size == len(data) && (r.Err() != nil || got != -42 || r.Offset() != size) || size < len(data) && !errors.Is(r.Err(), io.ErrUnexpectedEOF) {
			t.Errorf("%d bytes: got %d, %v", size, got, r.Err())
		}
	}
}

func TestWrongTypeIsMalformed(t *testing.T) {
	r := NewReader([]byte("\x18\x02ab\x00"))
	for range r.Struct() {
		r.Int()
	}
	if !errors.Is(r.Err(), ErrMalformed) {
		t.Errorf("got %v", r.Err())
	}
}
