//go:build !amd64 || purego

package csv

func findMarks(marks []uint64, text []byte, delimiter, quote byte) {
	findMarksPortable(marks, text, delimiter, quote)
}
