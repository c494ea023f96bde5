//go:build !amd64 || purego

package encoding

func unpackGroups(dst []uint32, packed []byte, width uint) uint32 {
	return unpackGroupsPortable(dst, packed, width)
}
