package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dfd-sql/dfd/internal/torture"
)

type question struct{ sql, want string }

// mixedQuestions are about a table t of the numbers i from 1 to rows, with k = i % 100 and a text s of i.
func mixedQuestions(rows int) []question {
	count, sum := strconv.Itoa(rows), strconv.Itoa(rows*(rows+1)/2)
	return []question{
		{"select 1", "1"},
		{"select k from t where i = 142", "42"},
		{"select sum(i) from t", sum},
		{"select count(*) from (select k from t group by k) g", "100"},
		{"select count(distinct s) from t", count},
		{"select sum(b.i) from t a join t b using (s)", sum},
		{"select i from t order by s desc, i offset " + strconv.Itoa(rows-1), "1"},
		{"select max(n) from (select row_number() over (partition by k order by s) as n from t) w", strconv.Itoa(rows / 100)},
		{"select k * 0 from t where i <= 20000", "0"},
		{"begin; declare c cursor for select k * 0 from t; fetch c; close c; select 2; commit; select 3", "3"},
		{"begin; insert into sink select i from t where k = 1; rollback; select count(*) from sink", "0"},
		{"select 1 / (i - 77) from t order by 1", "22012"},
		{"select count(*) from dfd.nodes where state <> 'dead'", "3"},
	}
}

func TestTortureCrowd(t *testing.T) {
	seed, rows := torture.Seed(t), torture.Size(20_000, 400_000)
	c := startTrio(t, "--memory-limit", "128MB")
	observer := c.nodes[0].connect(t)
	expect(t, observer, fmt.Sprintf(`create table sink (i int);
		create table t as select i, i %% 100 as k, lpad(i::text, 40, '0') as s from generate_series(1, %d) i`, rows), "")
	questions := mixedQuestions(rows)

	// Each node connects to each other, and to the keeper of the locks, the first time that it needs to.
	for _, p := range c.nodes {
		conn := p.connect(t)
		expect(t, conn, "select count(*) from t", strconv.Itoa(rows))
		expect(t, conn, "begin; insert into sink values (1); rollback", "")
		conn.Close(t.Context())
	}
	var before [3]holdings
	for i := range before {
		before[i] = c.holdings(t, i)
	}

	var answered, canceled atomic.Int64
	var clients sync.WaitGroup
	end := time.Now().Add(torture.Size(time.Second, 5*time.Minute))
	for i := range torture.Size(24, 200) {
		conn, random := c.nodes[i%3].connect(t), rand.New(rand.NewPCG(seed, uint64(i)))
		clients.Go(func() {
			defer conn.Close(t.Context())
			for time.Now().Before(end) && !t.Failed() {
				q, cancel := questions[random.IntN(len(questions))], random.IntN(4) == 0
				switch got := ask(t, conn, q.sql, cancel, time.Duration(random.ExpFloat64()*float64(50*time.Millisecond))); {
				case got == q.want:
					answered.Add(1)
				case got == "57014" && cancel:
					canceled.Add(1)
				default:
					t.Errorf("%s: got %s, want %s", q.sql, got, q.want)
				}
				if conn.TxStatus() != 'I' {
					answer(t, conn, "rollback")
				}
			}
		})
	}
	clients.Wait()
	t.Logf("%d queries answered and %d canceled; of the last ones, %s", answered.Load(), canceled.Load(), answer(t, observer,
		"select format('%s spilled and %s ran again', count(*) filter (where spilled_bytes > 0), count(*) filter (where attempts > 1)) from dfd.queries"))

	awaitIdle(t, observer)
	for i, was := range before {
		now := c.holdings(t, i)
		for deadline := time.Now().Add(time.Minute); now.goroutines > was.goroutines || now.openFiles > was.openFiles || now.spillFiles > 0; now = c.holdings(t, i) {
			if time.Now().After(deadline) {
				t.Fatalf("node %d held %+v before, and holds %+v", i, was, now)
			}
			time.Sleep(20 * time.Millisecond)
		}
		t.Logf("node %d held %+v before, and %+v after", i, was, now)
	}
}

// ask is answer, but may cancel the query after a delay. No later query meets that request.
func ask(t *testing.T, conn *pgconn.PgConn, sql string, cancel bool, delay time.Duration) string {
	if cancel {
		sent := make(chan error, 1)
		timer := time.AfterFunc(delay, func() { sent <- conn.CancelRequest(t.Context()) })
		defer func() {
			if !timer.Stop() {
				<-sent
			}
		}()
	}
	return answer(t, conn, sql)
}
