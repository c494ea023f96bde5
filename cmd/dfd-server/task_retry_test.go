package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dfd-sql/dfd/internal/torture"
)

// cpuTimeOf returns what the running nodes have used so far, or 0 where /proc does not say.
func cpuTimeOf(nodes ...*process) (total time.Duration) {
	const tick = 10 * time.Millisecond
	for _, p := range nodes {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.cmd.Process.Pid))
		_, afterName, _ := strings.Cut(string(stat), ") ")
		if fields := strings.Fields(afterName); len(fields) > 12 {
			user, _ := strconv.Atoi(fields[11])
			system, _ := strconv.Atoi(fields[12])
			total += time.Duration(user+system) * tick
		}
	}
	return total
}

// TestTortureWorkRedone kills a worker four fifths into a write. It logs the CPU
// time that keeping the stages' output costs, and that the loss does.
func TestTortureWorkRedone(t *testing.T) {
	t.Parallel()
	c := startTrio(t, "--threads", "1", "--set", "dfd.join_distribution=shuffle")
	conn, observer := c.nodes[0].connect(t), c.nodes[0].connect(t)
	rows, rounds := torture.Size(100_000, 2_000_000), torture.Size(1, 12)
	expect(t, conn, fmt.Sprintf("create table t as select i, i %% 1000 as k from generate_series(1, %d) i", rows), "")
	expect(t, conn, "create table u (k int, n bigint, digest text)", "")
	write := fmt.Sprintf(`insert into u select a.k, count(*), max(b.digest) from t a
		join (select i, max(md5((i + g)::text)) as digest from t, generate_series(k, k + %d) g group by i) b using (i)
		group by 1`, rounds)
	measure := func(retry string) time.Duration {
		before := cpuTimeOf(c.nodes[:]...)
		expect(t, conn, "set dfd.retry = "+retry+"; "+write, "")
		return cpuTimeOf(c.nodes[:]...) - before
	}
	streamed, kept := measure("query"), measure("task")

	before, outcome := cpuTimeOf(c.nodes[:]...), make(chan string, 1)
	go func() { outcome <- answer(t, conn, write) }()
	for len(outcome) == 0 && cpuTimeOf(c.nodes[:]...)-before < kept*4/5 {
		time.Sleep(5 * time.Millisecond)
	}
	victim := cpuTimeOf(c.nodes[2])
	_ = c.nodes[2].stop(syscall.SIGKILL)
	if got := <-outcome; got != "" {
		t.Fatalf("the write ended with %s", got)
	}
	redone := cpuTimeOf(c.nodes[:2]...) + victim - before - kept
	t.Logf("CPU time: %v with dfd.retry = query, %v with task, and %v more (%.0f%%) with the loss",
		streamed, kept, redone, 100*redone.Seconds()/kept.Seconds())

	expect(t, observer, "select count(*) || ' ' || sum(n) || ' ' || count(distinct (k, digest)) from u",
		fmt.Sprintf("3000 %d 1000", 3*rows))
	expect(t, observer, "select max(attempts) from dfd.queries where sql like 'insert%'", "1")
	files, _ := filepath.Glob(filepath.Join(c.dir, "*", "data", "*"))
	for _, file := range files {
		if regexp.MustCompile(`^kept-|^\.dfd-pending-`).MatchString(filepath.Base(file)) {
			t.Errorf("%s is left", file)
		}
	}
}
