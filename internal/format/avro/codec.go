package avro

import (
	"bytes"
	"compress/bzip2"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/avro/ocf"

	"github.com/dfd-sql/dfd/pgerror"
)

// codecs makes the decompressor that a header names, which is nil for none.
var codecs = map[string]func() ocf.BoundedDecompressor{
	"":          func() ocf.BoundedDecompressor { return nil },
	"null":      func() ocf.BoundedDecompressor { return nil },
	"bzip2":     func() ocf.BoundedDecompressor { return bzip2Codec{} },
	"deflate":   func() ocf.BoundedDecompressor { return bounded(ocf.DeflateCodec(flate.DefaultCompression)) },
	"snappy":    func() ocf.BoundedDecompressor { return bounded(ocf.SnappyCodec()) },
	"zstandard": func() ocf.BoundedDecompressor { return bounded(ocf.MustZstdCodec(nil, nil)) },
}

// bounded returns one of the library's own codecs, all of which can be bounded.
func bounded(c ocf.Codec) ocf.BoundedDecompressor { return c.(ocf.BoundedDecompressor) }

var errInflates = pgerror.New(pgerror.ProgramLimitExceeded, "a block inflates to more than %d MB", maxBlock>>20)

func decompress(c ocf.BoundedDecompressor, data []byte) ([]byte, error) {
	data, err := c.DecompressBounded(data, maxBlock)
	switch {
	case err == nil:
		return data, nil
	// The library has no value for the error of its other codecs.
	case errors.Is(err, zstd.ErrDecoderSizeExceeded), strings.Contains(err.Error(), "exceeds"):
		return nil, errInflates
	}
	return nil, fmt.Errorf("a block cannot be decompressed: %w", err)
}

type bzip2Codec struct{}

func (bzip2Codec) DecompressBounded(src []byte, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(bzip2.NewReader(bytes.NewReader(src)), limit+1))
	if int64(len(data)) > limit {
		return nil, errors.New("the block exceeds the limit")
	}
	return data, err
}
