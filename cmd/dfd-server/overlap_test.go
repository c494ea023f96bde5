package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dfd-sql/dfd/internal/torture"
)

// overlapping are transactions that may run at once. None decides by what it has
// read without locking it, so PostgreSQL would order any two of them.
var overlapping = [][]string{
	{"insert into t (id, n) values (3, 30)"},
	{"insert into t (id, n) select i, 1 from generate_series(100, 2300) i"},
	{"insert into t (id, n) values (1, 5), (3, 5) on conflict (id) do update set n = t.n + 5"},
	{"insert into t (id, n) values (4, null)"},
	{"update t set n = n + 1 where id = 1"},
	{"update t set n = n * 2"},
	{"update t set id = 7 where id = 2"},
	{"delete from t where id = 1"},
	{"merge into t using (values (2), (3)) s (id) on t.id = s.id when matched then update set n = 9 when not matched then insert (id, n) values (s.id, 8)"},
	{"with gone as (delete from t where id = 2 returning id, n) insert into t (id, n) select id, n + 100 from gone"},
	{"truncate t cascade", "insert into t (id, n) values (1, 0), (9, 0)"},
	{"lock table t in exclusive mode", "insert into t (id, n) select coalesce(max(id), 0) + 1, count(*) from t"},
	{"alter table t rename to old", "create table t as select id, n from old", "drop table old cascade"},
	{"alter table t rename to kept", "create table t as select id, n from kept"},
	{"drop table t cascade", "create table t (id int primary key, n int)"},
	{"alter table t alter n set not null"},
	{"alter table t alter n type bigint using n + 1000"},
	{"alter table t add check (n < 25)"},
	{"create unique index on t (n)"},
	{"insert into child values (1), (2)"},
	{"delete from child"},
	{"alter table child drop constraint child_id_fkey", "insert into child values (77)"},
}

const (
	overlapSetUp = `drop schema if exists s cascade; create schema s;
		create table t (id int primary key, n int);
		create table child (id int references t on update cascade on delete cascade)`
	overlapRows    = "; insert into t values (1, 10), (2, 20); insert into child values (2)"
	overlapOutcome = `select concat_ws(' / ',
		(select string_agg(id || '=' || coalesce(n, -1), ' ' order by id, n) from t where id < 100),
		(select count(*) || ' ' || coalesce(sum(n), 0) from t),
		(select string_agg(id::text, ' ' order by id) from child),
		(select string_agg(relname, ' ' order by relname) from pg_class where relnamespace = 's'::regnamespace and relkind = 'r'))`
)

// runAll runs statements up to the first that fails, and reports whether none did.
func runAll(t *testing.T, conn *pgconn.PgConn, statements ...string) bool {
	for _, statement := range statements {
		if _, err := conn.Exec(t.Context(), statement).ReadAll(); err != nil {
			if strings.Contains(err.Error(), "SQLSTATE XX") || conn.IsClosed() {
				t.Errorf("%s: %v", statement, err)
			}
			return false
		}
	}
	return true
}

// finishTransaction runs the rest of a transaction, and reports whether it committed.
func finishTransaction(t *testing.T, conn *pgconn.PgConn, rest ...string) bool {
	if runAll(t, conn, rest...) && conn.TxStatus() == 'T' {
		return runAll(t, conn, "commit")
	}
	runAll(t, conn, "rollback")
	return false
}

// Each pair of transactions overlaps on two nodes, and must leave what those of
// them that committed would leave one after the other.
func TestTortureOverlappingTransactions(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(torture.Seed(t), 0))
	c := startTrio(t, "--set", "dfd.distribute=auto", "--set", "search_path=s")
	a, b, watcher := c.nodes[0].connect(t), c.nodes[1].connect(t), c.nodes[2].connect(t)
	serially := func(setUp string, order ...[]string) string {
		expect(t, watcher, setUp, "")
		for _, statements := range order {
			if !finishTransaction(t, watcher, append([]string{"begin"}, statements...)...) {
				return "an error"
			}
		}
		return answer(t, watcher, overlapOutcome)
	}

	for range torture.Size(1, 6) {
		for _, first := range overlapping {
			for _, second := range overlapping {
				if torture.Size(random.IntN(3) > 0, false) {
					continue // The quick run takes a third of the pairs.
				}
				setUp := overlapSetUp
				if random.IntN(4) > 0 {
					setUp += overlapRows
				}
				begin := []string{"begin", "begin", "begin isolation level repeatable read"}[random.IntN(3)]
				cut := 1 + random.IntN(len(first))
				expect(t, watcher, setUp, "")
				committed := overlap(t, a, b, watcher, append([]string{begin}, first...), 1+cut, append([]string{"begin"}, second...))
				for i := range committed {
					committed[i] = committed[i][1:]
				}
				got := answer(t, watcher, overlapOutcome)
				if got == serially(setUp, committed...) || len(committed) == 2 && got == serially(setUp, second, first) {
					continue
				}
				t.Errorf("%s; %q, overlapped after %d statements by %q, left %q after %d commits", begin, first, cut, second, got, len(committed))
			}
		}
	}
}

// overlap starts second after some statements of first, and lets it get as far
// as it can before first goes on. It returns those that committed.
func overlap(t *testing.T, a, b, watcher *pgconn.PgConn, first []string, cut int, second []string) (committed [][]string) {
	runAll(t, a, first[:cut]...)
	outcome := make(chan bool, 1)
	go func() { outcome <- finishTransaction(t, b, second...) }()
	for len(outcome) == 0 && answer(t, watcher, waiters) == "0" {
		time.Sleep(time.Millisecond)
	}
	if finishTransaction(t, a, first[cut:]...) {
		committed = append(committed, first)
	}
	if <-outcome {
		committed = append(committed, second)
	}
	return committed
}

// together runs a function for each connection at once.
func together(conns []*pgconn.PgConn, run func(i int, conn *pgconn.PgConn)) {
	var clients sync.WaitGroup
	for i, conn := range conns {
		clients.Go(func() { run(i, conn) })
	}
	clients.Wait()
}

// succeed runs a statement that must not fail, on any goroutine.
func succeed(t *testing.T, conn *pgconn.PgConn, sql string) {
	t.Helper()
	if got := answer(t, conn, sql); got != "" {
		t.Errorf("%s: got %q", sql, got)
	}
}

func TestRacingWritersLoseNothing(t *testing.T) {
	t.Parallel()
	const rounds = 100
	c := startTrio(t, "--set", "dfd.distribute=auto")
	var conns []*pgconn.PgConn
	for i := range 6 {
		conns = append(conns, c.nodes[i%3].connect(t))
	}
	conn := conns[0]

	t.Run("inserts during rebuilds", func(t *testing.T) {
		expect(t, conn, "create table rebuilt (n int)", "")
		for round := range rounds {
			together(conns[:3], func(i int, conn *pgconn.PgConn) {
				sql := fmt.Sprintf("insert into rebuilt values (%d)", round)
				if i == round%3 {
					sql = "begin; alter table rebuilt rename to old; create table rebuilt as table old; drop table old; commit"
				}
				succeed(t, conn, sql)
			})
		}
		expect(t, conn, "select count(*) from rebuilt", fmt.Sprint(2*rounds))
	})

	t.Run("full refreshes", func(t *testing.T) {
		expect(t, conn, "create table refreshed (n int)", "")
		for range rounds {
			together(conns[:3], func(_ int, conn *pgconn.PgConn) {
				succeed(t, conn, "begin; truncate refreshed; insert into refreshed values (1), (2); commit")
			})
			expect(t, conn, "with gone as (delete from refreshed returning n) select count(*) from gone", "2")
		}
	})

	t.Run("upserts", func(t *testing.T) {
		expect(t, conn, "create table counts (id int primary key, n int)", "")
		together(conns, func(i int, conn *pgconn.PgConn) {
			for id := range rounds {
				sql := "insert into counts values (%d, 1) on conflict (id) do update set n = counts.n + 1"
				if i%2 == 0 {
					sql = `merge into counts c using (values (%d)) s (id) on c.id = s.id
						when matched then update set n = n + 1 when not matched then insert values (s.id, 1)`
				}
				succeed(t, conn, "begin; "+fmt.Sprintf(sql, id)+"; commit")
			}
		})
		expect(t, conn, "select count(*) || ' ' || min(n) || ' ' || max(n) from counts", fmt.Sprint(rounds, len(conns), len(conns)))
	})

	t.Run("a queue", func(t *testing.T) {
		expect(t, conn, fmt.Sprintf("create table jobs as select i as id, 0 as runs from generate_series(1, %d) i", rounds), "")
		together(conns, func(_ int, conn *pgconn.PgConn) {
			const take = `update jobs set runs = runs + 1 where id =
				(select id from jobs where runs = 0 order by id limit 1 for update skip locked) returning runs`
			for taken := "1"; taken == "1"; {
				taken = answer(t, conn, take)
			}
		})
		expect(t, conn, "select count(*) from jobs where runs = 1", fmt.Sprint(rounds))
	})

	t.Run("small updates do not starve a large one", func(t *testing.T) {
		expect(t, conn, "create table hot as select i as id, 0 as n from generate_series(1, 100000) i", "")
		done := make(chan struct{})
		updates := make([]int, len(conns))
		together(conns[:4], func(i int, conn *pgconn.PgConn) {
			if i == 0 {
				defer close(done)
				succeed(t, conn, "update hot set n = n + 1000000")
				succeed(t, conn, "alter table hot alter n type bigint")
				return
			}
			for {
				select {
				case <-done:
					return
				default:
					succeed(t, conn, fmt.Sprintf("update hot set n = n + 1 where id = %d", 1+i%2))
					updates[i]++
				}
			}
		})
		expect(t, conn, "select sum(n - 1000000) from hot", fmt.Sprint(updates[1]+updates[2]+updates[3]))
	})
}
