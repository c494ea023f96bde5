package main

import (
	"context"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"
)

// copies are the ways of writing that are raced. Both sides take the same options.
var copies = []struct{ name, target, options string }{
	{"snappy", "out.parquet", "FORMAT parquet, COMPRESSION snappy"},
	{"zstd", "out.parquet", "FORMAT parquet, COMPRESSION zstd"},
	{"partitioned", "out", "FORMAT parquet, PARTITION_BY (l_shipmode)"},
	{"csv", "out.csv", "FORMAT csv, HEADER true"},
}

// raceCopies writes TPC-H's lineitem on both sides. The server must see this machine's temporary folder.
func raceCopies(ctx context.Context, args []string) error {
	r := racer{schema: "race", timeout: 10 * time.Minute}
	if _, err := r.setUp(ctx, flag.NewFlagSet("copy", flag.ContinueOnError), args); err != nil {
		return err
	}
	fmt.Printf("%-12s %10s %10s %7s %10s %10s %7s\n",
		"COPY", "server ms", "DuckDB ms", "ratio", "server MB", "DuckDB MB", "ratio")
	onServer := func(ctx context.Context, statements ...string) error {
		_, _, err := r.ask(ctx, statements[0])
		return err
	}
	for _, c := range copies {
		best := [2]written{{took: math.MaxInt64}, {took: math.MaxInt64}}
		for range r.runs {
			for side, exec := range []executor{onServer, r.duck.exec} {
				w, err := r.copyOnce(ctx, exec, c.target, c.options)
				if err != nil {
					return fmt.Errorf("%s: %w", c.name, err)
				}
				w.took = min(w.took, best[side].took)
				best[side] = w
			}
		}
		server, reference := best[0], best[1]
		if server.checksum != reference.checksum {
			return fmt.Errorf("%s: the server's files hold other rows than DuckDB's", c.name)
		}
		fmt.Printf("%-12s %10.1f %10.1f %7.2f %10.1f %10.1f %7.2f\n", c.name,
			server.took.Seconds()*1e3, reference.took.Seconds()*1e3, server.took.Seconds()/reference.took.Seconds(),
			server.bytes/1e6, reference.bytes/1e6, server.bytes/reference.bytes)
	}
	return nil
}

type executor func(ctx context.Context, statements ...string) error

// written describes the result of one COPY.
type written struct {
	took     time.Duration
	bytes    float64
	checksum string
}

// copyOnce writes to a new temporary folder, has DuckDB read the files back, and removes them.
func (r *racer) copyOnce(ctx context.Context, exec executor, target, options string) (w written, err error) {
	folder, err := os.MkdirTemp("", "race-copy-")
	if err != nil {
		return w, err
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, target)
	start := time.Now()
	if err := exec(ctx, fmt.Sprintf("COPY (SELECT * FROM lineitem) TO %s (%s)", quote(path), options)); err != nil {
		return w, err
	}
	w.took = time.Since(start)
	if filepath.Ext(path) == "" {
		path = filepath.Join(path, "*", "*.parquet")
	}
	files, _ := filepath.Glob(path)
	for _, file := range files {
		info, err := os.Stat(file)
		if err != nil {
			return w, err
		}
		w.bytes += float64(info.Size())
	}
	rows, _, err := r.duck.query(ctx, "SELECT count(*), sum(hash(t))::text FROM "+quote(path)+" t")
	w.checksum = fmt.Sprint(rows)
	return w, err
}
