package text

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func charsetFuncs() []*function.Func {
	text, bytea, name := types.Text, types.Bytea, types.Name
	return []*function.Func{
		{Name: "convert_from", Args: params(bytea, name), Result: text, Row: convertFrom,
			Doc: "Reads text from bytes in UTF8 or a single-byte encoding."},
		{Name: "convert_to", Args: params(text, name), Result: bytea, Row: convertTo,
			Doc: "Writes text as bytes in UTF8 or a single-byte encoding."},
		{Name: "convert", Args: params(bytea, name, name), Result: bytea, Row: convert,
			Doc: "Converts bytes from one encoding to another."},
		{Name: "length", Args: params(bytea, name), Result: types.Int4, Row: encodedLength},
	}
}

// singleByteCharsets are keyed by PostgreSQL's names, in lower case and without punctuation.
var singleByteCharsets = map[string]*charmap.Charmap{
	"latin1": charmap.ISO8859_1, "iso88591": charmap.ISO8859_1, "latin2": charmap.ISO8859_2, "iso88592": charmap.ISO8859_2,
	"latin3": charmap.ISO8859_3, "latin4": charmap.ISO8859_4, "latin5": charmap.ISO8859_9, "latin6": charmap.ISO8859_10,
	"latin7": charmap.ISO8859_13, "latin8": charmap.ISO8859_14, "latin9": charmap.ISO8859_15, "iso885915": charmap.ISO8859_15,
	"latin10": charmap.ISO8859_16, "iso88595": charmap.ISO8859_5, "iso88596": charmap.ISO8859_6, "iso88597": charmap.ISO8859_7,
	"iso88598": charmap.ISO8859_8, "koi8r": charmap.KOI8R, "koi8u": charmap.KOI8U, "win866": charmap.CodePage866,
	"win874": charmap.Windows874, "win1250": charmap.Windows1250, "win1251": charmap.Windows1251, "win1252": charmap.Windows1252,
	"win1253": charmap.Windows1253, "win1254": charmap.Windows1254, "win1255": charmap.Windows1255, "win1256": charmap.Windows1256,
	"win1257": charmap.Windows1257, "win1258": charmap.Windows1258,
}

// charsetNamed returns nil for an encoding that needs no conversion.
func charsetNamed(name string) (*charmap.Charmap, error) {
	key := strings.NewReplacer("-", "", "_", "", " ", "", "windows", "win").Replace(strings.ToLower(name))
	switch key {
	case "utf8", "unicode", "sqlascii":
		return nil, nil
	case "big5", "euccn", "eucjp", "eucjis2004", "euckr", "euctw", "gb18030", "gbk", "johab", "muleinternal", "sjis", "shiftjis2004", "uhc":
		return nil, pgerror.Unsupported("the encoding %s", name)
	}
	if charset, ok := singleByteCharsets[key]; ok {
		return charset, nil
	}
	return nil, badParameter("invalid encoding name \"%s\"", name)
}

func convertFrom(_ *function.Call, args []types.Value) (types.Value, error) {
	charset, err := charsetNamed(args[1].S)
	if err != nil {
		return types.Null, err
	}
	if charset == nil {
		return args[0], types.CheckText(args[0].S)
	}
	var b []byte
	for _, c := range bytesOf(args[0].S) {
		r := charset.DecodeByte(c)
		if r == unicode.ReplacementChar {
			return types.Null, pgerror.New(pgerror.UntranslatableCharacter,
				"byte 0x%02x in encoding \"%s\" has no equivalent in encoding \"UTF8\"", c, args[1].S)
		}
		b = utf8.AppendRune(b, r)
	}
	if err := types.CheckSize(len(b)); err != nil {
		return types.Null, err
	}
	return types.BytesValue(b), types.CheckText(types.BytesValue(b).S)
}

func convertTo(_ *function.Call, args []types.Value) (types.Value, error) {
	charset, err := charsetNamed(args[1].S)
	if charset == nil {
		return args[0], err
	}
	var b []byte
	for _, r := range args[0].S {
		c, ok := charset.EncodeRune(r)
		if !ok {
			return types.Null, pgerror.New(pgerror.UntranslatableCharacter,
				"character %U has no equivalent in encoding \"%s\"", r, args[1].S)
		}
		b = append(b, c)
	}
	return types.BytesValue(b), nil
}

func convert(c *function.Call, args []types.Value) (types.Value, error) {
	text, err := convertFrom(c, args[:2])
	if err != nil {
		return types.Null, err
	}
	return convertTo(c, []types.Value{text, args[2]})
}

func encodedLength(c *function.Call, args []types.Value) (types.Value, error) {
	text, err := convertFrom(c, args)
	return types.IntValue(utf8.RuneCountInString(text.S)), err
}
