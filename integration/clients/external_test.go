package clients_test

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/dfd-sql/dfd/integration/internal/nodes"
)

const liveSchema = `
	CREATE TYPE mood AS ENUM ('sad', 'fine');
	CREATE DOMAIN amount AS numeric(8, 2);
	CREATE DOMAIN price AS amount;
	CREATE TABLE "Odd ""kinds""" (
		id int2, name text COLLATE "und-x-icu", cost price, ratio float4, day date, at timestamptz,
		feels mood, moods mood[], spot point, tags text[], doc jsonb, code char(3), exact numeric, raw bytea);
	INSERT INTO "Odd ""kinds""" VALUES
		(1, 'a', 1.5, 0.1, '2024-02-29', 'infinity', 'sad', '{fine}', '(1,2)', '{x,NULL}', '{"a": [1]}', 'ab', 'NaN', '\x00ff'),
		(2, 'B', -3, 'NaN', '0044-03-15 BC', '2024-01-01 12:00+01', 'fine', '{}', NULL, '{}', 'null', '', 1e-30, ''),
		(3, '', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
	CREATE TABLE accounts AS SELECT g AS id, 100 AS balance, repeat('x', 200) AS note FROM generate_series(1, 200000) g;
	CREATE VIEW slow AS SELECT pg_sleep(600)::text AS never`

func startWithLive(t *testing.T) (dfd *nodes.Node, live postgreSQL) {
	live, dfd = startPostgreSQL(t), nodes.Start(t, nodes.Options{Count: 2})[0]
	psql(t, live.dsn("dfd"), liveSchema)
	psql(t, dfd.DSN, fmt.Sprintf("CREATE EXTERNAL SCHEMA app STORED AS postgres LOCATION '%s'", live.dsn("dfd")))
	return dfd, live
}

func TestALivePostgreSQLGivesItsOwnAnswers(t *testing.T) {
	dfd, live := startWithLive(t)
	script := `SELECT * FROM "Odd ""kinds""" ORDER BY id; SELECT count(*), sum(id) FROM accounts;
		SELECT count(*) FROM (SELECT FROM accounts LIMIT 7) a;
		SELECT count(*) FROM accounts a JOIN "Odd ""kinds""" USING (id);`
	for _, where := range []string{
		"id < 100000", "id IN (1, 3)", "name = ''", `name < 'a' COLLATE "C"`, "cost > 1.499", "ratio = 0.1", "ratio > 1",
		"ratio = 0.1::float4", "day < '0001-01-01'", "at > '2030-01-01' OR at IS NULL", "exact > 0", "code = 'ab '",
		"feels = 'sad'", "name <> 'it''s'",
	} {
		script += `SELECT id FROM "Odd ""kinds""" WHERE ` + where + " ORDER BY 1;"
	}
	wantSame(t, psql(t, dfd.DSN, "SET search_path = app; "+script), psql(t, live.dsn("dfd"), "SET search_path = public; "+script))
	// In dfd, text goes by its bytes, whatever collation the other side has.
	var lower string
	err := dfd.Connect(t).QueryRow(t.Context(), `SELECT name FROM app."Odd ""kinds""" WHERE name > 'B'`).Scan(&lower)
	if lower != "a" {
		t.Errorf("got %q, %v", lower, err)
	}
}

func TestALivePostgreSQLIsReadFromOneSnapshot(t *testing.T) {
	dfd, live := startWithLive(t)
	writer, err := pgx.Connect(t.Context(), live.dsn("dfd"))
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for ctx.Err() == nil {
			_, _ = writer.Exec(ctx, "UPDATE accounts SET balance = balance + sign(id - 2) WHERE id IN (1, 199999)")
		}
	}()
	defer func() { stop(); <-stopped }()
	conn := dfd.Connect(t)
	for range 10 {
		var sum, differing int
		err := conn.QueryRow(t.Context(), `SELECT sum(a.balance), count(*) FILTER (WHERE a.balance <> b.balance)
			FROM app.accounts a JOIN app.accounts b USING (id)`).Scan(&sum, &differing)
		if err != nil || sum != 20_000_000 || differing != 0 {
			t.Fatalf("got %d, %d, %v", sum, differing, err)
		}
	}
}

func TestALivePostgreSQLMayCloseItsConnections(t *testing.T) {
	dfd, live := startWithLive(t)
	conn := dfd.Connect(t)
	for range 3 {
		var count int
		err := conn.QueryRow(t.Context(), `SELECT count(*) FROM app."Odd ""kinds"""`).Scan(&count)
		if err != nil || count != 3 {
			t.Fatalf("got %d, %v", count, err)
		}
		psql(t, live.dsn("dfd"),
			"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'dfd'")
	}
}

// awaitIdle waits until dfd has neither a query nor a transaction on a server.
func awaitIdle(t *testing.T, live postgreSQL) {
	t.Helper()
	const busy = `SELECT 'busy' FROM pg_stat_activity WHERE application_name = 'dfd' AND state <> 'idle'`
	for deadline := time.Now().Add(time.Minute); strings.Contains(psql(t, live.dsn("dfd"), busy), "busy"); {
		if time.Now().After(deadline) {
			t.Fatal("the transaction goes on")
		}
	}
}

func TestAHeldCursorLetsGoOfALivePostgreSQL(t *testing.T) {
	dfd, live := startWithLive(t)
	_, err := dfd.Connect(t).Exec(t.Context(), "DECLARE c CURSOR WITH HOLD FOR SELECT id FROM app.accounts")
	if err != nil {
		t.Fatal(err)
	}
	awaitIdle(t, live)
}

func TestACancelReachesALivePostgreSQL(t *testing.T) {
	dfd, live := startWithLive(t)
	_, err := dfd.Connect(t).Exec(t.Context(), "SET statement_timeout = 500; SELECT * FROM app.slow")
	if !strings.Contains(fmt.Sprint(err), "57014") {
		t.Fatalf("got %v", err)
	}
	awaitIdle(t, live)
	psql(t, live.dsn("postgres"), "DROP DATABASE dfd WITH (FORCE)")
	_, err = dfd.Connect(t).Exec(t.Context(), "SELECT * FROM app.accounts")
	if !strings.Contains(fmt.Sprint(err), `schema "app"`) || !strings.Contains(fmt.Sprint(err), "SQLSTATE 08") {
		t.Errorf("a server that is gone gave %v", err)
	}
}

func TestParallelDumpLoadsIntoPostgreSQL(t *testing.T) {
	c, p, folder := startCluster(t), startPostgreSQL(t), filepath.Join(t.TempDir(), "dump")
	psql(t, c.dsn("dfd", 0), loadSchema)
	psql(t, p.dsn("postgres"), loadSchema)
	run(t, exec.Command("pg_dump", "--jobs=3", "--format=directory", "--file="+folder, c.dsn("dfd", 1)))
	run(t, exec.Command("pg_restore", "--exit-on-error", "--dbname="+p.dsn("dfd"), folder))
	wantSame(t, psql(t, p.dsn("dfd"), contents), psql(t, p.dsn("postgres"), contents))
}
