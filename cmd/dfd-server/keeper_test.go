package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dfd-sql/dfd/internal/torture"
)

const waiters = "select count(*) from pg_locks where not granted"

func TestADeadlockAcrossNodesFailsOneSide(t *testing.T) {
	t.Parallel()
	c := startTrio(t)
	a, b, watcher := c.nodes[1].connect(t), c.nodes[2].connect(t), c.nodes[0].connect(t)
	expect(t, watcher, "create table t as select i as id, 0 as n from generate_series(1, 2) i", "")
	expect(t, a, "begin; update t set n = n + 1 where id = 1", "")
	expect(t, b, "begin; update t set n = n + 10 where id = 2", "")
	outcome := make(chan string)
	go func() { outcome <- answer(t, a, "update t set n = n + 1 where id = 2; commit") }()
	await(t, watcher, waiters, "1")
	expect(t, watcher, fmt.Sprintf("select pg_blocking_pids(%d)", a.PID()), fmt.Sprintf("{%d}", b.PID()))
	expect(t, b, "update t set n = n + 10 where id = 1", "40P01")
	if got := <-outcome; got != "" {
		t.Errorf("the other side got %s", got)
	}
	expect(t, watcher, "select sum(n) from t", "2")
}

func TestLosingTheKeeperEndsOnlyWhatReliedOnIt(t *testing.T) {
	t.Parallel()
	c := startTrio(t)
	expect(t, c.nodes[0].connect(t), "create table keyed (id int primary key); create table plain (n int)", "")
	keyed, loader, advisory := c.nodes[1].connect(t), c.nodes[1].connect(t), c.nodes[1].connect(t)
	other := c.nodes[2].connect(t)
	expect(t, keyed, "begin; insert into keyed values (1)", "")
	expect(t, loader, "begin; insert into plain values (1)", "")
	expect(t, advisory, "select pg_try_advisory_lock(1)", "t")

	_ = c.nodes[0].stop(syscall.SIGKILL)
	expect(t, other, "insert into keyed values (1)", "")
	expect(t, keyed, "commit", "40001")
	expect(t, loader, "insert into plain values (2); commit", "")
	expect(t, other, "select (select count(*) from keyed) || ' ' || (select count(*) from plain)", "1 2")
	for !advisory.IsClosed() {
		answer(t, advisory, "select 1")
	}
	expect(t, other, "select pg_try_advisory_lock(1)", "t")
}

func TestAPausedNodeCannotCommitUnderLocksThatWereTakenBack(t *testing.T) {
	t.Parallel()
	c := startTrio(t, "--set", "dfd.distribute=never")
	keeper, paused := c.nodes[0].connect(t), c.nodes[1].connect(t)
	expect(t, keeper, "create table t (id int primary key)", "")
	expect(t, paused, "begin; insert into t values (1)", "")
	_ = c.nodes[1].cmd.Process.Signal(freeze)
	expect(t, keeper, "insert into t values (1)", "")
	_ = c.nodes[1].cmd.Process.Signal(thaw)
	expect(t, paused, "commit", "40001")
	expect(t, paused, "select count(*) from t", "1")
}

// keyedLoad is clients that upsert parents, give them children, and delete them by cascade.
type keyedLoad struct {
	dsns [3]atomic.Pointer[string]
	// Each transaction also adds a receipt of its own, and one to a counter.
	receipts             atomic.Int64
	acknowledged, unsure sync.Map
	commits              atomic.Int64
}

func (l *keyedLoad) run(ctx context.Context, t *testing.T, node int, random *rand.Rand) {
	for ctx.Err() == nil {
		conn, err := pgconn.Connect(ctx, *l.dsns[node].Load())
		if err != nil {
			time.Sleep(10 * time.Millisecond)
			continue
		}
		for ctx.Err() == nil && !conn.IsClosed() {
			l.transact(t, conn, random)
		}
		conn.Close(context.Background())
	}
}

func (l *keyedLoad) transact(t *testing.T, conn *pgconn.PgConn, random *rand.Rand) {
	receipt, key := l.receipts.Add(1), random.IntN(20)
	change := fmt.Sprintf(`insert into parent values (%d, 1) on conflict (id) do update set n = parent.n + 1;
		insert into child values (%[1]d, %d) on conflict do nothing`, key, random.IntN(5))
	if random.IntN(3) == 0 {
		change = fmt.Sprintf("delete from parent where id = %d", key)
	}
	sql := fmt.Sprintf(`begin; %s; insert into receipts values (%d);
		insert into totals values (%d, 1) on conflict (id) do update set n = totals.n + 1; commit`, change, receipt, receipt%7)
	_, err := conn.Exec(t.Context(), sql).ReadAll()
	failure, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
		l.acknowledged.Store(receipt, true)
		l.commits.Add(1)
	case !refused || failure.Code == "40003":
		l.unsure.Store(receipt, true)
	case failure.Code != "40001":
		t.Errorf("%s: %v", sql, err)
	}
	if err != nil {
		answer(t, conn, "rollback")
	}
}

func (l *keyedLoad) awaitCommits(count int64) {
	for wanted := l.commits.Load() + count; l.commits.Load() < wanted; {
		time.Sleep(time.Millisecond)
	}
}

// keysBroken counts the doubled keys, the orphans, and the commits of which only a part is there.
const keysBroken = `select (select count(*) - count(distinct id) from parent)
	+ (select count(*) - count(distinct (parent, place)) from child)
	+ (select count(*) from child where parent not in (select id from parent))
	+ (select count(*) - count(distinct id) from totals)
	+ abs((select count(*) from receipts) - (select coalesce(sum(n), 0) from totals))`

func TestTortureKeysOnFailingNodes(t *testing.T) {
	t.Parallel()
	seed := torture.Seed(t)
	random := rand.New(rand.NewPCG(seed, 0))
	c := startTrio(t, "--set", "dfd.distribute=auto")
	expect(t, c.nodes[0].connect(t), `create table parent (id int primary key, n int);
		create table child (parent int references parent on delete cascade, place int, primary key (parent, place));
		create table totals (id int primary key, n int); create table receipts (id bigint)`, "")
	var load keyedLoad
	for i, p := range c.nodes {
		load.dsns[i].Store(&p.dsn)
	}
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	for i := range 6 {
		clients.Go(func() { load.run(ctx, t, i%3, rand.New(rand.NewPCG(seed, uint64(1+i)))) })
	}

	// One node in three is the keeper. One freeze in four lasts until the others have given the node up.
	for round := range torture.Size(4, 200) {
		load.awaitCommits(int64(5 + random.IntN(20)))
		victim := random.IntN(3)
		if round%2 == 0 {
			_ = c.nodes[victim].stop(syscall.SIGKILL)
			load.awaitCommits(10)
			c.start(t, victim)
			load.dsns[victim].Store(&c.nodes[victim].dsn)
		} else {
			_ = c.nodes[victim].cmd.Process.Signal(freeze)
			if round%8 == 1 {
				load.awaitCommits(100)
			}
			time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond)
			_ = c.nodes[victim].cmd.Process.Signal(thaw)
		}
		c.awaitAll(t)
		conn := c.nodes[victim].connect(t)
		expect(t, conn, keysBroken, "0")
		conn.Close(t.Context())
	}
	stop()
	clients.Wait()

	conn := c.nodes[0].connect(t)
	expect(t, conn, keysBroken, "0")
	stored := map[string]bool{}
	for receipt := range strings.FieldsSeq(answer(t, conn, "select string_agg(id::text, ' ') from receipts")) {
		stored[receipt] = true
	}
	for receipt := range load.receipts.Load() + 1 {
		_, acknowledged := load.acknowledged.Load(receipt)
		if _, unsure := load.unsure.Load(receipt); !unsure && stored[fmt.Sprint(receipt)] != acknowledged {
			t.Errorf("transaction %d was acknowledged: %t, but is stored: %t", receipt, acknowledged, !acknowledged)
		}
	}
	t.Log("commits acknowledged:", load.commits.Load())
}
