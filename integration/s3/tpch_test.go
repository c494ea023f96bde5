package s3

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/dfd-sql/dfd/integration/internal/nodes"
)

const latency = 30 * time.Millisecond

// tpch is the data set, on the disk and in a bucket.
type tpch struct {
	*server
	data    string
	tables  []string
	queries []query
}

type query struct{ name, sql string }

func uploadTPCH(t *testing.T) *tpch {
	d := &tpch{data: os.Getenv("TPCH_DATA")}
	files, _ := filepath.Glob(d.data + "/*/*.parquet")
	queries, _ := filepath.Glob(d.data + "/queries/*.sql")
	if len(files) == 0 || len(queries) == 0 {
		t.Fatal("set TPCH_DATA to a folder that bin/race has generated, or run make test-s3")
	}
	d.server = startServer(t)
	for _, file := range files {
		d.upload(t, file, "tpch"+strings.TrimPrefix(file, d.data))
		d.tables = append(d.tables, filepath.Base(filepath.Dir(file)))
	}
	for _, file := range queries {
		sql, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		d.queries = append(d.queries, query{filepath.Base(file), string(sql)})
	}
	return d
}

// connect returns a session that finds the tables in a folder.
func (d *tpch) connect(t *testing.T, node *nodes.Node, schema, folder, options string) *pgx.Conn {
	conn := node.Connect(t)
	nodes.Query(t, conn, fmt.Sprintf("CREATE SCHEMA %s; SET search_path = %[1]s", schema))
	for _, name := range d.tables {
		const create = "CREATE EXTERNAL TABLE IF NOT EXISTS %s STORED AS parquet LOCATION '%s/%[1]s' %[3]s"
		nodes.Query(t, conn, fmt.Sprintf(create, name, folder, options))
	}
	return conn
}

func timed(t *testing.T, conn *pgx.Conn, sql, want string) time.Duration {
	began := time.Now()
	nodes.Expect(t, conn, sql, want)
	return time.Since(began)
}

// TestTPCH compares three nodes' answers from a bucket with those from the disk, and
// reports what a distant store adds to their time where nothing is cached.
func TestTPCH(t *testing.T) {
	d := uploadTPCH(t)
	args := []string{fmt.Sprint("--threads=", max(1, runtime.NumCPU()/3)), "--cache-size=0", bucket + "/tpch"}
	cluster := d.startNodes(t, nodes.Options{Count: 3, Warehouse: bucket + "/warehouse", Args: args})
	remote, local := cluster[0].Connect(t), d.connect(t, cluster[1], "disk", d.data, "")

	const runs = 2
	var cold time.Duration
	totals := map[time.Duration]time.Duration{}
	for _, q := range d.queries {
		want := nodes.Query(t, local, q.sql)
		run := func(delay time.Duration) time.Duration {
			d.delay.Store(int64(delay))
			defer d.delay.Store(0)
			return timed(t, remote, q.sql, want)
		}
		cold += run(latency)
		before, near, far := d.requests.Load(), time.Hour, time.Hour
		for range runs {
			near, far = min(near, run(0)), min(far, run(latency))
		}
		totals[0], totals[latency] = totals[0]+near, totals[latency]+far
		t.Logf("%s: %4d ms, %4d ms when delayed, %d requests",
			q.name, near.Milliseconds(), far.Milliseconds(), (d.requests.Load()-before)/(2*runs))
	}
	t.Logf("in all: %.2f s, and %.2f s with %v added to every request (%.2f times); %.2f s for the first, delayed runs",
		totals[0].Seconds(), totals[latency].Seconds(), latency, totals[latency].Seconds()/totals[0].Seconds(), cold.Seconds())
	nodes.Expect(t, remote, "SELECT count(*) FROM dfd.nodes WHERE tasks_run > 0", "3")
}

// TestCachedTPCH reports how the later runs from a distant bucket compare with those from the
// disk, with a local warehouse and listings that last. Each node has a cache of its own.
func TestCachedTPCH(t *testing.T) {
	d := uploadTPCH(t)
	d.delay.Store(int64(latency))
	for _, count := range []int{1, 3} {
		t.Run(fmt.Sprint(count, "_nodes"), func(t *testing.T) {
			threads := fmt.Sprint("--threads=", max(1, runtime.NumCPU()/count))
			node := d.startNodes(t, nodes.Options{Count: count, Args: []string{threads}})[0]
			local := d.connect(t, node, "disk", d.data, "")
			remote := d.connect(t, node, "bucket", bucket+"/tpch", "OPTIONS (listing_seconds '3600')")
			for run := 1; run <= 3; run++ {
				var fromDisk, fromBucket time.Duration
				before := d.requests.Load()
				for _, q := range d.queries {
					began := time.Now()
					want := nodes.Query(t, local, q.sql)
					fromDisk += time.Since(began)
					fromBucket += timed(t, remote, q.sql, want)
				}
				requests := d.requests.Load() - before
				t.Logf("run %d: %.2f s from the disk, %.2f s from the bucket (%.2f times), %d requests",
					run, fromDisk.Seconds(), fromBucket.Seconds(), fromBucket.Seconds()/fromDisk.Seconds(), requests)
				// A node may have to renew its right to read each file.
				if count == 1 && run > 1 && requests > int64(len(d.tables)) {
					t.Errorf("run %d made %d requests", run, requests)
				}
			}
		})
	}
}
