package csv

import (
	"testing"

	"pgregory.net/rapid"
)

func TestFindMarks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SliceOfN(rapid.SampledFrom([]byte(";\"\r\n:a\x00\x80\xbb\xff")), 2*markSpan, 2*markSpan).Draw(t, "text")
		var want, portable, got [2]uint64
		for i, b := range text {
			if b == ';' || b == '"' || b == '\r' || b == '\n' {
				want[i/markSpan] |= 1 << (i % markSpan)
			}
		}
		findMarksPortable(portable[:], text, ';', '"')
		if findMarks(got[:], text, ';', '"'); got != want || portable != want {
			t.Fatalf("got %x, and portably %x, want %x", got, portable, want)
		}
	})
}
