package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

type compression uint8

const (
	uncompressed compression = iota
	gzipped
	zstandard
)

const (
	maxZstdWindow = 128 << 20
	// packedRead is how much is read at once of a file that has to be unpacked.
	packedRead = 256 << 10
)

// notText names, by their first bytes, the files that are most often mistaken for text.
var notText = map[string]string{
	"PK\x03\x04":       "a ZIP archive or an Excel workbook",
	"\xd0\xcf\x11\xe0": "an Excel workbook",
	"\xfd7zX":          "xz-compressed data",
	"\xff\xfe\x00\x00": "UTF-32 text",
	"\x00\x00\xfe\xff": "UTF-32 text",
}

// packing is how a file's text is stored.
type packing struct {
	Compression compression
	// Encoded says that it is not UTF-8.
	Encoded bool
}

// plain reports whether the file's bytes are the text, so that reading can start
// at any record.
func (p packing) plain() bool { return p == packing{} }

// detectPacking goes by a file's first bytes, whatever its name.
func detectPacking(file objstore.Reader, o *Options) (packing, error) {
	s := stream{options: o}
	defer s.close()
	p, head := packing{}, make([]byte, 4)
	peek := func() error {
		s.close()
		if err := s.seek(file, p, 0); err != nil {
			return err
		}
		n, err := s.read(head)
		head = head[:n]
		return err
	}
	err := peek()
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		p.Compression = gzipped
		err = peek()
	case string(head) == "\x28\xb5\x2f\xfd":
		p.Compression = zstandard
		err = peek()
	}
	if kind, ok := notText[string(head)]; ok {
		return p, pgerror.Unsupported("reading %s", kind).WithHint("Unpack it, or save it as CSV in UTF-8.")
	}
	p.Encoded = o.needsDecoding(head)
	return p, err
}

// stream reads a file as UTF-8. An offset counts the bytes of that.
type stream struct {
	options *Options
	text    io.Reader // nil if closed
	offset  int64     // kept only where the packing is not plain
	packed  *bufio.Reader
	zstd    *zstd.Decoder
}

// seek moves to an offset. Where it cannot jump, it goes on from where it is
// if it can, so the stream must be closed between files.
func (s *stream) seek(file objstore.Reader, p packing, offset int64) error {
	if p.plain() {
		return s.start(file, p, offset)
	}
	if s.text == nil || offset < s.offset {
		if err := s.start(file, p, 0); err != nil {
			return damaged(err)
		}
	}
	n, err := io.CopyN(io.Discard, s.text, offset-s.offset)
	s.offset += n
	return damaged(err)
}

// start starts to unpack the file's bytes from an offset on.
func (s *stream) start(file objstore.Reader, p packing, offset int64) (err error) {
	s.close()
	var text io.Reader = io.NewSectionReader(file, offset, file.Size()-offset)
	if !p.plain() {
		if size := int(min(packedRead, file.Size())); s.packed == nil || s.packed.Size() < size {
			s.packed = bufio.NewReaderSize(nil, size)
		}
		s.packed.Reset(text)
		text = s.packed
	}
	switch p.Compression {
	case gzipped:
		text, err = gzip.NewReader(text)
	case zstandard:
		s.zstd, err = zstd.NewReader(text, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		text = s.zstd
	}
	if err != nil {
		return err
	}
	if p.Encoded {
		text = s.options.decode(text)
	}
	s.text = text
	return nil
}

// read fills dst, unless the text ends first. io.ReadFull would not tell that
// from a compressed file that was cut short.
func (s *stream) read(dst []byte) (n int, err error) {
	for n < len(dst) && err == nil {
		var more int
		more, err = s.text.Read(dst[n:])
		n += more
	}
	if s.offset += int64(n); errors.Is(err, io.EOF) {
		return n, nil
	}
	return n, damaged(err)
}

func (s *stream) close() {
	if s.zstd != nil {
		s.zstd.Close()
	}
	s.text, s.offset, s.zstd = nil, 0, nil
}

// damaged blames the file for an error that has no SQLSTATE of its own.
func damaged(err error) error {
	if err == nil || pgerror.CodeOf(err) != pgerror.InternalError {
		return err
	}
	return pgerror.New(pgerror.DataCorrupted, "the data is corrupt or cut short: %v", err)
}
