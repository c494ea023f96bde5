//go:build !purego

package csv

import "golang.org/x/sys/cpu"

func findMarks(marks []uint64, text []byte, delimiter, quote byte) {
	if !cpu.X86.HasAVX2 || len(marks) == 0 {
		findMarksPortable(marks, text, delimiter, quote)
		return
	}
	findMarksAVX2(&marks[0], &text[:len(marks)*markSpan][0], len(marks), &[4]byte{delimiter, quote, '\r', '\n'})
}

//go:noescape
func findMarksAVX2(marks *uint64, text *byte, words int, sought *[4]byte)
