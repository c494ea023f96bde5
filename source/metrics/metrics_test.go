package metrics_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/source"
	"github.com/dfd-sql/dfd/source/metrics"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// watched is a folder metastore that remembers the last list that it gave.
type watched struct {
	metrics.FolderMetastore
	mu      sync.Mutex
	request metrics.ListRequest
	listed  []string
}

func (w *watched) List(ctx context.Context, req metrics.ListRequest) ([]metrics.Split, error) {
	splits, err := w.FolderMetastore.List(ctx, req)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.request, w.listed = req, nil
	for _, s := range splits {
		w.listed = append(w.listed, strings.TrimSuffix(filepath.Base(s.Path), ".parquet"))
	}
	return append(splits, splits...), err // which must not repeat any row
}

// fixture is an engine, and a folder that DIR stands for in its statements.
type fixture struct {
	*testing.T
	session   *dfd.Session
	dir       string
	metastore *watched
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, dir: t.TempDir(), metastore: &watched{}}
	engine, err := dfd.Open(t.Context(), dfd.Options{Warehouse: t.TempDir(), Extensions: []dfd.Extension{
		{Name: "test", Formats: map[string]source.Format{"metrics": metrics.New(f.metastore)}},
	}})
	f.check(err)
	t.Cleanup(func() { engine.Close() })
	f.session, err = engine.NewSession(t.Context(), dfd.SessionOptions{AsText: func(string) bool { return true }})
	f.check(err)
	t.Cleanup(func() { f.session.Close() })
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// ask returns the rows of a statement as "a b, c d", or its SQLSTATE and message.
func (f *fixture) ask(sql string, args ...any) string {
	rows, err := f.session.Query(f.Context(), strings.ReplaceAll(sql, "DIR", f.dir), args...)
	var lines []string
	if err == nil {
		for rows.Next() {
			for i := range int(rows.RecordBatch().NumRows()) {
				var values []string
				for _, column := range rows.RecordBatch().Columns() {
					values = append(values, column.ValueStr(i))
				}
				lines = append(lines, strings.Join(values, " "))
			}
		}
		err = rows.Close()
	}
	if err != nil {
		return strings.ReplaceAll(fmt.Sprint(pgerror.CodeOf(err), " ", err), f.dir, "DIR")
	}
	return strings.Join(lines, ", ")
}

func (f *fixture) expect(sql, want string, args ...any) {
	f.Helper()
	if got := f.ask(sql, args...); got != want {
		f.Errorf("%s\n got %s\nwant %s", sql, got, want)
	}
}

func (f *fixture) split(name, query string) {
	f.Helper()
	f.expect("COPY ("+query+") TO 'DIR/"+name+".parquet' (FORMAT parquet)", "")
}

// hours makes the table m, of a split for each of two metrics and three hours.
// They differ in their tags and in the widths of their columns.
func (f *fixture) hours() {
	for hour, timeType := range []string{"integer", "bigint", "numeric(20,0)"} {
		points := fmt.Sprintf("(%d + n * 600)::%s AS timestamp_secs FROM generate_series(0, 5) n", hour*3600, timeType)
		f.split(fmt.Sprint("cpu", hour), fmt.Sprintf(
			"SELECT 'cpu' AS metric_name, 0 AS metric_type, n::real AS value, 'h%d' AS host, 80 AS port, %s", hour, points))
		f.split(fmt.Sprint("mem", hour), "SELECT 'mem' AS metric_name, 1::smallint AS metric_type, 10::bigint AS value, 'eu' AS region, "+points)
	}
	f.expect("CREATE EXTERNAL TABLE m STORED AS metrics LOCATION 'DIR'", "")
}

func TestColumns(t *testing.T) {
	f := newFixture(t)
	f.hours()
	f.expect("SELECT column_name, udt_name FROM information_schema.columns WHERE table_name = 'm' ORDER BY ordinal_position",
		"metric_name text, metric_type int2, timestamp_secs int8, value float8, host text, port int4, region text")
	f.expect("SELECT * FROM m WHERE timestamp_secs = 7800 ORDER BY 1", "cpu 0 7800 1 h2 80 (null), mem 1 7800 10 (null) (null) eu")
	f.expect("SELECT count(*) FROM m", "36")

	f.expect("CREATE EXTERNAL TABLE few (value float8, port text, later text) STORED AS metrics LOCATION 'DIR'", "")
	f.expect("SELECT port, sum(value), count(later) FROM few GROUP BY 1 ORDER BY 1", "80 45 0, (null) 180 0")
	f.expect("SELECT count(*) FROM few WHERE port = '80'", "18")

	f.split("new", "SELECT 'disk' AS metric_name, 0 AS timestamp_secs, 'http' AS port, 'sda' AS device")
	f.expect("SELECT later, port, value FROM few WHERE port > '9'", "(null) http (null)")
	f.expect("REFRESH TABLE m", "")
	f.expect("SELECT device, port FROM m WHERE metric_name = 'disk'", "sda http")
}

func TestPruning(t *testing.T) {
	f := newFixture(t)
	f.hours()
	f.expect("CREATE TABLE copied AS SELECT * FROM m", "")
	for condition, want := range map[string]string{
		"metric_name = 'cpu' AND timestamp_secs >= 3600 AND timestamp_secs < 7200":  "cpu1",
		"metric_name IN ('mem', 'zzz') AND timestamp_secs BETWEEN 3000 AND 3600":    "mem0 mem1",
		"metric_name::varchar = 'mem' AND 3000 < timestamp_secs":                    "mem1 mem2",
		"timestamp_secs IN (600, 7200)":                                             "cpu0 cpu2 mem0 mem2",
		"timestamp_secs::numeric > 6600.5 AND metric_type::bigint = 1":              "mem2",
		"to_timestamp(timestamp_secs) < '1970-01-01 01:00Z'":                        "cpu0 mem0",
		"to_timestamp(timestamp_secs) >= '1970-01-01 01:50:00.5Z' AND host IS NULL": "mem2",
		"host = 'h1' OR region = 'eu' AND timestamp_secs = 0":                       "cpu1 mem0",
		"host = 'h1' OR value > 9":                                                  "cpu0 cpu1 cpu2 mem0 mem1 mem2",
		"host <> 'h0' AND port < 100":                                               "cpu1 cpu2",
		"metric_name > 'd' AND value = 10 AND timestamp_secs % 7 = 0":               "mem0 mem1 mem2",
		"region = 'us'": "",
		"metric_name = 'cpu' AND metric_name = 'mem'": "",
	} {
		f.metastore.listed = nil
		query := "SELECT count(*), sum(value) FROM %s WHERE " + strings.ReplaceAll(condition, "%", "%%")
		f.expect(fmt.Sprintf(query, "m"), f.ask(fmt.Sprintf(query, "copied")))
		if got := strings.Join(f.metastore.listed, " "); got != want {
			t.Errorf("%s listed %q, want %q", condition, got, want)
		}
	}
}

func TestWhatAMetastoreIsAsked(t *testing.T) {
	f := newFixture(t)
	f.hours()
	f.expect(`SELECT count(*) FROM m WHERE (metric_name = $1 AND timestamp_secs = 3600 OR metric_name = 'mem' AND timestamp_secs = 4200)
		AND host IN ('h1', 'h0') AND port = 80`, "1", "cpu")
	req := f.metastore.request
	if got, want := fmt.Sprint(req.Metrics, req.From, req.To, req.Tags), "[cpu mem] 3600 4200 map[host:[h0 h1]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBadSplits(t *testing.T) {
	f := newFixture(t)
	f.expect("CREATE EXTERNAL TABLE m STORED AS metrics LOCATION 'DIR'", "")
	f.expect("SELECT count(value) FROM m", "0")
	f.split("a", "SELECT 'cpu' AS metric_name, 18446744073709551615::numeric(20,0) AS timestamp_secs")
	for query, want := range map[string]string{
		"SELECT timestamp_secs FROM m":                                                `22003 |DIR/a.parquet|"timestamp_secs"`,
		"CREATE EXTERNAL TABLE n STORED AS metrics LOCATION 'DIR/none'":               `58P01 |DIR/none`,
		"CREATE EXTERNAL TABLE n STORED AS metrics LOCATION 'DIR' OPTIONS (nope '1')": `22023 |"nope"`,
	} {
		if got := f.ask(query); slices.ContainsFunc(strings.Split(want, "|"), func(part string) bool { return !strings.Contains(got, part) }) {
			t.Errorf("%s gave %s, want %s", query, got, want)
		}
	}
	f.split("a", "SELECT 1 AS other")
	if got := f.ask("TABLE m"); !strings.Contains(got, `"DIR/a.parquet" is not a metrics split`) {
		t.Errorf("got %s", got)
	}
}

// A large folder is not listed for each statement, and its changes must still show.
func TestLargeFolderIsWatched(t *testing.T) {
	const splits = 600
	f := newFixture(t)
	f.split("0", "SELECT 'cpu' AS metric_name, 0 AS timestamp_secs")
	path := func(name any) string { return filepath.Join(f.dir, fmt.Sprint(name, ".parquet")) }
	for i := 1; i < splits; i++ {
		f.check(os.Link(path(0), path(i)))
	}
	later, past := filepath.Join(f.dir, "later"), time.Now().Add(-time.Hour)
	f.check(os.Mkdir(later, 0o777))
	f.check(os.Chtimes(later, past, past))
	f.check(os.Chtimes(f.dir, past, past))
	f.expect("CREATE EXTERNAL TABLE m STORED AS metrics LOCATION 'DIR'", "")
	f.expect("SELECT count(*) FROM m", fmt.Sprint(splits))

	f.split("later/new", "SELECT 'mem' AS metric_name, 0 AS timestamp_secs")
	f.expect("SELECT count(*) FROM m WHERE metric_name = 'mem'", "1")
	f.check(os.Remove(path(1)))
	f.expect("SELECT count(*) FROM m", fmt.Sprint(splits))
}

func TestFilterOnANameIsNotTakenToLeaveOneRow(t *testing.T) {
	f := newFixture(t)
	f.split("a", "SELECT 'cpu' AS metric_name, n AS timestamp_secs FROM generate_series(1, 10000) n")
	f.expect("CREATE EXTERNAL TABLE m STORED AS metrics LOCATION 'DIR'", "")
	if plan := f.ask("EXPLAIN SELECT value FROM m WHERE metric_name = 'cpu'"); !strings.Contains(plan, "about 50 rows") {
		t.Errorf("got the plan %s", plan)
	}
}

func TestSubstraitMessage(t *testing.T) {
	format := metrics.New(&watched{}).(source.SubstraitFormat)
	if spec, err := format.ParseSubstrait([]byte("\x10\x01\x0a\x05/data")); spec.Location != "/data" || err != nil {
		t.Errorf("got the location %q and the error %v", spec.Location, err)
	}
	if _, err := format.ParseSubstrait([]byte("\x0a\x05/d")); pgerror.CodeOf(err) != pgerror.InvalidParameterValue {
		t.Errorf("a message that is cut short gave the error %v", err)
	}
}
