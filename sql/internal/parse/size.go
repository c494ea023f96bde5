package parse

import (
	"strings"

	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// maxText bounds the bytes of the statements that arrive together, each of
	// which is copied several times on its way through the grammar.
	maxText = 64 << 20
	// maxTokens bounds their trees, which take a few hundred bytes for each token.
	maxTokens = 2_500_000
	// maxSymbols bounds a run of operator characters, which the grammar's scanner
	// reads again for each token or comment in it.
	maxSymbols = 1000
)

const symbols = "+-*/<>=~!@#%^&|`?"

// checkSize refuses text that would cost too much even to scan. Only cost
// depends on its reading, so it knows no more of SQL than where strings and
// comments end.
func checkSize(text string) error {
	if len(text) > maxText {
		return pgerror.New(pgerror.ProgramLimitExceeded, "statement is longer than the limit of %d MB", maxText>>20).
			WithHint("Pass large values as parameters, or load them with COPY.")
	}
	tokens, brackets := 0, 0
	for rest := text; rest != ""; tokens++ {
		size := 1
		switch c := rest[0]; {
		case c <= ' ':
			tokens--
		case c == '(':
			brackets++
		case c == ')':
			brackets--
		case c == '\'' || c == '"':
			size = through(rest, rest[:1])
		case c|' ' == 'e' && strings.HasPrefix(rest[1:], "'"):
			size = escapedString(rest)
		case c == '$':
			size = dollarQuoted(rest)
		case isWordByte(c):
			size = word(rest)
		case strings.HasPrefix(rest, "--"):
			size = through(rest, "\n")
		case isLongRun(rest):
			return errLongRun()
		case strings.HasPrefix(rest, "/*"):
			if size = comment(rest); size < 0 {
				return errLongRun()
			}
		}
		switch rest = rest[size:]; {
		case brackets > maxDepth:
			return errTooDeep()
		case tokens >= maxTokens:
			return pgerror.New(pgerror.ProgramLimitExceeded, "statement has more than the limit of %d tokens", maxTokens).
				WithHint("Pass long lists as arrays, or load them with COPY.")
		}
	}
	return nil
}

func isWordByte(c byte) bool {
	return c >= 0x80 || c == '_' || '0' <= c && c <= '9' || 'a' <= c|' ' && c|' ' <= 'z'
}

func isLongRun(text string) bool {
	for i := range min(len(text), maxSymbols+1) {
		if strings.IndexByte(symbols, text[i]) < 0 {
			return false
		}
	}
	return len(text) > maxSymbols
}

func errLongRun() error {
	return pgerror.New(pgerror.ProgramLimitExceeded, "statement has more than the limit of %d operator characters in a row", maxSymbols)
}

// Each of what follows returns the size of the token that text starts with.

func word(text string) (size int) {
	for size < len(text) && (isWordByte(text[size]) || text[size] == '$') {
		size++
	}
	return size
}

// through takes what opens with as many bytes as closer has, and ends with closer.
func through(text, closer string) int {
	if i := strings.Index(text[len(closer):], closer); i >= 0 {
		return i + 2*len(closer)
	}
	return len(text)
}

func escapedString(text string) int {
	for i := len("e'"); i < len(text); i++ {
		if text[i] == '\\' || strings.HasPrefix(text[i:], "''") {
			i++
		} else if text[i] == '\'' {
			return i + 1
		}
	}
	return len(text)
}

// dollarQuoted also takes a parameter.
func dollarQuoted(text string) int {
	size := 1
	for size < len(text) && isWordByte(text[size]) {
		size++
	}
	if size < len(text) && text[size] == '$' {
		return through(text, text[:size+1])
	}
	return size
}

// comment returns -1 if a comment within starts a long run.
func comment(text string) int {
	for i, depth := 2, 1; i < len(text); i++ {
		switch rest := text[i:]; {
		case strings.HasPrefix(rest, "/*") && isLongRun(rest):
			return -1
		case strings.HasPrefix(rest, "/*"):
			depth, i = depth+1, i+1
		case strings.HasPrefix(rest, "*/"):
			if depth, i = depth-1, i+1; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}
