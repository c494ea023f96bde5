package database_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// expectLogin checks the database that a login leads to, or else its SQLSTATE.
func (n *node) expectLogin(userinfo, database, want string) {
	n.t.Helper()
	var got string
	c, err := n.logIn(userinfo, database)
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		got = failure.Code
	} else {
		must(n.t, err)
		got = c.run("SELECT current_database()")
		c.close()
	}
	if got != want {
		n.t.Errorf("%s logging in to %q: got %q, want %q", userinfo, database, got, want)
	}
}

func TestDatabasesKeepApart(t *testing.T) {
	warehouse := t.TempDir()
	n := start(t, warehouse)
	admin := n.connect()
	admin.expect("CREATE DATABASE prod", "")
	admin.expect("CREATE DATABASE staging", "")
	prod, staging := n.connectTo("prod"), n.connectTo("staging")
	prod.expect("CREATE TABLE t (id serial); INSERT INTO t DEFAULT VALUES; CREATE SCHEMA s; CREATE TEMP TABLE own ()", "")
	sequence := prod.run("SELECT 't_id_seq'::regclass::oid")

	staging.expect("DROP TABLE t", "42P01")
	staging.expect("SELECT nextval("+sequence+")", "42P01")
	staging.expect("SELECT "+sequence+"::regclass", sequence)
	staging.expect("SELECT count(*) FROM information_schema.tables WHERE table_schema = 'public'", "0")
	staging.expect("CREATE SCHEMA s; CREATE TABLE staging.public.t AS SELECT 'other' AS id", "")
	staging.expect("SELECT staging.public.t.id FROM staging.public.t", "other")
	for _, sql := range []string{
		"TABLE prod.public.t", "DELETE FROM prod.public.t", "DROP TABLE prod.public.t", "TRUNCATE prod.public.t",
		"ALTER TABLE prod.public.t RENAME TO u", "CREATE TABLE prod.public.u ()", "COPY prod.public.t TO STDOUT",
		"COMMENT ON COLUMN prod.public.t.id IS ''", "GRANT ALL ON prod.public.t TO PUBLIC",
		"SELECT 'prod.public.t'::regclass", "CREATE VIEW v AS TABLE prod.public.t",
	} {
		staging.expect(sql, "0A000")
	}
	staging.expect("DROP SCHEMA public CASCADE", "")
	admin.expect("SELECT datname FROM pg_stat_activity ORDER BY 1", "dfd prod staging")
	admin.expect("SELECT datname, pg_database_size(oid) > 0 FROM pg_database", "dfd f prod t staging f")

	n.stop()
	n = start(t, warehouse)
	n.connectTo("prod").expect("TABLE t", "1")
	n.connect().expect("TABLE t", "42P01")
}

func TestLoggingInToADatabase(t *testing.T) {
	n := start(t, t.TempDir())
	admin := n.connect()
	admin.expect("CREATE ROLE ann LOGIN", "")
	n.expectLogin("me", "", "dfd")
	n.expectLogin("me", "me", "dfd")
	n.expectLogin("ann", "postgres", "dfd")
	n.expectLogin("ann", "ann", "3D000")
	n.expectLogin("me", "shop", "3D000")
	n.connectTo("postgres").expect("CREATE TABLE postgres.public.t (); TABLE dfd.public.t", "")

	admin.expect("CREATE DATABASE me", "")
	n.expectLogin("me", "", "me")
	admin.expect("REVOKE CONNECT ON DATABASE me FROM PUBLIC", "")
	n.expectLogin("ann", "me", "42501")
	n.expectLogin("ann", "dfd", "dfd")
	admin.expect("GRANT CONNECT ON DATABASE me TO ann; ALTER DATABASE me CONNECTION LIMIT 0", "")
	n.expectLogin("ann", "me", "53300")
	n.expectLogin("me", "me", "me")
	admin.expect("ALTER DATABASE me ALLOW_CONNECTIONS false", "")
	n.expectLogin("me", "me", "55000")
}

func TestTheMostSpecificDefaultWins(t *testing.T) {
	n := start(t, t.TempDir())
	admin := n.connect()
	admin.expect("CREATE DATABASE shop", "")
	admin.expect("CREATE ROLE ann LOGIN", "")
	for i, c := range []struct{ whose, inShop, inDfd string }{
		{"ROLE ALL", "0", "0"}, {"DATABASE shop", "1", "0"}, {"ROLE ann", "2", "2"}, {"ROLE ann IN DATABASE shop", "3", "2"},
	} {
		admin.expect(fmt.Sprintf("ALTER %s SET app.level = %d", c.whose, i), "")
		for database, want := range map[string]string{"shop": c.inShop, "dfd": c.inDfd} {
			ann, err := n.logIn("ann", database)
			must(t, err)
			ann.expect("SHOW app.level", want)
		}
	}
	admin.expect("SELECT count(*) FROM pg_db_role_setting", "4")
	admin.expect("DROP ROLE ann; SELECT count(*) FROM pg_db_role_setting", "2")
}

func TestRolesAreShared(t *testing.T) {
	n := start(t, t.TempDir())
	admin := n.connect()
	admin.expect("CREATE ROLE ann LOGIN CREATEDB", "")
	admin.expect("CREATE DATABASE shop OWNER ann", "")
	ann, err := n.logIn("ann", "shop")
	must(t, err)
	ann.expect("CREATE TABLE t AS SELECT 1; CREATE SCHEMA s", "")
	admin.expect("SELECT has_schema_privilege('ann', 'public', 'CREATE'), has_database_privilege('ann', 'shop', 'CREATE')", "f t")

	admin.expect("DROP OWNED BY ann", "")
	admin.expect("REASSIGN OWNED BY ann TO dfd", "")
	admin.expect("DROP ROLE ann", "2BP01")
	ann.expect("TABLE t", "1")
	n.connectTo("shop").expect("DROP OWNED BY ann", "")
	admin.expect("DROP ROLE ann", "")
}

func TestACopyOfATemplateGoesItsOwnWay(t *testing.T) {
	warehouse := t.TempDir()
	n := start(t, warehouse)
	admin := n.connect()
	admin.expect("CREATE DATABASE model", "")
	model := n.connectTo("model")
	model.expect(`CREATE SCHEMA s; CREATE TABLE s.t (id serial PRIMARY KEY, parent int REFERENCES s.t, a int CHECK (a > 0));
		INSERT INTO s.t (a) SELECT generate_series(1, 5000); CREATE TABLE child (id int REFERENCES s.t);
		CREATE VIEW v AS SELECT count(*), max(id) FROM model.s.t; CREATE MATERIALIZED VIEW m AS SELECT count(*) FROM model.s.t`, "")
	model.expect("DELETE FROM s.t WHERE a % 2 = 1; INSERT INTO s.t (a) VALUES (1)", "")
	model.close()

	admin.expect("CREATE DATABASE copied TEMPLATE model", "")
	copied := n.connectTo("copied")
	copied.expect("DELETE FROM s.t WHERE a = 2; INSERT INTO s.t (a) VALUES (1), (1); TABLE v", "2502 5003")
	copied.expect("INSERT INTO s.t (a) VALUES (0)", "23514")
	copied.expect("SELECT confrelid::regclass FROM pg_constraint WHERE contype = 'f'", "s.t s.t")
	model = n.connectTo("model")
	model.expect("INSERT INTO s.t (a) VALUES (1); TABLE v", "2502 5002")
	admin.expect("DROP DATABASE model (FORCE)", "")
	if got := model.run("TABLE v"); strings.HasPrefix(got, "2502") {
		t.Error("a session outlived DROP DATABASE with FORCE")
	}
	copied.close()
	admin.expect("ALTER DATABASE copied RENAME TO renamed", "")

	n.stop()
	renamed := start(t, warehouse).connectTo("renamed")
	renamed.expect("TABLE m", "5000")
	renamed.expect("REFRESH MATERIALIZED VIEW m; SELECT * FROM m, v", "2502 2502 5003")
	renamed.expect("SELECT pg_get_viewdef('v') LIKE '%model%'", "f")
}

func TestADatabaseInUseStays(t *testing.T) {
	n := start(t, t.TempDir())
	n.connect().expect("CREATE DATABASE shop", "")
	user := n.connectTo("shop")
	var waiting sync.WaitGroup
	for _, sql := range []string{"DROP DATABASE shop", "ALTER DATABASE shop RENAME TO x", "CREATE DATABASE x TEMPLATE shop"} {
		admin := n.connect()
		waiting.Go(func() { admin.expect(sql, "55006") })
	}
	waiting.Wait()
	user.expect("DROP DATABASE shop", "55006")
	user.expect("DROP DATABASE dfd", "0A000")
	user.expect("ALTER DATABASE dfd RENAME TO x", "0A000")
}

// The two nodes know nothing of each other's sessions, as in a partition.
func TestNoWriteOutlivesItsDatabase(t *testing.T) {
	warehouse := t.TempDir()
	admin, far := start(t, warehouse).connect(), start(t, warehouse)
	for _, c := range []struct{ before, after, want string }{
		{"SELECT", "INSERT INTO t VALUES (1)", "57P01"},
		{"SELECT", "CREATE TABLE u ()", "57P01"},
		{"BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE t", "TABLE t", "57P01"},
		{"BEGIN; INSERT INTO t VALUES (1)", "COMMIT", "40001"},
		{"BEGIN; CREATE TABLE u ()", "COMMIT", "40001"},
		{"BEGIN; CREATE SCHEMA s", "COMMIT", "40001"},
	} {
		admin.expect("CREATE DATABASE shop", "")
		user := far.connectTo("shop")
		user.expect("CREATE TABLE t (a int)", "")
		user.expect(c.before, "")
		admin.expect("DROP DATABASE shop", "")
		// Another database of the same name is not the session's.
		admin.expect("CREATE DATABASE shop", "")
		user.expect(c.after, c.want)
		admin.expect("DROP DATABASE shop", "")
	}
}

func TestDropDatabaseRacesWithDefinitions(t *testing.T) {
	warehouse := t.TempDir()
	admin, far := start(t, warehouse).connect(), start(t, warehouse)
	admin.expect("CREATE ROLE ann LOGIN", "")
	for round := range 100 {
		admin.expect("CREATE DATABASE shop OWNER ann", "")
		ann, err := far.logIn("ann", "shop")
		must(t, err)
		sql := []string{"CREATE TABLE t AS SELECT 1", "CREATE SCHEMA s"}[round%2]
		var racing sync.WaitGroup
		racing.Go(func() {
			if got := ann.run(sql); got != "" && got != "57P01" {
				t.Errorf("%s: got %q", sql, got)
			}
		})
		admin.expect("DROP DATABASE shop", "")
		racing.Wait()
		ann.close()
	}
	// Anything that had been left behind without its database would be ann's.
	admin.expect("DROP ROLE ann", "")
}

func TestRepeatableReadKeepsNoRights(t *testing.T) {
	warehouse := t.TempDir()
	admin, far := start(t, warehouse).connect(), start(t, warehouse)
	for _, c := range []struct{ give, use, take, want string }{
		{"GRANT SELECT ON s.t TO ann", "TABLE s.t", "REVOKE SELECT ON s.t FROM ann", "42501"},
		{"GRANT SELECT ON s.t TO ann", "EXECUTE prepared", "REVOKE SELECT ON s.t FROM ann", "42501"},
		{"GRANT SELECT ON s.t TO ann", "TABLE s.t", "REVOKE USAGE ON SCHEMA s FROM PUBLIC", "42501"},
		{"GRANT SELECT (a) ON s.t TO ann", "SELECT a FROM s.t", "REVOKE SELECT (a) ON s.t FROM ann", "42501"},
		{"GRANT SELECT (a) ON s.t TO ann", "SELECT count(*) FROM s.t", "REVOKE SELECT (a) ON s.t FROM ann", "42501"},
		{"GRANT INSERT ON s.t TO ann", "INSERT INTO s.t VALUES (2)", "REVOKE INSERT ON s.t FROM ann", "42501"},
		{"GRANT USAGE ON s.q TO ann", "SELECT nextval('s.q')", "REVOKE USAGE ON s.q FROM ann", "42501"},
		{"GRANT SELECT ON s.t TO bob; GRANT bob TO ann", "TABLE s.t", "REVOKE bob FROM ann", "42501"},
		{"GRANT pg_read_all_data TO ann", "TABLE s.t", "DROP ROLE ann", "42501"},
		{"ALTER ROLE ann SUPERUSER", "TABLE s.t", "ALTER ROLE ann NOSUPERUSER", "42501"},
		{"ALTER TABLE s.t OWNER TO ann", "TABLE s.t", "ALTER TABLE s.t OWNER TO bob", "42501"},
		{"GRANT SELECT ON s.v TO ann", "TABLE s.v", "ALTER VIEW s.v OWNER TO bob", "42501"},
		{"GRANT SELECT ON s.v TO ann", "TABLE s.v", "ALTER VIEW s.v SET (security_invoker)", "42501"},
		{"GRANT SELECT ON s.t TO ann", "TABLE s.t", "REVOKE SELECT ON s.t FROM ann; DROP TABLE s.t CASCADE", "40001"},
		// A GRANT that grants nothing still gives the transaction a copy of its own.
		{"GRANT SELECT ON s.t TO ann", "GRANT SELECT ON s.t TO bob; TABLE s.t", "REVOKE SELECT ON s.t FROM ann", "42501"},
		// Its rows stay as they were, and so do its own objects.
		{"GRANT SELECT ON s.t TO ann", "TABLE s.t", "GRANT SELECT ON s.t TO bob; DELETE FROM s.t", "1"},
		{"SELECT", "CREATE TEMP TABLE IF NOT EXISTS own AS SELECT 1; TABLE own", "CREATE TABLE s.u ()", "1"},
	} {
		admin.expect(`CREATE ROLE ann LOGIN; CREATE ROLE bob; CREATE SCHEMA s; GRANT USAGE ON SCHEMA s TO PUBLIC;
			CREATE TABLE s.t AS SELECT 1 AS a; CREATE VIEW s.v AS TABLE s.t; CREATE SEQUENCE s.q;`+c.give, "")
		ann, err := far.logIn("ann", "dfd")
		must(t, err)
		ann.run("PREPARE prepared AS TABLE s.t")
		if got := ann.run("BEGIN ISOLATION LEVEL REPEATABLE READ; " + c.use); got != "" && got != "1" {
			t.Errorf("%s: got %q before %s", c.use, got, c.take)
		}
		admin.expect(c.take, "")
		if got := ann.run(c.use); got != c.want {
			t.Errorf("%s: got %q after %s, want %q", c.use, got, c.take, c.want)
		}
		ann.close()
		admin.expect("DROP SCHEMA s CASCADE; DROP ROLE IF EXISTS ann, bob", "")
	}
}

// A copy's rows get new IDs, which must not be those that its updated rows remember.
func TestTheRowsOfACopyKeepTheirIdentities(t *testing.T) {
	n := start(t, t.TempDir())
	admin := n.connect()
	admin.expect("CREATE DATABASE original", "")
	c := n.connectTo("original")
	for _, sql := range []string{
		"CREATE TABLE p (id int PRIMARY KEY, n int); CREATE TABLE c (was int, p int REFERENCES p ON UPDATE CASCADE)",
		"INSERT INTO p VALUES (1, 0), (2, 0)",
		"UPDATE p SET n = 1",
		"DELETE FROM p WHERE id = 1",
		"INSERT INTO p VALUES (3, 0), (4, 0), (5, 0)",
		"UPDATE p SET n = 2",
		"INSERT INTO p VALUES (6, 0), (7, 0); INSERT INTO c SELECT id, id FROM p",
	} {
		c.expect(sql, "")
	}
	c.close()
	admin.expect("CREATE DATABASE duplicate TEMPLATE original", "")
	c = n.connectTo("duplicate")
	c.expect("UPDATE p SET id = 6 WHERE id IN (3, 6)", "23505")
	c.expect("UPDATE p SET id = 6 WHERE id IN (4, 6)", "23505")
	c.expect("UPDATE p SET id = id + 10", "")
	c.expect("SELECT p FROM c ORDER BY was", "12 13 14 15 16 17")
}
