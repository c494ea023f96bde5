package textfile

import (
	"bytes"
	"encoding/binary"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/dfd-sql/dfd/pgerror"
)

const byteOrderMark = "\uFEFF"

// setEncoding takes the names that browsers know, and PostgreSQL's for Windows.
func (o *Options) setEncoding(name string) (err error) {
	label := strings.ToLower(name)
	if page, ok := strings.CutPrefix(label, "win"); ok && page != "" && isDigit(page[0]) {
		label = "windows-" + page
	}
	if o.encoding, err = htmlindex.Get(label); err != nil || o.encoding == encoding.Replacement {
		return Invalid(name, "a known encoding, such as 'utf-8', 'utf-16le', 'windows-1252', 'shift_jis' or 'gbk'")
	}
	canonical, _ := htmlindex.Name(o.encoding)
	o.legacyEncoding = !strings.HasPrefix(canonical, "utf-")
	return nil
}

// needsDecoding reports whether text that starts so is in another encoding than UTF-8.
func (o *Options) needsDecoding(head []byte) bool {
	if bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")) {
		return true
	}
	return o.encoding != unicode.UTF8 && !bytes.HasPrefix(head, []byte(byteOrderMark))
}

// decode turns bytes into UTF-8, by their byte order mark or else the option.
func (o *Options) decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(o.encoding.NewDecoder()))
}

func word(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }

// asciiPrefix returns the length of the ASCII that text starts with.
func asciiPrefix(text []byte) int {
	rest := text
	for ; len(rest) > 64; rest = rest[64:] {
		b := (*[64]byte)(rest)
		if (word(b[:])|word(b[8:])|word(b[16:])|word(b[24:])|word(b[32:])|word(b[40:])|word(b[48:])|word(b[56:]))&highBits != 0 {
			break
		}
	}
	for len(rest) > 0 && rest[0] < utf8.RuneSelf {
		rest = rest[1:]
	}
	return len(text) - len(rest)
}

// checkText finds the first thing in text[from:to] that SQL's text cannot hold,
// or that a decoder has put in the place of bytes that it does not know.
func (c *counter) checkText(text []byte, from, to int) (fault *Fault) {
	refuse := func(at int, format string, args ...any) {
		to, fault = at, &Fault{at, pgerror.New(pgerror.CharacterNotInRepertoire, format, args...)}
	}
	if i := bytes.IndexByte(text[from:to], 0); i >= 0 {
		refuse(from+i, "there is a zero byte (NUL), which no text can hold; "+
			"if the file is UTF-16, set the option \"encoding\"")
	}
	if c.packing.Encoded && c.Options.legacyEncoding {
		if i := bytes.Index(text[from:to], []byte("\uFFFD")); i >= 0 {
			refuse(from+i, "there are bytes that the encoding lacks; correct the option \"encoding\"")
		}
	}
	at := from + asciiPrefix(text[from:to])
	if utf8.Valid(text[at:to]) {
		return fault
	}
	for {
		r, size := utf8.DecodeRune(text[at:to])
		if r == utf8.RuneError && size <= 1 {
			refuse(at, "byte 0x%02x is not valid UTF-8; "+
				"set the option \"encoding\", to 'windows-1252' for example", text[at])
			return fault
		}
		at += size
	}
}
