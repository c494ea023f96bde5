package parse

import (
	"errors"
	"math"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/pgerror"
)

// The kinds that a word is promoted to where it starts a shorthand.
const (
	keywordAll pg.Token = 1<<16 + iota
	keywordAsOf
	keywordExclude
	keywordIgnore
	keywordRespect
	keywordQualify
	keywordSummarize
)

// Each trial of a word parses its whole statement again, so their number and their bytes are bounded.
const (
	maxTrials     = 250
	maxTrialBytes = 32 << 20
)

// parseAfter parses s as the rest of a statement that starts with prefix. It
// takes as few words for keywords as it must. ASOF before JOIN always is one.
// If the grammar refuses the statement, so are those whose neighbours show it.
// That leaves QUALIFY and SUMMARIZE, which can stand wherever a name can.
func (s span) parseAfter(prefix string) (*pg.Node, error) {
	s.promote(span.asOfKeyword)
	node, err := s.parseRewritten(prefix)
	if reach(err) < whole && s.promote(span.evidentKeyword) {
		node, err = s.parseRewritten(prefix)
	}
	// The grammar judges those two: the word that gets it furthest past its error is a keyword.
	trials := min(maxTrials, maxTrialBytes/(len(s.String())+1)+1)
	for reach(err) < whole {
		best := -1
		for _, i := range s.suspects(reach(err)) {
			if trials--; trials < 0 {
				return nil, pgerror.New(pgerror.StatementTooComplex,
					"statement has too many uses of QUALIFY and SUMMARIZE for its length").At(s.at(i).start)
			}
			name := s.tokens[i].kind
			s.tokens[i].kind = s.at(i).possibleKeyword()
			if tried, triedErr := s.parseRewritten(prefix); reach(triedErr) > reach(err) {
				best, node, err = i, tried, triedErr
			}
			s.tokens[i].kind = name
		}
		if best < 0 {
			break
		}
		s.tokens[best].kind = s.at(best).possibleKeyword()
	}
	return node, err
}

// whole is the reach of a parse that met no syntax error.
const whole = math.MaxInt

// reach returns the byte at which the grammar gave up.
func reach(err error) int {
	if failure, ok := errors.AsType[*pgerror.Error](err); ok && failure.Code == pgerror.SyntaxError {
		return failure.Offset - 1
	}
	return whole
}

// promote changes the kind of each token for which keyword has one, and reports whether there was any.
func (s span) promote(keyword func(s span, i int) (pg.Token, bool)) (changed bool) {
	for i := range s.tokens {
		if kind, ok := keyword(s, i); ok {
			s.tokens[i].kind, changed = kind, true
		}
	}
	return changed
}

// possibleKeyword returns what t would be if it were not a name.
func (t token) possibleKeyword() pg.Token {
	switch {
	case t.is(Qualify):
		return keywordQualify
	case t.is(Summarize):
		return keywordSummarize
	}
	return t.kind
}

// suspects returns the last few words up to an error that could be keywords, in order.
func (s span) suspects(offset int) (positions []int) {
	const few = 3
	for i := s.tokenAt(offset+1) - 1; i >= 0 && len(positions) < few; i-- {
		if t := s.at(i); t.possibleKeyword() != t.kind {
			positions = append(positions, i)
		}
	}
	slices.Reverse(positions)
	return positions
}

// hasAsOfJoin reports whether text holds the one shorthand that PostgreSQL's grammar may accept, as an alias.
func hasAsOfJoin(text string) bool {
	if !mentions(text, AsOfJoin) {
		return false
	}
	tokens, _ := scan(text)
	return span{text, tokens, len(text)}.promote(span.asOfKeyword)
}

// beforeNames lists the words that a table or an operand must follow.
var beforeNames = []pg.Token{
	pg.Token_AS, pg.Token_FROM, pg.Token_JOIN, pg.Token_USING, pg.Token_ONLY, pg.Token_ON,
	pg.Token_AND, pg.Token_OR, pg.Token_NOT, pg.Token_LIKE, pg.Token_ILIKE, pg.Token_TO, pg.Token_COLLATE,
	pg.Token_Op, pg.Token_LESS_EQUALS, pg.Token_GREATER_EQUALS, pg.Token_NOT_EQUALS, pg.Token_TYPECAST,
	'.', ',', '(', '=', '<', '>', '+', '-', '*', '/', '%', '^',
}

// nameIsDue reports whether the tokens before the ith leave a join or an expression unfinished.
func (s span) nameIsDue(i int) bool {
	switch last := s.at(i - 1); {
	case s.at(i-2).kind == '.': // Any word can be a field.
		return false
	case last.kind == pg.Token_ZONE:
		return s.at(i-3).kind == pg.Token_AT && s.at(i-2).kind == pg.Token_TIME
	case last.kind == pg.Token_ESCAPE: // It is not reserved, and so may be the name itself.
		return !s.at(i - 2).isAny(beforeNames...)
	case last.kind == ')':
		return s.at(s.partner(i-1)-1).kind == pg.Token_OPERATOR
	default:
		return last.isAny(beforeNames...)
	}
}

// asOfKeyword recognises ASOF between a table and JOIN.
func (s span) asOfKeyword(i int) (pg.Token, bool) {
	if !s.at(i).is(AsOfJoin) || s.nameIsDue(i) {
		return 0, false
	}
	next := i + 1
	for s.at(next).isAny(pg.Token_INNER_P, pg.Token_LEFT, pg.Token_RIGHT, pg.Token_FULL, pg.Token_OUTER_P) {
		next++
	}
	return keywordAsOf, s.at(next).kind == pg.Token_JOIN
}

// evidentKeyword recognises the shorthands that the tokens around them give away.
func (s span) evidentKeyword(i int) (pg.Token, bool) {
	switch t, next := s.at(i), s.at(i+1); {
	case t.kind == pg.Token_ALL && s.at(i-1).kind == pg.Token_BY:
		// PostgreSQL's own GROUP BY ALL has a list after it.
		return keywordAll, s.at(i-2).kind == pg.Token_ORDER || s.endsClause(i+1) || next.is(Qualify)
	case t.kind == pg.Token_EXCLUDE:
		return keywordExclude, s.isStar(i-1) && !s.endsClause(i+1) && !next.isAny(',', pg.Token_FROM, pg.Token_INTO)
	case next.kind == pg.Token_NULLS_P && t.is("ignore"):
		return keywordIgnore, s.precedesOver(i)
	case next.kind == pg.Token_NULLS_P && t.is("respect"):
		return keywordRespect, s.precedesOver(i)
	}
	return 0, false
}

// isStar reports whether the ith token stands for columns, and not for a product.
func (s span) isStar(i int) bool {
	if s.at(i).kind != '*' {
		return false
	}
	if s.at(i-1).kind == ')' {
		open := s.partner(i - 1)
		return s.at(open-2).kind == pg.Token_DISTINCT && s.at(open-1).kind == pg.Token_ON
	}
	return s.at(i-1).isAny(pg.Token_SELECT, pg.Token_DISTINCT, pg.Token_ALL, pg.Token_RETURNING, ',', '.')
}

// precedesOver reports whether the two words from the ith on end the arguments of a window function, or follow them.
func (s span) precedesOver(i int) bool {
	if s.at(i+2).kind == ')' {
		return s.at(i+3).kind == pg.Token_OVER
	}
	return s.at(i-1).kind == ')' && s.at(i+2).kind == pg.Token_OVER
}
