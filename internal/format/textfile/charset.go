package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/dfd-sql/dfd/pgerror"
)

type charset uint8

const (
	unknownCharset charset = iota // read as UTF-8 until that fails
	utf8Charset
	utf16LE
	utf16BE
	windows1252
	// The rest stand for the encoding that the options name.
	otherSingleByte
	otherMultiByte
)

const byteOrderMark = "\uFEFF"

// errWindows1252 makes a survey start again.
var errWindows1252 = errors.New("the text is Windows-1252")

// setEncoding takes the names that browsers know, and PostgreSQL's for Windows.
func (o *Options) setEncoding(name string) (err error) {
	label := strings.ToLower(name)
	if page, ok := strings.CutPrefix(label, "win"); ok && page != "" && isDigit(page[0]) {
		label = "windows-" + page
	}
	if o.encoding, err = htmlindex.Get(label); err != nil || o.encoding == encoding.Replacement {
		return Invalid(name, "a known encoding, such as 'utf-8', 'utf-16le', 'windows-1252', 'windows-1251', 'shift_jis' or 'gbk'")
	}
	_, singleByte := o.encoding.(*charmap.Charmap)
	switch canonical, _ := htmlindex.Name(o.encoding); {
	case canonical == "utf-8":
		o.charset = utf8Charset
	case canonical == "utf-16le":
		o.charset = utf16LE
	case canonical == "utf-16be":
		o.charset = utf16BE
	case singleByte:
		o.charset = otherSingleByte
	default:
		o.charset = otherMultiByte
	}
	return nil
}

// detectCharset goes by a byte order mark, then the options, then zero bytes.
func detectCharset(head []byte, given charset) charset {
	switch {
	case bytes.HasPrefix(head, []byte(byteOrderMark)):
		return utf8Charset
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		return utf16LE
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		return utf16BE
	case given != unknownCharset || len(head) < 2:
		return given
	case head[0] != 0 && head[1] == 0:
		return utf16LE
	case head[0] == 0 && head[1] != 0:
		return utf16BE
	}
	return unknownCharset
}

// decoder returns what turns the charset into UTF-8, or nil if it is that.
func (c charset) decoder(o *Options) *encoding.Decoder {
	switch c {
	case utf16LE:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case utf16BE:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case windows1252:
		return charmap.Windows1252.NewDecoder()
	case otherSingleByte, otherMultiByte:
		return o.encoding.NewDecoder()
	}
	return nil
}

// encodedSize returns how many bytes some decoded text took in the charset,
// which is not otherMultiByte.
func (c charset) encodedSize(text []byte) int {
	if c <= utf8Charset {
		return len(text)
	}
	characters, pairs := len(text), 0
	for _, b := range text[asciiPrefix(text):] {
		if !utf8.RuneStart(b) {
			characters--
		} else if b >= 0xf0 {
			pairs++
		}
	}
	if c == utf16LE || c == utf16BE {
		return 2 * (characters + pairs)
	}
	return characters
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

// checkText finds what SQL's text cannot hold, and reports whether there is
// anything but ASCII before it.
func checkText(text []byte, from, to int) (hasUTF8 bool, _ *Fault) {
	var fault *Fault
	if zero := bytes.IndexByte(text[from:to], 0); zero >= 0 {
		to = from + zero
		fault = &Fault{to, pgerror.New(pgerror.CharacterNotInRepertoire,
			"there is a zero byte (NUL), which no text can hold; if the file is not UTF-8, set the option \"encoding\"")}
	}
	first := from + asciiPrefix(text[from:to])
	if utf8.Valid(text[first:to]) {
		return first < to, fault
	}
	for at := first; ; {
		r, size := utf8.DecodeRune(text[at:to])
		if r == utf8.RuneError && size <= 1 {
			return at > first, &Fault{at, pgerror.New(pgerror.CharacterNotInRepertoire,
				"byte 0x%02x is not valid UTF-8; set the option \"encoding\"", text[at])}
		}
		at += size
	}
}

// isWestern reports whether text that is not UTF-8 looks like Windows-1252.
// Western languages have few accents in a row, where other scripts have whole
// words of such bytes.
func isWestern(text []byte) bool {
	runs, long, wellFormed := 0, 0, 0
	for {
		if text = text[asciiPrefix(text):]; len(text) == 0 {
			return 4*long <= runs && 2*wellFormed < runs
		}
		n := 0
		for ; n < len(text) && text[n] >= utf8.RuneSelf; n++ {
			if b := text[n]; b == 0x81 || b == 0x8d || b == 0x8f || b == 0x90 || b == 0x9d {
				return false // which Windows-1252 does not use
			}
		}
		switch runs++; {
		case utf8.Valid(text[:n]):
			wellFormed++
		case n > 3:
			long++
		}
		text = text[n:]
	}
}
