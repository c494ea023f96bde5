package parse

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/pgerror"
)

// explain replaces a syntax error that comes from another dialect's habits with advice.
func (s span) explain(err error) error {
	if reach(err) == whole {
		return err
	}
	// The grammar takes these words for names, and fails a few tokens later.
	const near = 3
	failed := s.tokenAt(reach(err))
	for _, i := range []int{failed - 1, failed} {
		if name := s.at(i); name.isWord() && s.at(i+1).text == "=>" && s.at(i-1).isAny('(', ',') {
			return pgerror.From(err).WithHint("A name that is a keyword needs quotes, as in \"%s\" => value.",
				strings.ToLower(name.text))
		}
	}
	for i := max(failed-near, 0); i <= failed; i++ {
		switch t := s.at(i); {
		case t.is("pivot") && s.isPivot(i):
			return pgerror.Unsupported("PIVOT").At(t.start).WithHint("Write an aggregate for each new column: " +
				"SELECT city, sum(amount) FILTER (WHERE year = 2024) AS \"2024\" FROM sales GROUP BY ALL.")
		case t.is("unpivot") && s.isPivot(i):
			return pgerror.Unsupported("UNPIVOT").At(t.start).WithHint("Join a row for each column: " +
				"SELECT city, v.* FROM sales, LATERAL (VALUES ('jan', jan), ('feb', feb)) AS v (month, amount).")
		case t.kind == pg.Token_USING && s.at(i+1).is("sample") && i+1 >= failed:
			return pgerror.Unsupported("USING SAMPLE").At(t.start).WithHint("For a share of a table, write " +
				"FROM t TABLESAMPLE BERNOULLI (10). For a number of rows, write ORDER BY random() LIMIT 10.")
		}
	}
	return err
}

// isPivot reports whether the ith token starts a query, or a clause whose brackets hold FOR.
func (s span) isPivot(i int) bool {
	if s.at(i+1).kind == '(' && s.at(s.lastBefore(i+1, span.endsClause)+1).kind == pg.Token_FOR {
		return true
	}
	afterTable := s.partner(i+1) + 1
	return i == 0 || s.at(i-1).isAny('(', ')', pg.Token_AS) && s.at(afterTable).isAny(pg.Token_ON, pg.Token_USING, '.')
}
