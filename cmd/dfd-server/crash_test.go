package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dfd-sql/dfd/internal/torture"
)

const (
	accounts = 50
	// A transfer of so many parts is written as files, by every node.
	manyParts = 7000
	// unbalanced counts the accounts whose two sides do not match the journal.
	unbalanced = `select count(*) from checking c full join savings s using (account)
		left join (select account, sum(amount) as moved from journal group by 1) j using (account)
		where c.balance is distinct from -coalesce(moved, 0) or s.balance is distinct from coalesce(moved, 0)`
)

// ledger is what the clients have been told.
type ledger struct {
	mu                    sync.Mutex
	next                  int
	acknowledged, refused []string
	progress              chan struct{}
}

// transfer moves money between the tables, and reports whether the node is still there.
func (l *ledger) transfer(t *testing.T, conn *pgconn.PgConn, random *rand.Rand) bool {
	l.mu.Lock()
	l.next++
	id := l.next
	l.mu.Unlock()
	account, amount, parts := random.IntN(accounts), 1+random.IntN(100), 1
	if random.IntN(40) == 0 {
		parts = manyParts
	}
	outcome := answer(t, conn, fmt.Sprintf(`begin;
		update checking set balance = balance - %[3]d * %[4]d where account = %[2]d;
		insert into journal select %[1]d, part, %[2]d, %[3]d from generate_series(1, %[4]d) part;
		update savings set balance = balance + %[3]d * %[4]d where account = %[2]d;
		commit`, id, account, amount, parts))
	l.mu.Lock()
	switch outcome {
	case "":
		l.acknowledged = append(l.acknowledged, fmt.Sprint(id))
		select {
		case l.progress <- struct{}{}:
		default:
		}
	case "40001":
		l.refused = append(l.refused, fmt.Sprint(id))
	default:
		if !conn.IsClosed() {
			t.Errorf("transfer %d: %s", id, outcome)
		}
	}
	l.mu.Unlock()
	return outcome == "" || answer(t, conn, "rollback") == ""
}

func (l *ledger) audit(t *testing.T, conn *pgconn.PgConn) {
	t.Helper()
	among := func(ids []string) string {
		return "select count(*) from journal where part = 1 and id in (select unnest('{" + strings.Join(ids, ",") + "}'::int[]))"
	}
	expect(t, conn, among(l.acknowledged), fmt.Sprint(len(l.acknowledged)))
	expect(t, conn, among(l.refused), "0")
	expect(t, conn, unbalanced, "0")
	expect(t, conn, "select (select count(*) from checking) + (select count(*) from savings)", fmt.Sprint(2*accounts))
	expect(t, conn, "select count(*) from (select id from journal group by id having count(*) <> max(part)) doubled", "0")
}

func TestTortureKillingEveryNode(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(torture.Seed(t), 0))
	c, book := startTrio(t), &ledger{progress: make(chan struct{})}
	expect(t, c.nodes[0].connect(t), fmt.Sprintf(`create table journal (id int, part int, account int, amount int);
		create table checking as select account, 0::bigint as balance from generate_series(0, %d) account;
		create table savings as table checking`, accounts-1), "")

	for range torture.Size(3, 200) {
		var clients sync.WaitGroup
		for i := range 2 * len(c.nodes) {
			conn, own := c.nodes[i/2].connect(t), rand.New(rand.NewPCG(random.Uint64(), 0))
			clients.Go(func() {
				for book.transfer(t, conn, own) {
					if own.IntN(10) > 0 {
						continue
					}
					if got := answer(t, conn, unbalanced); got != "0" && got != "40001" && !conn.IsClosed() {
						t.Errorf("a reader saw %s unbalanced accounts", got)
					}
				}
			})
		}
		for range 1 + random.IntN(20) {
			select {
			case <-book.progress:
			case <-time.After(time.Minute):
				t.Error("no transfer succeeds")
			}
		}
		time.Sleep(time.Duration(random.Int64N(int64(20 * time.Millisecond))))
		for _, node := range c.nodes {
			_ = node.cmd.Process.Signal(syscall.SIGKILL)
		}
		clients.Wait()
		for _, node := range c.nodes {
			_ = node.wait() // which reports the signal
		}
		for i := range c.nodes {
			c.start(t, i)
		}
		if book.audit(t, c.nodes[random.IntN(len(c.nodes))].connect(t)); t.Failed() {
			return
		}
	}
	if left, _ := filepath.Glob(filepath.Join(c.dir, "dfd-data", "log", ".dfd-pending-*")); len(left) > 0 {
		t.Errorf("the crashes left %v", left)
	}
	t.Logf("%d transfers: %d acknowledged, %d refused", book.next, len(book.acknowledged), len(book.refused))
}
