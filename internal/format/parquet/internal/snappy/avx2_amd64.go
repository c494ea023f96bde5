//go:build !purego

package snappy

const (
	// recent is how many bytes of output decodeAVX2 keeps in a register.
	recent = 16
	// wide is the bytes of its one load. Offsets from there on are all alike to it.
	wide = 32
	// rare is the length that it is told for the elements that it leaves alone.
	rare = 255
	// zero makes a shuffle write a zero.
	zero = 0x80
)

// elementTables are the constants of decodeAVX2, which knows them through go_asm.h.
type elementTables struct {
	// keep[offset][length-1] moves what stays of the recent bytes to their new
	// places, and for a near copy fills the rest too.
	keep [wide + 1][64][recent]byte
	// repeat[offset] makes a near copy's output of the recent bytes.
	repeat [wide + 1][64]byte
	// add[length-1] moves an element's last bytes to the end of the recent ones.
	add   [64][recent]byte
	zeros [128]byte //nolint:unused // the assembly reads it
	// The offset is the two bytes after a tag under mask, with high added.
	mask, high [256]uint32
	// length is the element's, and skip is where its last recent bytes start.
	length, skip [256]uint8
	// longest is the most that one step can copy from an offset.
	longest [wide + 1]uint8
}

func newElementTables() *elementTables {
	t := new(elementTables)
	for tag := range 256 {
		length := tag>>2 + 1
		switch tag & 3 {
		case literal:
			if t.high[tag] = wide; length > 60 {
				length = rare
			}
		case copy1:
			length, t.mask[tag], t.high[tag] = tag>>2&7+4, 0xFF, uint32(tag>>5<<8)
		case copy2:
			t.mask[tag] = 0xFFFF
		case copy4:
			length = rare
		}
		t.length[tag], t.skip[tag] = uint8(length), uint8(max(length-recent, 0))
	}
	for offset := 1; offset <= wide; offset++ {
		// source says where in the recent bytes the i'th of them and of what follows comes from.
		source := func(i int) byte {
			switch {
			case i < recent:
				return byte(i)
			case offset > recent:
				return zero
			}
			return byte(recent - offset + (i-recent)%offset)
		}
		if t.longest[offset] = 64; offset > recent {
			t.longest[offset] = uint8(offset)
		}
		for n := range 64 {
			t.repeat[offset][n] = source(recent + n)
			for i := range recent {
				t.keep[offset][n][i] = source(n + 1 + i)
				if t.add[n][i] = zero; i+n+1 >= recent {
					t.add[n][i] = byte(i + min(n+1, recent) - recent)
				}
			}
		}
	}
	return t
}

//go:noescape
func decodeAVX2(dst, src []byte, out, in int, t *elementTables) (nextOut, nextIn int)
