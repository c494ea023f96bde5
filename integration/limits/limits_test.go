// Package limits_test sends one node the largest statements that it must
// answer, and absurd ones that it must survive.
package limits_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dfd-sql/dfd/integration/internal/nodes"
)

// list joins n copies of item, in each of which # is its number from 1, and @ the one before.
func list(n int, item, separator string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(strings.ReplaceAll(item, "#", strconv.Itoa(i+1)), "@", strconv.Itoa(i))
	}
	return strings.Join(items, separator)
}

func nested(n int, opener, core, closer string) string {
	return strings.Repeat(opener, n) + core + strings.Repeat(closer, n)
}

// statement wants the last value of its last row, or else a SQLSTATE and a part of the message.
type statement struct{ name, sql, want string }

func check(t *testing.T, statements []statement) {
	conn := nodes.Start(t, nodes.Options{Args: []string{"--memory-limit", "1GB"}})[0].Connect(t).PgConn()
	setup := statement{"setup", "CREATE TABLE t AS SELECT a, 'v' || a AS b FROM generate_series(1, 1000) a; SELECT count(*) FROM t", "1000"}
	for _, s := range append([]statement{setup}, statements...) {
		t.Run(s.name, func(t *testing.T) {
			results, err := conn.Exec(t.Context(), s.sql).ReadAll()
			code, part, isRefusal := strings.Cut(s.want, " ")
			if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && isRefusal && refusal.Code == code && strings.Contains(refusal.Message, part) {
				return
			}
			if err != nil {
				t.Fatalf("got %.200v, want %s", err, s.want)
			}
			if got := string(last(last(last(results).Rows))); got != s.want {
				t.Errorf("got %.200s, want %s", got, s.want)
			}
		})
	}
}

func last[T any](items []T) T { return items[len(items)-1] }

func TestLargeStatementsAreAnswered(t *testing.T) {
	const where = "SELECT count(*) FROM t WHERE "
	check(t, []statement{
		{"100,000 numbers in IN", where + "a IN (" + list(100_000, "#0", ",") + ")", "100"},
		{"100,000 strings in IN", where + "b NOT IN (" + list(100_000, "'v#0'", ",") + ")", "900"},
		{"50,000 rows of VALUES", "SELECT sum(c) FROM (VALUES " + list(50_000, "(#, 'v#', #.5)", ",") + ") v (a, b, c)", "1250050000.0"},
		{"50,000 rows inserted", "CREATE TABLE u (LIKE t); INSERT INTO u VALUES " + list(50_000, "(#, 'v#')", ",") + "; SELECT count(*) FROM u", "50000"},
		{"3,000 ORs", where + list(3000, "(a = #0 AND b LIKE 'v#%')", " OR "), "100"},
		{"3,000 nested ORs", where + strings.Repeat("(", 3000) + "a = 1" + list(3000, " OR t.a::bigint = #0)", ""), "101"},
		{"1,000 branches", "SELECT sum(a) FROM (" + list(1000, "SELECT a FROM t WHERE a = #", " UNION ALL ") + ") u", "500500"},
		{"1,500 columns", "CREATE TABLE wide AS SELECT " + list(1500, "a + # AS c#", ",") + " FROM t; SELECT * FROM wide ORDER BY c7", "2500"},
		{"1,500 aggregates", "SELECT " + list(1500, "max(a + #)", ",") + " FROM t", "2500"},
		{"200 joins", "SELECT count(*) FROM t t0 " + list(200, "JOIN t t# ON t#.a = t@.a", " "), "1000"},
		{"CTEs that double", "WITH c0 AS (SELECT 1 a), " + list(60, "c# AS (SELECT a FROM c@ x JOIN c@ y USING (a))", ",") + " TABLE c60", "1"},
		{"expressions that double", "WITH c0 AS (SELECT a::float8 FROM t), " + list(100, "c# AS (SELECT a + a a FROM c@)", ",") + " SELECT count(a) FROM c100", "1000"},
		{"an endless series", "SELECT * FROM generate_series(1, 9223372036854775807) LIMIT 1", "1"},
		{"long sets of characters", "SELECT translate(btrim(repeat('é', 1000000) || 'ab', s || 'é'), s || 'a', '') FROM repeat('c', 1000000) s", "b"},
		{"large values", "SELECT sum(length(repeat(b, 20000))) FROM t", "77860000"},
	})
}

func TestAbsurdStatementsAreRefused(t *testing.T) {
	const million, tooDeep, tooLarge, noMemory = 1_000_000, "54001 6000 levels", "54000 268435455 bytes", "53200 limit"
	check(t, []statement{
		{"parentheses", "SELECT " + nested(million, "(", "1", ")"), tooDeep},
		{"json", "SELECT '" + nested(million, "[", "", "]") + "'::json", "54001 10000 levels"},
		{"jsonb", "SELECT '" + nested(million, `{"a":`, "1", "}") + "'::jsonb", "54001 levels"},
		{"jsonpath", "SELECT '" + nested(million, "(", "$", ")") + "'::jsonpath", "54001 20000 tokens"},
		{"comments", "SELECT 1 " + nested(million, "/*", "", "*/"), "54000 1000 operator characters"},
		{"operators", "SELECT 1" + strings.Repeat("+1", 200_000), tooDeep},
		{"casts", "SELECT 1" + strings.Repeat("::int", 200_000), tooDeep},
		{"joins", "SELECT FROM t t0 " + list(50_000, "JOIN t t# ON t#.a = t@.a", " "), tooDeep},
		{"tables", "SELECT FROM " + list(50_000, "t t#", ","), "54001 1000 tables"},
		{"subqueries", "SELECT FROM t WHERE " + list(10_000, "EXISTS (SELECT FROM t u WHERE u.a = t.a + #)", " OR "), "54001 tables and subqueries"},
		{"CTEs", "WITH c0 AS (SELECT 1 a), " + list(20_000, "c# AS (TABLE c@)", ",") + " TABLE c20000", "54001 2000 queries"},
		{"sort keys", "SELECT FROM t ORDER BY " + list(50_000, "a + #", ","), "54011 1664"},
		{"CUBE", "SELECT FROM t GROUP BY " + list(20, "CUBE (a, b)", ","), "54001 4096"},
		{"tokens", "SELECT 1 IN (" + strings.Repeat("1,", 20*million) + "1)", "54000 2500000 tokens"},
		{"text", "SELECT '" + strings.Repeat("x", 70*million) + "'", "54000 64 MB"},
		{"numeric", "SELECT 1e999999999::numeric", "22003 overflows"},
		{"2 TB repeat", "SELECT repeat(repeat('x', 2000), 1000000000)", tooLarge},
		{"lpad", "SELECT lpad('x', 2000000000)", tooLarge},
		{"array_fill", "SELECT array_fill(1, ARRAY[100000000])", "54000 33554431"},
		{"regexp_replace", "SELECT regexp_replace(s, 'a', s, 'g') FROM repeat('a', 1000000) s", tooLarge},
		{"regular expression", "SELECT 'a' ~ '((((a{255}){255}){255}){255})'", "2201B too complex"},
		{"string_to_array", "SELECT string_to_array(repeat('a', 100000000), NULL)", "54000 33554431"},
		{"jsonb_pretty", "SELECT jsonb_pretty('" + nested(1900, "[", list(million, "1", ","), "]") + "')", tooLarge},
		{"a string that doubles", "WITH RECURSIVE r (s) AS (SELECT 'x' UNION ALL SELECT s || s FROM r) SELECT count(s) FROM r", tooLarge},
		{"many large values", "SELECT sum(length(repeat(b, 10000000))) FROM t", noMemory},
		{"many padded values", "SELECT count(*) FROM t WHERE octet_length(b::char(10485760)) = a", noMemory},
	})
}
