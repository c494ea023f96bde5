package s3

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

// TestTPCH compares three nodes' answers from a bucket with those from the
// disk, and reports what a distant store adds to their time.
func TestTPCH(t *testing.T) {
	data := os.Getenv("TPCH_DATA")
	files, _ := filepath.Glob(data + "/*/*.parquet")
	queries, _ := filepath.Glob(data + "/queries/*.sql")
	if len(files) == 0 || len(queries) == 0 {
		t.Fatal("set TPCH_DATA to a folder that bin/race has generated, or run make test-s3")
	}
	s := startServer(t)
	for _, file := range files {
		s.upload(t, file, "tpch"+strings.TrimPrefix(file, data))
	}
	threads := fmt.Sprint("--threads=", max(1, runtime.NumCPU()/3))
	cluster := s.startNodes(t, 3, threads, "s3://"+bucket+"/tpch")
	remote, local := cluster[0].Connect(t), cluster[1].Connect(t)
	query(t, local, "CREATE SCHEMA disk; SET search_path = disk")
	for _, file := range files {
		folder := filepath.Dir(file)
		query(t, local, fmt.Sprintf("CREATE EXTERNAL TABLE IF NOT EXISTS %s STORED AS parquet LOCATION '%s'", filepath.Base(folder), folder))
	}

	const latency, runs = 30 * time.Millisecond, 2
	var cold time.Duration
	totals := map[time.Duration]time.Duration{}
	for _, file := range queries {
		sql, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		want := query(t, local, string(sql))
		run := func(delay time.Duration) time.Duration {
			s.delay.Store(int64(delay))
			defer s.delay.Store(0)
			began := time.Now()
			expect(t, remote, string(sql), want)
			return time.Since(began)
		}
		cold += run(latency)
		before, near, far := s.requests.Load(), time.Hour, time.Hour
		for range runs {
			near, far = min(near, run(0)), min(far, run(latency))
		}
		totals[0], totals[latency] = totals[0]+near, totals[latency]+far
		t.Logf("%s: %4d ms, %4d ms when delayed, %d requests", filepath.Base(file), near.Milliseconds(), far.Milliseconds(), (s.requests.Load()-before)/(2*runs))
	}
	t.Logf("in all: %.2f s, and %.2f s with %v added to every request (%.2f times); %.2f s for the first, delayed runs",
		totals[0].Seconds(), totals[latency].Seconds(), latency, totals[latency].Seconds()/totals[0].Seconds(), cold.Seconds())
	expect(t, remote, "SELECT count(*) FROM dfd.nodes WHERE tasks_run > 0", "3")
}
