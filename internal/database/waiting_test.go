package database_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// meanwhile starts a statement, and reports whether it waits for a lock. result returns what it then gives.
func (c *client) meanwhile(watcher *client, sql string) (waits bool, result func() string) {
	done := make(chan string, 1)
	go func() { done <- c.run(sql) }()
	for len(done) == 0 && !waits {
		time.Sleep(time.Millisecond)
		waits = watcher.run("SELECT count(*) FROM pg_locks WHERE NOT granted") != "0"
	}
	return waits, func() string { return <-done }
}

// In each case a transaction begins, another statement overlaps it, and the transaction goes on and commits.
// What is wanted is what PostgreSQL does.
func TestWhoWaitsForWhom(t *testing.T) {
	n := start(t, t.TempDir())
	a, b, watcher := n.connect(), n.connect(), n.connect()
	const tables = `DROP TABLE IF EXISTS p, c, other;
		CREATE TABLE p (id int PRIMARY KEY, mail text, active boolean, n int);
		CREATE UNIQUE INDEX by_mail ON p (lower(mail)) WHERE active;
		CREATE UNIQUE INDEX by_n ON p (n);
		CREATE TABLE c (p int REFERENCES p);
		CREATE TABLE other (n int);
		INSERT INTO p VALUES (1, 'a', true), (2, 'b', true)`
	const (
		lockOne  = "SELECT FROM p WHERE id = 1 FOR UPDATE"
		addChild = "INSERT INTO c VALUES (1)"
		addTwin  = "INSERT INTO p VALUES (3, 'A', true)"
		addKey   = "ALTER TABLE other ADD FOREIGN KEY (n) REFERENCES p (n)"
	)
	for _, c := range []struct {
		first, second string
		waits         bool
		rest, want    string
	}{
		{"UPDATE p SET mail = 'c' WHERE id = 1", addTwin, true, "", ""},
		{"UPDATE p SET active = false", addTwin + " ON CONFLICT DO NOTHING RETURNING id", true, "", "3"},
		{"UPDATE p SET active = false", addTwin, true, "UPDATE p SET active = true", "23505"},
		{lockOne, addTwin, false, "", "23505"},
		{lockOne, addTwin + " ON CONFLICT DO NOTHING RETURNING id", false, "", ""},

		{lockOne, addChild, true, "DELETE FROM p", "23503"},
		{lockOne, addChild, true, addChild, ""},
		{lockOne, "INSERT INTO c VALUES (2)", false, "", ""},
		{"SELECT FROM p FOR NO KEY UPDATE", addChild, false, "", ""},
		{addChild, "SELECT mail FROM p WHERE id = 1 FOR UPDATE", true, "UPDATE p SET mail = 'c' WHERE id = 1", "c"},
		{"UPDATE p SET mail = 'c' WHERE id = 1", lockOne, true, addChild, ""},
		{addChild, lockOne + " NOWAIT", false, "", "55P03"},
		{addChild, "SELECT id FROM p ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED", false, "", "2"},
		{addChild, "DELETE FROM p WHERE id = 1", true, "UPDATE p SET mail = 'c' WHERE id = 1", "23503"},

		{addKey, "DROP INDEX by_n", true, "", "2BP01"},
		{"DROP INDEX by_n", addKey, true, "", "42830"},
	} {
		a.expect(tables, "")
		a.expect("BEGIN; "+c.first, "")
		waits, result := b.meanwhile(watcher, c.second)
		a.expect(c.rest+"; COMMIT", "")
		if got := result(); waits != c.waits || got != c.want {
			t.Errorf("%s after %s: got %q and waits = %v, want %q and %v",
				c.second, c.first, got, waits, c.want, c.waits)
		}
	}
}

func TestARowThatIsGoneDoesNotSilenceAnInsert(t *testing.T) {
	n := start(t, t.TempDir())
	a, b := n.connect(), n.connect()
	a.expect("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2)", "")
	a.expect("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t", "2")
	b.expect("DELETE FROM t WHERE id = 1", "")
	a.expect("INSERT INTO t VALUES (2) ON CONFLICT DO NOTHING", "")
	a.expect("INSERT INTO t VALUES (1) ON CONFLICT DO NOTHING", "40001")
}

func TestCopyReadsItsDataByTheColumnsThatItWaitedFor(t *testing.T) {
	n := start(t, t.TempDir())
	a, b, watcher := n.connect(), n.connect(), n.connect()
	file := filepath.Join(t.TempDir(), "rows.csv")
	must(t, os.WriteFile(file, []byte("1.25,2\n"), 0o600))
	a.expect("CREATE TABLE t (a numeric(5,0), b numeric(5,0))", "")
	a.expect("BEGIN; ALTER TABLE t DROP a, ADD a int, ALTER b TYPE numeric(5,2)", "")
	_, result := b.meanwhile(watcher, "COPY t FROM '"+file+"' (FORMAT csv); SELECT a, b FROM t")
	a.expect("COMMIT", "")
	if got, want := result(), "2 1.25"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAdvisoryLocksStopAtALimit(t *testing.T) {
	c := start(t, t.TempDir()).connect()
	c.expect("CREATE TABLE jobs AS SELECT generate_series(1, 10000) AS id", "")
	for _, query := range []string{
		"SELECT id FROM jobs WHERE pg_try_advisory_xact_lock(id) LIMIT 2",
		"SELECT pg_advisory_xact_lock(id) FROM jobs LIMIT 2",
		"SELECT pg_advisory_xact_lock(id) FROM jobs ORDER BY id DESC LIMIT 2",
		"SELECT id FROM (SELECT id FROM jobs ORDER BY id LIMIT 100) s WHERE pg_try_advisory_xact_lock(id) LIMIT 2",
	} {
		c.expect(query+"; SELECT count(*) FROM pg_locks", "2")
	}
}

// In PostgreSQL, writers that take their keys in one order cannot deadlock.
func TestUpsertsInOrderDoNotDeadlock(t *testing.T) {
	n := start(t, t.TempDir())
	admin := n.connect()
	admin.expect("CREATE TABLE t (id int PRIMARY KEY, n int)", "")
	var group sync.WaitGroup
	var done atomic.Int64
	for seed := range uint64(6) {
		c, random := n.connect(), rand.New(rand.NewPCG(seed, 0))
		group.Go(func() {
			for range 30 {
				first := 2*done.Load() + random.Int64N(10)
				c.expect(fmt.Sprintf(`INSERT INTO t SELECT %d + i * %d, 1 FROM generate_series(1, 5) i
					ON CONFLICT (id) DO UPDATE SET n = t.n + 1`, first, 1+random.IntN(3)), "")
				done.Add(1)
			}
		})
	}
	group.Wait()
	admin.expect("SELECT sum(n) FROM t", "900")
}

func TestYieldingDoesNotHideATrueDeadlock(t *testing.T) {
	n := start(t, t.TempDir())
	a, b, watcher := n.connect(), n.connect(), n.connect()
	a.expect("CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE c (p int REFERENCES p ON DELETE CASCADE)", "")
	a.expect("INSERT INTO p VALUES (1)", "")
	a.expect("BEGIN; INSERT INTO c VALUES (1)", "")
	b.expect("BEGIN; INSERT INTO c VALUES (1)", "")
	_, result := a.meanwhile(watcher, "DELETE FROM p")
	if got := b.run("DELETE FROM p") + result(); got != "40P01" {
		t.Errorf("got %q, want one deadlock", got)
	}
}
