package lock

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sort"

	"github.com/dfd-sql/dfd/internal/exec/spill"
	"github.com/dfd-sql/dfd/pgerror"
)

// Set is a set of numbers, in ascending blocks. Neighbouring rows take a byte
// each, and hashes about six. A Roaring bitmap would give each hash a container
// of its own.
type Set []Block

// Block is some ascending numbers.
type Block struct {
	First, Last uint64
	// Gaps are the differences between the numbers, as varints.
	Gaps []byte `json:",omitempty"`

	// A block that has been spilled has its gaps in a file.
	file *spill.File
	at   spill.Extent
}

// blockSize is few enough numbers to decode for the sake of one.
const blockSize = 1024

// SetOf returns the set of some ascending numbers.
func SetOf(numbers ...uint64) Set {
	var set Set
	for chunk := range slices.Chunk(numbers, blockSize) {
		block := Block{First: chunk[0], Last: chunk[len(chunk)-1]}
		meanGap := (block.Last - block.First) / uint64(len(chunk))
		block.Gaps = slices.Grow(block.Gaps, (len(chunk)-1)*(bits.Len64(meanGap)/7+1))
		for i := 1; i < len(chunk); i++ {
			block.Gaps = binary.AppendUvarint(block.Gaps, chunk[i]-chunk[i-1])
		}
		set = append(set, block)
	}
	return set
}

func (b Block) gaps() ([]byte, error) {
	if b.file == nil {
		return b.Gaps, nil
	}
	gaps := make([]byte, b.at.Length)
	return gaps, b.file.Read(b.at, gaps)
}

// appendTo appends the block's numbers.
func (b Block) appendTo(numbers []uint64) ([]uint64, error) {
	gaps, err := b.gaps()
	if err != nil {
		return nil, err
	}
	number := b.First
	numbers = append(numbers, number)
	for len(gaps) > 0 {
		gap, size := binary.Uvarint(gaps)
		if size <= 0 {
			return nil, pgerror.Internal("a set of locks is damaged")
		}
		number += gap
		numbers = append(numbers, number)
		gaps = gaps[size:]
	}
	return numbers, nil
}

// numbers returns the members, in order.
func (s Set) numbers() (numbers []uint64, err error) {
	for _, block := range s {
		if numbers, err = block.appendTo(numbers); err != nil {
			return nil, err
		}
	}
	return numbers, nil
}

// intersects decodes only the blocks whose ranges overlap.
func (s Set) intersects(other Set) (found bool, err error) {
	var ours, theirs []uint64
	for _, block := range s {
		first := sort.Search(len(other), func(i int) bool { return other[i].Last >= block.First })
		ours = ours[:0]
		for _, rival := range other[first:] {
			if rival.First > block.Last {
				break
			}
			if len(ours) == 0 {
				if ours, err = block.appendTo(ours); err != nil {
					return false, err
				}
			}
			if theirs, err = rival.appendTo(theirs[:0]); err != nil {
				return false, err
			}
			if shareAny(ours, theirs) {
				return true, nil
			}
		}
	}
	return false, nil
}

// shareAny reports whether two ascending lists have a number in common.
func shareAny(a, b []uint64) bool {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] < b[0]:
			a = a[1:]
		case a[0] > b[0]:
			b = b[1:]
		default:
			return true
		}
	}
	return false
}

// size returns the bytes of the gaps that are in memory.
func (s Set) size() (bytes int) {
	for _, block := range s {
		bytes += len(block.Gaps)
	}
	return bytes
}

// spilled returns a copy of s whose gaps are in a file.
func (s Set) spilled(file *spill.File) (_ Set, err error) {
	s = slices.Clone(s)
	for i := range s {
		block := &s[i]
		if block.at, err = file.Write(block.Gaps); err != nil {
			return nil, err
		}
		block.file = file
		block.Gaps = nil
	}
	return s, nil
}

// chunkBlocks bounds a message to the keeper, and the time for which one request occupies it.
const chunkBlocks = 128

// Builder collects any number of ascending numbers, in bounded memory. Its user closes it.
type Builder struct {
	file     *spill.File
	set      Set
	inMemory int
	pending  []uint64
}

// NewBuilder returns a builder with no numbers.
func (s *Service) NewBuilder() *Builder { return &Builder{file: spill.NewFile(s.spillDir, nil)} }

// Add takes a number that is greater than those before it.
func (b *Builder) Add(number uint64) error {
	b.pending = append(b.pending, number)
	if len(b.pending) < blockSize {
		return nil
	}
	return b.flush()
}

func (b *Builder) flush() (err error) {
	set := SetOf(b.pending...)
	b.pending = b.pending[:0]
	if b.inMemory < heldBytes {
		b.inMemory += set.size()
	} else if set, err = set.spilled(b.file); err != nil {
		return err
	}
	b.set = append(b.set, set...)
	return nil
}

// Each calls take with ascending sets that together have all the numbers.
// Writers that all take their locks in this order cannot deadlock over them.
func (b *Builder) Each(take func(Set) error) error {
	if err := b.flush(); err != nil {
		return err
	}
	for chunk := range slices.Chunk(b.set, chunkBlocks) {
		loaded := make(Set, len(chunk))
		for i, block := range chunk {
			gaps, err := block.gaps()
			if err != nil {
				return err
			}
			loaded[i] = Block{First: block.First, Last: block.Last, Gaps: gaps}
		}
		if err := take(loaded); err != nil {
			return err
		}
	}
	return nil
}

// Close frees what has been spilled.
func (b *Builder) Close() { b.file.Close() }
