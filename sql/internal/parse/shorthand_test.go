package parse

import (
	"strings"
	"testing"

	"github.com/dfd-sql/dfd/pgerror"
)

func TestShorthandsAreWrittenAsTheyWereRead(t *testing.T) {
	for _, text := range []string{
		"SELECT a, count(*) FROM t GROUP BY ALL ORDER BY ALL DESC NULLS LAST",
		"SELECT a FROM t GROUP BY ALL QUALIFY rank() OVER () = 1",
		"SELECT * EXCLUDE (a, t.b), u.* EXCLUDE (c) FROM t, u",
		"SELECT DISTINCT ON (a) * EXCLUDE (a) FROM t",
		"DELETE FROM t RETURNING * EXCLUDE (a)",
		"SELECT lag(a, 2 IGNORE NULLS) OVER () FROM t",
		"SELECT a FROM t QUALIFY a = 1 OR t.\"order\" ORDER BY a LIMIT 1",
		"SELECT a FROM t WHERE b WINDOW w AS (ORDER BY a) QUALIFY rank() OVER w = 1",
		"SELECT a FROM t QUALIFY NOT b UNION SELECT a FROM u x QUALIFY a IN (SELECT b FROM v QUALIFY c)",
		"SELECT qualify FROM qualify qualify QUALIFY qualify > 1",
		"SELECT * FROM t QUALIFY qualify > 1",
		"SELECT * FROM t QUALIFY \"left\"(a, 1) = 'x'",
		"INSERT INTO u SELECT a FROM t QUALIFY b ON CONFLICT DO NOTHING",
		"CREATE VIEW v AS SELECT a FROM t QUALIFY b WITH CHECK OPTION",
		"SELECT * FROM l ASOF JOIN r USING (t) ASOF LEFT JOIN s ON l.t >= s.t JOIN u ON true",
		"SELECT * FROM l \"asof\" JOIN r USING (t)",
		"SELECT * FROM asof ASOF JOIN r USING (t)",
		"SUMMARIZE SELECT * FROM summarize",
		"WITH s AS (SUMMARIZE SELECT a FROM t GROUP BY ALL) SELECT * FROM s, (SUMMARIZE VALUES (1)) v",
	} {
		if got := deparsed(t, one(t, text).Node); got != text {
			t.Errorf("\n got %s\nwant %s", got, text)
		}
	}
}

func TestOtherSpellingsOfShorthands(t *testing.T) {
	for text, want := range map[string]string{
		"select * exclude t.a from t":                   "SELECT * EXCLUDE (t.a) FROM t",
		"select*exclude(a,)from t":                      "SELECT * EXCLUDE (a) FROM t",
		"select lag(a) ignore nulls over w":             "SELECT lag(a IGNORE NULLS) OVER w",
		"select lag(a respect nulls) over w":            "SELECT lag(a) OVER w",
		"select from t qualify (a) = 1 -- comment":      "SELECT FROM t QUALIFY a = 1",
		"select from l asof left outer join r using(t)": "SELECT FROM l ASOF LEFT JOIN r USING (t)",
		"select from l as asof join r using (t)":        "SELECT FROM l \"asof\" JOIN r USING (t)",
		"select from escape asof join r using (t)":      "SELECT FROM escape ASOF JOIN r USING (t)",
		"select from l zone asof join r using (t)":      "SELECT FROM l zone ASOF JOIN r USING (t)",
		"summarize s.t":                                 "SUMMARIZE SELECT * FROM s.t",
		"summarize 'a.csv'":                             "SUMMARIZE SELECT * FROM dfd.read_path('a.csv')",
		"explain summarize (select 1)":                  "EXPLAIN SUMMARIZE SELECT 1",
		"select from l asof join 'b' using (t)":         "SELECT FROM l ASOF JOIN dfd.read_path('b') USING (t)",
		// As a shorthand, this condition would be PostgreSQL's call of a function.
		"select group by all window qualify as (partition by dfd.qualify((a + 1) > 2))": "SELECT GROUP BY " +
			"dfd.all_columns() WINDOW qualify AS (PARTITION BY dfd.qualify((a + 1) > 2))",
	} {
		if got := deparsed(t, one(t, text).Node); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

// Each statement is tried alone, after one that the grammar refuses, and inside one that has a QUALIFY.
func TestPostgreSQLKeepsItsNames(t *testing.T) {
	for _, text := range []string{
		"select qualify, a qualify, summarize s, ignore nulls, t.* exclude, a * exclude(b) from t qualify(a, b)",
		"select a from qualify q, summarize s, (summarize x join y on true) where qualify - 1 > summarize",
		"select a from t group by all a, b order by ignore nulls first",
		"select a from t group by all (a)",
		"select asof from asof join r on a = asof join s.asof join u as asof left join v on true on true on true",
		"select from t asof cross join u",
		"select from t join u on a < b at time zone asof join v on a similar to asof join w on true",
		"select from t join u on a like b escape asof join v on a operator(s.=) asof left join w on true",
		"select from t join u on a < b collate asof join v on true",
		"select from t window qualify as (partition by qualify(a))",
	} {
		raws, err := standard(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		want := deparsed(t, raws[0].Stmt)
		for _, before := range []string{"", "describe t; "} {
			statements, err := Statements(before + text)
			if err != nil {
				t.Fatalf("%s: %v", text, err)
			}
			if got := deparsed(t, statements[len(statements)-1].Node); got != want {
				t.Errorf("\n got %s\nwant %s", got, want)
			}
		}
		outer := one(t, "select from ("+text+") x qualify c").Node.GetSelectStmt()
		if got := deparsed(t, outer.FromClause[0].GetRangeSubselect().Subquery); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

// In each text, ^ marks where the error must point.
func TestErrorsInShorthands(t *testing.T) {
	for marked, message := range map[string]string{
		"select a from t where b qualify^":               "syntax error at end of input",
		"select a from t where b qualify a =^; select 1": `syntax error at or near ";"`,
		"select a from t qualify a = ^order by 1":        `syntax error at or near "order"`,
		"select a from t qualify a = 1 ^where b":         `syntax error at or near "where"`,
		"select a from t order by a ^qualify b":          `syntax error at or near "qualify"`,
		"select qualify from t x ^y":                     `syntax error at or near "y"`,
		"select a from t group by all^, b":               `syntax error at or near ","`,
		"select * exclude (a ^b) from t":                 `syntax error at or near "b"`,
		"select from l natural ^asof join r":             `syntax error at or near "asof"`,
		"select from l asof join r^":                     "syntax error at end of input",
		"select sum(a ^ignore nulls)":                    `syntax error at or near "ignore"`,
		"summarize^":                                     "syntax error at end of input",
		"summarize ^1":                                   `syntax error at or near "1"`,
		"^pivot t on a using sum(b)":                     "PIVOT is not supported",
		"select * from (^pivot t on a)":                  "PIVOT is not supported",
		"select * from t ^pivot (sum(b) for a in (1))":   "PIVOT is not supported",
		"select * from t ^unpivot (b for a in (c, d))":   "UNPIVOT is not supported",
		"select * from t ^using sample 10%":              "USING SAMPLE is not supported",
		"select pivot from t x ^y":                       `syntax error at or near "y"`,
	} {
		_, err := Statements(strings.Replace(marked, "^", "", 1))
		if err == nil {
			t.Errorf("%s: no error", marked)
		} else if got := pgerror.From(err); got.Message != message || got.Offset != strings.Index(marked, "^")+1 {
			t.Errorf("%s: got %q at %d", marked, got.Message, got.Offset)
		}
	}
}

func TestTrialsAreBounded(t *testing.T) {
	text := "select " + strings.Repeat("(select 1 qualify a), ", maxTrials+1) + "1"
	if _, err := Statements(text); pgerror.CodeOf(err) != pgerror.StatementTooComplex {
		t.Errorf("got %v", err)
	}
}
