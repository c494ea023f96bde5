package distributed

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

// relations makes random queries that yield id, k and s, and whose set of rows is determined.
type relations struct {
	*rapid.T
	names []string // of the tables, and the CTEs in scope
}

// shapes have A and B where a subquery goes.
var shapes = []string{
	"SELECT id, k, s FROM (A) a WHERE id % 3 <> 1",
	"SELECT k AS id, id AS k, s FROM (A) a",
	"SELECT max(id) AS id, k, min(s) AS s FROM (A) a GROUP BY k",
	"SELECT count(*)::int AS id, k, s FROM (A) a GROUP BY s, k",
	"SELECT id, count(DISTINCT k)::int AS k, string_agg(s, '' ORDER BY s) AS s FROM (A) a GROUP BY id",
	"SELECT count(DISTINCT id)::int AS id, count(DISTINCT k)::int AS k, '' AS s FROM (A) a",
	"SELECT count(*)::int AS id, avg(k)::int AS k, max(s) AS s FROM (A) a",
	"SELECT id, rank() OVER (PARTITION BY k ORDER BY id)::int AS k, s FROM (A) a",
	"SELECT * FROM (A) a ORDER BY k DESC, id, s LIMIT 9 OFFSET 2",
	"SELECT count(*)::int AS id, 1 AS k, '' AS s FROM (SELECT FROM (A) a LIMIT 5) b",
	"SELECT 1 AS id, 2 AS k, md5(string_agg(id::text, ',')) AS s FROM (SELECT * FROM (A) a ORDER BY id) b",
	"(A) UNION ALL (B)",
	"(A) UNION ALL VALUES (1, 2, 'x'), (3, NULL, 'y')",
	"(A) EXCEPT (B)",
	"SELECT a.id, b.k, b.s FROM (A) a JOIN (B) b ON a.k = b.id",
	"SELECT b.id, a.k, a.s FROM (A) a JOIN (B) b ON a.id = b.id AND a.s = b.s",
	"SELECT a.id, b.id AS k, b.s FROM (A) a LEFT JOIN (B) b ON a.k = b.id",
	"SELECT a.id, b.id AS k, b.s FROM (A) a FULL JOIN (B) b ON a.id = b.id AND a.k < 3",
	"SELECT a.id, b.k, a.s FROM (A) a LEFT JOIN (B) b ON a.id > b.id * 20",
	"SELECT * FROM (A) a WHERE k IN (SELECT id FROM (B) b)",
	"SELECT * FROM (A) a WHERE id NOT IN (SELECT k FROM (B) b)",
	"SELECT * FROM (A) a WHERE NOT EXISTS (SELECT FROM (B) b WHERE b.k = a.id)",
	"SELECT id, (EXISTS (SELECT FROM (B) b WHERE b.k IS NOT DISTINCT FROM a.k))::int AS k, s FROM (A) a",
	"SELECT id, (SELECT count(*)::int FROM (B) b WHERE b.k = a.k) AS k, s FROM (A) a",
	"SELECT id, (SELECT max(id) FROM (B) b WHERE b.k = a.k AND random() < 2) AS k, s FROM (A) a",
	"WITH RECURSIVE r AS ((A) UNION SELECT b.* FROM r JOIN (B) b ON b.k = r.id) TABLE r",
}

func (r relations) draw(depth int) string {
	switch kind := rapid.IntRange(0, 9).Draw(r.T, "kind"); {
	case depth == 0 || kind == 0:
		return "TABLE " + rapid.SampledFrom(r.names).Draw(r.T, "name")
	case kind <= 2:
		name, def := fmt.Sprint("w", depth), r.draw(depth-1)
		r.names = append([]string{name, name, name}, r.names...)
		return fmt.Sprintf("WITH %s AS MATERIALIZED (%s) SELECT * FROM (%s) a", name, def, r.draw(depth-1))
	}
	shape := rapid.SampledFrom(shapes).Draw(r.T, "shape")
	return strings.NewReplacer("(A)", "("+r.draw(depth-1)+")", "(B)", "("+r.draw(depth-1)+")").Replace(shape)
}

func TestSpreadingChangesNoResult(t *testing.T) {
	c := newCluster(t)
	c.tables["many"], c.tables["few"], c.tables["empty"] = numbered(60, 12), numbered(3, 2), numbered(0, 1)
	placements := []transport.Placement{transport.RoundRobin, func(req transport.PlacementRequest) int {
		return (req.Task.Stage + req.Task.Task/2) % len(req.Nodes)
	}}
	rapid.Check(t, func(rt *rapid.T) {
		c.nodes[0].partitionsPerTask = rapid.IntRange(1, 3).Draw(rt, "partitions per task")
		c.nodes[0].config.Placement = placements[rapid.IntRange(0, 1).Draw(rt, "placement")]
		text := relations{rt, []string{"many", "few", "many", "empty"}}.draw(3)
		want, err := c.query(t.Context(), local, text)
		if err != nil {
			rt.Fatalf("%s: %v", text, err)
		}
		slices.Sort(want)
		for _, m := range []mode{always, broadcast, shuffle} {
			got, err := c.query(t.Context(), m, text)
			slices.Sort(got)
			if err != nil || !slices.Equal(got, want) {
				rt.Fatalf("%s, %v:\ngot %q and the error %v\nwant %q", text, m, got, err, want)
			}
		}
	})
}

func TestWorkHappensOnceAndOrderSurvives(t *testing.T) {
	c := newCluster(t)
	c.tables["t"] = numbered(5000, 10)
	for _, m := range []mode{always, broadcast, shuffle} {
		c.expect(t, m, "WITH r AS (SELECT id, random() x FROM t) SELECT count(*) FROM r a JOIN r b USING (id, x)", "5000")
		c.expect(t, m, "WITH r AS (SELECT id FROM t LIMIT 20) SELECT count(*) FROM r a JOIN r b USING (id)", "20")
		c.expect(t, m, "SELECT count(*) FROM t JOIN (SELECT id FROM t LIMIT 10) b USING (id)", "10")
		c.expect(t, m, "SELECT count(DISTINCT (SELECT random())) FROM t", "1")
		c.expect(t, m, "SELECT id FROM (SELECT id FROM t ORDER BY id DESC) a WHERE id % 2000 = 0", "4000", "2000")
		c.expect(t, m, "SELECT id FROM (SELECT id FROM t ORDER BY id DESC) a WHERE id IN (SELECT k * 2000 FROM t)",
			"4000", "2000")
		c.expect(t, m, `WITH o AS MATERIALIZED (SELECT id FROM t ORDER BY id DESC)
			SELECT (array_agg(id))[4998:], (SELECT count(*) FROM t JOIN o USING (id)) FROM o`, "{3,2,1} 5000")
	}
}

func TestSubqueryFailsOnlyIfARowAsksForIt(t *testing.T) {
	c := newCluster(t)
	c.tables["t"] = numbered(800, 10)
	for _, m := range []mode{local, always, broadcast, shuffle} {
		for _, text := range []string{
			"SELECT (SELECT sum(1 / (id - 50)) FROM t) FROM t WHERE %s",
			"SELECT (SELECT max(n) FROM (SELECT k, sum(1 / (id - 350)) n FROM t GROUP BY k) a) FROM t WHERE %s",
			"SELECT id NOT IN (SELECT k / (id - 750) FROM t) FROM t WHERE %s",
			"WITH w AS (SELECT 1 / (id - 50) n FROM t) SELECT id IN (TABLE w), k IN (TABLE w) FROM t WHERE %s",
		} {
			c.expect(t, m, fmt.Sprintf(text, "length(s) = 0"))
			if _, err := c.query(t.Context(), m, fmt.Sprintf(text, "id = 150")); pgerror.CodeOf(err) != pgerror.DivisionByZero {
				t.Errorf("%s, %v: got %v", text, m, err)
			}
		}
	}
}

func TestErrorsOfTheQueryKeepTheirWords(t *testing.T) {
	c := newCluster(t)
	c.tables["t"] = numbered(800, 10)
	for id := 50; id < 800; id += 100 { // one in each split, and so on each node
		_, err := c.query(t.Context(), shuffle, fmt.Sprintf("SELECT k, sum(1 / (id - %d)) FROM t GROUP BY k", id))
		if pgerror.CodeOf(err) != pgerror.DivisionByZero || err.Error() != "division by zero" {
			t.Errorf("row %d gave %v (%s)", id, err, pgerror.CodeOf(err))
		}
	}
}
