package execution

import (
	"encoding/binary"
	"math/bits"

	"github.com/dfd-sql/dfd/internal/exec/keyfilter"
)

// packedFilter is a runtime filter as it travels. After a shuffle, each task's
// bitmap spans all the keys and has few of them, so it goes as a list of gaps.
type packedFilter []packedPart

type packedPart struct {
	keyfilter.Part
	// Words, if not zero, is the length of the bitmap that Gaps stands for.
	Words int
	// Gaps has the distance of each set bit from the one before, as a varint.
	Gaps []byte
}

func pack(f *keyfilter.Filter) packedFilter {
	packed := make(packedFilter, len(f.Parts))
	for i, part := range f.Parts {
		p, keys := packedPart{Part: part}, 0
		for _, word := range part.Bitmap {
			keys += bits.OnesCount64(word)
		}
		if keys < len(part.Bitmap) {
			p.Words, p.Gaps, p.Bitmap = len(part.Bitmap), gapsOf(part.Bitmap, keys), nil
		}
		packed[i] = p
	}
	return packed
}

func gapsOf(bitmap []uint64, keys int) []byte {
	gaps, last := make([]byte, 0, 2*keys), 0
	for i, word := range bitmap {
		for ; word != 0; word &= word - 1 {
			bit := 64*i + bits.TrailingZeros64(word)
			gaps, last = binary.AppendUvarint(gaps, uint64(bit-last)), bit
		}
	}
	return gaps
}

func (packed packedFilter) unpack() *keyfilter.Filter {
	f := &keyfilter.Filter{}
	for _, p := range packed {
		if p.Words > 0 {
			p.Bitmap = make([]uint64, p.Words)
		}
		var bit uint64
		for gap, size := binary.Uvarint(p.Gaps); size > 0; gap, size = binary.Uvarint(p.Gaps) {
			bit, p.Gaps = bit+gap, p.Gaps[size:]
			p.Bitmap[bit/64] |= 1 << (bit % 64)
		}
		f.Parts = append(f.Parts, p.Part)
	}
	return f
}
