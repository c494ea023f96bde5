package parse

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// withShorthands takes the library's text of a statement, and turns the calls that stand for shorthands back into them.
func withShorthands(standard string) (string, error) {
	if !mentions(standard, Schema+".", AsOfJoin) {
		return standard, nil
	}
	tokens, err := scan(standard)
	if err != nil {
		return "", err
	}
	s := span{standard, tokens, len(standard)}
	quotes := s.quotes()
	var shorthands []splice
	for i, t := range tokens {
		if t.is(Schema) && s.at(i+1).kind == '.' && s.at(i+3).kind == '(' {
			shorthands = append(shorthands, s.respell(i)...)
		}
	}
	// A name beside a shorthand can make it read as something else. The calls always mean what they did.
	if len(shorthands) > 0 {
		if text := spliced(standard, slices.Concat(quotes, shorthands)); means(text, standard) {
			return text, nil
		}
	}
	return spliced(standard, quotes), nil
}

// QuoteNames takes text that [Deparse] wrote before there were shorthands, and quotes the names that now need it.
func QuoteNames(text string) string {
	if !mentions(text, AsOfJoin) {
		return text
	}
	tokens, _ := scan(text) // Parsing will report an error.
	return spliced(text, span{text, tokens, len(text)}.quotes())
}

// quotes returns what keeps each alias asof in the library's text from being read as the keyword.
func (s span) quotes() (quotes []splice) {
	for i, t := range s.tokens {
		if _, ok := s.asOfKeyword(i); ok {
			quotes = append(quotes, s.splice(i, i, `"`+t.text+`"`))
		}
	}
	return quotes
}

// respell returns what undoes the rewriting of a shorthand, if the call at the ith token stands for one.
func (s span) respell(i int) []splice {
	switch name, end := s.at(i+2), s.partner(i+3); {
	case name.is(AllColumns):
		return []splice{s.splice(i, i+4, "ALL")}
	case name.is(AsOfJoin):
		return []splice{s.splice(i-2, i+4, "ASOF")}
	case name.is(Exclude):
		return []splice{s.splice(i-1, i+2, " EXCLUDE ")}
	case name.is(IgnoreNulls):
		return []splice{s.splice(i-1, i+4, " IGNORE NULLS")}
	case name.is(Qualify):
		keyword := "QUALIFY "
		if s.at(i-6).kind != pg.Token_WINDOW {
			keyword = " " + keyword
		}
		return []splice{s.splice(i-6, i+3, keyword), s.splice(end, end+1, "")}
	case name.is(Summarize) && s.at(i-2).kind == '*' && s.endsQuery(end+1):
		return []splice{s.splice(i-3, i+4, "SUMMARIZE "), s.splice(end-1, end, "")}
	}
	return nil
}

// splice is text to put in the place of some bytes.
type splice struct {
	start, end int
	text       string
}

func (s span) splice(first, last int, text string) splice {
	return splice{s.at(first).start, s.at(last).end(), text}
}

func spliced(source string, splices []splice) string {
	slices.SortFunc(splices, func(a, b splice) int { return cmp.Compare(a.start, b.start) })
	r := &rewrite{source: source}
	for _, s := range splices {
		if r.copied <= s.start && s.start <= s.end {
			r.replace(s.start, s.end, s.text)
		}
	}
	r.copyTo(len(source))
	return r.text.String()
}

// means reports whether text parses to the statement that the library writes as standard.
func means(text, standard string) bool {
	statements, err := Statements(text)
	if err != nil || len(statements) != 1 || statements[0].Node == nil {
		return false
	}
	again, err := deparseStandard(statements[0].Node)
	return err == nil && again == standard
}
