package parse

import (
	"slices"
	"sort"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/dfd-sql/dfd/pgerror"
)

// token is a word, literal or symbol. The kind of a single character is its code.
type token struct {
	kind  pg.Token
	start int
	text  string
	// toPartner is how many tokens on, or back, the other one of a pair of round brackets is.
	toPartner int
}

func (t token) end() int { return t.start + len(t.text) }

// is reports whether t is the given word, in any letter case and not quoted.
func (t token) is(word string) bool { return strings.EqualFold(t.text, word) }

func (t token) isAny(kinds ...pg.Token) bool { return slices.Contains(kinds, t.kind) }

func (t token) isString() bool { return t.kind == pg.Token_SCONST }

func (t token) syntaxError() *pgerror.Error {
	if t.text == "" {
		return pgerror.New(pgerror.SyntaxError, "syntax error at end of input").At(t.start)
	}
	return pgerror.New(pgerror.SyntaxError, "syntax error at or near \"%s\"", t.text).At(t.start)
}

// scan returns the tokens of text, without its comments.
func scan(text string) ([]token, error) {
	encoded, err := scanTokens(text)
	if err != nil {
		return nil, grammarError(text, err)
	}
	var result pg.ScanResult
	if err := proto.Unmarshal(encoded, &result); err != nil {
		return nil, err
	}
	tokens := make([]token, 0, len(result.Tokens))
	for _, t := range result.Tokens {
		if t.Token != pg.Token_SQL_COMMENT && t.Token != pg.Token_C_COMMENT {
			end := min(max(int(t.End), int(t.Start)), len(text))
			tokens = append(tokens, token{kind: t.Token, start: int(t.Start), text: text[t.Start:end]})
		}
	}
	pairBrackets(tokens)
	return tokens, nil
}

func pairBrackets(tokens []token) {
	var open []int
	for i, t := range tokens {
		switch last := len(open) - 1; {
		case t.kind == '(':
			open = append(open, i)
		case t.kind == ')' && last >= 0:
			tokens[open[last]].toPartner, tokens[i].toPartner = i-open[last], open[last]-i
			open = open[:last]
		}
	}
}

// span is a run of tokens in a text. It ends at the byte end.
type span struct {
	text   string
	tokens []token
	end    int
}

// at returns the ith token, or an empty one at the end if there is none.
func (s span) at(i int) token {
	if i < 0 || i >= len(s.tokens) {
		return token{start: s.end}
	}
	return s.tokens[i]
}

// tokenAt returns the position of the first token that starts at a byte of the text, or after it.
func (s span) tokenAt(offset int) int {
	return sort.Search(len(s.tokens), func(i int) bool { return s.tokens[i].start >= offset })
}

// partner returns the position of the bracket that pairs with the ith token, or i if there is none.
func (s span) partner(i int) int { return i + s.at(i).toPartner }

// slice returns the tokens from i up to j.
func (s span) slice(i, j int) span { return span{s.text, s.tokens[i:j], s.at(j).start} }

// from returns the tokens from i on.
func (s span) from(i int) span { return s.slice(i, len(s.tokens)) }

func (s span) String() string { return strings.TrimSpace(s.text[s.at(0).start:s.end]) }

// statements cuts s at its semicolons, and drops the empty pieces.
func (s span) statements() []span {
	var pieces []span
	first, depth := 0, 0
	for i := 0; i <= len(s.tokens); i++ {
		switch kind := s.at(i).kind; {
		case kind == '(':
			depth++
		case kind == ')':
			depth--
		case i == len(s.tokens) || kind == ';' && depth <= 0:
			if i > first {
				pieces = append(pieces, s.slice(first, i))
			}
			first = i + 1
		}
	}
	return pieces
}

// mentions reports whether text holds one of some words, in any letter case. It
// runs for every statement, and is much quicker than a scan or a regular expression.
func mentions(text string, words ...string) bool {
	for i := range len(text) {
		for _, word := range words {
			if text[i]|0x20 == word[0] && len(text)-i >= len(word) && strings.EqualFold(text[i:i+len(word)], word) {
				return true
			}
		}
	}
	return false
}
