package codec

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"github.com/dfd-sql/dfd/pgerror"
)

var zstdEncoders, gzipWriters sync.Pool

// Compress returns src compressed, in the memory of dst. The codec is None, Snappy, Gzip or Zstd.
func (c Codec) Compress(dst, src []byte) ([]byte, error) {
	switch c {
	case None:
		return append(dst[:0], src...), nil
	case Snappy:
		return s2.EncodeSnappy(dst[:cap(dst)], src), nil
	case Gzip:
		return compressGzip(dst[:0], src)
	case Zstd:
		return compressZstd(dst[:0], src)
	}
	return nil, pgerror.Unsupported("writing with compression codec %d", c)
}

func compressGzip(dst, src []byte) ([]byte, error) {
	w, ok := gzipWriters.Get().(*gzip.Writer)
	if !ok {
		w = gzip.NewWriter(nil)
	}
	defer gzipWriters.Put(w)
	out := bytes.NewBuffer(dst)
	w.Reset(out)
	if _, err := w.Write(src); err != nil {
		return nil, err
	}
	err := w.Close()
	return out.Bytes(), err
}

func compressZstd(dst, src []byte) (_ []byte, err error) {
	e, ok := zstdEncoders.Get().(*zstd.Encoder)
	if !ok {
		e, err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false),
			zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))
		if err != nil {
			return nil, err
		}
	}
	defer zstdEncoders.Put(e)
	return e.EncodeAll(src, dst), nil
}
