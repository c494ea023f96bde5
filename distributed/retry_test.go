package distributed

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// awaitRow waits until a query of the views gives one row.
func (c *testCluster) awaitRow(t *testing.T, text, want string) {
	t.Helper()
	eventually(t, text+" gives "+want, func() bool {
		rows, _ := c.query(t.Context(), local, text)
		return len(rows) == 1 && rows[0] == want
	})
}

func TestQueryRunsAgainWithoutALostWorker(t *testing.T) {
	for name, lose := range map[string]func(*testCluster, *faultyNetwork){
		"killed":                 func(c *testCluster, _ *faultyNetwork) { c.network.Remove("b") },
		"frozen":                 func(_ *testCluster, f *faultyNetwork) { f.sever("a", "b", 1); f.sever("b", "c", 1) },
		"cut off from the other": func(_ *testCluster, f *faultyNetwork) { f.sever("b", "c", 1) },
	} {
		t.Run(name, func(t *testing.T) {
			c, network := newFaultyCluster(t, 0)
			ctx, cancel := context.WithCancel(t.Context())
			result := c.startEndless(ctx, t)
			lose(c, network)
			eventually(t, "the query runs again", func() bool { return c.nodes[0].host.Log.Queries()[0].Attempts > 1 })
			cancel()
			if err := <-result; !errors.Is(err, context.Canceled) {
				t.Errorf("the query ended with %v", err)
			}
			c.expect(t, shuffle, "SELECT count(*) FROM t a JOIN t b USING (id)", "100")
		})
	}
}

func TestLostWorkerIsAvoidedUntilItAnswers(t *testing.T) {
	quiet(t)
	c := newCluster(t)
	c.tables["t"] = numbered(100, 10)
	const count = "SELECT count(*) FROM t"
	c.network.Remove("b")
	c.expect(t, always, count, "100")
	c.expect(t, always, count, "100")
	c.network.Register("b", c.nodes[1].Worker())
	c.expect(t, always, "SELECT count(tasks_run) FROM dfd.nodes", "3")
	c.expect(t, always, count, "100")
	c.expect(t, always, "SELECT attempts, attempts > 1 OR tasks = 4 FROM dfd.queries WHERE sql = '"+count+"' ORDER BY started_at", "2 t", "1 f", "1 t")
}

func TestLossAfterRowsIsTheClientsToRetry(t *testing.T) {
	quiet(t)
	c := newCluster(t)
	c.tables["t"] = numbered(100, 10)
	q, err := c.plan(t.Context(), always, "SELECT g FROM t, generate_series(k, 1e12::bigint) g")
	if err == nil {
		err = c.nodes[0].Run(t.Context(), q, func(*pipe.Thread, *vector.Batch) error {
			c.network.Remove("b")
			return nil
		})
	}
	if pgerror.CodeOf(err) != pgerror.SerializationFailure || !strings.Contains(err.Error(), "node b was lost") {
		t.Errorf("the query ended with %v (%s)", err, pgerror.CodeOf(err))
	}
}

func TestAtomicQueryGivesNoRowBeforeItsEnd(t *testing.T) {
	c := newCluster(t, func(config *Config) { config.Memory = memory.NewPool(16 << 20) })
	c.tables["t"] = numbered(3, 10)
	q, err := c.plan(t.Context(), always, "SELECT g FROM t, generate_series(id, 500000::bigint) g")
	var rows atomic.Int64
	q.Atomic = true
	if err == nil {
		err = c.nodes[0].Run(t.Context(), q, func(_ *pipe.Thread, b *vector.Batch) error {
			c.network.Remove("b")
			rows.Add(int64(b.Rows))
			return nil
		})
	}
	if err != nil || rows.Load() != 3*500000-3 {
		t.Errorf("got %d rows and the error %v", rows.Load(), err)
	}
}

func TestWorkersEndTheTasksOfAFrozenCoordinator(t *testing.T) {
	c, network := newFaultyCluster(t, 0)
	c.nodes[0].host.Health.Tick = time.Hour
	ctx, cancel := context.WithCancel(t.Context())
	result := c.startEndless(ctx, t)
	network.sever("a", "b", 1)
	network.sever("a", "c", 1)
	for _, n := range c.nodes[1:] {
		eventually(t, "a worker is idle", func() bool { return n.host.Gate.Idle() && n.config.Memory.Used() == 0 })
	}
	cancel()
	<-result
}

func TestLargeQueriesQueueAndSmallOnesPass(t *testing.T) {
	c := newCluster(t, func(config *Config) { config.Memory = memory.NewPool(64 << 20) })
	c.nodes[0].host.Gate.Settling = time.Hour
	c.tables["t"] = numbered(20000, 10)
	// The sort is expected to be large, and its client never reads on.
	q, err := c.plan(t.Context(), local, "SELECT id, s, s || 1, s || 2, s || 3, s || 4, s || 5 FROM t ORDER BY s")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	const crowd = 30
	for range crowd {
		clients.Go(func() {
			_ = c.nodes[0].Run(ctx, q, func(t *pipe.Thread, _ *vector.Batch) error {
				return t.Block(func() error { <-ctx.Done(); return ctx.Err() })
			})
		})
	}
	c.awaitRow(t, "SELECT count(*), bool_or(state = 'queued'), bool_or(state = 'running') FROM dfd.queries WHERE sql = '"+q.SQL+"'", "30 t t")
	c.expect(t, always, "SELECT max(s) FROM t", "text that is not inline 2")
	cancel()
	clients.Wait()
	c.expect(t, local, "SELECT count(*) FROM dfd.queries WHERE state = 'canceled'", "30")
}

func TestQueryThatOthersLeftNoMemoryRunsAgain(t *testing.T) {
	c := newCluster(t)
	c.tables["t"] = numbered(100, 10)
	node := c.nodes[0]
	hog, err := c.plan(t.Context(), local, "SELECT count(*) FROM t")
	if err != nil {
		t.Fatal(err)
	}
	const text = "SELECT count(*) FROM (SELECT DISTINCT s FROM t) d"
	var victim sync.WaitGroup
	err = node.Run(t.Context(), hog, func(*pipe.Thread, *vector.Batch) error {
		account := node.config.Memory.Open()
		defer account.Close()
		err := account.Reserve(node.config.Memory.Limit() - node.config.Memory.Used())
		victim.Go(func() { c.expect(t, local, text, "3") })
		c.awaitRow(t, "SELECT state, attempts FROM dfd.queries WHERE sql = '"+text+"'", "queued 2")
		return err
	})
	victim.Wait()
	if err != nil {
		t.Error(err)
	}
}
