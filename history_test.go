package dfd_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
)

func noExtension(int) dfd.Extension { return dfd.Extension{Name: "none"} }

func expectCode(t *testing.T, s *dfd.Session, sql string, want pgerror.Code) {
	t.Helper()
	if _, err := s.Exec(t.Context(), sql); pgerror.CodeOf(err) != want {
		t.Errorf("%s\n got %v, want %s", sql, err, want)
	}
}

func TestHistoryHasEveryStatementOfEveryNode(t *testing.T) {
	c := startCluster(t, 3, noExtension)
	first, second := connect(t, c.engines[0], asText), connect(t, c.engines[1], asText)
	run(t, first, "CREATE TABLE t AS SELECT generate_series(1, 5000) AS a")
	run(t, second, "SET application_name = 'report'")
	expect(t, second, "SELECT sum(a % 2) FROM t", "2500")
	expectCode(t, second, "SELECT nothing FROM t", pgerror.UndefinedColumn)
	expectCode(t, first, "SELEKT 'private', 42", pgerror.SyntaxError)

	reader := connect(t, c.engines[2], asText)
	expect(t, reader, "SELECT node, sqlstate, rows, sql FROM dfd.query_history ORDER BY started_at", strings.Join([]string{
		"n0 00000 5000 CREATE TABLE t AS SELECT generate_series(1, 5000) AS a",
		"n1 00000 0 SET application_name = 'report'",
		"n1 00000 1 SELECT sum(a % 2) FROM t",
		"n1 42703 0 SELECT nothing FROM t",
		"n0 42601 0 SELEKT '********', '********'",
	}, ", "))
	expect(t, reader, `SELECT application_name, cpu_ms > 0, peak_memory_bytes > 0, scanned_bytes > 0, exchanged_bytes > 0
		FROM dfd.query_history WHERE sql LIKE 'SELECT sum%'`, "report t t t t")
}

func TestHistoryOutlivesARestartAndHoldsNoSecret(t *testing.T) {
	options := dfd.Options{Warehouse: t.TempDir()}
	for range 2 {
		engine := must(dfd.Open(t.Context(), options))
		s := connect(t, engine, asText)
		for _, sql := range []string{
			"ALTER ROLE dfd PASSWORD 'hunter2'", "ALTER ROLE dfd PASWORD hunter2", "ALTER ROLE dfd PASSWORD 'hunter2",
			"CREATE EXTERNAL SCHEMA s STORED AS postgres LOCATION 'host=a password=hunter2'",
			"-- CREATE ROLE a PASSWORD 'hunter2';\nSELECT 1", "SELECT 1/0 /* the password is hunter2 */",
			"SELEC 1 -- PASSWORD 'hunter2'", "SELECT 1 /* PASSWORD 'hunter2'",
			"SELECT count(*) FROM dfd.query_history",
		} {
			_, _ = s.Exec(t.Context(), sql) // Most are meant to fail.
		}
		s.Close()
		engine.Close()
	}
	engine := must(dfd.Open(t.Context(), options))
	t.Cleanup(func() { engine.Close() })
	expect(t, connect(t, engine, asText),
		"SELECT count(*), count(*) FILTER (WHERE h::text LIKE '%hunter%') FROM dfd.query_history h", "18 0")
}

func TestHistoryShowsOnlyOwnText(t *testing.T) {
	engine := open(t, dfd.Options{})
	admin := connect(t, engine, asText)
	run(t, admin, "CREATE ROLE ann LOGIN")
	expectCode(t, admin, "SELECT 'private'::int", pgerror.InvalidTextRepresentation)
	ann := connect(t, engine, as("ann"))
	run(t, ann, "SELECT 1")
	run(t, ann, "SELECT  2 -- again")
	expect(t, ann, "SELECT user_name, sql, error IS NULL FROM dfd.query_history ORDER BY started_at LIMIT 3",
		"dfd <insufficient privilege> t, dfd <insufficient privilege> t, ann SELECT 1 t")
	expect(t, ann, "SELECT query, calls, rows FROM pg_stat_statements WHERE query NOT LIKE '%history%' ORDER BY 1",
		"<insufficient privilege> 1 0, SELECT $1 2 2")
	expectCode(t, ann, "DELETE FROM dfd.query_history", pgerror.InsufficientPrivilege)
}

func TestHistoryHidesTheWorkOnRowsThatAPolicyHides(t *testing.T) {
	engine := open(t, dfd.Options{})
	run(t, connect(t, engine, asText), `CREATE ROLE ann LOGIN; CREATE TABLE t AS SELECT generate_series(1, 5000) AS a;
		ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING (a < 3); GRANT SELECT ON t TO ann`)
	ann := connect(t, engine, as("ann"))
	run(t, ann, "SELECT a FROM t; BEGIN; DECLARE c CURSOR FOR SELECT a FROM t; FETCH ALL FROM c; COMMIT")
	expect(t, ann, `SELECT rows, cpu_ms, peak_memory_bytes, scanned_bytes FROM dfd.query_history
		WHERE user_name = 'ann' AND rows > 0`, "2 0 0 0, 2 0 0 0")
}

func TestQueriesGoOnWhileHistoryCannotBeWritten(t *testing.T) {
	options := dfd.Options{Warehouse: t.TempDir()}
	engine := must(dfd.Open(t.Context(), options))
	t.Cleanup(func() { engine.Close() })
	// The link leads nowhere, so the folder is empty, and cannot be made.
	folder := filepath.Join(options.Warehouse, "queries")
	if err := os.Symlink(filepath.Join(options.Warehouse, "nowhere", "at-all"), folder); err != nil {
		t.Fatal(err)
	}
	var warnings []string
	watching := asText
	watching.OnNotice = func(_ string, notice *pgerror.Error) { warnings = append(warnings, notice.Message) }
	s := connect(t, engine, watching)
	expect(t, s, "SELECT 7", "7")
	expect(t, s, "SELECT count(*) FROM dfd.query_history", "0")
	if len(warnings) != 1 {
		t.Errorf("the warnings were %q", warnings)
	}
	if err := os.Remove(folder); err != nil {
		t.Fatal(err)
	}
	expect(t, s, "SELECT count(*) FROM dfd.query_history", "2")
}
