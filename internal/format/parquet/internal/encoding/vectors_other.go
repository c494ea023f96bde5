//go:build !amd64 || purego

package encoding

import "unsafe"

func unpackGroups(dst []uint32, packed []byte, width uint) uint32 {
	return unpackGroupsPortable(dst, packed, width)
}

func vectorRows(int, uintptr) int { return 0 }

func spreadVectors(unsafe.Pointer, uintptr, int, []bool) {}
