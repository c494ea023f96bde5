package distributed

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dfd-sql/dfd/distributed/internal/execution"
	"github.com/dfd-sql/dfd/internal/budget"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/torture"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

func byTask(m mode) mode {
	m.retry = RetryTask
	return m
}

// keptCluster is four nodes that keep even the smallest output in a file.
type keptCluster struct {
	*testCluster
	folder string

	mu sync.Mutex
	// onStep is called before a task is sent to a worker, and before each of its messages arrives.
	onStep func(node string)
}

func newKeptCluster(t *testing.T) *keptCluster {
	quiet(t)
	c := &keptCluster{folder: t.TempDir()}
	c.testCluster = newClusterOf(t, "a b c d", func(config *Config) {
		config.Transport = steppedTransport{config.Transport, c}
		config.Scratch = func(context.Context) (string, func(), error) { return c.folder + "/kept-", func() {}, nil }
	})
	c.nodes[0].keptLimits = execution.KeptLimits{TaskBytes: 1000}
	c.tables["t"], c.tables["u"] = numbered(600, 50), numbered(90, 7)
	t.Cleanup(func() {
		eventually(t, "no kept file is left", func() bool { return len(c.files()) == 0 })
	})
	return c
}

func (c *keptCluster) files() []string {
	paths, _ := filepath.Glob(c.folder + "/kept-*")
	return paths
}

func (c *keptCluster) atEachStep(do func(node string)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onStep = do
}

func (c *keptCluster) step(node string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.onStep != nil {
		c.onStep(node)
	}
}

// revive brings back the nodes that were removed.
func (c *keptCluster) revive() {
	for _, n := range c.nodes[1:] {
		c.network.Remove(n.Name())
		c.network.Register(n.Name(), n.Worker())
		c.nodes[0].host.Health.Heard(transport.Node{Name: n.Name(), Address: n.Name()})
	}
}

type steppedTransport struct {
	transport.Transport
	cluster *keptCluster
}

func (s steppedTransport) Dispatcher(ctx context.Context, query transport.QueryID) transport.Dispatcher {
	return steppedDispatcher{s.Transport.Dispatcher(ctx, query), s.cluster}
}

type steppedDispatcher struct {
	transport.Dispatcher
	cluster *keptCluster
}

func (d steppedDispatcher) Dispatch(ctx context.Context, req transport.DispatchRequest) error {
	d.cluster.step(req.To.Name)
	deliver := req.Deliver
	req.Deliver = func(msg []byte) {
		d.cluster.step(req.To.Name)
		// The last words of a node that is killed may be lost, even a receipt for a file that it has written.
		if _, err := d.cluster.network.Call(ctx, req.To, nil); pgerror.CodeOf(err) != pgerror.ConnectionFailure {
			deliver(msg)
		}
	}
	return d.Dispatcher.Dispatch(ctx, req)
}

func TestTortureKillsUnderTaskRetry(t *testing.T) {
	random, c := rand.New(rand.NewPCG(torture.Seed(t), 0)), newKeptCluster(t)
	queries := []string{
		"SELECT count(*), sum(id) FROM t",
		"SELECT t.k, count(*), min(u.s) FROM t JOIN u ON t.k = u.id GROUP BY 1",
		"SELECT id, s FROM t WHERE k NOT IN (SELECT id FROM u WHERE id > 20)",
		"SELECT id FROM t ORDER BY s, id DESC LIMIT 5",
		"SELECT count(*), count(DISTINCT id) FROM (SELECT id FROM t WHERE id % 2 = 0 LIMIT 150) l",
		"SELECT id, rank() OVER (PARTITION BY k ORDER BY id), sum(id) OVER (ORDER BY id) FROM t",
		"SELECT count(*) FROM t FULL JOIN u USING (id)",
		"SELECT id FROM t UNION ALL SELECT k FROM u GROUP BY k UNION ALL VALUES (-1), (-2)",
		"SELECT id FROM t WHERE k IN (SELECT k FROM u GROUP BY k HAVING count(*) > 12)",
		// Each of these is wrong if two attempts at a task are mixed, since their random numbers differ.
		"SELECT sum(n), sum(total) FROM (SELECT count(*) AS n, sum(id) AS total FROM t GROUP BY (random() * 99)::int) g",
		`WITH w AS MATERIALIZED (SELECT id, (random() * 1e9)::int AS r FROM t)
			SELECT count(*) FROM w a JOIN w b ON a.r = b.r AND a.id = b.id`,
		`WITH w AS MATERIALIZED (SELECT id FROM t WHERE random() < 0.2)
			SELECT (SELECT count(*) FROM w) - (SELECT count(*) FROM t JOIN w USING (id))`,
	}
	for round := range torture.Size(50, 1000) {
		text, m := queries[round%len(queries)], byTask([]mode{broadcast, shuffle}[random.IntN(2)])
		// The same query first says how many steps there are to strike at.
		steps := 0
		c.atEachStep(func(string) { steps++ })
		c.expectAsAlone(t, m, text)
		strikes := []int{random.IntN(steps), random.IntN(steps)}
		c.atEachStep(func(node string) {
			steps--
			if slices.Contains(strikes, steps) {
				c.network.Remove(node)
			}
		})
		c.expectAsAlone(t, m, text)
		c.atEachStep(nil)
		c.revive()
	}
	if retries := c.nodes[0].host.Log.Totals().Retries; retries > 0 {
		t.Errorf("%d whole queries ran again", retries)
	}
}

func TestALostNodeCostsOnlyItsRunningTask(t *testing.T) {
	c := newKeptCluster(t)
	c.atEachStep(func(node string) {
		if node == "b" && len(c.files()) > 0 {
			c.network.Remove("b")
		}
	})
	got := c.analyze(t, byTask(shuffle), "SELECT count(*) FROM t a JOIN t b USING (id)")
	if strings.Count(got, "ran again, as node b was lost") != 1 || strings.Count(got, "read 600 rows") != 2 {
		t.Errorf("got\n%s", got)
	}
}

func TestTaskRetrySurvivesALossAfterRows(t *testing.T) {
	c := newKeptCluster(t)
	// The second half starts only after the first has gone to the client.
	q, err := c.plan(t.Context(), byTask(always), `(SELECT g FROM u, generate_series(id, 5000) g LIMIT 400000)
		UNION ALL (SELECT id FROM t LIMIT 1000)`)
	var rows atomic.Int64
	if err == nil {
		err = c.nodes[0].Run(t.Context(), q, func(_ *pipe.Thread, b *vector.Batch) error {
			c.network.Remove("b")
			rows.Add(int64(b.Rows))
			return nil
		})
	}
	if err != nil || rows.Load() != 400600 {
		t.Errorf("got %d rows and the error %v", rows.Load(), err)
	}
	if c.nodes[0].host.Health.Trusts(transport.Node{Name: "b", Address: "b"}) {
		t.Error("the query never met the loss")
	}
}

func TestAFrozenNodeLosesItsTasks(t *testing.T) {
	c, network := newFaultyCluster(t, 0)
	folder := t.TempDir()
	c.nodes[0].config.Scratch = func(context.Context) (string, func(), error) { return folder + "/k", func() {}, nil }
	c.tables["t"] = numbered(100, 10)
	network.sever("a", "b", 1)
	c.expect(t, byTask(shuffle), "SELECT count(*) FROM t a JOIN t b USING (id)", "100")
	c.expect(t, local, "SELECT max(attempts) FROM dfd.queries WHERE node = 'a'", "1")
}

func TestANodeThatJoinsTakesLaterTasks(t *testing.T) {
	c := newKeptCluster(t)
	c.setState(3, transport.Dead)
	joinedWork := false
	c.atEachStep(func(node string) {
		c.setState(3, transport.Alive)
		joinedWork = joinedWork || node == "d"
	})
	c.expectAsAlone(t, byTask(shuffle), "SELECT count(*) FROM t a JOIN t b USING (id)")
	if !joinedWork {
		t.Error("the new node had no task")
	}
}

func TestADamagedKeptFileIsARetryOrAnError(t *testing.T) {
	const text = "SELECT count(*), sum(a.id), max(b.s) FROM t a JOIN t b USING (id)"
	for name, damage := range map[string]func(path string, data []byte){
		"removed": func(path string, _ []byte) { os.Remove(path) },
		"cut":     func(path string, data []byte) { _ = os.Truncate(path, int64(len(data)/2)) },
		"changed": func(path string, data []byte) {
			data[len(data)/2]++
			if file, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
				_, _ = file.Write(data)
				file.Close()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newKeptCluster(t)
			damaged, most := map[string]bool{}, 1
			c.atEachStep(func(string) {
				for _, path := range c.files() {
					if data, err := os.ReadFile(path); err == nil && !damaged[path] && len(damaged) < most {
						damaged[path] = true
						damage(path, data)
					}
				}
			})
			c.expectAsAlone(t, byTask(shuffle), text)
			c.expect(t, local, "SELECT max(attempts) FROM dfd.queries WHERE node = 'a'", "2")

			most = 1 << 30
			_, err := c.query(t.Context(), byTask(shuffle), text)
			if pgerror.CodeOf(err) != pgerror.DataCorrupted || !strings.Contains(err.Error(), c.folder) {
				t.Errorf("with every file damaged, the query ended with %v", err)
			}
		})
	}
}

func TestKeptStagesRaiseOnlyTheErrorsThatAreAskedFor(t *testing.T) {
	c := newKeptCluster(t)
	const text = "SELECT count(*) FROM t WHERE k IN (SELECT 1 / (id - 50) FROM u)"
	for _, m := range []mode{broadcast, shuffle} {
		c.expectAsAlone(t, byTask(m), `SELECT count(*) FROM (SELECT 1 / (id - 50) AS id FROM t) a
			JOIN u USING (id) WHERE length(u.s) = 0`)
		_, err := c.query(t.Context(), byTask(m), text)
		if pgerror.CodeOf(err) != pgerror.DivisionByZero {
			t.Errorf("the query ended with %v", err)
		}
	}
}

func TestKeptStagesUseRuntimeFilters(t *testing.T) {
	c := newKeptCluster(t)
	for _, build := range []string{"(SELECT id FROM u WHERE id < 6)", "(SELECT id FROM u GROUP BY id HAVING sum(id) < 6)"} {
		got := c.analyze(t, byTask(shuffle), "SELECT count(*) FROM t JOIN "+build+" b USING (id)")
		if _, scan, _ := strings.Cut(got, "Scan t (id)  "); !strings.HasPrefix(scan, "(5 rows") {
			t.Errorf("got\n%s", got)
		}
	}
}

func TestKeptFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("files have no modes")
	}
	c, seen := newKeptCluster(t), 0
	c.atEachStep(func(string) {
		for _, path := range c.files() {
			if info, err := os.Stat(path); err == nil {
				seen++
				if info.Mode().Perm() != 0o600 {
					t.Errorf("%s has the mode %v", path, info.Mode())
				}
			}
		}
	})
	c.expectAsAlone(t, byTask(shuffle), "SELECT count(*) FROM t a JOIN t b USING (id)")
	if seen == 0 {
		t.Error("no file was kept")
	}
}

func TestKeptFilesCountAsTemporary(t *testing.T) {
	c := newKeptCluster(t)
	c.tables["t"] = visits(8000)
	// The ratios take 64 kB, of which no task has more than a part.
	const text = "SELECT ratio FROM t ORDER BY ratio"
	for limit, fits := range map[int64]bool{1: false, 48 << 10: false, 1 << 20: true} {
		q, err := c.plan(t.Context(), byTask(always), text)
		if err != nil {
			t.Fatal(err)
		}
		q.Env.Limits.Disk = limit
		b := budget.New(q.Env.Limits)
		err = c.nodes[0].Run(budget.Into(t.Context(), b), q, func(*pipe.Thread, *vector.Batch) error { return nil })
		if fits && err != nil || !fits && pgerror.CodeOf(err) != pgerror.ConfigurationLimitExceeded {
			t.Errorf("within %d bytes, the query ended with %v", limit, err)
		}
		if b.TakeDisk(limit) != nil {
			t.Errorf("of %d bytes, some were not given back", limit)
		}
	}
}

func TestCancellingEndsKeptTasks(t *testing.T) {
	c := newKeptCluster(t)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := c.query(ctx, byTask(shuffle), endless); pgerror.CodeOf(err) != pgerror.QueryCanceled {
		t.Errorf("the query ended with %v", err)
	}
}
