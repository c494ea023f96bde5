// Package charset converts between UTF-8, in which all text is held, and the
// single-byte encodings that PostgreSQL knows. It serves clients that ask for such
// an encoding, COPY, and functions such as convert_from.
//
// A character that the other side lacks is an error, and is never replaced.
package charset

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/dfd-sql/dfd/pgerror"
)

// Charset is an encoding.
type Charset struct {
	// Name and Number are PostgreSQL's.
	Name   string
	Number int

	alias string
	table *charmap.Charmap // nil if the bytes stay as they are
}

// UTF8 is the encoding of all stored text.
var UTF8 = &Charset{"UTF8", 6, "unicode", nil}

var charsets = []*Charset{
	{"SQL_ASCII", 0, "", nil}, UTF8,
	{"LATIN1", 8, "iso88591", charmap.ISO8859_1}, {"LATIN2", 9, "iso88592", charmap.ISO8859_2},
	{"LATIN3", 10, "iso88593", charmap.ISO8859_3}, {"LATIN4", 11, "iso88594", charmap.ISO8859_4},
	{"LATIN5", 12, "iso88599", charmap.ISO8859_9}, {"LATIN6", 13, "iso885910", charmap.ISO8859_10},
	{"LATIN7", 14, "iso885913", charmap.ISO8859_13}, {"LATIN8", 15, "iso885914", charmap.ISO8859_14},
	{"LATIN9", 16, "iso885915", charmap.ISO8859_15}, {"LATIN10", 17, "iso885916", charmap.ISO8859_16},
	{"WIN1256", 18, "", charmap.Windows1256}, {"WIN1258", 19, "", charmap.Windows1258},
	{"WIN866", 20, "alt", charmap.CodePage866}, {"WIN874", 21, "", charmap.Windows874},
	{"KOI8R", 22, "koi8", charmap.KOI8R}, {"WIN1251", 23, "win", charmap.Windows1251},
	{"WIN1252", 24, "", charmap.Windows1252}, {"ISO_8859_5", 25, "", charmap.ISO8859_5},
	{"ISO_8859_6", 26, "", charmap.ISO8859_6}, {"ISO_8859_7", 27, "", charmap.ISO8859_7},
	{"ISO_8859_8", 28, "", charmap.ISO8859_8}, {"WIN1250", 29, "", charmap.Windows1250},
	{"WIN1253", 30, "", charmap.Windows1253}, {"WIN1254", 31, "", charmap.Windows1254},
	{"WIN1255", 32, "", charmap.Windows1255}, {"WIN1257", 33, "", charmap.Windows1257},
	{"KOI8U", 34, "", charmap.KOI8U},
}

// keyOf keeps only the letters and digits of a name. asyncpg, for one, sends it in quotes.
func keyOf(name string) string {
	isPunctuation := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	key := strings.ToLower(strings.Join(strings.FieldsFunc(name, isPunctuation), ""))
	return strings.Replace(key, "windows", "win", 1)
}

// Named returns an encoding, whatever the case and punctuation of its name.
func Named(name string) (*Charset, error) {
	key := keyOf(name)
	for _, c := range charsets {
		if key == keyOf(c.Name) || key != "" && key == c.alias {
			return c, nil
		}
	}
	switch key {
	case "big5", "euccn", "eucjp", "eucjis2004", "euckr", "euctw", "gb18030", "gbk", "johab", "muleinternal",
		"sjis", "shiftjis2004", "uhc":
		return nil, pgerror.Unsupported("the encoding %s", name).WithHint("Use UTF8.")
	}
	return nil, pgerror.New(pgerror.InvalidParameterValue, "invalid encoding name \"%s\"", name)
}

// Numbered returns the encoding that has one of PostgreSQL's numbers, or nil.
func Numbered(number int) *Charset {
	for _, c := range charsets {
		if c.Number == number {
			return c
		}
	}
	return nil
}

// Converts reports whether the encoding's bytes differ from those of UTF-8.
func (c *Charset) Converts() bool { return c.table != nil }

// AppendDecoded appends text of the encoding to dst, as UTF-8.
func (c *Charset) AppendDecoded(dst, text []byte) ([]byte, error) {
	if !c.Converts() {
		return append(dst, text...), nil
	}
	for _, b := range text {
		r := c.table.DecodeByte(b)
		if r == unicode.ReplacementChar {
			return dst, pgerror.New(pgerror.UntranslatableCharacter,
				"character with byte sequence 0x%02x in encoding \"%s\" has no equivalent in encoding \"UTF8\"", b, c.Name)
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst, nil
}

// AppendEncoded appends text of UTF-8 to dst, in the encoding. No text gets longer,
// so it may lie right where dst ends.
func (c *Charset) AppendEncoded(dst, text []byte) ([]byte, error) {
	if !c.Converts() {
		return append(dst, text...), nil
	}
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		b, ok := c.table.EncodeRune(r)
		if !ok {
			return dst, pgerror.New(pgerror.UntranslatableCharacter,
				"character with byte sequence % #x in encoding \"UTF8\" has no equivalent in encoding \"%s\"",
				text[:size], c.Name)
		}
		dst = append(dst, b)
		text = text[size:]
	}
	return dst, nil
}

// Approximate returns text in the encoding, with a question mark for each character
// that it lacks. It is for messages, which must arrive whatever they quote.
func (c *Charset) Approximate(text string) string {
	if !c.Converts() {
		return text
	}
	var encoded []byte
	for _, r := range text {
		b, ok := c.table.EncodeRune(r)
		if !ok {
			b = '?'
		}
		encoded = append(encoded, b)
	}
	return string(encoded)
}
