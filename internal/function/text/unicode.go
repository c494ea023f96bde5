package text

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/dfd-sql/dfd/internal/collation"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func unicodeFuncs() []*function.Func {
	text, nfc := types.Text, []string{"NFC"}
	return []*function.Func{
		{Name: "ascii", Args: params(text), Result: types.Int4, Row: codePoint, Infallible: true,
			Doc: "Returns the code point of the first character."},
		{Name: "chr", Args: params(types.Int4), Result: text, Row: character, Doc: "Returns the character with a code point."},
		{Name: "unistr", Args: params(text), Result: text, Row: unistr, Doc: "Replaces Unicode escapes with their characters."},
		{Name: "normalize", Args: params(text, text), Defaults: nfc, Result: text, Row: normalize,
			Doc: "Converts a string to a Unicode normal form."},
		{Name: "is_normalized", Args: params(text, text), Defaults: nfc, Result: types.Bool, Row: isNormalized,
			Doc: "Tests whether a string is in a Unicode normal form."},
		{Name: "unicode_version", Result: text, Row: unicodeVersion, Infallible: true, Doc: "Returns the version of Unicode in use."},
		{Name: "unicode_assigned", Args: params(text), Result: types.Bool, Row: allAssigned, Infallible: true,
			Doc: "Tests whether Unicode has assigned every character of a string."},
	}
}

func codePoint(_ *function.Call, args []types.Value) (types.Value, error) {
	for _, r := range args[0].S {
		return types.IntValue(r), nil
	}
	return types.IntValue(0), nil
}

func character(_ *function.Call, args []types.Value) (types.Value, error) {
	switch r := rune(args[0].N); {
	case r < 0:
		return types.Null, badParameter("character number must be positive")
	case r == 0 || !utf8.ValidRune(r):
		return types.Null, pgerror.New(pgerror.ProgramLimitExceeded, "requested character not valid for encoding: %d", r)
	default:
		return types.TextValue(string(r)), nil
	}
}

func unistr(_ *function.Call, args []types.Value) (types.Value, error) {
	var b []byte
	for s := args[0].S; ; {
		plain, rest, found := strings.Cut(s, `\`)
		if b = append(b, plain...); !found {
			return types.BytesValue(b), nil
		}
		r, rest, err := cutUnicodeEscape(rest)
		if err == nil && utf16.IsSurrogate(r) {
			var low rune
			if after, ok := strings.CutPrefix(rest, `\`); ok {
				low, rest, err = cutUnicodeEscape(after)
			}
			if r = utf16.DecodeRune(r, low); r == utf8.RuneError && err == nil {
				err = pgerror.New(pgerror.SyntaxError, "invalid Unicode surrogate pair")
			}
		}
		if err != nil {
			return types.Null, err
		}
		b, s = utf8.AppendRune(b, r), rest
	}
}

// cutUnicodeEscape reads what follows a backslash.
func cutUnicodeEscape(s string) (r rune, rest string, err error) {
	if rest, ok := strings.CutPrefix(s, `\`); ok {
		return '\\', rest, nil
	}
	for _, form := range [...]struct {
		prefix string
		digits int
	}{{"", 4}, {"u", 4}, {"+", 6}, {"U", 8}} {
		rest, ok := strings.CutPrefix(s, form.prefix)
		if !ok || len(rest) < form.digits {
			continue
		}
		n, err := strconv.ParseUint(rest[:form.digits], 16, 32)
		if err != nil {
			continue
		}
		if n == 0 || n > utf8.MaxRune {
			return 0, "", badParameter("invalid Unicode code point: %04X", n)
		}
		return rune(n), rest[form.digits:], nil
	}
	return 0, "", pgerror.New(pgerror.SyntaxError, "invalid Unicode escape").
		WithHint(`Unicode escapes must be \XXXX, \+XXXXXX, \uXXXX, or \UXXXXXXXX.`)
}

func normalize(_ *function.Call, args []types.Value) (types.Value, error) {
	var form norm.Form
	switch strings.ToUpper(args[1].S) {
	case "NFC":
		form = norm.NFC
	case "NFD":
		form = norm.NFD
	case "NFKC":
		form = norm.NFKC
	case "NFKD":
		form = norm.NFKD
	default:
		return types.Null, badParameter("invalid normalization form: %s", args[1].S)
	}
	return checked(form.String(args[0].S))
}

func isNormalized(c *function.Call, args []types.Value) (types.Value, error) {
	normal, err := normalize(c, args)
	return types.BoolValue(normal.S == args[0].S), err
}

func unicodeVersion(*function.Call, []types.Value) (types.Value, error) {
	return types.TextValue(collation.UnicodeVersion), nil
}

func allAssigned(_ *function.Call, args []types.Value) (types.Value, error) {
	isUnassigned := func(c rune) bool { return !collation.IsAssigned(c) }
	return types.BoolValue(!strings.ContainsFunc(args[0].S, isUnassigned)), nil
}
