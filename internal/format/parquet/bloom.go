package parquet

import (
	"encoding/binary"
	"math/bits"

	"github.com/cespare/xxhash/v2"

	"github.com/dfd-sql/dfd/internal/format/parquet/internal/thrift"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// maxBloomProbes bounds the reads that one bound may spend on a Bloom filter.
const maxBloomProbes = 64

// A Bloom filter is blocks of eight words, in each of which a value sets the bit that a salt chooses.
const blockSize = 32

var salts = [...]uint32{0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31}

// sought returns the values that b wants, if they are few.
func sought(b *plan.Bound) []types.Value {
	if len(b.Values) == 0 && !b.Min.Null && b.Min == b.Max {
		return []types.Value{b.Min}
	} else if len(b.Values) > maxBloomProbes {
		return nil
	}
	return b.Values
}

// usesBloom reports whether a chunk has a Bloom filter that can answer b.
func usesBloom(l *leaf, m *chunkMeta, b *plan.Bound) bool {
	return m.bloom.offset > 0 && len(sought(b)) > 0 && l.storesVerbatim()
}

// bloomAdmits reports whether a chunk's Bloom filter might hold a value that b wants.
func (r *reader) bloomAdmits(l *leaf, m *chunkMeta, b *plan.Bound) (bool, error) {
	const headerSize = 32
	if !usesBloom(l, m, b) {
		return true, nil
	}
	if err := r.fetch(&r.scratch, extent{m.bloom.offset, min(headerSize, r.file.Size()-m.bloom.offset)}); err != nil {
		return false, err
	}
	in, blocks, standard := thrift.NewReader(r.scratch), int64(0), true
	for id := range in.Struct() {
		if id == 1 {
			blocks = in.Int() / blockSize
		} else if id <= 4 { // the algorithm, the hash and the compression
			standard = readUnion(&in) == 1 && standard
		}
	}
	if in.Err() != nil || !standard || blocks <= 0 {
		return true, nil
	}
	for _, v := range sought(b) {
		hash := l.hash(v)
		block := int64(hash >> 32 * uint64(blocks) >> 32)
		if err := r.fetch(&r.scratch, extent{m.bloom.offset + int64(in.Offset()) + block*blockSize, blockSize}); err != nil {
			return false, err
		}
		if blockHolds(as[uint32](r.scratch), uint32(hash)) {
			return true, nil
		}
	}
	return false, nil
}

// storesVerbatim reports whether equal SQL values are stored as equal bytes,
// which hash can tell from the value.
func (l *leaf) storesVerbatim() bool {
	return l.convert == nil && hashesVerbatim(l.sqlType)
}

func hashesVerbatim(t types.Type) bool {
	return !t.NeedsKey() && (t.IsInteger() || t.Layout() == types.LayoutBytes)
}

func (l *leaf) hash(v types.Value) uint64 {
	if l.sqlType.Layout() == types.LayoutBytes {
		return xxhash.Sum64String(v.S)
	}
	var b [8]byte
	binary.LittleEndian.PutUint64(b[:], uint64(v.N))
	return xxhash.Sum64(b[:l.size()])
}

func blockHolds(block []uint32, hash uint32) bool {
	for i, salt := range salts {
		if block[i]>>(hash*salt>>27)&1 == 0 {
			return false
		}
	}
	return true
}

// appendBloom appends the filter of some hashes, after its header. With two bytes for
// each, a lookup reads a column in vain in about one row group of a thousand.
func appendBloom(dst []byte, hashes []uint64) []byte {
	size := 1 << bits.Len(uint(max(2*len(hashes), blockSize)-1))
	filter := make([]byte, size)
	words, blocks := as[uint32](filter), uint64(size/blockSize)
	for _, hash := range hashes {
		block := (*[len(salts)]uint32)(words[(hash>>32*blocks>>32)*uint64(len(salts)):])
		for i, salt := range &salts {
			block[i] |= 1 << (uint32(hash) * salt >> 27)
		}
	}
	out := thrift.Writer{Data: dst}
	out.Message(func() {
		out.Int32(1, int64(size))
		for id := 2; id <= 4; id++ { // the algorithm, the hash and the compression
			out.Member(id, 1)
		}
	})
	return append(out.Data, filter...)
}
