package textfile

import (
	"bytes"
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
	label := strings.NewReplacer("win1", "windows-1", "win8", "windows-8").Replace(strings.ToLower(name))
	if o.encoding, err = htmlindex.Get(label); err != nil || o.encoding == encoding.Replacement {
		return Invalid(name, "a known encoding, such as 'utf-8', 'utf-16le', 'windows-1252', 'shift_jis' or 'gbk'")
	}
	canonical, _ := htmlindex.Name(o.encoding)
	o.legacyEncoding = !strings.HasPrefix(canonical, "utf-")
	return nil
}

// needsDecoding reports whether text that starts so is in another encoding than UTF-8.
func (o *Options) needsDecoding(head []byte) bool {
	isUTF16 := bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
	return isUTF16 || o.encoding != unicode.UTF8 && !bytes.HasPrefix(head, []byte(byteOrderMark))
}

// decode turns bytes into UTF-8, by their byte order mark or else the option.
func (o *Options) decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(o.encoding.NewDecoder()))
}

// checkText finds the first thing in text[from:to] that SQL's text cannot hold,
// or that a decoder has put in the place of bytes that it does not know.
func (c *counter) checkText(text []byte, from, to int) *Fault {
	s, replaced := text[from:to], c.packing.Encoded && c.Options.legacyEncoding
	if utf8.Valid(s) && bytes.IndexByte(s, 0) < 0 && (!replaced || !bytes.Contains(s, []byte("\uFFFD"))) {
		return nil
	}
	const code, fix = pgerror.CharacterNotInRepertoire, `set the option "encoding"`
	for at := from; ; {
		r, size := utf8.DecodeRune(text[at:to])
		switch {
		case r == 0:
			return &Fault{at, pgerror.New(code, "no text can hold a zero byte (NUL); if the file is UTF-16, %s", fix)}
		case r == utf8.RuneError && size == 1:
			const cause = "byte 0x%02x is not valid UTF-8; %s, to 'windows-1252' for example"
			return &Fault{at, pgerror.New(code, cause, text[at], fix)}
		case r == utf8.RuneError && replaced:
			return &Fault{at, pgerror.New(code, "there are bytes that the encoding lacks; %s to another", fix)}
		}
		at += size
	}
}
