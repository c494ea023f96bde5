//go:build !linux

package memory

import "os"

func allocateRange(file *os.File, offset, size int64) error { return writeZeros(file, offset, size) }

// releaseRange leaves the space to the file's end.
func releaseRange(*os.File, int64, int64) {}
