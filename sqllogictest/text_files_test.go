package sqllogictest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// messenger runs statements on three nodes, in which DIR stands for a folder.
type messenger struct {
	*testing.T
	conn    *pgconn.PgConn
	dir     string
	notices []string
}

func newMessenger(t *testing.T) *messenger {
	m := &messenger{T: t, dir: t.TempDir()}
	config, err := pgconn.ParseConfig(serveInMemory(t))
	if err != nil {
		t.Fatal(err)
	}
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { m.notices = append(m.notices, "NOTICE: "+n.Message) }
	if m.conn, err = pgconn.ConnectConfig(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.conn.Close(context.Background()) })
	return m
}

// hear returns a line for each notice, row and error of a statement.
func (m *messenger) hear(sql string) string {
	m.notices = nil
	result := m.conn.ExecParams(m.Context(), strings.ReplaceAll(sql, "DIR", m.dir), nil, nil, nil, nil).Read()
	lines := m.notices
	for _, row := range result.Rows {
		lines = append(lines, fmt.Sprintf("%s", row))
	}
	if result.Err != nil {
		lines = append(lines, result.Err.Error())
	}
	return strings.ReplaceAll(strings.Join(lines, "\n"), m.dir, "DIR")
}

// expect checks the lines of a statement against a pattern in which ... stands for the rest of a line.
func (m *messenger) expect(sql string, want ...string) {
	m.Helper()
	got := strings.Split(m.hear(sql), "\n")
	for i := range min(len(got), len(want)) {
		if start, open := strings.CutSuffix(want[i], "..."); open && strings.HasPrefix(got[i], start) {
			got[i] = want[i]
		}
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		m.Errorf("%s\n got %q\nwant %q", sql, got, want)
	}
}

func TestBadRowsOnThreeNodes(t *testing.T) {
	m := newMessenger(t)
	rows := strings.Repeat("1,\"two\nlines\"\n", 100)
	for name, text := range map[string]string{
		"word.csv": "n,note\n" + rows + "many,x\n" + rows, "both.csv": "n,note\n" + rows + "many,x\n2\n" + rows, "empty.csv": "",
	} {
		if err := os.WriteFile(filepath.Join(m.dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	m.expect("CREATE EXTERNAL TABLE strict (n integer, note text) STORED AS csv LOCATION 'DIR/word.csv'")
	m.expect("SELECT sum(n) FROM strict", `ERROR: file "DIR/word.csv", line 202: column "n": invalid input syntax for type integer: "many"; ...`)

	const skipped = `NOTICE: skipped 2 bad rows, such as this: file "DIR/both.csv", line 203: ...`
	m.expect("CREATE EXTERNAL TABLE lax (n integer, note text) STORED AS csv LOCATION 'DIR/both.csv' OPTIONS (on_error 'skip')")
	m.expect("SELECT sum(n) FROM lax", skipped, "[200]")
	m.expect("SELECT count(*) FROM lax a, lax b", skipped, "[40000]")
	m.expect("CREATE TABLE loaded AS SELECT * FROM lax", skipped)

	const cause = `file "DIR/word.csv", line 202: column "n" is text, since "many" is unlike its other values; ...`
	m.expect("SELECT count(note) FROM 'DIR/word.csv'", "[201]")
	m.expect("SELECT max(n) FROM 'DIR/word.csv'", "NOTICE: "+cause, "[many]")
	m.expect("SELECT sum(n) FROM 'DIR/word.csv'", "ERROR: function sum(text) does not exist: "+cause)
	m.expect("SELECT sum(n::int) FROM 'DIR/word.csv'", "NOTICE: "+cause, `ERROR: invalid input syntax for type integer: "many": `+cause)
	m.expect("SELECT n FROM 'DIR/empty.csv'", `ERROR: column "n" does not exist: file "DIR/empty.csv" is empty...`)
}

func TestAlterOptionsAndRefresh(t *testing.T) {
	m := newMessenger(t)
	put := func(name, text string) {
		if err := os.WriteFile(filepath.Join(m.dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	put("a.csv", "town,day\nLinz,2024-01-02\n")
	m.expect("CREATE EXTERNAL TABLE t STORED AS csv LOCATION 'DIR'")
	put("b.csv", "town,day\nK\xf6ln,2024-01-03 10:30\n")
	m.expect("SELECT max(day) FROM t", `ERROR: file "DIR/b.csv", line 2: byte 0xf6 is not valid UTF-8; ...`)
	m.expect("ALTER TABLE t OPTIONS (SET encoding 'windows-1252')")
	m.expect("SELECT * FROM t ORDER BY 1", "[Köln 2024-01-03 10:30:00]", "[Linz 2024-01-02 00:00:00]")

	put("c.csv", "town,day\nGraz,2024-01-04 12:00+02\n")
	m.expect("SELECT count(town) FROM t", "[3]")
	m.expect("SELECT max(day) FROM t", `ERROR: file "DIR/c.csv", line 2: column "day": "2024-01-04 12:00+02" does not fit ...`)
	m.expect("REFRESH TABLE t")
	m.expect("SELECT max(day) FROM t", "[2024-01-04 10:00:00+00]")

	m.expect("ALTER TABLE t OPTIONS (ADD encoding 'gbk')", `ERROR: option "encoding" provided more than once (SQLSTATE 42710)`)
	m.expect("ALTER TABLE t OPTIONS (DROP header)", `ERROR: option "header" not found (SQLSTATE 42704)`)
	m.expect("ALTER TABLE t OPTIONS (colour 'red')", `ERROR: option "colour" is not recognized (SQLSTATE 22023)`)
	m.expect("ALTER TABLE t OPTIONS (DROP encoding)", `ERROR: file "DIR/b.csv", line 2: byte 0xf6 ...`)
	m.expect("ALTER FOREIGN TABLE t OPTIONS (ADD all_text 'true')")
	m.expect("SELECT max(day) FROM t", "[2024-01-04 12:00+02]")
	m.expect("CREATE TABLE managed (n int)")
	m.expect("ALTER TABLE managed OPTIONS (SET header 'true')", `ERROR: "managed" is not an external table (SQLSTATE 42809)`)
}

func TestMetricsRollupOnThreeNodes(t *testing.T) {
	m := newMessenger(t)
	for hour := range 12 {
		m.expect(fmt.Sprintf(`COPY (
			SELECT 'cpu' AS metric_name, %d * 3600 + n AS timestamp_secs, n AS value, 's' || n %% 2 AS service, 'h' || n %% 4 AS host
			FROM generate_series(0, 599) n) TO 'DIR/%[1]d.parquet'`, hour))
	}
	m.expect("CREATE EXTERNAL TABLE points STORED AS metrics LOCATION 'DIR'")
	const rollup = `SELECT service, avg(peak), sum(n) FROM (
		SELECT service, host, timestamp_secs / 300, max(value) AS peak, count(*) AS n FROM points
		WHERE metric_name = 'cpu' AND to_timestamp(timestamp_secs) >= '1970-01-01 02:00Z' GROUP BY 1, 2, 3) series GROUP BY 1 ORDER BY 1`
	m.expect(rollup, "[s0 447 3000]", "[s1 448 3000]")
	plan := m.hear("EXPLAIN ANALYZE " + rollup)
	if !strings.Contains(plan, "gather") || strings.Contains(plan, "shuffle") || !strings.Contains(plan, "in 10 splits, pruned 2") {
		t.Errorf("want a gather of 10 splits, and no shuffle:\n%s", plan)
	}
}
