package mysql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/pgerror"
)

// maxTokens bounds how deep the parser's tree can be. The parser walks it
// recursively, and an overflow of the stack would end the process.
const maxTokens = 200_000

// statement is one statement, cut where its grammar changes.
type statement struct {
	text string
	// head is in PostgreSQL's grammar, and query in MySQL's. Either may be empty.
	head, query string
	// params numbers each ? of query, by its offset.
	params map[int]int
}

// scanner cuts text into statements.
type scanner struct {
	text string
	at   int
}

var (
	queryWords = []string{"select", "with", "insert", "replace", "update", "delete", "values", "table", "("}
	// wrapperWords start the statements that can end with a query.
	wrapperWords = []string{"explain", "describe", "create", "declare", "prepare"}
	// leadWords can come just before such a query.
	leadWords = []string{"explain", "describe", "analyze", "verbose", "as", "for", ")"}
)

// more skips to the next statement, and reports whether there is one.
func (s *scanner) more() bool {
	for s.skipSpace(); strings.HasPrefix(s.text[s.at:], ";"); s.skipSpace() {
		s.at++
	}
	return s.at < len(s.text)
}

func (s *scanner) statement() (cut statement, err error) {
	start := s.at
	cut.head = s.head()
	cut.query, cut.params, err = s.query()
	cut.text = strings.TrimSpace(s.text[start:s.at])
	return cut, err
}

// head reads up to a query or to the statement's end, and turns backticks into double quotes.
func (s *scanner) head() string {
	var head strings.Builder
	first, previous, depth := "", "", 0
	for copied := s.at; ; copied = s.at {
		s.skipSpace()
		start := s.at
		token := s.token(previous == "e" && start == copied)
		word := strings.ToLower(token)
		if word == "" || word == ";" || depth == 0 && s.startsQuery(first, previous, word) {
			s.at = start
			return head.String() + when(first != "", " ")
		}
		switch {
		case word == "(":
			depth++
		case word == ")":
			depth--
		case len(word) > 1 && word[0] == '`' && word[len(word)-1] == '`':
			token = identifier(strings.ReplaceAll(word[1:len(word)-1], "``", "`"))
		}
		head.WriteString(when(start > copied, " ") + token)
		if previous = word; first == "" {
			first = word
		}
	}
}

// startsQuery reports whether word, which has just been read, is the first of a query.
func (s scanner) startsQuery(first, previous, word string) bool {
	if first == "" {
		return slices.Contains(queryWords, word)
	}
	for word == "(" {
		s.skipSpace()
		word = strings.ToLower(s.token(true))
	}
	return slices.Contains(wrapperWords, first) && slices.Contains(leadWords, previous) && slices.Contains(queryWords, word) &&
		(previous != ")" || first == "explain")
}

// query reads the rest of a statement. It numbers the parameters, and writes $1 as ?.
func (s *scanner) query() (string, map[int]int, error) {
	var query strings.Builder
	params := map[int]int{}
	// A tree is no deeper than the tokens outside brackets and in the longest pair of them.
	var depth, outside, inside int
	for copied := s.at; ; copied = s.at {
		s.skipSpace()
		query.WriteString(s.text[copied:s.at])
		token := s.token(true)
		switch number, err := strconv.ParseUint(strings.TrimPrefix(token, "$"), 10, 31); {
		case token == "" || token == ";":
			s.at -= len(token)
			return query.String(), params, nil
		case token == "?":
			params[query.Len()] = len(params) + 1
		case token[0] == '$' && err == nil:
			params[query.Len()], token = int(number), "?"
		case token == "(":
			depth++
		case token == ")":
			depth--
		}
		if depth <= 0 {
			outside, inside = outside+countUnlessComma(token), 0
		} else {
			inside += countUnlessComma(token)
		}
		if outside+inside > maxTokens {
			return "", nil, pgerror.New(pgerror.StatementTooComplex, "statement is too long for the MySQL dialect")
		}
		query.WriteString(token)
	}
}

func countUnlessComma(token string) int {
	if token == "," {
		return 0
	}
	return 1
}

// skipSpace skips blanks and comments, but not those whose contents the parser reads.
func (s *scanner) skipSpace() {
	for {
		s.at = len(s.text) - len(strings.TrimLeft(s.text[s.at:], " \t\n\r\f\v"))
		rest := s.text[s.at:]
		switch {
		case strings.HasPrefix(rest, "#"), rest == "--", strings.HasPrefix(rest, "--") && strings.ContainsAny(rest[2:3], " \t\n\r\f\v"):
			_, rest, _ = strings.Cut(rest, "\n")
		case strings.HasPrefix(rest, "/*") && !strings.HasPrefix(rest, "/*!") && !strings.HasPrefix(rest, "/*T!"):
			var closed bool
			if _, rest, closed = strings.Cut(rest[2:], "*/"); !closed {
				return
			}
		default:
			return
		}
		s.at = len(s.text) - len(rest)
	}
}

// token reads a word, something in quotes or one other byte. escapes says that a backslash escapes a quote.
func (s *scanner) token(escapes bool) string {
	start := s.at
	if start == len(s.text) {
		return ""
	}
	s.at++
	switch first := s.text[start]; {
	case first == '\'' || first == '"' || first == '`':
		s.closeQuote(first, escapes && first != '`')
	case isWordByte(first):
		for s.at < len(s.text) && isWordByte(s.text[s.at]) {
			s.at++
		}
	case strings.HasPrefix(s.text[start:], "/*") && !strings.Contains(s.text[start+2:], "*/"):
		s.at = len(s.text)
	}
	return s.text[start:s.at]
}

func (s *scanner) closeQuote(quote byte, escapes bool) {
	for s.at < len(s.text) {
		c := s.text[s.at]
		s.at++
		switch {
		case s.at == len(s.text):
		case c == '\\' && escapes, c == quote && s.text[s.at] == quote:
			s.at++
		case c == quote:
			return
		}
	}
}

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}
