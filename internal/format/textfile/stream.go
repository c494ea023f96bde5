package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

type compression uint8

const (
	uncompressed compression = iota
	gzipped
	zstandard
)

type charset uint8

const (
	unknownCharset charset = iota // read as UTF-8 until that fails
	utf8Charset
	utf16LE
	utf16BE
	windows1252
)

const (
	byteOrderMark = "\uFEFF"
	maxZstdWindow = 128 << 20
)

// packing is how a file's text is stored.
type packing struct {
	Compression compression
	Charset     charset
}

// plain reports whether the file's bytes are the text.
func (p packing) plain() bool { return p.Compression == uncompressed && p.Charset <= utf8Charset }

// detectPacking goes by a file's first bytes, whatever its name.
func detectPacking(file objstore.Reader, given charset) (packing, error) {
	var s stream
	defer s.close()
	p, head := packing{}, make([]byte, 4)
	peek := func() error {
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
	switch {
	case given != unknownCharset || len(head) < 2:
		p.Charset = given
	case bytes.HasPrefix(head, []byte(byteOrderMark)):
		p.Charset = utf8Charset
	case string(head[:2]) == "\xff\xfe", head[0] != 0 && head[1] == 0:
		p.Charset = utf16LE
	case string(head[:2]) == "\xfe\xff", head[0] == 0 && head[1] != 0:
		p.Charset = utf16BE
	}
	return p, err
}

// stream reads a file as UTF-8. Offsets count the bytes of that.
type stream struct {
	text   io.Reader // nil if closed
	offset int64
	zstd   *zstd.Decoder
}

// seek moves to an offset. Where the text has to be unpacked, it goes on from
// where it is if it can, so the stream must be closed between files.
func (s *stream) seek(file objstore.Reader, p packing, offset int64) error {
	if p.plain() {
		s.text, s.offset = io.NewSectionReader(file, offset, file.Size()-offset), offset
		return nil
	}
	if s.text == nil || offset < s.offset {
		if err := s.rewind(file, p); err != nil {
			return damaged(err)
		}
	}
	n, err := io.CopyN(io.Discard, s.text, offset-s.offset)
	s.offset += n
	return damaged(err)
}

func (s *stream) rewind(file objstore.Reader, p packing) (err error) {
	s.close()
	var text io.Reader = bufio.NewReaderSize(io.NewSectionReader(file, 0, file.Size()), 1<<16)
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
	switch p.Charset {
	case utf16LE:
		text = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder().Reader(text)
	case utf16BE:
		text = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder().Reader(text)
	case windows1252:
		text = charmap.Windows1252.NewDecoder().Reader(text)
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
	*s = stream{}
}

// damaged blames the file for an error that has no SQLSTATE of its own.
func damaged(err error) error {
	if err == nil || pgerror.CodeOf(err) != pgerror.InternalError {
		return err
	}
	return pgerror.New(pgerror.DataCorrupted, "the data is corrupt or cut short: %v", err)
}
