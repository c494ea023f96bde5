// Package distributed runs queries, on one node or on many.
//
// Every query goes through [Node.Run]. On a node without peers, or for little
// data, that is the plan as it stands. Otherwise the query takes this way
// through the packages under internal:
//
//   - gauge measures the network;
//   - spread decides where each part of the plan runs, and cuts it into stages;
//   - stage restricts a stage to the partitions of one task;
//   - admission lets the query start once there is memory for it;
//   - codec encodes the stages for the workers;
//   - execution starts the tasks, feeds them splits and ends them;
//   - exchange moves the rows between them;
//   - adaptive corrects the plan by the rows that really arrive;
//   - health notices the loss of a node, after which the query or its tasks run again.
//
// Nodes reach each other only through the contract in package transport.
package distributed

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd/distributed/internal/activity"
	"github.com/dfd-sql/dfd/distributed/internal/admission"
	"github.com/dfd-sql/dfd/distributed/internal/codec"
	"github.com/dfd-sql/dfd/distributed/internal/execution"
	"github.com/dfd-sql/dfd/distributed/internal/gauge"
	"github.com/dfd-sql/dfd/distributed/internal/health"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/extension"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	memorytable "github.com/dfd-sql/dfd/internal/table/memory"
	"github.com/dfd-sql/dfd/internal/telemetry"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/transport"
)

// ProtocolVersion changes whenever nodes of two releases cannot work together.
const ProtocolVersion = codec.Version

// Config describes a node.
type Config struct {
	// Name is unique in the cluster, and the one that Membership lists.
	Name string
	// Version is the release, for dfd.nodes.
	Version   string
	Scheduler *pipe.Scheduler
	Memory    *memory.Pool
	Functions *function.Table
	// SpillDir takes the rows that do not fit in memory. Empty means the
	// system's folder for temporary files.
	SpillDir string
	// Stores finds the object stores that scans and writes use. Nil means only the local disk.
	Stores *objstore.Resolver
	// Scratch is where stages keep their output under [RetryTask]. Without it, whole queries run again.
	Scratch Scratch

	// Transport and Membership are both nil for a node on its own.
	Transport  transport.Transport
	Membership transport.Membership
	// Placement is nil for round robin.
	Placement transport.Placement
	// Extensions are those that the plans of other nodes may name. Nil is none.
	Extensions *extension.Registry
	// PlanTypes holds a value of each type of plan.Source, plan.Split and
	// plan.Target that may travel to other nodes, which must list the same. They
	// are plain data in exported fields. A scan or write whose type is not here
	// is whole, and runs on the coordinator. Tables in memory need no entry.
	PlanTypes []any
	// Answer replies to what other nodes pass to [Node.AskPeers].
	Answer func(question []byte) []byte
	// Serve is this node's end of another's [Node.Dial]. It returns when the link is to end.
	Serve func(ctx context.Context, inbox <-chan []byte, send func([]byte) error) error
	// Telemetry may be nil.
	Telemetry *telemetry.Telemetry
}

// Node coordinates the queries of its own clients, and runs tasks for its
// peers. It is safe for concurrent use, and has no goroutines while it is idle.
type Node struct {
	config Config
	host   *execution.Host
	gauge  gauge.Gauge
	views  map[string]func(Watcher) plan.Table
	// partitionsPerTask is 1 outside tests, because a task's threads share all its work anyway.
	partitionsPerTask int
	// hasOwnPlacement says that the program places tasks, and so must be offered every node.
	hasOwnPlacement bool
	keptLimits      execution.KeptLimits
}

// NewNode returns a node that is ready for queries.
func NewNode(config Config) *Node {
	if config.Membership == nil {
		config.Membership = transport.Fixed(nil)
	}
	hasOwnPlacement := config.Placement != nil
	if !hasOwnPlacement {
		config.Placement = transport.RoundRobin
	}
	known := slices.Concat(config.PlanTypes, execution.MessageTypes(), extension.PlanTypes(),
		[]any{request{}, reply{}, memorytable.Source{}, memorytable.Split{}})
	n := &Node{config: config, partitionsPerTask: 1, hasOwnPlacement: hasOwnPlacement, host: &execution.Host{
		Name: config.Name, Scheduler: config.Scheduler, Memory: config.Memory,
		Functions: config.Functions, Stores: config.Stores,
		SpillDir: config.SpillDir, Transport: config.Transport,
		Gate:  &admission.Gate{Memory: config.Memory, Settling: admission.Settling},
		Codec: codec.New(config.Functions, known...), Log: activity.NewLog(), Telemetry: config.Telemetry,
	}}
	n.host.Extensions = config.Extensions
	if config.Extensions == nil {
		n.host.Extensions = extension.NewRegistry(config.Stores, nil)
	}
	n.host.Health = &health.Monitor{Ping: n.ping, Tick: health.Tick}
	n.host.CallRelay = n.relay
	n.keptLimits = execution.UsualKeptLimits()
	n.views = n.newViews()
	n.reportMetrics()
	return n
}

// NewTask returns this node's memory, threads and spill folder, for work beside a query. The caller closes its memory.
func (n *Node) NewTask(ctx context.Context) *pipe.Task {
	return n.host.NewTask(ctx, nil, n.config.Memory)
}

// members returns the cluster by name, but for this node, which is always last.
func (n *Node) members() []transport.Member {
	members := slices.Clone(n.config.Membership.Members())
	self := transport.Member{Node: transport.Node{Name: n.config.Name}}
	if i := slices.IndexFunc(members, func(m transport.Member) bool { return m.Name == self.Name }); i >= 0 {
		self = members[i]
		members = slices.Delete(members, i, i+1)
	}
	self.Version, self.Threads = n.config.Version, n.config.Scheduler.Threads()
	slices.SortFunc(members, func(a, b transport.Member) int { return cmp.Compare(a.Name, b.Name) })
	return append(members, self)
}

// workers returns the nodes that take tasks, of which this one is the last.
func (n *Node) workers(avoid []transport.Node) []transport.Node {
	var nodes []transport.Node
	for _, m := range n.members() {
		if m.Name == n.config.Name ||
			m.State == transport.Alive && !slices.Contains(avoid, m.Node) && n.host.Health.Trusts(m.Node) {
			nodes = append(nodes, m.Node)
		}
	}
	return nodes
}

// Drain waits until the node has no work, or returns the cause of ctx. The
// caller has stopped its own clients, and told the peers to stop.
func (n *Node) Drain(ctx context.Context) error {
	// A peer may have chosen this node just before it heard, so the quiet must last a moment.
	const poll, lasting = 10 * time.Millisecond, 20
	for quiet := 0; ; {
		quiet++
		if !n.host.Gate.Idle() {
			quiet = 0
		} else if quiet > lasting || len(n.workers(nil)) == 1 {
			return nil
		}
		select {
		case <-time.After(poll):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Worker returns what this node's transport must deliver to.
func (n *Node) Worker() transport.Worker { return worker{n} }

type worker struct{ node *Node }

func (w worker) Run(ctx context.Context, session transport.Session) error {
	if isLink(session) {
		return w.node.serveLink(ctx, session)
	}
	return w.node.host.Run(ctx, session)
}

func (w worker) Execute(ctx context.Context, req transport.OpenRequest, partition int) (array.RecordReader, error) {
	return w.node.host.Execute(ctx, req, partition)
}

func (w worker) Call(ctx context.Context, msg []byte) ([]byte, error) { return w.node.serve(ctx, msg) }

func (worker) Version() int { return ProtocolVersion }
