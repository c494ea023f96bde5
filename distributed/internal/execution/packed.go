package execution

import (
	"encoding/binary"
	"math/bits"

	"github.com/dfd-sql/dfd/internal/exec/keyfilter"
	"github.com/dfd-sql/dfd/internal/types"
)

// packedFilter is a runtime filter as it travels.
type packedFilter struct {
	Parts []packedPart
	Few   []types.Value
}

type packedPart struct {
	Min, Max      int64
	Bitmap, Bloom packedBits
}

// packedBits is some words, either as they are or as a list of gaps. After a
// shuffle, each task's filter has room for all the keys, and few of them.
type packedBits struct {
	Words []uint64
	// Length, if not zero, is the number of words that Gaps stands for.
	Length int
	// Gaps has the distance of each set bit from the one before, as a varint.
	Gaps []byte
}

func pack(f *keyfilter.Filter) packedFilter {
	packed := packedFilter{Parts: make([]packedPart, len(f.Parts)), Few: f.Few}
	for i, p := range f.Parts {
		packed.Parts[i] = packedPart{Min: p.Min, Max: p.Max, Bitmap: packBits(p.Bitmap), Bloom: packBits(p.Bloom)}
	}
	return packed
}

func (packed packedFilter) unpack() *keyfilter.Filter {
	f := &keyfilter.Filter{Few: packed.Few}
	for _, p := range packed.Parts {
		f.Parts = append(f.Parts, keyfilter.Part{
			Min: p.Min, Max: p.Max, Bitmap: p.Bitmap.unpack(), Bloom: p.Bloom.unpack(),
		})
	}
	return f
}

func packBits(words []uint64) packedBits {
	ones := 0
	for _, word := range words {
		ones += bits.OnesCount64(word)
	}
	if ones >= len(words) {
		return packedBits{Words: words}
	}
	gaps, last := make([]byte, 0, 2*ones), 0
	for i, word := range words {
		for ; word != 0; word &= word - 1 {
			bit := 64*i + bits.TrailingZeros64(word)
			gaps, last = binary.AppendUvarint(gaps, uint64(bit-last)), bit
		}
	}
	return packedBits{Length: len(words), Gaps: gaps}
}

func (p packedBits) unpack() []uint64 {
	if p.Length == 0 {
		return p.Words
	}
	words := make([]uint64, p.Length)
	var bit uint64
	for gap, size := binary.Uvarint(p.Gaps); size > 0; gap, size = binary.Uvarint(p.Gaps) {
		bit, p.Gaps = bit+gap, p.Gaps[size:]
		words[bit/64] |= 1 << (bit % 64)
	}
	return words
}
