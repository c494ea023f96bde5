package codec

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/dfd-sql/dfd/pgerror"
)

func TestDecompress(t *testing.T) {
	half := bytes.Repeat([]byte("some text "), 300)
	want := slices.Concat(half, half)
	encode := func(c Codec, data []byte) []byte {
		reference, err := compress.GetCodec(compress.Compression(c))
		if err != nil {
			t.Fatal(err)
		}
		return reference.Encode(make([]byte, reference.CompressBound(int64(len(data)))), data)
	}
	block := encode(RawLZ4, half)
	frame := append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(len(half))), uint32(len(block))), block...)
	for name, c := range map[string]struct {
		codec Codec
		src   []byte
	}{
		"none":                {None, want},
		"Snappy":              {Snappy, encode(Snappy, want)},
		"gzip in two members": {Gzip, bytes.Repeat(encode(Gzip, half), 2)},
		"Brotli":              {Brotli, encode(Brotli, want)},
		"zstd in two frames":  {Zstd, bytes.Repeat(encode(Zstd, half), 2)},
		"LZ4":                 {RawLZ4, encode(RawLZ4, want)},
		"LZ4 in two frames":   {HadoopLZ4, bytes.Repeat(frame, 2)},
		"LZ4 with no frame":   {HadoopLZ4, encode(RawLZ4, want)},
	} {
		got := make([]byte, len(want))
		if err := c.codec.Decompress(got, c.src); err != nil || !bytes.Equal(got, want) || c.codec.MaxExpansion(int64(len(c.src))) < int64(len(want)) {
			t.Errorf("%s: error %v, equal %v", name, err, bytes.Equal(got, want))
		}
		if c.codec.Decompress(make([]byte, len(want)+1), c.src) == nil {
			t.Errorf("%s: too little output is not an error", name)
		}
	}
	if err := LZO.Decompress(make([]byte, 1), nil); pgerror.CodeOf(err) != pgerror.FeatureNotSupported {
		t.Errorf("LZO: %v", err)
	}
}
