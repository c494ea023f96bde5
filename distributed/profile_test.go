package distributed

import (
	"context"
	"slices"
	"strings"
	"testing"
)

func TestAFinishedQueryKeepsItsProfile(t *testing.T) {
	c := newCluster(t)
	c.tables["t"] = numbered(1000, 10)
	c.expect(t, shuffle, "SELECT count(*) FROM (SELECT k FROM t WHERE id > 100 GROUP BY k) g", "11")
	c.expect(t, always, "SELECT progress, exchanged_bytes > 0 FROM dfd.queries WHERE state = 'finished'", "1 t")
	c.expect(t, always, `SELECT stage, parent IS NULL, from_stage, split_part(title, ' ', 1), rows
		FROM dfd.operators WHERE title ~ '^(Scan t|gather|Final aggregate by)' ORDER BY operator`,
		"0 f 1 gather 3", "1 f NULL Final 11", "2 f NULL Scan 900")
	// Each thread that took a split sends all 11 groups, so only their multiple is certain.
	c.expect(t, always, `SELECT stage, count(DISTINCT node), sum(rows_in), sum(rows_out) % 11, min(rows_out) > 0, bool_and(busy_ms <= elapsed_ms)
		FROM dfd.stage_tasks WHERE NOT running AND stage <> 1 GROUP BY 1 ORDER BY 1`, "0 1 3 1 t t", "2 3 1000 0 t t")
}

func TestARunningQueryShowsItsProgress(t *testing.T) {
	for _, m := range []mode{local, always} {
		c := newCluster(t)
		c.tables["t"] = numbered(100_000, 10)
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() {
			// It never gets past a row in the middle.
			_, err := c.query(ctx, m, "SELECT max(g) FROM t, generate_series(1, CASE id WHEN 30000 THEN 1e15::bigint END) g")
			ended <- err
		}()
		eventually(t, "the query is part of the way", func() bool {
			rows, _ := c.query(t.Context(), m, `SELECT DISTINCT progress BETWEEN 0.3 AND 0.98
				FROM dfd.queries JOIN dfd.operators ON query_id = id WHERE title LIKE 'Scan t %' AND rows >= 30000`)
			return slices.Equal(rows, []string{"t"})
		})
		cancel()
		<-ended
	}
}

func TestExplainAnalyzeMeasuresAQueryOnOneNode(t *testing.T) {
	c := newCluster(t)
	c.tables["t"] = numbered(1000, 10)
	q, err := c.plan(t.Context(), local, "SELECT id FROM t WHERE id > 100")
	if err != nil {
		t.Fatal(err)
	}
	lines, err := c.nodes[0].Explain(t.Context(), q, true)
	if text := strings.Join(lines, "\n"); err != nil || !strings.Contains(text, "(900 rows, ") {
		t.Errorf("got %v and:\n%s", err, text)
	}
}
