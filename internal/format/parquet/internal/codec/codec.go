// Package codec compresses Parquet's pages, and decompresses them into buffers of a known size.
package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/dfd-sql/dfd/internal/format/parquet/internal/snappy"
	"github.com/dfd-sql/dfd/pgerror"
)

// Codec is a method of compression, by its number in the format.
type Codec int32

// The codecs.
const (
	None Codec = iota
	Snappy
	Gzip
	LZO
	Brotli
	HadoopLZ4
	Zstd
	RawLZ4
)

var errSize = errors.New("its size differs from what its header says")

// Decoders keep large tables, which are worth sharing between queries.
var zstdDecoders, gzipReaders sync.Pool

// MaxExpansion returns the most that n compressed bytes can grow to, which
// exposes a header that lies before anything is allocated for it.
func (c Codec) MaxExpansion(n int64) int64 {
	switch c {
	case None:
		return n
	case Snappy:
		return n * 22
	case HadoopLZ4, RawLZ4:
		return n * 256
	case Gzip:
		return n * 1032
	case Zstd:
		return n << 15
	}
	return n << 21
}

// Decompress fills dst, exactly, from src. It may overwrite the spare capacity of dst.
func (c Codec) Decompress(dst, src []byte) (err error) {
	if len(dst) == 0 {
		return nil
	}
	switch c {
	case None:
		err = sized(copy(dst, src), nil, dst)
	case Snappy:
		err = snappy.Decode(dst, src)
	case Gzip:
		err = gunzip(dst, src)
	case Brotli:
		_, err = io.ReadFull(brotli.NewReader(bytes.NewReader(src)), dst)
	case Zstd:
		err = unzstd(dst, src)
	case HadoopLZ4:
		// Some writers give this number to a bare block.
		if err = unframeLZ4(dst, src); err != nil {
			err = unLZ4(dst, src)
		}
	case RawLZ4:
		err = unLZ4(dst, src)
	case LZO:
		return pgerror.Unsupported("LZO compression")
	default:
		return pgerror.Unsupported("compression codec %d", c)
	}
	if err != nil {
		return fmt.Errorf("a page does not decompress: %w", err)
	}
	return nil
}

func sized(n int, err error, dst []byte) error {
	if err == nil && n != len(dst) {
		return errSize
	}
	return err
}

func gunzip(dst, src []byte) error {
	r, ok := gzipReaders.Get().(*gzip.Reader)
	if !ok {
		r = new(gzip.Reader)
	}
	defer gzipReaders.Put(r)
	if err := r.Reset(bytes.NewReader(src)); err != nil {
		return err
	}
	_, err := io.ReadFull(r, dst)
	return err
}

func unzstd(dst, src []byte) (err error) {
	d, ok := zstdDecoders.Get().(*zstd.Decoder)
	if !ok {
		if d, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)); err != nil {
			return err
		}
	}
	defer zstdDecoders.Put(d)
	out, err := d.DecodeAll(src, dst[:0])
	if len(out) == len(dst) && &out[0] != &dst[0] {
		copy(dst, out)
	}
	return sized(len(out), err, dst)
}

func unLZ4(dst, src []byte) error {
	n, err := lz4.UncompressBlock(src, dst)
	return sized(n, err, dst)
}

// unframeLZ4 reads Hadoop's framing, in which each block follows its two sizes.
func unframeLZ4(dst, src []byte) error {
	for len(dst) > 0 {
		if len(src) < 8 {
			return errSize
		}
		plain, packed := int(binary.BigEndian.Uint32(src)), int(binary.BigEndian.Uint32(src[4:]))
		if src = src[8:]; plain > len(dst) || packed > len(src) {
			return errSize
		}
		if err := unLZ4(dst[:plain], src[:packed]); err != nil {
			return err
		}
		dst, src = dst[plain:], src[packed:]
	}
	return nil
}
