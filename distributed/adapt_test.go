package distributed

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd/distributed/internal/adaptive"
	"github.com/dfd-sql/dfd/internal/plan"
	memorytable "github.com/dfd-sql/dfd/internal/table/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// sampled is a table of id and k, with a sample as a table of files has.
type sampled struct {
	plan.Table
	rows [][]types.Value
}

func keyed(rows int, key func(id int) types.Value) sampled {
	values := make([][]types.Value, rows)
	for id := range values {
		values[id] = []types.Value{types.IntValue(id), key(id)}
	}
	fields := []types.Field{{Name: "id", Type: types.Int4}, {Name: "k", Type: types.Int4}}
	return sampled{memorytable.New(fields, values), values}
}

func (s sampled) Stats(_ context.Context, field int) plan.FieldStats {
	const size = 997
	var values []types.Value
	for i := range min(size, len(s.rows)) {
		values = append(values, s.rows[i*7919%len(s.rows)][field])
	}
	return plan.FieldStats{Sample: vector.Of(types.Int4, values...)}
}

// mostly gives four rows in five one key.
func mostly(hot types.Value) func(int) types.Value {
	return func(id int) types.Value {
		if id%5 == 0 {
			return types.IntValue(id)
		}
		return hot
	}
}

func (c *testCluster) analyze(t *testing.T, m mode, text string) string {
	t.Helper()
	q, err := c.plan(t.Context(), m, text)
	if err != nil {
		t.Fatal(err)
	}
	lines, err := c.nodes[0].Explain(t.Context(), q, true)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(lines, "\n")
}

// expectAsAlone compares the rows of a query with those on one node, in any order.
func (c *testCluster) expectAsAlone(t *testing.T, m mode, text string) {
	t.Helper()
	want, err := c.query(t.Context(), local, text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	got, err := c.query(t.Context(), m, text)
	slices.Sort(got)
	slices.Sort(want)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("%s, %+v:\ngot %.200q and the error %v\nwant %.200q", text, m, fmt.Sprint(got), err, fmt.Sprint(want))
	}
}

// largestShare returns the percentage of the busiest task, in the stage that has the join.
func largestShare(t *testing.T, analyzed string) (largest int) {
	t.Helper()
	aboveJoin, _, _ := strings.Cut(analyzed, " join")
	stages := regexp.MustCompile(`from stage (\d+)`).FindAllStringSubmatch(aboveJoin, -1)
	line := regexp.MustCompile(`Stage ` + stages[len(stages)-1][1] + `: its tasks read (.*) of`).FindStringSubmatch(analyzed)
	if line == nil {
		t.Fatalf("found no shares in\n%s", analyzed)
	}
	for share := range strings.SplitSeq(line[1], ", ") {
		percent, _ := strconv.Atoi(strings.TrimSuffix(share, "%"))
		largest = max(largest, percent)
	}
	return largest
}

func TestHotKeysAreSpreadInEveryKindOfJoin(t *testing.T) {
	c := newClusterOf(t, "a b c d")
	c.tables["hot"], c.tables["nulls"] = keyed(10000, mostly(types.IntValue(7))), keyed(10000, mostly(types.Null))
	c.tables["orphans"] = keyed(10000, mostly(types.IntValue(-1)))
	c.tables["even"] = keyed(600, func(id int) types.Value { return types.Value{N: int64(id / 2), Null: id%50 == 0} })
	const pairs = "SELECT count(*), count(a.id), count(b.id), sum(a.id), sum(b.id) FROM "
	for _, table := range []string{"hot", "nulls", "orphans"} {
		for _, text := range []string{
			pairs + "%s a JOIN even b ON a.k = b.k",
			pairs + "%s a JOIN even b ON a.k IS NOT DISTINCT FROM b.k",
			pairs + "%s a LEFT JOIN even b ON a.k = b.k AND a.id > b.id",
			pairs + "%s a RIGHT JOIN even b ON a.k = b.k",
			pairs + "%s a FULL JOIN even b ON a.k = b.k",
			pairs + "even b FULL JOIN %s a ON a.k + 1 = b.k + 1",
			"SELECT count(*), sum(id) FROM %s a WHERE NOT EXISTS (SELECT FROM even b WHERE a.k = b.k)",
			"SELECT count(*), sum(id) FROM even b WHERE NOT EXISTS (SELECT FROM %s a WHERE a.k = b.k)",
			"SELECT a.k, count(DISTINCT a.id + b.id) FROM %s a LEFT JOIN even b ON a.k = b.k GROUP BY 1",
		} {
			text = fmt.Sprintf(text, table)
			c.expectAsAlone(t, shuffle, text)
			// An inner join's runtime filter leaves none of the rows whose key is hot but has no partner.
			if table != "hot" && strings.Contains(text, "a JOIN") || strings.Contains(text, "GROUP") {
				continue
			}
			if analyzed := c.analyze(t, shuffle, text); largestShare(t, analyzed) > 40 {
				t.Errorf("%s is skewed:\n%s", text, analyzed)
			}
		}
		// These cannot spread the hot side, and must still be right.
		c.expectAsAlone(t, shuffle, pairs+table+" a FULL JOIN even b ON a.k = b.k AND a.id % 7 = b.id % 7")
		c.expectAsAlone(t, shuffle, pairs+table+" a RIGHT JOIN even b ON a.k = b.k AND a.id = b.id + 9000")
	}

	off := shuffle
	off.adapt.Skew = adaptive.Never
	if analyzed := c.analyze(t, off, pairs+"hot a JOIN even b ON a.k = b.k"); largestShare(t, analyzed) < 75 {
		t.Errorf("the setting did not keep the key together:\n%s", analyzed)
	}
}

func TestAPlanDoesNotTellOfTheHotKeysOfHiddenRows(t *testing.T) {
	c := newCluster(t)
	c.tables["hot"] = keyed(10000, mostly(types.IntValue(7)))
	q, err := c.plan(t.Context(), shuffle, "SELECT count(*) FROM hot a JOIN hot b ON a.k = b.id")
	if err != nil {
		t.Fatal(err)
	}
	for _, restricted := range []bool{false, true} {
		q.Restricted = restricted
		lines, err := c.nodes[0].Explain(t.Context(), q, false)
		if text := strings.Join(lines, "\n"); err != nil || strings.Contains(text, "hot key") == restricted {
			t.Errorf("restricted is %v, and the plan (%v) is\n%s", restricted, err, text)
		}
	}
}

func TestAHotKeyThatNoSampleShowsIsFoundInTheRows(t *testing.T) {
	c := newClusterOf(t, "a b c d")
	c.tables["t"] = numbered(8, 10)
	const text = `SELECT count(*), sum(g + b.id) FROM
		(SELECT g, CASE WHEN g % 5 = 0 THEN g ELSE 7 END AS k FROM t, generate_series(id, 100000) g) a LEFT JOIN t b ON a.k = b.id`
	c.expectAsAlone(t, shuffle, text)
	analyzed := c.analyze(t, shuffle, text)
	if !strings.Contains(analyzed, "Started again, to spread a key") || largestShare(t, analyzed) > 40 {
		t.Errorf("got\n%s", analyzed)
	}
}

// misjudged is a table that says that it has another number of rows.
type misjudged struct {
	plan.Table
	claimed float64
}

func (m misjudged) Rows() float64 { return m.claimed }

func TestTheRowsThatArriveCorrectThePlan(t *testing.T) {
	c := newCluster(t)
	c.tables["large"], c.tables["few"] = misjudged{numbered(3000, 1000), 1e7}, misjudged{numbered(20, 10), 8e6}
	c.tables["one"], c.tables["t"] = misjudged{numbered(3, 10), 1}, numbered(3000, 1000)
	forced := always
	forced.adapt.Tasks = adaptive.Always
	for _, test := range []struct {
		mode       mode
		text, want string
	}{
		{always, "SELECT count(*), sum(a.id + b.k) FROM large a LEFT JOIN few b ON a.k = b.id",
			": broadcast instead of shuffled, as it had 20 rows (expected 8000000)"},
		{forced, "SELECT id, rank() OVER (PARTITION BY k ORDER BY id) FROM few",
			": shuffled to 1 of 3 tasks, as it had 20 rows"},
		{always, `SELECT count(*), sum(g) FROM t a LEFT JOIN
			(SELECT g FROM one, generate_series(id, 800000) g) b ON a.id = g`,
			"Started again, to shuffle a join whose broadcast had"},
	} {
		c.expectAsAlone(t, test.mode, test.text)
		if got := c.analyze(t, test.mode, test.text); !strings.Contains(got, test.want) {
			t.Errorf("found no %q in\n%s", test.want, got)
		}
		test.mode.adapt = Adaptivity{Joins: adaptive.Never, Tasks: adaptive.Never}
		if got := c.analyze(t, test.mode, test.text); strings.Contains(got, test.want) {
			t.Errorf("the settings did not keep to the plan:\n%s", got)
		}
	}

	// The groups are finished where the join has left them, so its rows must go by their keys.
	const grouped = "SELECT a.k, count(DISTINCT a.id + b.id) FROM large a LEFT JOIN few b ON a.k = b.id GROUP BY 1"
	forced = shuffle
	forced.adapt.Joins = adaptive.Always
	c.expectAsAlone(t, forced, grouped)
}

func TestRuntimeFiltersReachEveryNodeThroughPeers(t *testing.T) {
	c := newClusterOf(t, "a b c d e f g h i j k l m n o p q")
	c.tables["many"], c.tables["few"] = numbered(8000, 10), numbered(5, 10)
	scanned := regexp.MustCompile(`Scan many.*\((\d+) rows`)
	eventually(t, "the scan yields only the rows that match", func() bool {
		return scanned.FindStringSubmatch(c.analyze(t, shuffle, "SELECT count(*) FROM many JOIN few USING (id)"))[1] == "5"
	})
	// With so many consumers, a task's threads share their frames.
	c.expectAsAlone(t, shuffle, "SELECT a.s, count(*), sum(b.id) FROM many a JOIN many b USING (id) GROUP BY 1")
}
