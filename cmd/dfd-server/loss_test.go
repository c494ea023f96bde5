package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/dfd-sql/dfd/internal/torture"
)

const endless = "select count(*) from t a, t b, t c where (a.i + b.i + c.i) % 7 = 0"

func TestTortureWorkerLoss(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(torture.Seed(t), 0))
	c := startTrio(t, "--set", "dfd.join_distribution=shuffle")
	conn := c.nodes[0].connect(t)
	rows := torture.Size(100_000, 2_000_000)
	expect(t, conn, fmt.Sprintf("create table t as select i, i %% 1000 as k from generate_series(1, %d) i", rows), "")
	const join = "select sum(n) from (select a.k, sum(b.i) as n from t a join t b using (i) group by 1) s"
	want := strconv.Itoa(rows * (rows + 1) / 2)
	started := time.Now()
	expect(t, conn, join, want)
	usual := time.Since(started)

	for round := range torture.Size(2, 50) {
		victim, signal := 1+random.IntN(2), []syscall.Signal{syscall.SIGKILL, freeze}[round%2]
		struck := make(chan error, 1)
		time.AfterFunc(time.Duration(random.Int64N(int64(usual))), func() { struck <- c.nodes[victim].cmd.Process.Signal(signal) })
		// However late the signal comes, some query meets it.
		for after := false; !after; {
			after = len(struck) > 0
			expect(t, conn, join, want)
		}
		if err := <-struck; err != nil {
			t.Fatal(err)
		}
		if signal == freeze {
			expect(t, conn, "select count(tasks_run) from dfd.nodes", "2")
			_ = c.nodes[victim].cmd.Process.Signal(thaw)
		} else {
			_ = c.nodes[victim].stop(signal)
			c.start(t, victim)
		}
		c.awaitAll(t)
		awaitIdle(t, conn)
	}
	expect(t, conn, "select max(attempts) > 1 from dfd.queries", "t")
	t.Log("queries that ran again:", answer(t, conn, "select count(*) from dfd.queries where attempts > 1"))
}

func TestWritesSurviveALostWorkerOnce(t *testing.T) {
	t.Parallel()
	c := startTrio(t)
	conn := c.nodes[0].connect(t)
	expect(t, conn, "create table t as select i from generate_series(1, 20000) i; create table u (i int)", "")
	expect(t, conn, "begin", "")
	for i, write := range []string{"insert into u select i from t", "update u set i = -i"} {
		_ = c.nodes[1+i].stop(syscall.SIGKILL)
		expect(t, conn, write, "")
	}
	expect(t, conn, "commit; select count(*) || ' ' || sum(i) from u", "20000 -200010000")
}

func TestExportSurvivesAWorkerLostHalfway(t *testing.T) {
	t.Parallel()
	c := startTrio(t, "--set", "dfd.exchange_compression=none")
	conn, observer := c.nodes[0].connect(t), c.nodes[1].connect(t)
	expect(t, conn, "create table t as select i from generate_series(1, 20000) i", "")
	outcome := make(chan string)
	go func() {
		outcome <- answer(t, conn, `copy (select i, lpad(i::text, 1000) as s, pg_sleep((i % 2500 = 0)::int / 4.0)::text as pause from t) to 'out.parquet';
			select count(distinct i) || ' ' || count(*) from 'out.parquet'`)
	}()
	await(t, observer, "select bool_or(exchanged_bytes > 2e6) from dfd.queries", "t")
	_ = c.nodes[2].stop(syscall.SIGKILL)
	if got := <-outcome; got != "20000 20000" {
		t.Errorf("got %s", got)
	}
}

func TestLostCoordinatorLeavesNoTasksAndIsFoundAgain(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, freeze}[:torture.Size(1, 2)] {
		c := startTrio(t)
		conn, observer := c.nodes[0].connect(t), c.nodes[1].connect(t)
		expect(t, conn, "create table t as select i from generate_series(1, 20000) i", "")
		conn.Exec(t.Context(), endless)
		await(t, observer, "select count(distinct node) from dfd.tasks", "3")
		_ = c.nodes[0].cmd.Process.Signal(signal)
		awaitIdle(t, observer)
		await(t, observer, "select count(*) from dfd.nodes where state = 'dead'", "1")
		_ = c.nodes[0].stop(syscall.SIGKILL)
		c.start(t, 0)
		c.awaitAll(t)
	}
}

func TestKilledNodeLeavesNoSpillFiles(t *testing.T) {
	t.Parallel()
	spill := t.TempDir()
	p := start(t, t.TempDir(), "--spill-dir", spill, "--memory-limit", "32MB", "--threads", "1")
	conn, observer := p.connect(t), p.connect(t)
	expect(t, conn, "begin; declare c cursor for select i, lpad(i::text, 500) from generate_series(1, 100000) i order by -i; fetch c", "100000")
	await(t, observer, "select count(*) from dfd.tasks", "1")
	if _, err := os.Stat("/proc/self/fd"); err == nil && openIn(p, spill) == 0 {
		t.Error("the sort has no spill file open")
	}
	_ = p.stop(syscall.SIGKILL)
	if left, err := os.ReadDir(spill); err != nil || len(left) > 0 {
		t.Errorf("the spill folder has %v (%v)", left, err)
	}
}
