package parse

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

func (t token) isLiteral() bool {
	return t.isAny(pg.Token_SCONST, pg.Token_USCONST, pg.Token_BCONST, pg.Token_XCONST, pg.Token_ICONST, pg.Token_FCONST)
}

func (t token) isWord() bool {
	first, _ := utf8.DecodeRuneInString(t.text)
	return !t.isLiteral() && unicode.IsLetter(first)
}

// Normalize returns text with a parameter in place of each literal, without
// comments, and with single spaces. Statements that differ only in those become equal.
func Normalize(text string) string {
	tokens, _ := scanStart(text)
	last := 0
	for _, t := range tokens {
		if t.kind == pg.Token_PARAM {
			n, _ := strconv.Atoi(t.text[1:])
			last = max(last, n)
		}
	}
	return respace(tokens, func(i int) string {
		if !tokens[i].isLiteral() {
			return tokens[i].text
		}
		last++
		return "$" + strconv.Itoa(last)
	})
}

// MaskLiterals is like Redact, for text that does not parse. A secret could be anywhere in
// that, so it loses its comments, its literals, its quoted names, and all that follows a word like PASSWORD.
func MaskLiterals(text string) string {
	tokens, whole := scanStart(objstore.Redact(text))
	for i, t := range tokens {
		// A quote within a literal ends that early, and the rest of it looks like SQL.
		cutShort := t.isString() && i+1 < len(tokens) && tokens[i+1].start == t.end() && tokens[i+1].isWord()
		if cutShort || t.isWord() && (mentionsSecret(t.text) || resemblesPassword(t.text) || t.is("login")) {
			tokens, whole = tokens[:i+1], whole && i+1 == len(tokens)
			break
		}
	}
	masked := respace(tokens, func(i int) string {
		t := tokens[i]
		if t.isLiteral() || t.kind == pg.Token_UIDENT || strings.HasPrefix(t.text, `"`) {
			return mask
		}
		return t.text
	})
	if !whole {
		masked = strings.TrimSpace(masked + " " + mask)
	}
	return masked
}

// resemblesPassword reports whether a word is PASSWORD with a slip of the finger.
func resemblesPassword(word string) bool {
	word = strings.ToLower(word)
	return strings.HasPrefix(word, "pas") && strings.Contains(word, "w") || strings.HasSuffix(word, "sword")
}

// scanStart returns the tokens of text up to its first fault, such as a quote that is never closed.
func scanStart(text string) (_ []token, whole bool) {
	tokens, err := scan(text)
	if err == nil {
		return tokens, true
	}
	if offset := pgerror.From(err).Offset; offset > 0 && offset <= len(text) {
		tokens, _ = scan(text[:offset-1])
	}
	return tokens, false
}

// respace joins what spell makes of each token, with a space wherever the text had a gap.
func respace(tokens []token, spell func(i int) string) string {
	var text strings.Builder
	for i, t := range tokens {
		if i > 0 && t.start > tokens[i-1].end() {
			text.WriteByte(' ')
		}
		text.WriteString(spell(i))
	}
	return text.String()
}
