package database_test

import "testing"

func TestTemporaryObjectsFollowTheTypesThatAnotherSessionAlters(t *testing.T) {
	n := start(t, t.TempDir())
	owner, other := n.connect(), n.connect()
	other.expect(`CREATE TYPE e AS ENUM ('a', 'b'); CREATE TYPE pair AS (x int, y e);
		CREATE TABLE lasting (v e); INSERT INTO lasting VALUES ('a'), ('b')`, "")
	owner.expect(`CREATE TEMP TABLE t (v e PRIMARY KEY DEFAULT 'a', p pair, s text DEFAULT 'a' CHECK (v <> 'b'));
		CREATE TEMP TABLE whole (r t);
		CREATE TEMP VIEW first AS SELECT v, 'a' AS word FROM lasting WHERE v = 'a';
		INSERT INTO t (p) VALUES ((1, 'b')); INSERT INTO whole SELECT t FROM t`, "")
	other.expect(`ALTER TYPE e RENAME VALUE 'a' TO 'z'; ALTER TYPE e RENAME VALUE 'b' TO 'a';
		ALTER TYPE e ADD VALUE 'c' BEFORE 'z'; ALTER TYPE pair DROP ATTRIBUTE x, ADD ATTRIBUTE w text`, "")

	owner.expect("BEGIN; TABLE t", "z (a,) a")
	owner.expect("ROLLBACK; TABLE whole", `(z,"(a,)",a)`)
	owner.expect("TABLE first", "z a")
	owner.expect("INSERT INTO t DEFAULT VALUES", "23505")
	owner.expect("INSERT INTO t VALUES ('a')", "23514")
	owner.expect("INSERT INTO t VALUES ('c'); SELECT v, s FROM t ORDER BY v", "c a z a")

	other.expect("ALTER TYPE e RENAME VALUE 'z' TO 'y'", "")
	owner.expect("CREATE DATABASE untouched", "")
	owner.expect("DELETE FROM t; INSERT INTO t DEFAULT VALUES RETURNING v", "y")
	other.expect("DROP TYPE e CASCADE", "")
	owner.expect("SELECT v FROM t", "y")
	owner.expect("DROP TABLE whole, t", "")
}
