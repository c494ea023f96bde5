package database_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"go.uber.org/goleak"

	"github.com/dfd-sql/dfd"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// node is an engine that serves on loopback. Nodes share nothing but their warehouse.
type node struct {
	t       *testing.T
	address string
	stop    func()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, warehouse string, paths ...string) *node {
	return startWith(t, dfd.Options{Warehouse: warehouse, Paths: paths})
}

func startWith(t *testing.T, options dfd.Options) *node {
	engine, err := dfd.Open(t.Context(), options)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- engine.Serve(ctx, listener) }()
	n := &node{t: t, address: listener.Addr().String()}
	n.stop = sync.OnceFunc(func() {
		cancel()
		must(t, errors.Join(<-served, engine.Close()))
	})
	t.Cleanup(n.stop)
	return n
}

type client struct {
	t       *testing.T
	conn    *pgconn.PgConn
	notices []string
}

func (n *node) connect() *client { return n.connectTo("dfd") }

func (n *node) connectTo(database string) *client {
	n.t.Helper()
	c, err := n.logIn("tester", database)
	must(n.t, err)
	return c
}

func (n *node) logIn(userinfo, database string) (*client, error) {
	c := &client{t: n.t}
	config, err := pgconn.ParseConfig("postgres://" + userinfo + "@" + n.address + "/" + database + "?sslmode=disable")
	must(n.t, err)
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { c.notices = append(c.notices, notice.Message) }
	if c.conn, err = pgconn.ConnectConfig(n.t.Context(), config); err != nil {
		return nil, err
	}
	n.t.Cleanup(c.close)
	return c, nil
}

func (c *client) close() { c.conn.Close(context.Background()) }

// run returns the values of the last result with spaces between, or the SQLSTATE.
func (c *client) run(sql string) string {
	results, err := c.conn.Exec(c.t.Context(), sql).ReadAll()
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	} else if err != nil {
		return err.Error()
	}
	var values []string
	for _, row := range results[len(results)-1].Rows {
		for _, value := range row {
			values = append(values, string(value))
		}
	}
	return strings.Join(values, " ")
}

func (c *client) expect(sql, want string) {
	c.t.Helper()
	if got := c.run(sql); got != want {
		c.t.Errorf("%s: got %q, want %q", sql, got, want)
	}
}

func TestEverythingSurvivesARestart(t *testing.T) {
	warehouse := t.TempDir()
	first, second := start(t, warehouse), start(t, warehouse)
	first.connect().expect(`CREATE SCHEMA s; CREATE TABLE s.t (id serial, a text CHECK (a <> 'bad'));
		INSERT INTO s.t (a) SELECT 'filed' FROM generate_series(1, 5000); CREATE TEMP TABLE scratch ()`, "")
	second.connect().expect(`INSERT INTO s.t (a) VALUES ('inline'); DELETE FROM s.t WHERE id < 5000;
		ALTER TABLE s.t ADD b text DEFAULT ''; CREATE VIEW v AS SELECT id, a, b IS NULL FROM s.t`, "")
	first.stop()
	second.stop()

	c := start(t, warehouse).connect()
	c.expect("SELECT * FROM v", "5000 filed f 5001 inline f")
	c.expect("INSERT INTO s.t (a) VALUES ('next') RETURNING id", "5002")
	c.expect("INSERT INTO s.t (a) VALUES ('bad')", "23514")
	c.expect("TABLE scratch", "42P01")
}

// In each case a transaction does one thing, another node commits a second, and the first tries to commit.
// The nodes are in no cluster, so each takes the locks from the other, and only plain inserts survive that.
func TestConflictsOfNodesThatCannotReachEachOther(t *testing.T) {
	warehouse := t.TempDir()
	a, b := start(t, warehouse).connect(), start(t, warehouse).connect()
	const conflict = "40001"
	for _, c := range []struct{ first, second, want string }{
		{"INSERT INTO t VALUES (3)", "INSERT INTO t VALUES (4)", ""},
		{"INSERT INTO t VALUES (3)", "TRUNCATE t", conflict},
		{"INSERT INTO t VALUES (3)", "CREATE INDEX ON t (a); COMMENT ON TABLE t IS 'x'; CREATE VIEW v AS TABLE t", ""},
		{"UPDATE t SET a = 0 WHERE a = 1", "DELETE FROM t WHERE a = 2", conflict},
		{"CREATE TABLE u ()", "CREATE TABLE w ()", conflict},
		{"DROP TABLE t", "INSERT INTO t VALUES (3)", conflict},
		{"ALTER TABLE t RENAME TO u; CREATE TABLE t AS TABLE u; DROP TABLE u", "INSERT INTO t VALUES (3)", conflict},
		{"INSERT INTO t VALUES (3)", "ALTER TABLE t RENAME TO u; CREATE TABLE t AS TABLE u", conflict},
		{"INSERT INTO t VALUES (2)", "CREATE UNIQUE INDEX ON t (a)", conflict},
		{"UPDATE t SET a = 0 WHERE a = 1", "DELETE FROM t WHERE a = 1", conflict},
		{"UPDATE t SET a = 0", "TRUNCATE t", conflict},
		{"INSERT INTO t VALUES (NULL)", "ALTER TABLE t ALTER a SET NOT NULL", conflict},
		{"ALTER TABLE t ALTER a SET NOT NULL", "INSERT INTO t VALUES (NULL)", conflict},
		{"ALTER TABLE t ADD CHECK (a < 3)", "INSERT INTO t VALUES (3)", conflict},
		{"ALTER TABLE t ALTER a TYPE text", "INSERT INTO t VALUES (3)", conflict},
		{"ALTER TABLE t ADD b int", "ALTER TABLE t ADD c int", conflict},
		{"INSERT INTO t VALUES (3)", "DROP TABLE t", conflict},
		{"CREATE TABLE u ()", "CREATE VIEW u AS SELECT", conflict},
		{"CREATE VIEW v AS TABLE t", "DROP TABLE t", conflict},
		{"DROP TABLE t", "CREATE VIEW v AS TABLE t", conflict},
		{"CREATE VIEW v AS TABLE t", "ALTER TABLE t DROP a", conflict},
		{"ALTER TABLE t DROP a", "CREATE VIEW v AS TABLE t", conflict},
		{"CREATE TABLE u ()", "DROP SCHEMA s CASCADE", conflict},
		{"DROP SCHEMA s CASCADE", "CREATE TABLE u ()", conflict},
	} {
		for _, level := range []string{"READ COMMITTED", "REPEATABLE READ"} {
			a.expect("DROP SCHEMA IF EXISTS s CASCADE; CREATE SCHEMA s; SET search_path = s; CREATE TABLE t AS VALUES (1), (2); ALTER TABLE t RENAME column1 TO a", "")
			a.expect("BEGIN ISOLATION LEVEL "+level+"; "+c.first, "")
			b.expect("SET search_path = s; "+c.second, "")
			if got := a.run("COMMIT"); got != c.want {
				t.Errorf("%s under %s, after %s: got %q, want %q", c.first, level, c.second, got, c.want)
			}
		}
	}
}

func TestIsolation(t *testing.T) {
	warehouse := t.TempDir()
	a, b := start(t, warehouse).connect(), start(t, warehouse).connect()
	a.expect("CREATE TABLE t AS SELECT 1 AS n", "")
	a.expect("BEGIN; INSERT INTO t VALUES (10)", "")
	b.expect("INSERT INTO t VALUES (2)", "")
	b.expect("SELECT sum(n) FROM t", "3")
	a.expect("SELECT sum(n) FROM t", "13")
	a.expect("COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1", "1")
	b.expect("DROP TABLE t", "")
	a.expect("SELECT sum(n) FROM t", "13")
	a.expect("COMMIT; TABLE t", "42P01")

	a.expect("CREATE TABLE t (n int)", "")
	a.expect("BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM t", "0")
	a.expect("INSERT INTO t VALUES (1)", "0A000")
}

func TestLoneStatementsRetry(t *testing.T) {
	warehouse := t.TempDir()
	nodes := []*node{start(t, warehouse), start(t, warehouse)}
	c := nodes[0].connect()
	c.expect("CREATE TABLE t AS SELECT 0 AS n; CREATE SEQUENCE s", "")
	var group sync.WaitGroup
	var returned sync.Map
	for i := range 4 {
		c := nodes[i%2].connect()
		group.Go(func() {
			c.expect("CREATE TABLE IF NOT EXISTS drawn (n bigint)", "")
			for range 10 {
				c.expect("INSERT INTO drawn VALUES (nextval('s'))", "")
				// The extended protocol, which drivers use, must retry too.
				result := c.conn.ExecParams(t.Context(), "UPDATE t SET n = n + 1 RETURNING n", nil, nil, nil, nil).Read()
				if _, repeated := returned.LoadOrStore(fmt.Sprint(result.Rows), true); result.Err != nil || repeated || len(result.Rows) != 1 {
					t.Errorf("the update returned %s, %v", result.Rows, result.Err)
				}
			}
		})
	}
	group.Wait()
	c.expect("SELECT (TABLE t), count(DISTINCT n), count(*) FROM drawn", "40 40 40")
}

func TestDifferencesFromPostgreSQL(t *testing.T) {
	c := start(t, t.TempDir()).connect()
	c.expect("CREATE TABLE t (a int)", "")
	for sql, feature := range map[string]string{
		"/* why */ create or replace rule r as on insert to t do nothing": "CREATE OR REPLACE RULE",
		"DROP PUBLICATION p": "DROP PUBLICATION",
		"LISTEN changes":     "LISTEN",
		"CREATE TABLE u (a int) PARTITION BY HASH (a)": "partitioning",
		"CREATE TABLE u () INHERITS (t)":               "inheritance",
	} {
		_, err := c.conn.Exec(t.Context(), sql).ReadAll()
		if failure, _ := errors.AsType[*pgconn.PgError](err); failure == nil || failure.Code != "0A000" || !strings.Contains(failure.Message, feature) {
			t.Errorf("%s: got %v, want 0A000 naming %s", sql, err, feature)
		}
	}
}

func TestViewDefinitionsUseCurrentNames(t *testing.T) {
	c := start(t, t.TempDir()).connect()
	c.expect(`CREATE TABLE t (a int, b int, c int); CREATE VIEW v AS SELECT t.c FROM t;
		ALTER TABLE t DROP a; ALTER TABLE t RENAME c TO d; ALTER TABLE t RENAME TO u; SET search_path = ''`, "")
	c.expect("SELECT pg_get_viewdef('public.v')", " SELECT t.c FROM public.u t(b, c);")
}

func TestAnOldSnapshotCanHaveAKeyTwice(t *testing.T) {
	n := start(t, t.TempDir())
	c, other := n.connect(), n.connect()
	c.expect("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)", "")
	c.expect("PREPARE ids AS SELECT DISTINCT id FROM t", "")
	c.expect("BEGIN ISOLATION LEVEL REPEATABLE READ; EXECUTE ids", "1")
	other.expect("DELETE FROM t", "")
	c.expect("INSERT INTO t VALUES (1); TABLE t", "1 1")
	c.expect("EXECUTE ids", "1")
}
