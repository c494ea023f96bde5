package database_test

import (
	"testing"
)

func TestHistoryObeysTodaysRights(t *testing.T) {
	n := start(t, t.TempDir())
	admin := n.connect()
	admin.expect("CREATE ROLE reader; CREATE TABLE t (a int, b int); INSERT INTO t VALUES (1, 2); GRANT SELECT ON t TO reader", "")
	then := "TIMESTAMP '" + admin.run("SET TIME ZONE 'Asia/Tokyo'; SELECT clock_timestamp()") + "'"
	admin.expect("DELETE FROM t", "")
	reader := n.connect()
	reader.expect("SET ROLE reader", "")
	const listed = "SELECT count(*) > 0 FROM dfd.table_history"

	reader.expect("SELECT * FROM t FOR SYSTEM_TIME AS OF "+then, "1 2")
	reader.expect(listed, "t")
	for _, statement := range []string{"RESTORE TABLE t TO " + then, "PURGE HISTORY OF t", "PURGE HISTORY"} {
		reader.expect(statement, "42501")
	}

	admin.expect("REVOKE SELECT ON t FROM reader", "")
	reader.expect("SELECT count(*) FROM t FOR SYSTEM_TIME AS OF "+then, "42501")
	reader.expect(listed, "f")
	admin.expect("GRANT SELECT (a) ON t TO reader", "")
	reader.expect("SELECT a FROM t FOR SYSTEM_TIME AS OF "+then, "1")
	reader.expect("SELECT b FROM t FOR SYSTEM_TIME AS OF "+then, "42501")

	// A table of one's own under the same name opens nothing of the old one.
	admin.expect("DROP TABLE t; GRANT CREATE ON SCHEMA public TO reader", "")
	reader.expect("CREATE TABLE t (a int)", "")
	reader.expect("SELECT a FROM t FOR SYSTEM_TIME AS OF "+then, "42501")
	reader.expect("RESTORE TABLE t TO "+then, "42501")
	reader.expect("PURGE HISTORY OF t", "")
	reader.expect("DROP TABLE t", "")

	// The grant that the table had at that time stays revoked.
	admin.expect("RESTORE TABLE t TO "+then, "")
	admin.expect("SELECT * FROM t", "1 2")
	reader.expect("SELECT * FROM t", "42501")
}

func TestTheTimeCanBeAParameter(t *testing.T) {
	c := start(t, t.TempDir()).connect()
	c.expect("CREATE TABLE t AS SELECT 1 AS a", "")
	then := [][]byte{[]byte(c.run("SELECT clock_timestamp()"))}
	c.expect("UPDATE t SET a = 2", "")
	read := c.conn.ExecParams(t.Context(), "SELECT a FROM t FOR SYSTEM_TIME AS OF $1", then, nil, nil, nil).Read()
	if read.Err != nil || string(read.Rows[0][0]) != "1" {
		t.Errorf("got %q, %v", read.Rows, read.Err)
	}
	must(t, c.conn.ExecParams(t.Context(), "RESTORE TABLE t TO TIMESTAMP $1", then, nil, nil, nil).Read().Err)
	c.expect("SELECT a FROM t", "1")
}

func TestATimeCanNameItsZone(t *testing.T) {
	c := start(t, t.TempDir()).connect()
	c.expect("CREATE TABLE t AS SELECT 1 AS a", "")
	local := c.run("SELECT clock_timestamp() AT TIME ZONE 'Asia/Tokyo'")
	then := "TIMESTAMP '" + local + "' AT TIME ZONE 'Asia/Tokyo'"
	c.expect("UPDATE t SET a = 2", "")
	c.expect("SELECT old.a FROM t FOR SYSTEM_TIME AS OF "+then+" old", "1")
	c.expect("RESTORE TABLE t TO "+then, "")
	c.expect("TABLE t", "1")
}
