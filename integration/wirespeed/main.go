// Wirespeed times round trips, results and COPY on dfd and on PostgreSQL.
//
//	wirespeed [flags] DFD-DSN POSTGRES-DSN
//
// The two take turns, so that both meet the same load on the machine, and each
// figure is the median of its runs. The client only counts what it receives.
// It replaces the table wirespeed on both, and drops it at the end.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

func main() {
	rows := flag.Int("rows", 5_000_000, "rows to copy and to stream")
	runs := flag.Int("runs", 3, "runs of each job")
	only := flag.String("only", "", "a regular `expression` for the jobs to run")
	flag.Parse()
	if err := run(context.Background(), flag.Args(), *rows, *runs, *only); err != nil {
		fmt.Fprintln(os.Stderr, "wirespeed:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, dsns []string, rows, runs int, only string) error {
	if len(dsns) != 2 || runs < 1 {
		return errors.New("usage: wirespeed [flags] DFD-DSN POSTGRES-DSN")
	}
	chosen, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	var servers [2]*server
	for i, dsn := range dsns {
		conn, err := pgconn.Connect(ctx, dsn)
		if err != nil {
			return err
		}
		defer conn.Close(ctx)
		servers[i] = &server{conn: conn}
		defer func() { conn.Exec(ctx, "DROP TABLE IF EXISTS wirespeed").Close() }()
	}

	fmt.Printf("%-26s %12s %12s %6s\n", "", "dfd", "PostgreSQL", "ratio")
	for _, job := range jobs(rows) {
		if !chosen.MatchString(job.name) {
			continue
		}
		var times [2][]time.Duration
		for range runs {
			for i, s := range servers {
				elapsed, err := job.time(ctx, s)
				if err != nil {
					return fmt.Errorf("%s on %s: %w", job.name, s.conn.Conn().RemoteAddr(), err)
				}
				times[i] = append(times[i], elapsed)
			}
		}
		ours, theirs := median(times[0]).Seconds()*1000, median(times[1]).Seconds()*1000
		fmt.Printf("%-26s %9.3f ms %9.3f ms %6.2f\n", job.name, ours, theirs, ours/theirs)
	}
	return nil
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}
