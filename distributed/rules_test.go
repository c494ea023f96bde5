package distributed

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	memorytable "github.com/dfd-sql/dfd/internal/table/memory"
	"github.com/dfd-sql/dfd/internal/types"
)

// visits returns a table whose id is unique and in no order. Four fifths of hot are 7, a
// few pages have most of the rows, amount may be negative, and all three have NULLs.
func visits(rows int) plan.Table {
	random := rand.New(rand.NewPCG(uint64(rows), 1))
	orNull := func(v types.Value) types.Value {
		if random.IntN(20) == 0 {
			return types.Null
		}
		return v
	}
	var values [][]types.Value
	for _, id := range random.Perm(rows) {
		hot := 7
		if random.IntN(5) == 0 {
			hot = random.IntN(100)
		}
		page := fmt.Sprint("https://example.com/page/", int(math.Pow(float64(rows), random.Float64())))
		values = append(values, []types.Value{
			types.IntValue(id), orNull(types.IntValue(hot)), orNull(types.TextValue(page)),
			orNull(types.IntValue(random.IntN(200) - 60)), types.FloatValue(random.NormFloat64() * 1e3),
		})
	}
	return memorytable.New([]types.Field{
		{Name: "id", Type: types.Int4}, {Name: "hot", Type: types.Int4}, {Name: "page", Type: types.Text},
		{Name: "amount", Type: types.Int8}, {Name: "ratio", Type: types.Float8},
	}, values)
}

func (c *testCluster) explain(t *testing.T, m mode, text string, analyze bool) string {
	t.Helper()
	q, err := c.plan(t.Context(), m, text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	lines, err := c.nodes[0].Explain(t.Context(), q, analyze)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return strings.Join(lines, "\n")
}

// expectAsOnOneNode compares rows and their order.
func (c *testCluster) expectAsOnOneNode(t *testing.T, m mode, text string) {
	t.Helper()
	want, err := c.query(t.Context(), local, text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	got, err := c.query(t.Context(), m, text)
	if err != nil || len(got) != len(want) {
		t.Errorf("%s: got %d rows and the error %v, want %d rows", text, len(got), err, len(want))
		return
	}
	for i := range want {
		if got[i] != want[i] {
			t.Errorf("%s: row %d of %d is %q, want %q", text, i, len(want), got[i], want[i])
			return
		}
	}
}

func TestRulesChangeNoAnswer(t *testing.T) {
	const byID, byHot = " OVER (ORDER BY id", " OVER (ORDER BY hot"
	const modeOfFloats = "SELECT id % 7, mode() WITHIN GROUP (ORDER BY amount::float8) FROM t GROUP BY 1 ORDER BY 1"
	for _, test := range []struct {
		rule, shows string
		queries     []string
	}{
		{"top_groups", "buckets", []string{
			"SELECT page, count(*) FROM t GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",
			"SELECT page, count(*), avg(amount), min(id) FROM t GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10 OFFSET 30",
			"SELECT id, count(*) FROM t GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 3",
			"SELECT page, hot, sum(amount) FROM t GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 200",
			"SELECT page, sum(amount) FROM t GROUP BY 1 ORDER BY 2 DESC NULLS LAST, 1 LIMIT 5",
			"SELECT page, sum(-abs(amount)) FROM t GROUP BY 1 ORDER BY 2 DESC NULLS LAST, 1 LIMIT 5",
			"SELECT page, sum(amount * 1e400) > 0 " +
				"FROM t GROUP BY 1 ORDER BY sum(amount * 1e400) DESC NULLS LAST, 1 LIMIT 5",
			"SELECT page, sum(amount * 1e-400) > 0 " +
				"FROM t GROUP BY 1 ORDER BY sum(amount * 1e-400) DESC NULLS LAST, 1 LIMIT 5",
			"SELECT page, sum(CASE WHEN id % 900 = 5 THEN 'NaN' ELSE id::float8 END) " +
				"FROM t GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 9",
			"SELECT page, count(*) FILTER (WHERE amount > 0) " +
				"FROM t GROUP BY 1 HAVING count(*) < 20 ORDER BY 2 DESC, 1 LIMIT 7",
			"SELECT hot, count(DISTINCT page) FROM t GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 4",
		}},
		{"count_values", "of counts", []string{
			"SELECT percentile_cont(0.37) WITHIN GROUP (ORDER BY amount), median(amount::float8) FROM t",
			"SELECT median(amount::numeric(9, 2)), median(hot * 1e30) FROM t",
			"SELECT hot, percentile_cont(ARRAY[1, 0, NULL, 0.5]) WITHIN GROUP (ORDER BY amount DESC) " +
				"FROM t GROUP BY 1 ORDER BY 1",
			"SELECT hot, count(*), percentile_disc(0.9) WITHIN GROUP (ORDER BY page), avg(id) " +
				"FROM t GROUP BY 1 ORDER BY 1",
			"SELECT sum(id), percentile_disc(0.1) WITHIN GROUP (ORDER BY ratio) FILTER (WHERE hot = 7) FROM t",
			"SELECT hot, percentile_cont(hot / 100.0) WITHIN GROUP (ORDER BY amount * interval '1s') " +
				"FROM t GROUP BY 1 ORDER BY 1",
		}},
		{"narrow_ranks", "Filter is_wanted", []string{
			"SELECT percentile_disc(0.2) WITHIN GROUP (ORDER BY id DESC), " +
				"percentile_disc(0.3) WITHIN GROUP (ORDER BY id) FROM t",
			"SELECT percentile_cont(0.37) WITHIN GROUP (ORDER BY ratio), median(ratio) FROM t",
			"SELECT percentile_disc(ARRAY[0, 0.001, 0.25, 0.999, 1]) WITHIN GROUP (ORDER BY page DESC), count(*) " +
				"FROM t",
			"SELECT percentile_cont(ARRAY[0.1, 0.5, 0.9]) WITHIN GROUP (ORDER BY hot) FROM t",
			"SELECT hot, avg(id), percentile_cont(0.99) WITHIN GROUP (ORDER BY amount DESC) " +
				"FROM t GROUP BY 1 ORDER BY 1",
		}},
		// A mode is no rank, and these rules leave it alone.
		{"count_values", "", []string{modeOfFloats}},
		{"narrow_ranks", "", []string{modeOfFloats}},
		{"late_columns", "Number the rows", []string{
			"SELECT a.*, b.page FROM t a JOIN t b ON a.id = b.amount ORDER BY b.id LIMIT 20 OFFSET 2",
			"SELECT * FROM (SELECT *, rank() OVER (PARTITION BY hot ORDER BY id) " +
				"FROM t) r WHERE rank < 3 ORDER BY id LIMIT 9",
			"SELECT a.page, b.page FROM t a LEFT JOIN t b ON a.id = b.id + 5 ORDER BY a.id LIMIT 9",
		}},
		{"skip_partial", "Aggregate by", []string{
			"SELECT id, hot, count(*), avg(amount), max(page) FROM t GROUP BY 1, 2 ORDER BY 1",
		}},
		{"share_hash", "hashing hot]", []string{
			"SELECT hot, page, rank() OVER (PARTITION BY hot ORDER BY count(*)) FROM t GROUP BY 1, 2 ORDER BY 1, 2",
		}},
		{"sort_by_ranges", "ranges of", []string{
			"SELECT * FROM t ORDER BY id DESC",
			"SELECT hot FROM t ORDER BY hot NULLS FIRST",
			"SELECT page, hot, id FROM t ORDER BY page DESC, hot, id",
			"SELECT amount * 1e30, ratio FROM t ORDER BY 1 DESC NULLS LAST, 2",
		}},
		{"window_by_ranges", "Window by ranges", []string{
			"SELECT id, sum(amount)" + byID + "), count(*) FILTER (WHERE hot = 7)" + byID +
				"), max(page)" + byID + ") FROM t",
			"SELECT sum(ratio)" + byID + " DESC), stddev(ratio)" + byID +
				" DESC), avg(ratio::real)" + byID + " DESC) FROM t",
			"SELECT avg(amount)" + byID + " ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) FROM t",
			"SELECT sum(ratio)" + byID + " ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) FROM t",
			"SELECT sum(ratio)" + byID + " ROWS BETWEEN 300 PRECEDING AND 20 FOLLOWING) FROM t",
			"SELECT array_agg(id)" + byID + " ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING EXCLUDE CURRENT ROW) FROM t",
			"SELECT lag(page) OVER w, lead(id, 70, -1) OVER w, lag(id, -2) OVER w FROM t WINDOW w AS (ORDER BY ratio)",
			"SELECT first_value(id) OVER w, last_value(page) OVER w FROM t " +
				"WINDOW w AS (ORDER BY ratio RANGE BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)",
			"SELECT hot, rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w, " +
				"row_number() OVER w, " +
				"ntile(7) OVER w, sum(amount) OVER w, sum(hot) OVER (w ROWS UNBOUNDED PRECEDING) " +
				"FROM t WINDOW w AS (ORDER BY hot)",
			"SELECT page, dense_rank() OVER w, count(*) OVER w, lead(page) OVER w " +
				"FROM t WINDOW w AS (ORDER BY page DESC)",
			"SELECT row_number() OVER (), count(*) OVER () FROM t",
			"SELECT id, row_number()" + byID + " DESC) FROM t LIMIT 5",
			"SELECT id, rank()" + byHot + "), sum(amount)" + byID + ") FROM t ORDER BY id",
			"SELECT array_agg(id), max(n) FROM (SELECT id, ntile(9)" + byID + ") n FROM t) r WHERE id % 99 = 0",
			"SELECT array_agg(DISTINCT n) FROM (SELECT ntile(9)" + byID + ") n FROM t) r",
			"SELECT n, unnest(ARRAY[id, 1]) FROM (SELECT id, ntile(9)" + byID + ") n FROM t) r",
		}},
		{"window_by_ranges", "reuse from", []string{
			"SELECT id, amount / sum(amount) OVER (), count(*) FILTER (WHERE hot = 7) OVER () FROM t ORDER BY id",
		}},
		// These frames reach too far, and stay on the coordinator.
		{"window_by_ranges", "", []string{
			"SELECT sum(amount)" + byID + " RANGE 50 PRECEDING) FROM t",
			"SELECT sum(amount)" + byID + " ROWS BETWEEN UNBOUNDED PRECEDING AND 2 PRECEDING) FROM t",
			"SELECT lag(id, hot)" + byID + ") FROM t",
			"SELECT hot, last_value(hot)" + byHot + "), sum(amount)" + byHot + " GROUPS 1 PRECEDING) FROM t",
		}},
	} {
		t.Run(test.rule, func(t *testing.T) {
			c := newKeptCluster(t)
			for i, rows := range []int{0, 1, 40, 3000} {
				c.tables["t"] = visits(rows)
				c.tuning.ForcedRules = []string{test.rule}
				c.tuning.Compression = []Compression{CompressNone, CompressZstd, CompressS2}[i%3]
				for _, text := range test.queries {
					c.expectAsOnOneNode(t, always, text)
					if rows == 40 {
						c.expectAsOnOneNode(t, byTask(always), text)
					}
				}
			}
			for _, text := range test.queries {
				c.tuning.DisabledRules = nil
				forced := c.explain(t, shuffle, text, false)
				c.tuning.DisabledRules = []string{test.rule}
				disabled := c.explain(t, shuffle, text, false)
				if !strings.Contains(forced, test.shows) || (forced == disabled) != (test.shows == "") {
					t.Errorf("%s, forced:\n%s\nand disabled:\n%s", text, forced, disabled)
				}
			}
		})
	}
}

func TestRangesSpill(t *testing.T) {
	c := newCluster(t, func(config *Config) { config.Memory = memory.NewPool(24 << 20) })
	c.tables["t"] = visits(60_000)
	c.expectAsOnOneNode(t, always, "SELECT max(page), sum(s), sum(l) FROM (SELECT repeat(page, 4) AS page, "+
		"sum(amount) OVER (ORDER BY id) AS s, lag(hot) OVER (ORDER BY id) AS l FROM (SELECT * FROM t) t) r")
}

func TestRunningTotalIsSharedEvenly(t *testing.T) {
	const rows = 20_000
	c := newClusterOf(t, "a b c d")
	c.tables["t"] = visits(rows)
	for _, key := range []string{"id", "hot", "page", "id > 9"} {
		text := "SELECT max(s) FROM (SELECT sum(ratio) OVER (ORDER BY " + key + ") AS s FROM t) r"
		if _, err := c.query(t.Context(), always, text); err != nil {
			t.Fatal(err)
		}
		largest, err := c.query(t.Context(), local, `
			SELECT max(rows_in), count(*) FROM dfd.stage_tasks JOIN dfd.operators USING (query_id, stage)
			WHERE title LIKE 'Window%'
				AND query_id = (SELECT id FROM dfd.queries WHERE sql LIKE 'SELECT max(s)%'
					ORDER BY started_at DESC LIMIT 1)`)
		var most, tasks int
		if _, scanErr := fmt.Sscan(strings.Join(largest, ""), &most, &tasks); scanErr != nil {
			t.Fatalf("got %v and the error %v", largest, err)
		}
		if tasks != 4 || most > rows*4/10 {
			t.Errorf("in order of %s, one of %d tasks has %d of %d rows", key, tasks, most, rows)
		}
	}
}

func TestTopGroupsShufflesFew(t *testing.T) {
	c := newCluster(t)
	c.tables["t"], c.tuning.ForcedRules = visits(20_000), []string{"top_groups"}
	const text = "SELECT page, count(*) FROM t GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 5"
	lines := strings.Split(c.explain(t, always, text, true), "\n")
	shuffle := lines[slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "hashing page") })]
	var rows int
	_, measured, _ := strings.Cut(shuffle, "]")
	if _, err := fmt.Sscanf(measured, "  (%d rows", &rows); err != nil || rows > 500 {
		t.Errorf("of some 5,000 groups, too many travel: %s", shuffle)
	}
}

func TestSlowLinkChangesPlans(t *testing.T) {
	c := newCluster(t)
	c.tables["big"] = claiming{numbered(0, 1), 2e6}
	const shuffled, reduced = "SELECT id, count(*) FROM big GROUP BY id", "SELECT k, count(*) FROM big GROUP BY k"
	const fewGroups = `SELECT a.id, b.id FROM big a JOIN big b USING (k)
		WHERE k IN (SELECT k FROM big GROUP BY k HAVING sum(id) > 5) ORDER BY 1, 2`
	for _, test := range []struct {
		tuning    Tuning
		sql, want string
	}{
		{Tuning{LinkSpeed: 10_000}, shuffled, "[3 tasks, hashing id]"},
		{Tuning{LinkSpeed: 10_000, Compression: CompressZstd}, shuffled, "compressed with zstd"},
		{Tuning{LinkSpeed: 10_000, ForcedRules: []string{"stay_local"}}, reduced, "coordinator]\nAggregate"},
		{Tuning{LinkSpeed: 1000}, reduced, "compressed with s2"},
		{Tuning{LinkSpeed: 1000, Compression: CompressZstd}, reduced, "compressed with zstd"},
		{Tuning{LinkSpeed: 10_000}, "SELECT id FROM big ORDER BY id", "ranges of id"},
		{Tuning{LinkSpeed: 10}, reduced, "compressed with zstd"},
		{Tuning{LinkSpeed: 10}, shuffled, "coordinator]\nAggregate"},
		{Tuning{LinkSpeed: 10}, shuffled, "\nPlanned for a link of 10 Mbit/s"},
		{Tuning{LinkSpeed: 1000}, fewGroups, "[3 tasks"},
		{Tuning{LinkSpeed: 10, DisabledRules: []string{"stay_local"}}, shuffled, "hashing id"},
	} {
		c.tuning = test.tuning
		if got := c.explain(t, auto, test.sql, false); !strings.Contains(got, test.want) {
			t.Errorf("%+v: found no %q in\n%s", test.tuning, test.want, got)
		}
	}
}
