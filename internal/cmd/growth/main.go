// Growth looks for queries whose time or memory grows faster than their job, for "make growth".
//
//	growth [-rows N] [-memory MB] [-only PATTERN]
//
// It runs each case of cases.txt at one and at ten times a size, on narrow and on wide rows, with
// even and with skewed keys. It lists those that fail, that take too much more time at the larger
// size, that pass the memory limit, or that are slow to stop. Times are CPU times, so the machine
// need not be idle.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/dfd-sql/dfd"
)

//go:embed cases.txt
var cases string

const (
	// factor is how much larger the second size is. What takes over mostGrowth times as long
	// there may only have begun to spill, so it is also run at twice that size.
	factor                   = 10
	mostGrowth, mostDoubling = 30, 3
	// A shorter time is mostly fixed costs, and counts as leastTime.
	leastTime = 5 * time.Millisecond
	timeout   = 20 * time.Second
	// slack is the memory that a node may take beyond its limit.
	slack       = 256 << 20
	slowestStop = 200 * time.Millisecond
)

// shape is a kind of table.
type shape struct {
	name string
	// pad is the bytes of a row's padding. Wide tables have fewer rows, by a divisor.
	pad, divisor int
	// key is an expression of the row's number i, of the size {n}, and of a hash h below the size.
	key string
}

var shapes = []shape{
	{"narrow, even", 0, 1, "h"},
	{"narrow, skewed", 0, 1, "CASE WHEN i % 2 = 0 THEN 0 ELSE h END"},
	{"wide, even", 20_000, 20, "h"},
	{"wide, skewed", 20_000, 20, "CASE WHEN i % 2 = 0 THEN 0 ELSE h END"},
}

func main() {
	rows := flag.Int("rows", 50_000, "rows of the smaller narrow table")
	limit := flag.Int64("memory", 128, "the memory limit, in MB")
	only := flag.String("only", "", "a regular expression for the names of the cases to run")
	flag.Parse()
	if err := run(context.Background(), *rows, *limit<<20, *only); err != nil {
		fmt.Fprintln(os.Stderr, "growth:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, rows int, limit int64, only string) error {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "dfd-growth-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	debug.SetMemoryLimit(limit + slack/2)
	engine, err := dfd.Open(ctx, dfd.Options{Warehouse: folder, MemoryLimit: limit})
	if err != nil {
		return err
	}
	defer engine.Close()
	session, err := engine.NewSession(ctx, dfd.SessionOptions{})
	if err != nil {
		return err
	}
	defer session.Close()

	fmt.Printf("%-24s %-15s %8s %8s %7s %8s\n", "case", "rows, keys", "ms", "ms x10", "growth", "peak MB")
	faults := 0
	for i, s := range shapes {
		n := rows / s.divisor
		sizes := [3]int{n, factor * n, 2 * factor * n}
		for _, n := range sizes {
			if _, err := session.Exec(ctx, fill(createTable, s, n)); err != nil {
				return err
			}
		}
		for line := range strings.Lines(cases) {
			name, query, ok := strings.Cut(line, ": ")
			if !ok || name[0] == '#' || !wanted.MatchString(name) || !appliesTo(query, i) {
				continue
			}
			figures, fault := try(ctx, session, func(size int) string { return fill(query, s, sizes[size]) }, limit)
			fmt.Printf("%-24s %-15s %s %s\n", name, s.name, figures, fault)
			if fault != "" {
				faults++
			}
		}
		drop := fmt.Sprintf("DROP TABLE t%d, t%d, t%d", sizes[0], sizes[1], sizes[2])
		if _, err := session.Exec(ctx, drop); err != nil {
			return err
		}
	}
	if faults > 0 {
		return errors.New(strconv.Itoa(faults) + " cases have a fault")
	}
	return nil
}

const createTable = `CREATE TABLE {t} AS
	SELECT i::bigint AS id, ({key})::bigint AS k, h AS v, nullif(i % 1000, 7) AS maybe, ARRAY[i, h, 0] AS list,
		md5(h::text) || repeat('.', {pad}) AS pad
	FROM (SELECT i, (i::bigint * 7919 % {n})::int AS h FROM generate_series(1, {n}) i) numbers`

// fill puts a table's shape and size into SQL.
func fill(sql string, s shape, n int) string {
	size := strconv.Itoa(n)
	return strings.NewReplacer("{t}", "t"+size, "{n}", size, "{key}", s.key, "{pad}", strconv.Itoa(s.pad)).Replace(sql)
}

var readsKey = regexp.MustCompile(`\bk\b`)

// appliesTo reports whether a query reads what sets a shape apart from the first.
func appliesTo(query string, shape int) bool {
	s := shapes[shape]
	return (s.pad == 0 || strings.Contains(query, "pad")) && (s.key == shapes[0].key || readsKey.MatchString(query))
}

// try runs one case at its sizes, and returns its figures and what is wrong with them, if anything.
func try(ctx context.Context, session *dfd.Session, at func(size int) string, limit int64) (figures, fault string) {
	first := measure(ctx, session, at(0), timeout)
	if first.err != nil {
		return "", "FAILS: " + first.err.Error()
	}
	second := measure(ctx, session, at(1), timeout)
	growth := float64(second.cpu) / float64(max(first.cpu, leastTime))
	figures = fmt.Sprintf("%8d %8d %7.1f %8d",
		first.cpu.Milliseconds(), second.cpu.Milliseconds(), growth, second.peak>>20)
	switch {
	case second.err != nil:
		return figures, "FAILS: " + second.err.Error()
	case growth > mostGrowth && measure(ctx, session, at(2), 2*timeout).cpu > mostDoubling*second.cpu:
		return figures, "GROWS TOO FAST"
	case second.peak > limit+slack:
		return figures, "PASSES THE LIMIT"
	case second.cpu > 2*slowestStop:
		if late := measure(ctx, session, at(1), second.wall/3).late; late > slowestStop {
			return figures, "STOPS LATE: " + late.String()
		}
	}
	return figures, ""
}
