package pgwire

import (
	"testing"
	"time"
)

// The literal 'now' is read when a statement is bound, so it shows whether that happened again.
func TestPreparedStatementKeepsItsBinding(t *testing.T) {
	conn := connect(t, startServer(t, time.Minute).dsn())
	for _, step := range []struct{ sql, want string }{
		{"create table t (n int); commit; prepare p as select ('now'::timestamptz = now()) || ' ' || count(*) from t", "false 0"},
		{"insert into t values (1)", "false 1"},
		{"set statement_timeout = '1h'", "false 1"},
		{"alter table t add column m int", "true 1"},
		{"insert into t values (2)", "false 2"},
		{"set time zone 'Asia/Tokyo'", "true 2"},
	} {
		if _, err := conn.Exec(t.Context(), step.sql).ReadAll(); err != nil {
			t.Fatal(err)
		}
		if got := value(t, conn, "execute p"); got != step.want {
			t.Errorf("after %s: got %q, want %q", step.sql, got, step.want)
		}
	}
}
