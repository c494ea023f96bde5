package regex

import (
	"strings"
	"unicode/utf8"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func similarFuncs() []*function.Func {
	text := types.Text
	return []*function.Func{
		{Name: "similar_to_escape", Args: params(text, text), Defaults: []string{`\`}, Result: text, Row: similarToEscape,
			Doc: "Rewrites a SIMILAR TO pattern as a regular expression."},
		scalar(function.Func{Name: "substring", Args: params(text, text, text), Result: text}, similarSubstring),
	}
}

func similarSubstring(p *patterns, args []types.Value) (types.Value, error) {
	pattern, err := similarToEscape(nil, args[1:])
	if err != nil {
		return types.Null, err
	}
	return substring(p, []types.Value{args[0], pattern})
}

func similarToEscape(_ *function.Call, args []types.Value) (types.Value, error) {
	escape, size := utf8.DecodeRuneInString(args[1].S)
	if size < len(args[1].S) {
		return types.Null, pgerror.New(pgerror.InvalidEscapeSequence, "invalid escape string").
			WithHint("Escape string must be empty or one character.")
	}
	// Escaped double quotes mark off the part that substring returns. What comes
	// before it must match as little as it can.
	separators := []string{"){1,1}?(", "){1,1}(?:"}
	var class bracketState
	b, escaped := []byte("^(?:"), false
	for _, c := range args[0].S {
		wasEscaped := escaped
		switch escaped = !escaped && size > 0 && c == escape; {
		case escaped:
		case wasEscaped && c == '"' && class.depth == 0:
			if len(separators) == 0 {
				return types.Null, pgerror.New(pgerror.InvalidUseOfEscapeCharacter,
					"SQL regular expression may not contain more than two escape-double-quote separators")
			}
			b, separators = append(b, separators[0]...), separators[1:]
		case wasEscaped || c == '\\':
			b, class.hasMember = utf8.AppendRune(append(b, '\\'), c), true
		case class.depth > 0 || c == '[':
			b = utf8.AppendRune(b, c)
			class.read(c)
		default:
			b = append(b, similarToken(c)...)
		}
	}
	b = append(b, ")$"...)
	return types.BytesValue(b), types.CheckSize(len(b))
}

// similarToken translates one character outside brackets.
func similarToken(c rune) string {
	switch {
	case c == '%':
		return ".*"
	case c == '_':
		return "."
	case c == '(':
		return "(?:"
	case strings.ContainsRune(".^$", c):
		return `\` + string(c)
	}
	return string(c)
}

// bracketState follows a bracket expression, to find the ] that ends it.
type bracketState struct {
	depth              int
	negated, hasMember bool
}

func (s *bracketState) read(c rune) {
	switch {
	case s.depth == 0:
		*s = bracketState{depth: 1}
	case c == ']' && s.hasMember:
		s.depth--
	case c == '^' && !s.negated && !s.hasMember:
		s.negated = true
	case c == '[':
		s.depth, s.hasMember = s.depth+1, true
	default:
		s.hasMember = true
	}
}
