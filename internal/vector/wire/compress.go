package wire

import (
	"encoding/binary"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"github.com/dfd-sql/dfd/internal/vector"
)

// Compression says how hard to try to shrink a frame's sections, once they are encoded.
type Compression uint8

// The compressions.
const (
	Uncompressed Compression = iota
	S2                       // about halves text, at several hundred megabytes a second
	Zstd                     // halves it again, and skewed numbers too, at a third of that speed
)

func (c Compression) String() string { return [...]string{"none", "s2", "zstd"}[c] }

// leastCompressed is the smallest section that is worth a try.
const leastCompressed = 256

// Only invalid options make these constructors fail.
var (
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
			zstd.WithAllLitEntropyCompression(true), zstd.WithWindowSize(1<<20))
		return e
	})
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
		return d
	})
)

// appendSection appends e.section, compressed if that saves an eighth of it.
//
//	compression, [size when decompressed], size, bytes
func (e *encoder) appendSection(dst []byte, compression Compression) []byte {
	stored := e.section
	if compressed := e.compress(compression); compressed != nil && len(compressed) < len(stored)-len(stored)/8 {
		dst = binary.AppendUvarint(append(dst, byte(compression)), uint64(len(stored)))
		stored = compressed
	} else {
		dst = append(dst, byte(Uncompressed))
	}
	return append(binary.AppendUvarint(dst, uint64(len(stored))), stored...)
}

// compress returns nil if it does not try.
func (e *encoder) compress(compression Compression) []byte {
	switch {
	case compression == Uncompressed || len(e.section) < leastCompressed || len(e.section) > mostCompressed:
		return nil
	case compression == S2:
		//nolint:staticcheck // Its successor is one more module, and frames are never stored for long.
		e.compressed = s2.Encode(e.compressed[:cap(e.compressed)], e.section)
	default:
		e.compressed = zstdEncoder().EncodeAll(e.section, e.compressed[:0])
	}
	return e.compressed
}

// mostCompressed bounds what a frame can make its reader allocate. Only huge values fill a larger section.
const mostCompressed = 16 << 20

// readSection returns the bytes of the next section, which lie in the frame or in *buffer.
func (r *reader) readSection(buffer *[]byte) []byte {
	compression := Compression(r.byte())
	if compression == Uncompressed {
		return r.take(r.uvarint())
	}
	size := r.uvarint()
	stored := r.take(r.uvarint())
	if compression > Zstd || size > mostCompressed {
		r.fail()
		return nil
	}
	*buffer = vector.Sized(*buffer, int(size))
	var section []byte
	var err error
	if compression == Zstd {
		section, err = zstdDecoder().DecodeAll(stored, (*buffer)[:0])
	} else if claimed, _ := s2.DecodedLen(stored); claimed == len(*buffer) {
		section, err = s2.Decode(*buffer, stored)
	}
	if err != nil || len(section) != len(*buffer) {
		r.fail()
	}
	return section
}
