//go:build !purego

package encoding

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

// maxVectorWidth is the widest value that lies within four bytes wherever it starts.
const maxVectorWidth = 25

// unpackPlan moves each of a group's eight values to a lane of its own.
type unpackPlan struct {
	shuffle [32]byte  // the four bytes that hold each value
	shift   [8]uint32 // where in them it starts
}

// unpackPlans assume that the upper half of a register is loaded from the byte
// that holds the start of the fifth value.
var unpackPlans = func() (plans [maxVectorWidth + 1]unpackPlan) {
	for width := range plans {
		for lane := range 8 {
			bit := lane*width - lane/4*(width/2*8)
			plans[width].shift[lane] = uint32(bit % 8)
			for b := range 4 {
				plans[width].shuffle[4*lane+b] = byte(bit/8 + b)
			}
		}
	}
	return plans
}()

func unpackGroups(dst []uint32, packed []byte, width uint) uint32 {
	if !cpu.X86.HasAVX2 || width > maxVectorWidth {
		return unpackGroupsPortable(dst, packed, width)
	}
	groups := uint(len(dst) / 8)
	packed = packed[:groups*width+16] // all that the loads touch
	return unpackAVX2(&dst[0], &packed[0], groups, width, &unpackPlans[width])
}

//go:noescape
func unpackAVX2(dst *uint32, packed *byte, groups, width uint, plan *unpackPlan) uint32

// vectorRows returns how many of n values, of size bytes, spreadVectors can take.
func vectorRows(n int, size uintptr) int {
	if cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VL && (size == 4 || size == 8) {
		return n &^ 15
	}
	return 0
}

//go:noescape
func spreadVectors(values unsafe.Pointer, size uintptr, count int, nulls []bool)
