package distributed

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/builtin"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	memorytable "github.com/dfd-sql/dfd/internal/table/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/planner"
	"github.com/dfd-sql/dfd/sql"
	"github.com/dfd-sql/dfd/transport"
	"github.com/dfd-sql/dfd/transport/inmem"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// testCluster is three nodes in memory, named a, b and c. Queries go to a.
type testCluster struct {
	nodes   []*Node
	network *inmem.Network
	tables  map[string]plan.Table
	tuning  Tuning

	mu      sync.Mutex
	members []transport.Member
}

// newCluster returns a cluster that must be idle again when the test ends.
func newCluster(t *testing.T, adjust ...func(*Config)) *testCluster {
	return newClusterOf(t, "a b c", adjust...)
}

// newClusterOf is like newCluster, with the nodes that names lists.
func newClusterOf(t *testing.T, names string, adjust ...func(*Config)) *testCluster {
	c := &testCluster{network: inmem.NewNetwork(), tables: map[string]plan.Table{}}
	// A measured speed would make plans depend on the machine's load.
	c.tuning.LinkSpeed = 100_000
	for name := range strings.FieldsSeq(names) {
		config := Config{
			Name: name, Version: "v1", Scheduler: pipe.NewScheduler(2),
			Memory: memory.NewPool(1 << 30), Functions: builtin.Table(),
			SpillDir: t.TempDir(), Transport: c.network, Membership: c,
		}
		for _, f := range adjust {
			f(&config)
		}
		node := NewNode(config)
		c.network.Register(name, node.Worker())
		c.nodes = append(c.nodes, node)
		c.members = append(c.members, transport.Member{
			Node: transport.Node{Name: name, Address: name}, Version: "v1", Threads: 2,
		})
	}
	t.Cleanup(func() { c.awaitIdle(t) })
	return c
}

func (c *testCluster) Members() []transport.Member {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.members)
}

func (c *testCluster) setState(node int, state transport.State) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.members[node].State = state
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came about that %s", what)
		}
	}
}

func (c *testCluster) awaitIdle(t *testing.T) {
	t.Helper()
	for _, n := range c.nodes {
		eventually(t, "a node has no tasks and no memory", func() bool {
			return len(n.host.Log.Tasks()) == 0 && n.config.Memory.Used() == 0
		})
	}
}

// numbered returns a table of id, k and s, where id counts from 1, k is id
// modulo groups or NULL in every seventh row, and s is a long text of id modulo 3.
func numbered(rows, groups int) plan.Table {
	values := make([][]types.Value, rows)
	for i := range values {
		id := i + 1
		k := types.Value{N: int64(id % groups), Null: id%7 == 0}
		values[i] = []types.Value{types.IntValue(id), k, types.TextValue(fmt.Sprint("text that is not inline ", id%3))}
	}
	return memorytable.New([]types.Field{{Name: "id", Type: types.Int4},
		{Name: "k", Type: types.Int4}, {Name: "s", Type: types.Text}}, values)
}

func (c *testCluster) Relation(_ context.Context, schema, name string) (*sql.Relation, error) {
	table := c.tables[name]
	if schema == "dfd" {
		table = c.nodes[0].View(name, func(context.Context, string) bool { return true })
	}
	if table == nil {
		return nil, nil
	}
	return &sql.Relation{Schema: schema, Name: name, Table: table}, nil
}

func (c *testCluster) Target(ctx context.Context, schema, name string) (*sql.Relation, error) {
	return c.Relation(ctx, schema, name)
}

func (*testCluster) Files(context.Context, sql.Files) (plan.Table, error) {
	return nil, pgerror.Unsupported("reading files")
}

// mode is the settings.
type mode struct {
	distribute Distribute
	joins      JoinDistribution
	adapt      Adaptivity
	retry      Retry
}

var (
	local     = mode{distribute: DistributeNever, joins: JoinAuto}
	auto      = mode{distribute: DistributeAuto, joins: JoinAuto}
	always    = mode{distribute: DistributeAlways, joins: JoinAuto}
	broadcast = mode{distribute: DistributeAlways, joins: JoinBroadcast}
	shuffle   = mode{distribute: DistributeAlways, joins: JoinShuffle}
)

func (c *testCluster) plan(ctx context.Context, m mode, text string) (Query, error) {
	env := &function.Env{Functions: c.nodes[0].config.Functions, User: "tester"}
	statements, err := sql.Parse(text)
	if err != nil {
		return Query{}, err
	}
	bound, err := sql.BindQuery(ctx, statements[0].Node, sql.Scope{Env: env, Catalog: c})
	if err != nil {
		return Query{}, err
	}
	planned, err := planner.Plan(ctx, bound.Plan, planner.Options{Env: env})
	return Query{
		Plan: planned, Env: env, SQL: text, Distribute: m.distribute, Joins: m.joins, Adapt: m.adapt, Retry: m.retry,
		Tuning: c.tuning,
	}, err
}

// query returns each row as its values with spaces between them.
func (c *testCluster) query(ctx context.Context, m mode, text string) (rows []string, err error) {
	q, err := c.plan(ctx, m, text)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	err = c.nodes[0].Run(ctx, q, func(_ *pipe.Thread, b *vector.Batch) error {
		mu.Lock()
		defer mu.Unlock()
		for i := range b.Rows {
			var cells []string
			for _, v := range b.Columns {
				if v.IsNull(i) {
					cells = append(cells, "NULL")
				} else {
					cells = append(cells, types.Format(v.Type, v.Value(i), &q.Env.Settings))
				}
			}
			rows = append(rows, strings.Join(cells, " "))
		}
		return nil
	})
	return rows, err
}

func (c *testCluster) expect(t *testing.T, m mode, text string, want ...string) {
	t.Helper()
	if got, err := c.query(t.Context(), m, text); err != nil || !slices.Equal(got, want) {
		t.Errorf("%s, %v:\ngot %q and the error %v\nwant %q", text, m, got, err, want)
	}
}
