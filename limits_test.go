package dfd_test

import (
	"context"
	"testing"
	"time"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
)

func TestOnlyASuperuserRaisesALimit(t *testing.T) {
	engine := open(t, dfd.Options{})
	admin := connect(t, engine, asText)
	run(t, admin, `CREATE ROLE team; CREATE ROLE interns; CREATE ROLE ann LOGIN CREATEDB IN ROLE team, interns;
		ALTER ROLE team SET dfd.query_memory_limit = '2GB'; ALTER ROLE interns SET dfd.query_memory_limit = '1GB';
		ALTER ROLE team SET temp_file_limit = '1MB'; ALTER ROLE ann SET temp_file_limit = '5MB';
		ALTER DATABASE dfd OWNER TO ann`)
	ann := connect(t, engine, as("ann"))
	const limits = "SELECT current_setting('dfd.query_memory_limit'), current_setting('temp_file_limit')"
	expect(t, ann, limits, "1GB 5MB")
	for _, sql := range []string{
		"SET dfd.query_memory_limit = '2GB'", "SET dfd.query_memory_limit = 0", "SET temp_file_limit = -1",
		"SELECT set_config('temp_file_limit', '6MB', true)", "ALTER ROLE ann RESET temp_file_limit",
		"ALTER ROLE ann SET temp_file_limit = '1TB'", "ALTER ROLE ann IN DATABASE dfd SET temp_file_limit = -1",
		"ALTER DATABASE dfd SET dfd.statement_time_limit = 0", "SET log_statement = 'none'",
	} {
		expectDenied(t, ann, sql)
	}
	run(t, ann, "SET dfd.query_memory_limit = '10MB'; SET ROLE team; ALTER ROLE CURRENT_USER RESET ALL; RESET ALL")
	expect(t, ann, limits, "1GB 5MB")
	run(t, ann, "RESET ROLE; ALTER ROLE ann RESET ALL")
	expect(t, connect(t, engine, as("ann")), limits, "1GB 5MB")

	raising := as("ann")
	raising.Settings = map[string]string{"temp_file_limit": "-1"}
	if _, err := engine.NewSession(t.Context(), raising); pgerror.CodeOf(err) != pgerror.InsufficientPrivilege {
		t.Errorf("raising a limit at login gave %v", err)
	}
}

func TestAStatementKeepsWithinItsLimits(t *testing.T) {
	onOneAndThree(t, noExtension(0), func(t *testing.T, s *dfd.Session) {
		run(t, s, "CREATE TABLE t AS SELECT g AS a, repeat(md5(g::text), 8) AS b FROM generate_series(1, 200000) g")
		run(t, s, "SET dfd.query_memory_limit = '40MB'")
		const large = "SELECT count(*) FROM t JOIN t u USING (b) WHERE t.a = u.a"
		expect(t, s, large, "200000")
		expect(t, s, "SELECT peak_memory_bytes <= 40 << 20, spilled_bytes > 0 FROM dfd.query_history WHERE sql = $1",
			"t t", large)
		run(t, s, "SET temp_file_limit = '100kB'")
		expectIn(t, s, large, "53400", "temp_file_limit")
		run(t, s, "SET dfd.query_memory_limit = '64kB'")
		expectIn(t, s, large, "53400", "dfd.query_memory_limit")
		run(t, s, "RESET ALL; SET dfd.statement_time_limit = '20ms'")
		expectIn(t, s, "SELECT pg_sleep(60)", "53400", "dfd.statement_time_limit")
	})
}

func TestQueriesAtOnceAreCountedOverTheCluster(t *testing.T) {
	c := startCluster(t, 2, noExtension)
	admin := connect(t, c.engines[0], asText)
	run(t, admin, "CREATE ROLE ann LOGIN; ALTER ROLE ann SET dfd.concurrent_query_limit = 1")
	busy, other := connect(t, c.engines[0], as("ann")), connect(t, c.engines[1], as("ann"))
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = busy.Exec(ctx, "SELECT pg_sleep(600)") // It is cancelled.
	}()
	for ask(t, admin, "SELECT count(*) FROM dfd.queries WHERE user_name = 'ann' AND state = 'running'") != "1" {
		time.Sleep(time.Millisecond)
	}
	const query = "SELECT count(*) FROM generate_series(1, 3)"
	expectIn(t, other, query, "53400", "dfd.concurrent_query_limit")
	expect(t, other, "SELECT 1", "1")
	expect(t, admin, query, "3")
	cancel()
	<-ended
	expect(t, other, query, "3")
}
