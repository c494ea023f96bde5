package flightsql

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-adbc/go/adbc"
)

// comparePlans has DataFusion plan each query over the tables in data, and
// checks that its plan gives the rows that its text does.
func (c cluster) comparePlans(t *testing.T, data string, queries map[string]string) {
	folder, args := t.TempDir(), []string{"plans.py", data}
	for name, query := range queries {
		args = append(args, filepath.Join(folder, name+".sql"))
		if err := os.WriteFile(args[len(args)-1], []byte(query), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if output, err := exec.CommandContext(t.Context(), "python", args...).CombinedOutput(); err != nil {
		t.Fatalf("DataFusion: %v\n%s", err, output)
	}
	for name, query := range queries {
		t.Run(name, func(t *testing.T) {
			plan := must(os.ReadFile(filepath.Join(folder, name+".pb")))
			got, err := c.overFlight(t.Context(), func(s adbc.Statement) error { return s.SetSubstraitPlan(plan) })
			if err == nil {
				err = difference(got, c.overPostgres(query))
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}

func TestDataFusionTPCH(t *testing.T) {
	data, queries := tpch(t)
	queries["windows"] = `SELECT n_name, rank() OVER (PARTITION BY n_regionkey ORDER BY n_nationkey DESC), count(*) OVER (),
		sum(n_nationkey) OVER (ORDER BY n_nationkey ROWS BETWEEN 2 PRECEDING AND CURRENT ROW), lag(n_name, 2) OVER (ORDER BY n_nationkey),
		sum(n_nationkey) OVER (ORDER BY n_regionkey), ntile(4) OVER (ORDER BY n_nationkey) FROM nation ORDER BY 1 LIMIT 9 OFFSET 2`
	queries["grouping sets"] = `SELECT l_returnflag, l_linestatus, grouping(l_linestatus), count(*) FROM lineitem
		GROUP BY ROLLUP (l_returnflag, l_linestatus) ORDER BY 1, 2`
	queries["set operations"] = `SELECT n_nationkey FROM nation EXCEPT SELECT r_regionkey FROM region
		UNION SELECT p_size FROM part INTERSECT SELECT l_linenumber * 9 FROM lineitem ORDER BY 1`
	queries["outer joins"] = `SELECT r_name, v.label, count(n_name) FROM nation RIGHT JOIN region ON n_regionkey = r_regionkey AND n_nationkey < 4
		FULL JOIN (VALUES (1, 'one'), (7, 'seven')) v (k, label) ON k = r_regionkey GROUP BY 1, 2 ORDER BY 1`
	queries["expressions"] = `SELECT o_orderkey % 7, -o_totalprice, upper(o_clerk) || '!', CASE o_orderstatus WHEN 'F' THEN 1 ELSE 0 END,
		date_trunc('month', o_orderdate), coalesce(nullif(o_shippriority, 0), 5), left(o_comment, 4), length(o_comment), abs(o_custkey - 5000)
		FROM orders WHERE o_comment ~ 'ly.*ly' AND o_orderpriority NOT LIKE '1%' ORDER BY o_orderkey LIMIT 20`
	c := start(t, data)
	c.comparePlans(t, data, queries)
	c.await(t, "SELECT count(*) = 3 FROM dfd.nodes WHERE tasks_run > 0")
}

func TestDataFusionMetricsRollup(t *testing.T) {
	c, data := start(t), t.TempDir()
	for hour := range 6 {
		c.overPostgres(fmt.Sprintf(`COPY (
			SELECT (ARRAY['cpu', 'memory'])[1 + i %% 2] AS metric_name, 0::smallint AS metric_type, (1700000000 + %d * 3600 + i / 3)::bigint AS timestamp_secs,
				(i * 7919 %% 1000) / 10::float8 AS value, 'service' || i %% 3 AS service, 'host' || i %% 7 AS host
			FROM generate_series(0, 10799) i) TO '%s/metrics/%[1]d.parquet'`, hour, data))
	}
	c.overPostgres("CREATE EXTERNAL TABLE metrics STORED AS metrics LOCATION '" + data + "/metrics'")
	rollup := func(bucket string) string {
		return `SELECT service, bucket, avg(peak) FROM (
			SELECT service, host, ` + bucket + ` AS bucket, max(value) AS peak FROM metrics
			WHERE metric_name = 'cpu' AND timestamp_secs >= 1700003000 AND to_timestamp(timestamp_secs) < '2023-11-15T02:00:00Z' GROUP BY 1, 2, 3) AS series
		GROUP BY service, bucket ORDER BY service, bucket`
	}
	c.comparePlans(t, data, map[string]string{
		"by date_bin":   rollup("date_bin(INTERVAL '5 minutes', to_timestamp(timestamp_secs), TIMESTAMP '1970-01-01')"),
		"by date_trunc": rollup("date_trunc('hour', to_timestamp(timestamp_secs))"),
		"by division":   rollup("timestamp_secs / 60 * 60"),
	})
}
