//go:build !amd64 || purego

package csv

func findMarks(spans []marks, text []byte, delimiter, quote byte) {
	findMarksPortable(spans, text, delimiter, quote)
}
