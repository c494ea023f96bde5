package database_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dfd-sql/dfd"
)

// awaitOrder waits for compaction to leave a table in one file, which a scan then reads in the order of a column.
func (c *client) awaitOrder(table, column string) {
	query := fmt.Sprintf("SELECT count(*) FROM (SELECT %s < lag(%[1]s) OVER () AS falls FROM %s) s WHERE falls",
		column, table)
	await(c.t, "the order", func() bool { return c.run(query) == "0" })
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited for %s in vain", what)
		}
	}
}

func hasShuffledFile(t *testing.T, warehouse string) bool {
	files, err := filepath.Glob(filepath.Join(warehouse, "data", "*.parquet"))
	must(t, err)
	return slices.ContainsFunc(files, func(file string) bool {
		data, err := os.ReadFile(file)
		return err == nil && bytes.Contains(data, []byte("$offset"))
	})
}

func TestUpdatesDuringSortedCompactionLoseNoRow(t *testing.T) {
	const writers, rounds, rows, loads = 3, 25, 3000, 12
	warehouse := t.TempDir()
	n := start(t, warehouse)
	c := n.connect()
	c.expect("CREATE TABLE t (id int PRIMARY KEY, day int, hits int) WITH (sorted_by = 'day')", "")
	load := func(i int) {
		const insert = "INSERT INTO t SELECT i, i * 7919 %% 365, 0 FROM generate_series(%d, %d) i"
		c.expect(fmt.Sprintf(insert, i*rows, (i+1)*rows-1), "")
	}
	load(0)
	mark := c.run("SELECT clock_timestamp()")
	// This snapshot is older than every compaction, and no other session touches its row.
	old := n.connect()
	old.expect("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT hits FROM t WHERE id = 2999", "0")

	var group sync.WaitGroup
	hits := make([][100]int, writers)
	for w := range writers {
		writer, random := n.connect(), rand.New(rand.NewPCG(uint64(w), 0))
		group.Go(func() {
			for range rounds {
				// The writers meet on these rows, and some transactions stay open during a load.
				class := random.IntN(100)
				writer.expect(fmt.Sprintf(
					"BEGIN; UPDATE t SET hits = hits + 1, day = (day + 100) %% 365 "+
						"WHERE id %% 100 = %d AND id < 2900; SELECT pg_sleep(%f)",
					class, random.Float64()/20), "")
				writer.expect("COMMIT", "")
				hits[w][class]++
			}
		})
	}
	for i := 1; i < loads; i++ {
		load(i)
		c.expect("SELECT count(*), count(DISTINCT id + 0) FROM t", fmt.Sprint((i+1)*rows, (i+1)*rows))
		c.expect("SELECT pg_sleep(0.1)", "")
	}
	group.Wait()
	await(t, "a compaction", func() bool { return hasShuffledFile(t, warehouse) })
	old.expect("UPDATE t SET hits = -1 WHERE id = 2999; COMMIT", "")

	for class := range 100 {
		want := 0
		for w := range writers {
			want += hits[w][class]
		}
		c.expect(fmt.Sprintf("SELECT count(*), min(hits), max(hits) FROM t WHERE id %% 100 = %d AND id < 2900", class),
			fmt.Sprint(29, want, want))
	}
	c.expect("SELECT count(*), count(DISTINCT id + 0), min(hits) FROM t", fmt.Sprint(loads*rows, loads*rows, -1))
	c.expect("SELECT count(*), sum(hits) FROM t FOR SYSTEM_TIME AS OF '"+mark+"'", "3000 0")
}

func TestARowKeepsItsIdentityWhenItIsSorted(t *testing.T) {
	warehouse := t.TempDir()
	n := start(t, warehouse)
	c, holder := n.connect(), n.connect()
	c.expect("CREATE TABLE t AS SELECT i AS id, i * 7919 % 365 AS day FROM generate_series(1, 9000) i", "")
	c.expect("ALTER TABLE t ADD PRIMARY KEY (id); CREATE TABLE child (id int REFERENCES t ON DELETE CASCADE)", "")
	c.expect("INSERT INTO child VALUES (4), (5)", "")
	const sample = "SELECT count(*), sum(id) FROM t TABLESAMPLE BERNOULLI (10) REPEATABLE (1)"
	sampled := c.run(sample)
	c.expect("ALTER TABLE t SET (sorted_by = 'day')", "")
	c.awaitOrder("t", "day")
	c.expect(sample, sampled)
	mark := c.run("SELECT clock_timestamp()")

	// The locks are on a row that has been updated and on one that has not. Then both move.
	c.expect("UPDATE t SET day = -1 WHERE id = 8", "")
	holder.expect("BEGIN; SELECT id FROM t WHERE id IN (7, 8) ORDER BY 1 FOR UPDATE", "7 8")
	c.expect("DELETE FROM t WHERE id % 2 = 1 AND id <> 7", "")
	c.awaitOrder("t", "day")
	c.expect("SELECT id FROM t WHERE id < 11 ORDER BY 1 FOR UPDATE SKIP LOCKED", "2 4 6 10")
	c.expect("INSERT INTO t VALUES (4, 0)", "23505")
	holder.expect("DELETE FROM t WHERE id = 7; COMMIT", "")
	c.expect("TABLE child", "4")

	n.stop()
	c = start(t, warehouse).connect()
	c.expect("SELECT count(*), sum(id % 2) FROM t", "4500 0")
	c.expect("RESTORE TABLE t TO '"+mark+"'; DELETE FROM t WHERE id = 9000", "")
	c.expect("PURGE HISTORY", "")
	c.expect("SELECT count(*), sum(id), bool_and(day = id * 7919 % 365) FROM t", "8999 40495500 t")
}

func TestEveryWriteMakesSortedFiles(t *testing.T) {
	warehouse := t.TempDir()
	c := startWith(t, dfd.Options{Warehouse: warehouse, MemoryLimit: 32 << 20, SpillDir: t.TempDir()}).connect()
	var lines strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&lines, "%d,%d,\n", -i, i*7919%365)
	}
	csv := filepath.Join(t.TempDir(), "rows.csv")
	must(t, os.WriteFile(csv, []byte(lines.String()), 0o600))
	const rows = "SELECT i AS id, i::bigint * 7919 %% 365 AS day, repeat('x', 150) AS pad FROM generate_series(%d, %d) i"

	// Compaction leaves an open transaction's few files alone, so these are the statements' own.
	c.expect("BEGIN", "")
	seen := map[string]bool{}
	for _, statement := range []string{
		"CREATE TABLE t WITH (sorted_by = 'day, id') AS " + fmt.Sprintf(rows, 1, 250000), // more than the memory holds
		"INSERT INTO t " + fmt.Sprintf(rows, 300000, 303000) + " RETURNING id",
		"COPY t FROM '" + csv + "' (FORMAT csv)",
		"UPDATE t SET day = id % 7 WHERE id % 50 = 0",
		"MERGE INTO t USING generate_series(245000, 255000) i ON id = i WHEN MATCHED AND i % 2 = 0 THEN DELETE " +
			"WHEN MATCHED THEN UPDATE SET day = i % 11 WHEN NOT MATCHED THEN INSERT VALUES (i, i % 13)",
		"ALTER TABLE t ALTER day TYPE int USING -day",
	} {
		c.expect(statement+"; SELECT", "")
		files, err := filepath.Glob(filepath.Join(warehouse, "data", "*.parquet"))
		must(t, err)
		if len(files) != len(seen)+1 {
			t.Fatalf("%s: wrote %d files", statement, len(files)-len(seen))
		}
		for _, file := range files {
			if !seen[file] {
				seen[file] = true
				expectSorted(t, file)
			}
		}
	}
}

func expectSorted(t *testing.T, file string) {
	t.Helper()
	// One thread reads a file in order.
	n := startWith(t, dfd.Options{Warehouse: t.TempDir(), Threads: 1})
	defer n.stop()
	n.connect().expect("SELECT count(*) > 2048, count(*) FILTER (WHERE key < previous) FROM "+
		"(SELECT day * 1e6 + id AS key, lag(day * 1e6 + id) OVER () AS previous FROM '"+file+"') s", "t 0")
}
