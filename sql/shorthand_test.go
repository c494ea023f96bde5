package sql_test

import (
	"strings"
	"testing"

	"github.com/dfd-sql/dfd/pgerror"
)

// In each text, ^ marks where the error must point.
func TestErrorsInShorthandsPointAtTheirText(t *testing.T) {
	const with = "WITH l (k, t) AS (VALUES (1, 2)), r AS (TABLE l) "
	for marked, code := range map[string]pgerror.Code{
		"SELECT k FROM l QUALIFY rank() OVER () = ^missing":           pgerror.UndefinedColumn,
		"SELECT k FROM l ^QUALIFY k = 1":                              pgerror.WindowingError,
		"SELECT * EXCLUDE (k, ^missing) FROM l":                       pgerror.UndefinedColumn,
		"SELECT * EXCLUDE k, ^t + count(*) FROM r, l GROUP BY ALL":    pgerror.AmbiguousColumn,
		"SELECT k, ^t + count(*) FROM l GROUP BY ALL":                 pgerror.GroupingError,
		"SELECT k FROM l ORDER BY ^ALL, k":                            pgerror.SyntaxError,
		"SELECT sum(k ^IGNORE NULLS) OVER () FROM l":                  pgerror.FeatureNotSupported,
		"SELECT FROM l ^ASOF JOIN r ON l.k = r.k":                     pgerror.SyntaxError,
		"SELECT FROM l ASOF JOIN r ON l.t >= r.t AND ^l.k < r.k":      pgerror.SyntaxError,
		"SELECT FROM (SUMMARIZE ^missing) s":                          pgerror.UndefinedTable,
		"SELECT FROM (SUMMARIZE l) s ASOF JOIN r ON count >= ^absent": pgerror.UndefinedColumn,
	} {
		text := with + marked
		_, err := bind(t.Context(), newScope(t), strings.Replace(text, "^", "", 1))
		if err == nil {
			t.Errorf("%s: no error", marked)
		} else if got := pgerror.From(err); got.Code != code || got.Offset != strings.Index(text, "^")+1 {
			t.Errorf("%s: got %s at %d (%v), want %s", marked, got.Code, got.Offset-len(with), err, code)
		}
	}
}
