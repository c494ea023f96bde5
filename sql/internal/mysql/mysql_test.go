package mysql

import (
	"slices"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql/internal/parse"
)

// What the translations mean is tested in sqllogictest/testdata/mysql.

func deparsed(t *testing.T, text string) (found []string) {
	t.Helper()
	statements, err := Statements(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	for _, statement := range statements {
		sql, err := parse.Deparse(statement.Node)
		if err != nil {
			t.Fatal(err)
		}
		found = append(found, sql)
	}
	return found
}

func TestStatementsAreCutWhereTheGrammarChanges(t *testing.T) {
	for text, want := range map[string][]string{
		" ; -- nothing\n # at all":                               nil,
		`SELECT a FROM t WHERE b = ';\';' /* ; */; SET x = 'y\'`: {"SELECT a FROM t WHERE b = ';'';'", `SET x TO "y\"`},
		"SELECT a FROM t WHERE b = ? LIMIT ?, ?":                 {"SELECT a FROM t WHERE b = $1 LIMIT $3 OFFSET $2"},
		"SELECT a FROM t WHERE b = $2 AND c = '$1' LIMIT $1":     {"SELECT a FROM t WHERE b = $2 AND c = '$1' LIMIT $1"},
		"EXPLAIN (ANALYZE) SELECT `A` FROM t LIMIT 1, 2":         {"EXPLAIN (ANALYZE) SELECT a FROM t LIMIT 2 OFFSET 1"},
		"CREATE VIEW `My View` (x) AS (SELECT \"s\" AS `Y`)":     {`CREATE VIEW "my view" (x) AS SELECT 's' AS y`},
		"CREATE TABLE t (a int) WITH (x = 1)":                    {"CREATE TABLE t (a int) WITH (x=1)"},
		"GRANT SELECT ON t TO u":                                 {"GRANT select ON t TO u"},
		"SELECT a AS Total, b+1 FROM t":                          {`SELECT a AS "Total", b + 1 AS "b+1" FROM t`},
	} {
		if got := deparsed(t, text); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestSizeIsBounded(t *testing.T) {
	for name, text := range map[string]string{
		"a long sum":          "SELECT 1" + strings.Repeat("+1", 5000),
		"a sum in a comment":  "SELECT 1 /*!" + strings.Repeat("+1", maxTokens) + "*/",
		"brackets":            "SELECT " + strings.Repeat("(", 5000) + "1" + strings.Repeat(")", 5000),
		"subqueries":          strings.Repeat("SELECT * FROM (", 3000) + "SELECT 1" + strings.Repeat(") t", 3000),
		"tables":              "SELECT 1 FROM t" + strings.Repeat(", t", 5000),
		"repeated arguments":  "SELECT " + strings.Repeat("greatest(1, ", 60) + "1" + strings.Repeat(")", 60),
		"arguments used anew": "SELECT " + strings.Repeat("field(", 60) + "1" + strings.Repeat(", 1)", 60),
		"aliases":             strings.Repeat("SELECT (", 60) + "SELECT 1" + strings.Repeat(") AS a HAVING a > 0", 60),
	} {
		if _, err := Statements(text); pgerror.CodeOf(err) != pgerror.StatementTooComplex {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := Statements("SELECT 1 FROM t WHERE a = 2" + strings.Repeat(" OR a = 2", 3000)); err != nil {
		t.Errorf("a long OR: %v", err)
	}
}

func TestEveryTemplateParses(t *testing.T) {
	for name, templates := range functions {
		for _, p := range templates {
			if _, err := parse.Expr(placeholder.ReplaceAllString(string(p), "x")); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func FuzzStatements(f *testing.F) {
	for _, seed := range []string{
		"SELECT `a`, GROUP_CONCAT(DISTINCT b ORDER BY b), TRIM(BOTH 'x' FROM c), d + INTERVAL '1 2' DAY_HOUR FROM t JOIN u USING (k) GROUP BY 1 LIMIT ?, 2",
		"WITH w AS (SELECT 1) (SELECT * FROM w) UNION (SELECT 2 EXCEPT TABLE t) ORDER BY 1", "INSERT t SET a = DEFAULT; EXPLAIN DELETE FROM t",
		"SELECT " + strings.Repeat("9", 100) + ".5", "SELECT '", "SELECT /* ", "CREATE VIEW `", "SELECT trim(), convert(a USING utf8), date_add()",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := Statements(text); pgerror.CodeOf(err) == pgerror.InternalError {
			t.Fatal(err)
		}
	})
}
