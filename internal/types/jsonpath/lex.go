package jsonpath

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/pgerror"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	symbolToken
	wordToken
	stringToken
	numberToken
	variableToken
)

type token struct {
	kind tokenKind
	text string
}

const (
	blanks = " \t\n\r\f"
	// delimiters end a word.
	delimiters = `?%$.[]{}()|&!=<>@#,*:-+/"` + blanks
)

var (
	numberSyntax = regexp.MustCompile(`^(0[xX][[:xdigit:]](_?[[:xdigit:]])*|0[oO][0-7](_?[0-7])*|0[bB][01](_?[01])*|` +
		`((0|[1-9](_?\d)*)(\.(\d(_?\d)*)?)?|\.\d(_?\d)*)([eE][-+]?\d(_?\d)*)?)`)
	codeEscapeSyntax = regexp.MustCompile(`^\\(?:x([[:xdigit:]]{2})|u([[:xdigit:]]{4})|u\{([[:xdigit:]]{1,6})\})`)
)

// lexer holds one token of lookahead. Its first error sticks, and ends the input.
type lexer struct {
	token
	rest string
	err  error
}

func (l *lexer) failWith(err error) {
	if l.err == nil {
		l.err = err
	}
	l.token, l.rest = token{}, ""
}

func (l *lexer) fail(reason string) {
	l.failWith(pgerror.New(pgerror.SyntaxError, "%s at or near \"%s\" of jsonpath input", reason, l.text))
}

func (l *lexer) atWord() bool { return l.rest != "" && strings.IndexByte(delimiters, l.rest[0]) < 0 }

func (l *lexer) skip(prefix string) (ok bool) {
	l.rest, ok = strings.CutPrefix(l.rest, prefix)
	return ok
}

// advance reads the next token.
func (l *lexer) advance() {
	for l.rest = strings.TrimLeft(l.rest, blanks); l.skip("/*"); l.rest = strings.TrimLeft(l.rest, blanks) {
		var closed bool
		_, l.rest, closed = strings.Cut(l.rest, "*/")
		if !closed {
			l.fail("unexpected end of comment")
		}
	}
	switch number := numberSyntax.FindString(l.rest); {
	case l.rest == "":
		l.token = token{}
	case number != "":
		l.readNumber(number)
	case l.skip(`"`):
		l.readText(stringToken, true)
	case l.skip(`$"`):
		l.readText(variableToken, true)
	case l.skip("$"):
		l.token = (token{symbolToken, "$"})
		if l.atWord() {
			l.readText(variableToken, false)
		}
	case l.atWord():
		l.readText(wordToken, false)
	default:
		size := 1
		for _, pair := range [...]string{"&&", "||", "**", "==", "!=", "<>", "<=", ">="} {
			if strings.HasPrefix(l.rest, pair) {
				size = 2
			}
		}
		l.token, l.rest = token{symbolToken, strings.Replace(l.rest[:size], "<>", "!=", 1)}, l.rest[size:]
	}
}

func (l *lexer) readNumber(text string) {
	d, err := decimal.Parse(text)
	l.token = token{numberToken, d.String()}
	l.rest = l.rest[len(text):]
	if l.atWord() {
		l.fail("trailing junk after numeric literal")
	} else if err != nil {
		l.failWith(err)
	}
}

func (l *lexer) readText(kind tokenKind, quoted bool) {
	var text []byte
	for quoted && !l.skip(`"`) || !quoted && l.atWord() {
		switch {
		case l.rest == "" || l.rest == `\`:
			l.fail("unterminated string")
			return
		case strings.HasPrefix(l.rest, `\u`) || strings.HasPrefix(l.rest, `\x`):
			text = append(text, string(l.readCharacter())...)
		case l.skip(`\`) && strings.IndexByte("bfnrtv", l.rest[0]) >= 0:
			text, l.rest = append(text, "\b\f\n\r\t\v"[strings.IndexByte("bfnrtv", l.rest[0])]), l.rest[1:]
		default:
			text, l.rest = append(text, l.rest[0]), l.rest[1:]
		}
	}
	if l.err == nil {
		l.token = token{kind, string(text)}
	}
}

// readCharacter reads an escape that gives a code point, or two that are surrogates.
func (l *lexer) readCharacter() rune {
	c := l.readCode()
	if utf16.IsSurrogate(c) {
		var low rune
		if strings.HasPrefix(l.rest, `\u`) {
			low = l.readCode()
		}
		c = utf16.DecodeRune(c, low)
		if c == '\uFFFD' {
			l.failWith(pgerror.New(pgerror.InvalidTextRepresentation,
				"invalid Unicode surrogate pair in jsonpath input"))
		}
	}
	if c == 0 {
		l.failWith(pgerror.New(pgerror.UntranslatableCharacter, "unsupported Unicode escape sequence"))
	}
	return c
}

func (l *lexer) readCode() rune {
	match := codeEscapeSyntax.FindStringSubmatch(l.rest)
	if match != nil {
		l.rest = l.rest[len(match[0]):]
		if n, err := strconv.ParseUint(strings.Join(match[1:], ""), 16, 32); err == nil && n <= '\U0010FFFF' {
			return rune(n)
		}
	}
	l.fail("invalid escape sequence")
	return 0
}
