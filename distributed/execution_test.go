package distributed

import (
	"context"
	"errors"
	"log/slog"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

// endless keeps every node busy in two stages, for longer than any test runs.
const endless = "SELECT count(*) FROM (SELECT id + g AS id FROM t, generate_series(k, 1e12::bigint) g) a JOIN t b ON a.id % 100 = b.id"

// startEndless returns once every node works on a query, whose error the channel yields.
func (c *testCluster) startEndless(ctx context.Context, t *testing.T) <-chan error {
	c.tables["t"] = numbered(100, 10)
	result := make(chan error, 1)
	go func() {
		_, err := c.query(ctx, shuffle, endless)
		result <- err
	}()
	for _, n := range c.nodes {
		eventually(t, "a node runs two tasks", func() bool {
			return len(n.host.Log.Tasks()) >= 2 && n.config.Memory.Used() > 0
		})
	}
	return result
}

func TestCancellationEndsEveryTask(t *testing.T) {
	c := newCluster(t)
	ctx, cancel := context.WithCancelCause(t.Context())
	result := c.startEndless(ctx, t)
	c.expect(t, always, `SELECT count(DISTINCT t.node), min(q.state), min(q.node), min(attempts)
		FROM dfd.tasks t JOIN dfd.queries q ON q.id = t.query_id`, "3 running a 1")

	cause := pgerror.New(pgerror.QueryCanceled, "canceling statement due to statement timeout")
	cancel(cause)
	if err := <-result; !errors.Is(err, cause) {
		t.Errorf("the query ended with %v", err)
	}
	c.awaitIdle(t)
	c.expect(t, always, "SELECT state FROM dfd.queries WHERE sql = '"+endless+"'", "canceled")
}

func TestClosingStopsEndlessProducers(t *testing.T) {
	c := newCluster(t)
	c.tables["t"] = numbered(100, 10)
	const rows = "(SELECT g FROM t, generate_series(k, 1e12::bigint) g) a"
	for _, m := range []mode{broadcast, shuffle} {
		c.expect(t, m, "SELECT count(*) FROM (SELECT FROM "+rows+" JOIN t ON g % 100 = id LIMIT 10) b", "10")
		c.expect(t, m, "SELECT count(*) FROM "+rows+" JOIN t ON g = id AND length(s) = 0", "0")
	}

	// Each task finds too few rows to fill a frame, or to reach the limit by itself.
	c.tables["three"] = numbered(3, 10)
	c.expect(t, always, "SELECT g FROM three, generate_series(k - id, 1e12::bigint) g WHERE g = 5 LIMIT 3",
		"5", "5", "5")

	q, err := c.plan(t.Context(), always, "SELECT * FROM "+rows)
	enough := errors.New("the portal was closed")
	if err == nil {
		err = c.nodes[0].Run(t.Context(), q, func(*pipe.Thread, *vector.Batch) error { return enough })
	}
	if !errors.Is(err, enough) {
		t.Errorf("got %v, want the sink's error", err)
	}
}

func TestSharedRowsSpillWhileOneReaderWaits(t *testing.T) {
	c := newCluster(t, func(config *Config) { config.Memory = memory.NewPool(16 << 20) })
	c.tables["t"] = numbered(3, 10)
	c.expect(t, always, `WITH w AS MATERIALIZED (SELECT g FROM t, generate_series(id, 500000) g)
		SELECT count(*) FROM w WHERE g = (SELECT max(g) FROM w)`, "3")
	c.expect(t, always, "SELECT spilled_bytes > 0 FROM dfd.queries WHERE state = 'finished'", "t")
}

func TestRuntimeFiltersCrossStages(t *testing.T) {
	c := newCluster(t)
	c.tables["many"], c.tables["few"] = numbered(8000, 10), numbered(5, 10)
	q, err := c.plan(t.Context(), shuffle, "SELECT count(*) FROM many JOIN few USING (id)")
	if err != nil {
		t.Fatal(err)
	}
	// A scan stops waiting for a filter after a while, so on a stalled machine one run may miss it.
	scanned := regexp.MustCompile(`Scan many.*\((\d+) rows`)
	eventually(t, "the scan yields only the rows that match", func() bool {
		lines, err := c.nodes[0].Explain(t.Context(), q, true)
		if err != nil {
			t.Fatal(err)
		}
		rows, _ := strconv.Atoi(scanned.FindStringSubmatch(strings.Join(lines, "\n"))[1])
		return rows == 5
	})
}

func TestFaultsOfANodeNameIt(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.DiscardHandler))
	for want, onB := range map[string]function.RowFunc{
		"on node b: the function probe(integer) integer is not registered": nil,
		"on node b: internal error: broken": func(*function.Call, []types.Value) (types.Value, error) {
			panic("broken")
		},
		`on node b: file "x" does not exist`: func(*function.Call, []types.Value) (types.Value, error) {
			return types.Null, pgerror.New(pgerror.UndefinedFile, `file "x" does not exist`)
		},
	} {
		c := newCluster(t, func(config *Config) {
			funcs := slices.Collect(config.Functions.All())
			probe := &function.Func{Name: "probe", Args: []types.Type{types.Int4}, Result: types.Int4, Row: onB}
			if config.Name != "b" {
				probe.Row = func(_ *function.Call, args []types.Value) (types.Value, error) { return args[0], nil }
			}
			if probe.Row != nil {
				funcs = append(funcs, probe)
			}
			config.Functions = function.NewTable(funcs, nil)
		})
		c.tables["t"] = numbered(100, 10)
		if _, err := c.query(t.Context(), shuffle, "SELECT DISTINCT probe(id) FROM t"); err == nil ||
			err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
		c.expect(t, shuffle, "SELECT count(*) FROM t", "100")
	}
}

func TestViewsCountEveryTaskButTheirOwn(t *testing.T) {
	c := newCluster(t)
	c.tables["t"] = numbered(100, 10)
	const nodes = "SELECT name, state, version, threads, memory_used, tasks_run FROM dfd.nodes ORDER BY name"
	c.expect(t, always, nodes, "a alive v1 2 0 0", "b alive v1 2 0 0", "c alive v1 2 0 0")
	c.expect(t, always, "SELECT count(*) FROM t", "100")
	c.expect(t, local, "SELECT count(*) FROM t", "100")
	c.expect(t, always, nodes, "a alive v1 2 0 3", "b alive v1 2 0 1", "c alive v1 2 0 1")
	c.expect(t, always, "SELECT count(*) FROM dfd.tasks", "0")
	c.expect(t, always, "SELECT node, state, tasks, user_name FROM dfd.queries ORDER BY started_at",
		"a finished 4 tester", "a finished 1 tester", "a running 0 tester")

	c.setState(2, transport.Draining)
	c.expect(t, always, "SELECT count(*) FROM t", "100")
	c.expect(t, always, nodes, "a alive v1 2 0 5", "b alive v1 2 0 2", "c draining v1 2 0 1")
}

func TestAskPeersReachesEveryOtherNode(t *testing.T) {
	c := newCluster(t, func(config *Config) {
		config.Answer = func(question []byte) []byte { return append(question, config.Name...) }
	})
	ask := func() (answers string) {
		for _, answer := range c.nodes[0].AskPeers(t.Context(), []byte("?")) {
			answers += string(answer)
		}
		return answers
	}
	if got := ask(); got != "?b?c" {
		t.Errorf("got %q", got)
	}
	c.network.Remove("b")
	if ask() != "?c" {
		t.Errorf("without node b, got %q", ask())
	}
}
