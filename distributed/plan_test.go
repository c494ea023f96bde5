package distributed

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/plan"
	memorytable "github.com/dfd-sql/dfd/internal/table/memory"
	"github.com/dfd-sql/dfd/transport"
)

// claiming is a table for planning only, which says that it has many rows.
type claiming struct {
	plan.Table
	rows int64
}

func (c claiming) Rows() float64 { return float64(c.rows) }

func (c claiming) Stats(_ context.Context, field int) plan.FieldStats {
	return plan.FieldStats{Distinct: []float64{float64(c.rows), 10, 3}[field]}
}

type claimedSplit int64

func (s claimedSplit) Rows() int64 { return int64(s) }

func (c claiming) Splits(_ context.Context, req plan.SplitRequest) plan.SplitBatches {
	if len(req.Where.Operands) > 0 {
		return plan.AllAtOnce(claimedSplit(c.rows / 100))
	}
	return plan.AllAtOnce(slices.Repeat([]plan.Split{claimedSplit(c.rows / 100)}, 100)...)
}

// outline writes the nodes that matter to distribution, with exchanges in capitals.
func outline(stages stage.Plan, n plan.Node) string {
	name, inputs := strings.ToLower(strings.TrimPrefix(fmt.Sprintf("%T", n), "*plan.")), plan.Inputs(n)
	switch n := n.(type) {
	case *plan.Project, *plan.Filter:
		return outline(stages, inputs[0])
	case *plan.Scan:
		name = n.Name
	case *plan.Join:
		name = n.Kind.String()
	case *plan.Aggregate:
		name = [...]string{"aggregate", "partial", "final"}[n.Phase]
	case *plan.Receive:
		name, inputs = strings.ToUpper(n.Kind.String()), []plan.Node{stages[n.Stage].Root}
		if n.Order != nil {
			name = "MERGE"
		}
	}
	var below []string
	for _, input := range inputs {
		below = append(below, outline(stages, input))
	}
	if below == nil {
		return name
	}
	return name + "(" + strings.Join(below, ", ") + ")"
}

func TestPlans(t *testing.T) {
	c := newCluster(t)
	for name, rows := range map[string]int64{"huge": 1e8, "big": 8e7, "middling": 2e5, "small": 1000} {
		c.tables[name] = claiming{numbered(0, 1), rows}
	}
	c.tables["pinned"] = claiming{memorytable.Local(numbered(0, 1).Fields(), nil), 1e7}
	for _, test := range []struct {
		mode      mode
		sql, want string
	}{
		// What is worth spreading.
		{auto, "SELECT * FROM small", "small"},
		{always, "SELECT * FROM small", "GATHER(small)"},
		{auto, "SELECT * FROM big", "GATHER(big)"},
		{auto, "SELECT id FROM middling", "middling"},
		{auto, "SELECT * FROM middling", "GATHER(middling)"},
		{local, "SELECT * FROM big", "big"},
		{auto, "SELECT * FROM big WHERE id = 5", "big"},
		{auto, "SELECT * FROM big LIMIT 5", "limit(big)"},
		{always, "SELECT 1", "values"},
		{always, "SELECT count(*) FROM pinned a, pinned b", "aggregate(inner(pinned, pinned))"},
		{always, "SELECT current_setting(s) FROM big", "GATHER(big)"},

		// Aggregates.
		{auto, "SELECT avg(id) FROM big", "final(GATHER(partial(big)))"},
		{always, "SELECT k, sum(id) FROM big GROUP BY k", "final(GATHER(partial(big)))"},
		{shuffle, "SELECT k, sum(id) FROM big GROUP BY k", "GATHER(final(SHUFFLE(partial(big))))"},
		{auto, "SELECT id, count(*) FROM big GROUP BY id", "GATHER(final(SHUFFLE(partial(big))))"},
		{auto, "SELECT k, array_agg(id ORDER BY id) FROM big GROUP BY k", "GATHER(aggregate(SHUFFLE(big)))"},
		{
			auto, "SELECT count(DISTINCT k), count(DISTINCT s) FROM big",
			"aggregate(union(final(GATHER(partial(REUSE(big)))), final(GATHER(partial(REUSE(big))))))",
		},
		{auto, "SELECT max(s) FROM (SELECT s FROM middling ORDER BY k OFFSET 1) t", "aggregate(limit(MERGE(sort(middling))))"},
		{
			auto, "SELECT array_agg(id) FROM (SELECT id FROM big ORDER BY k) t",
			"aggregate(MERGE(sort(SHUFFLE(rangeassign(REUSE(big), BROADCAST(rangesample(REUSE(big))))))))",
		},

		// Order, limits and windows.
		{auto, "SELECT * FROM big ORDER BY k LIMIT 5", "limit(MERGE(sort(big)))"},
		{always, "SELECT * FROM big LIMIT 5", "limit(GATHER(limit(big)))"},
		{always, "SELECT * FROM big OFFSET 5", "limit(GATHER(big))"},
		{auto, "SELECT sum(k) OVER (ORDER BY id RANGE 5 PRECEDING) FROM big", "window(GATHER(big))"},
		{auto, "SELECT sum(k) OVER () FROM big", "GATHER(inner(REUSE(big), BROADCAST(final(GATHER(partial(REUSE(big)))))))"},
		{auto, "SELECT rank() OVER (PARTITION BY k ORDER BY id) FROM big", "GATHER(window(SHUFFLE(big)))"},

		// Joins.
		{auto, "SELECT * FROM big JOIN small USING (id)", "GATHER(inner(big, BROADCAST(small)))"},
		{shuffle, "SELECT * FROM big JOIN small USING (id)", "GATHER(inner(SHUFFLE(big), SHUFFLE(small)))"},
		{auto, "SELECT * FROM huge JOIN big USING (id)", "GATHER(inner(SHUFFLE(huge), SHUFFLE(big)))"},
		{broadcast, "SELECT * FROM huge JOIN big USING (id)", "GATHER(inner(huge, BROADCAST(big)))"},
		{auto, "SELECT * FROM small LEFT JOIN big USING (id)", "GATHER(left(SHUFFLE(small), SHUFFLE(big)))"},
		{broadcast, "SELECT * FROM big FULL JOIN small USING (id)", "GATHER(full(SHUFFLE(big), SHUFFLE(small)))"},
		{shuffle, "SELECT k IN (SELECT k FROM small) FROM big", "GATHER(mark(big, BROADCAST(small)))"},
		{shuffle, "SELECT * FROM big, small", "GATHER(inner(big, BROADCAST(small)))"},
		{auto, "SELECT (SELECT max(id) FROM big)", "inner(values, final(GATHER(partial(big))))"},

		// Rows that are hashed already stay where they are, unless an outer join padded them.
		{auto, "SELECT count(*) FROM huge JOIN big USING (id) GROUP BY big.id",
			"GATHER(aggregate(inner(SHUFFLE(huge), SHUFFLE(big))))"},
		{
			auto, "SELECT count(*) FROM huge LEFT JOIN big USING (id) GROUP BY big.id",
			"GATHER(final(SHUFFLE(partial(left(SHUFFLE(huge), SHUFFLE(big))))))",
		},
		{
			shuffle, "SELECT * FROM huge JOIN (SELECT id, count(*) n FROM big GROUP BY id) t ON t.id = huge.id AND n = k",
			"GATHER(inner(SHUFFLE(huge), final(SHUFFLE(partial(big)))))",
		},

		// Unions and shared work.
		{auto, "SELECT k FROM big UNION ALL SELECT k FROM small UNION ALL SELECT 7",
			"GATHER(union(big, small, values))"},
		{auto, "SELECT k FROM big UNION ALL SELECT max(k) FROM small", "GATHER(union(big, SHUFFLE(aggregate(small))))"},
		{auto, "WITH t AS MATERIALIZED (SELECT k FROM big) TABLE t UNION ALL TABLE t",
			"GATHER(with(big, union(shared, shared)))"},
		{
			auto, "WITH t AS MATERIALIZED (SELECT id FROM big) SELECT * FROM t WHERE id = (SELECT max(id) FROM t)",
			"GATHER(inner(REUSE(big), BROADCAST(final(GATHER(partial(REUSE(big)))))))",
		},
		{
			auto, "WITH RECURSIVE r AS (SELECT k FROM big UNION SELECT big.k FROM big JOIN r ON big.id = r.k) TABLE r",
			"recursive(GATHER(big), inner(big, shared))",
		},
	} {
		q, err := c.plan(t.Context(), test.mode, test.sql)
		if err != nil {
			t.Errorf("%s: %v", test.sql, err)
			continue
		}
		stages := c.nodes[0].prepare(t.Context(), q, retryHistory{}).stages
		if got := outline(stages, stages[0].Root); got != test.want {
			t.Errorf("%s, %v:\n got %s\nwant %s", test.sql, test.mode, got, test.want)
		}
	}
}

func TestExplainShowsStagesAndWhatEveryNodeMeasured(t *testing.T) {
	c := newCluster(t)
	c.tables["t"] = numbered(700, 10)
	q, err := c.plan(t.Context(), shuffle, "SELECT s, count(*) FROM t WHERE id % 2 = 0 GROUP BY s")
	if err != nil {
		t.Fatal(err)
	}
	lines, err := c.nodes[0].Explain(t.Context(), q, true)
	if err != nil {
		t.Fatal(err)
	}
	varying := regexp.MustCompile(`, expected \d+|[\d.]+ (ms|bytes|kB)`)
	got := varying.ReplaceAllString(strings.Join(lines, "\n"), "~")
	for _, want := range []string{
		"Stage 0  [1 task on the coordinator]\n",
		"gather from stage 1  [3 tasks]  (3 rows~; ~; received ~)\n",
		"Final aggregate by s  (3 rows~; ~)\n",
		"└─ shuffle from stage 2  [3 tasks, hashing s]",
		"(350 rows~; ~; read 700 rows and ~ in 8 splits, pruned 0)\n",
		"\nRan 7 tasks in ~",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("found no %q in\n%s", want, got)
		}
	}
}

func TestSmallQueryTakesOnlyTheNextFewNodes(t *testing.T) {
	c := newCluster(t)
	for _, name := range strings.Fields("A B C D E F d") {
		c.members = append(c.members, transport.Member{Node: transport.Node{Name: name, Address: name}})
	}
	for rows, want := range map[int64]string{2e5: "b c d a", 1e9: "A B C D E F b c d a"} {
		c.tables["t"] = claiming{numbered(0, 1), rows}
		q, err := c.plan(t.Context(), auto, "SELECT max(s) FROM t")
		if err != nil {
			t.Fatal(err)
		}
		var names []string
		for _, node := range c.nodes[0].prepare(t.Context(), q, retryHistory{}).nodes {
			names = append(names, node.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%d rows take the nodes %s, want %s", rows, got, want)
		}
	}
}
