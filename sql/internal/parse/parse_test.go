package parse

import (
	"maps"
	"slices"
	"strings"
	"testing"

	pg "github.com/pganalyze/pg_query_go/v6"
	"pgregory.net/rapid"

	"github.com/dfd-sql/dfd/pgerror"
)

func one(t *testing.T, text string) Statement {
	t.Helper()
	statements, err := Statements(text)
	if err != nil || len(statements) != 1 {
		t.Fatalf("%s: got %d statements, %v", text, len(statements), err)
	}
	return statements[0]
}

func deparsed(t *testing.T, node *pg.Node) string {
	t.Helper()
	text, err := Deparse(node)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestStatementsKeepTheirOwnText(t *testing.T) {
	for text, want := range map[string][]string{
		"":                                 nil,
		" ; -- nothing":                    nil,
		"select ';' ;; select 2":           {"select ';'", "select 2"},
		"describe t; show tables;select 1": {"describe t", "show tables", "select 1"},
	} {
		statements, err := Statements(text)
		var got []string
		for _, s := range statements {
			got = append(got, s.Text)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestExtraSyntaxBecomesCalls(t *testing.T) {
	for text, want := range map[string]string{
		"select * from'a'": "SELECT * FROM dfd.read_path('a')",
		"select 'x', 'y' from 'a' x, 'b' join E'c' on true":   "SELECT 'x', 'y' FROM dfd.read_path('a') x, dfd.read_path('b') JOIN dfd.read_path('c') ON true",
		"select * from ('a' cross join 'b') order by 1, 'k'":  "SELECT * FROM dfd.read_path('a') CROSS JOIN dfd.read_path('b') ORDER BY 1, 'k'",
		"select substring(s from 'p') from 'a'":               "SELECT SUBSTRING(s FROM 'p') FROM dfd.read_path('a')",
		"select s is distinct from 'p' from 'a', f('b', 'c')": "SELECT s IS DISTINCT FROM 'p' FROM dfd.read_path('a'), f('b', 'c')",
		"select * from (values ('x'), ('y')) v, 'a'":          "SELECT * FROM (VALUES ('x'), ('y')) v, dfd.read_path('a')",
		"delete from t using 'a'":                             "DELETE FROM t USING dfd.read_path('a')",
		"copy (select * from 'a') to 'b'":                     "COPY (SELECT * FROM dfd.read_path('a')) TO 'b'",
		"select try_cast(try_cast(f(x) as int) as text)":      "SELECT dfd.try_cast(dfd.try_cast(f(x)::int)::text)",
	} {
		if got := deparsed(t, one(t, text).Node); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestLocationsReferToTheTextAsWritten(t *testing.T) {
	const text = "select 'é'; select try_cast(a as int) from 'p' where here"
	statements, err := Statements(text)
	if err != nil {
		t.Fatal(err)
	}
	if got := statements[1].Node.GetSelectStmt().WhereClause.GetColumnRef().Location; text[got:] != "here" {
		t.Errorf("the column is said to be at %q", text[got:])
	}
}

func TestCommands(t *testing.T) {
	create := one(t, `CREATE EXTERNAL TABLE IF NOT EXISTS s."T" (a numeric(5,2), b text) STORED AS CSV
		LOCATION 'it''s' OPTIONS (Header true, delimiter = E'\t', 'skip' 2)`).Command.(*CreateExternalTable)
	if !create.IfNotExists || create.Table.Schemaname != "s" || create.Table.Relname != "T" || len(create.Columns) != 2 ||
		create.Format != "csv" || create.Location != "it's" ||
		!maps.Equal(create.Options, map[string]string{"header": "true", "delimiter": "\t", "skip": "2"}) {
		t.Errorf("got %+v", create)
	}
	if got := one(t, "refresh table s.T").Command.(*RefreshTable).Table; got.Schemaname != "s" || got.Relname != "t" {
		t.Errorf("got %v", got)
	}
	if _, ok := one(t, "SHOW TABLES").Command.(*ShowTables); !ok {
		t.Error("SHOW TABLES is not its command")
	}
	for text, want := range map[string]string{
		"describe s.t":      "SELECT * FROM s.t",
		"desc 'a.csv'":      "SELECT * FROM dfd.read_path('a.csv')",
		"describe select 1": "SELECT 1",
	} {
		if got := deparsed(t, one(t, text).Command.(*Describe).Query); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

// In each text, ^ marks where the error must point.
func TestErrors(t *testing.T) {
	for marked, code := range map[string]pgerror.Code{
		"select 'é' from ^from":                  pgerror.SyntaxError,
		"select ^'open":                          pgerror.SyntaxError,
		"select * from 'a' where ^; select 1":    pgerror.SyntaxError,
		"select try_cast(1 as int), ^) from 'a'": pgerror.SyntaxError,
		"describe^":                              pgerror.SyntaxError,
		"refresh table a ^b":                     pgerror.SyntaxError,
		"create external table t ^location 'a'":  pgerror.SyntaxError,
		"create external table t (a int ^b) stored as csv location 'a'":          pgerror.SyntaxError,
		"create external table t stored as csv location ^a":                      pgerror.SyntaxError,
		"create external table t stored as csv location 'a' options (a 1, ^a 2)": pgerror.DuplicateObject,
		"select sum(a) over (rows ^unbounded following)":                         pgerror.WindowingError,
		"select 1::float(^54)": pgerror.InvalidParameterValue,
		"select '\xff'":        pgerror.CharacterNotInRepertoire,
	} {
		_, err := Statements(strings.Replace(marked, "^", "", 1))
		if err == nil {
			t.Errorf("%s: no error", marked)
		} else if got := pgerror.From(err); got.Code != code || got.Offset != strings.Index(marked, "^")+1 {
			t.Errorf("%s: got %s at %d (%v), want %s", marked, got.Code, got.Offset, err, code)
		}
	}
}

func TestLongFlatStatementsParse(t *testing.T) {
	for _, text := range []string{
		"select 1 where a = 0" + strings.Repeat(" or a = 1 and b between 1 and 2", 3000),
		"select 1 in (0" + strings.Repeat(", -1", 20000) + ")",
		"values (0)" + strings.Repeat(", (1 + 1)", 20000),
		"select case" + strings.Repeat(" when a = 1 then 2", 5000) + " end",
		"select 1" + strings.Repeat(" union all select 1", min(1000, maxDepth/2)),
	} {
		if _, err := Statements(text); err != nil {
			t.Errorf("%.50s: %v", text, err)
		}
	}
}

func TestDeepStatementsAreRefused(t *testing.T) {
	const n = 30000
	for _, text := range []string{
		"select 1" + strings.Repeat("+1", n),
		"select 1" + strings.Repeat("::int", n),
		"select " + strings.Repeat("not ", n) + "true",
		"select " + strings.Repeat("(", n) + "1" + strings.Repeat(")", n),
		"select 1" + strings.Repeat(" between 1 and 2 is null", n),
		"select 1" + strings.Repeat(" + case when true then 1 end", n),
		"select 1, 2" + strings.Repeat(" union select 1, 2", n),
		"select from t" + strings.Repeat(" join t on a and b", n),
	} {
		if _, err := Statements(text); pgerror.CodeOf(err) != pgerror.StatementTooComplex {
			t.Errorf("%.50s: got %v", text, err)
		}
	}
}

func TestTheDeepestStatementSurvivesARoundTrip(t *testing.T) {
	terms := maxDepth/2 - 10
	if got := deparsed(t, one(t, "select 1"+strings.Repeat("+1", terms)).Node); strings.Count(got, "+") != terms {
		t.Errorf("got %.50s", got)
	}
}

func TestAnyTokensGiveStatementsOrAPlacedError(t *testing.T) {
	words := strings.Fields(`create external table refresh describe stored as csv location options if not exists
		select from join using try_cast qualify group order by all
		summarize asof left * exclude ignore nulls over window pivot sample for ( ) [ ] , ; . = 'a' U&'b' "c" t 1 int`)
	starts := []string{"", "create external table ", "create external table t stored as csv location 'a' options ( ", "describe ", "refresh table "}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom(starts).Draw(t, "start") + strings.Join(rapid.SliceOfN(rapid.SampledFrom(words), 0, 8).Draw(t, "words"), " ")
		if _, err := Statements(text); err != nil {
			if e := pgerror.From(err); e.Code == pgerror.InternalError || e.Offset > len(text)+1 {
				t.Fatalf("%s: %s at %d: %v", text, e.Code, e.Offset, err)
			}
		}
	})
}

func TestAKeywordThatNamesAnArgumentGetsAHint(t *testing.T) {
	for _, word := range []string{"decimal", "null"} {
		_, err := Statements("SELECT * FROM read_csv('a.csv', " + word + " => '')")
		if err == nil || !strings.Contains(pgerror.From(err).Hint, `"`+word+`" =>`) {
			t.Errorf("%s: got %#v", word, err)
		}
	}
}
