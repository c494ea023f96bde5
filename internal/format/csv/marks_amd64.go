//go:build !purego

package csv

import "golang.org/x/sys/cpu"

func findMarks(spans []marks, text []byte, delimiter, quote byte) {
	if !cpu.X86.HasAVX2 || len(spans) == 0 {
		findMarksPortable(spans, text, delimiter, quote)
		return
	}
	findMarksAVX2(&spans[0], &text[:len(spans)*markSpan][0], len(spans), &[4]byte{delimiter, quote, '\r', '\n'})
}

//go:noescape
func findMarksAVX2(spans *marks, text *byte, n int, sought *[4]byte)
