package parse

import (
	"cmp"
	"strings"
	"testing"
)

func TestRedact(t *testing.T) {
	for text, want := range map[string]string{
		"CREATE ROLE a PASSWORD 'it''s' LOGIN":                  "CREATE ROLE a PASSWORD * LOGIN",
		"alter user a encrypted password /* new */ $x$a'b$x$":   "alter user a encrypted password /* * */ *",
		"SELECT 1; ALTER ROLE a PASSWORD E'a\\'b'; SELECT 'c'":  "SELECT 1; ALTER ROLE a PASSWORD *; SELECT 'c'",
		"ALTER ROLE a PASSWORD 'one'\n'two'":                    "ALTER ROLE a PASSWORD *",
		"ALTER ROLE a PASSWORD U&'one'; SELECT 1":               "ALTER ROLE a PASSWORD *; SELECT 1",
		"ALTER ROLE a PASSWORD \"word\"":                        "ALTER ROLE a PASSWORD *",
		"CREATE USER a WITH PASSWORD = word":                    "CREATE USER a WITH PASSWORD = *",
		"ALTER ROLE a PASSWORD 'no end":                         "ALTER ROLE a PASSWORD *",
		"SELECT * FROM read_csv('a', url_secret => 'word')":     "SELECT * FROM read_csv('a', url_secret => *)",
		"CREATE USER a IDENTIFIED BY 'word'":                    "CREATE USER a IDENTIFIED BY *",
		"DO $$ BEGIN CREATE ROLE a PASSWORD 'word'; END $$":     "DO *",
		"DO 'BEGIN CREATE ROLE a PASSWORD ''word''; END'":       "DO *",
		"ALTER ROLE a PASSWORD NULL":                            "",
		"SELECT password, 'password', 'x' /* a quote ' */ FROM": "",

		"-- CREATE ROLE a PASSWORD 'word';\nSELECT 1":             "/* * */\nSELECT 1",
		"-- ALTER ROLE a PASSWORD\n--   'word'\nSELECT 1":         "/* * */\nSELECT 1",
		"SELECT /* a /* word is the password */ b */ 1 -- one":    "SELECT /* * */ 1 -- one",
		"SELECT 1; -- CREATE USER a IDENTIFIED BY word":           "SELECT 1; /* * */",
		"SELECT f('a' /* , url_secret => 'word' */)":              "SELECT f('a' /* * */)",
		"SELECT U&'a' /* token: word */, 2":                       "SELECT *, 2",
		"ALTER ROLE a PASSWORD 'new' -- was 'old'":                "ALTER ROLE a PASSWORD * /* * */",
		"DO $$ ALTER ROLE a PASSWORD /* new */ 'word' $$":         "DO *",
		"SELECT 1 # password: word\n, 2":                          "SELECT 1 # ** *\n, 2",
		"SELECT j #> '{password}', 1 # 2\n, password":             "",
		"SELECT count(token) -- the tokens of each secret ballot": "",
	} {
		if got, want := strings.ReplaceAll(Redact(text), mask, "*"), cmp.Or(want, text); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestSyntaxErrorsQuoteNoPassword(t *testing.T) {
	for text, want := range map[string]string{
		"ALTER ROLE a PASSWORD 'no end":  `unterminated quoted string at or near "` + mask + `"`,
		`ALTER ROLE a PASSWORD "quoted"`: `syntax error at or near "` + mask + `"`,
		"ALTER ROLE a PASSWORD 'x' 4":    `syntax error at or near "4"`,
	} {
		if _, err := Statements(text); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
