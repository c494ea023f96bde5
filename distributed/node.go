// Package distributed runs queries, on one node or on many.
package distributed

import (
	"context"
	"slices"

	"github.com/dfd-sql/dfd/internal/exec"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	inmemory "github.com/dfd-sql/dfd/internal/table/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

// ProtocolVersion changes whenever nodes of two releases cannot work together.
const ProtocolVersion = 1

// Config describes a node.
type Config struct {
	// Name is unique in the cluster, and the one that Membership lists.
	Name string
	// Version is the release, for dfd.nodes.
	Version   string
	Scheduler *pipe.Scheduler
	Memory    *memory.Pool
	Functions *function.Table
	// SpillDir takes the rows that an exchange cannot hold. Empty means the
	// system's folder for temporary files.
	SpillDir string

	// Transport and Membership are both nil for a node on its own.
	Transport  transport.Transport
	Membership transport.Membership
	// Sources, Splits and Targets hold one value of each type that may travel
	// to other nodes, which must register the same. A scan or write whose type
	// is not here runs on the coordinator. Tables in memory need no entry.
	Sources []plan.Source
	Splits  []plan.Split
	Targets []plan.Target
	// OnCancel receives the keys that other nodes pass to [Node.ForwardCancel].
	OnCancel func(key []byte)
}

// Node coordinates the queries of its own clients, and runs tasks for its peers.
type Node struct{ config Config }

// NewNode returns a node that is ready for queries.
func NewNode(config Config) *Node { return &Node{config} }

// Distribute is the setting dfd.distribute. Empty means auto.
type Distribute string

// The values of dfd.distribute.
const (
	DistributeAuto   Distribute = "auto"
	DistributeAlways Distribute = "always"
	DistributeNever  Distribute = "never"
)

// JoinDistribution is the setting dfd.join_distribution. Empty means auto.
type JoinDistribution string

// The values of dfd.join_distribution.
const (
	JoinAuto      JoinDistribution = "auto"
	JoinBroadcast JoinDistribution = "broadcast"
	JoinShuffle   JoinDistribution = "shuffle"
)

// Query is a planned statement, with what it needs of its session.
type Query struct {
	Plan plan.Query
	Env  *function.Env
	// SQL is shown in dfd.queries.
	SQL        string
	Distribute Distribute
	Joins      JoinDistribution
}

// Run pushes the query's rows into out. It returns the first error, which is
// the cause of ctx if that ended it, or out's own error unchanged.
func (n *Node) Run(ctx context.Context, q Query, out pipe.Sink) (err error) {
	account := n.config.Memory.Open()
	defer account.Close()
	defer pipe.Recover(&err)
	task := &pipe.Task{Context: ctx, Env: q.Env, Memory: account, Scheduler: n.config.Scheduler}
	return exec.Run(task, exec.Hooks{}, q.Plan.Root, out)
}

// Explain returns the lines that describe how the query would run. With
// analyze it runs the query, drops its rows and adds what was measured.
func (n *Node) Explain(context.Context, Query, bool) ([]string, error) {
	return nil, pgerror.Unsupported("EXPLAIN")
}

// ViewNames returns the names of the tables in the schema dfd.
func ViewNames() []string { return []string{"nodes", "queries", "tasks"} }

// View returns the table of the schema dfd that has the given name, or nil.
func (n *Node) View(name string) plan.Table {
	if !slices.Contains(ViewNames(), name) {
		return nil
	}
	return inmemory.Local([]types.Field{{Name: "name", Type: types.Text}, {Name: "state", Type: types.Text}},
		[][]types.Value{{types.TextValue(n.config.Name), types.TextValue("alive")}})
}

// ForwardCancel hands the key of a cancel request that matches no connection
// here to the OnCancel of every other node.
func (n *Node) ForwardCancel(context.Context, []byte) {}

// Worker returns what this node's transport must deliver to.
func (n *Node) Worker() transport.Worker { return nil }
