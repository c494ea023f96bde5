package cluster

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/dfd-sql/dfd/transport"
)

// A dead node is listed for the time of mourning, and looked for during that of searching.
const (
	mourning  = 10 * time.Minute
	searching = 24 * time.Hour
)

// metadata is what a node gossips about itself, as JSON.
type metadata struct {
	Address   string
	Warehouse string
	Protocol  int
	Version   string
	Threads   int
	State     transport.State
}

// roster keeps the list of members, and decides who may be one. memberlist calls it.
type roster struct {
	name     string
	own      metadata
	draining atomic.Bool

	mu      sync.Mutex
	entries []entry // the latest change last
	refusal error   // the last one
}

type entry struct {
	transport.Member
	since time.Time
}

func (r *roster) members() []transport.Member {
	r.mu.Lock()
	defer r.mu.Unlock()
	members := make([]transport.Member, 0, len(r.entries))
	for _, e := range r.entries {
		if e.State != transport.Dead || time.Since(e.since) < mourning {
			members = append(members, e.Member)
		}
	}
	return members
}

// missing returns the gossip addresses of the dead nodes, the latest first, and
// then the seeds that are not known by that name.
func (r *roster) missing(seeds []string) (addresses []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries = slices.DeleteFunc(r.entries, func(e entry) bool { return e.State == transport.Dead && time.Since(e.since) > searching })
	for _, e := range slices.Backward(r.entries) {
		if e.State == transport.Dead && e.Name != r.name {
			addresses = append(addresses, e.Name)
		}
	}
	for _, seed := range seeds {
		if !slices.ContainsFunc(r.entries, func(e entry) bool { return e.Name == seed }) {
			addresses = append(addresses, seed)
		}
	}
	return addresses
}

// admit returns a node's metadata, or why it cannot be in this node's cluster.
func (r *roster) admit(node *memberlist.Node) (m metadata, err error) {
	switch {
	case json.Unmarshal(node.Meta, &m) != nil || m.Address == "" || m.State > transport.Dead:
		err = fmt.Errorf("%s is not a dfd node", node.Address())
	case m.Protocol != r.own.Protocol:
		err = fmt.Errorf("node %s has an incompatible version: it runs %s with protocol %d, and this node runs %s with protocol %d",
			node.Name, m.Version, m.Protocol, r.own.Version, r.own.Protocol)
	case m.Warehouse != r.own.Warehouse:
		err = fmt.Errorf("node %s has another warehouse: its ID is %q, and this node's is %q; give all nodes the same --warehouse",
			node.Name, m.Warehouse, r.own.Warehouse)
	}
	return m, err
}

// refusalIn returns the refusal that err reports, if any. memberlist keeps only its text.
func (r *roster) refusalIn(err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil && r.refusal != nil && strings.Contains(err.Error(), r.refusal.Error()) {
		return r.refusal
	}
	return nil
}

// NotifyMerge runs on both sides of a join.
func (r *roster) NotifyMerge(peers []*memberlist.Node) error {
	for _, peer := range peers {
		if _, err := r.admit(peer); err != nil && peer.State == memberlist.StateAlive {
			r.mu.Lock()
			defer r.mu.Unlock()
			if r.refusal == nil || r.refusal.Error() != err.Error() {
				slog.Warn("refused a node", "cause", err)
			}
			r.refusal = err
			return err
		}
	}
	return nil
}

// NotifyAlive keeps out a stranger that is heard of in any other way.
func (r *roster) NotifyAlive(peer *memberlist.Node) error {
	_, err := r.admit(peer)
	return err
}

func (r *roster) NotifyJoin(node *memberlist.Node) {
	if r.NotifyUpdate(node); node.Name != r.name {
		slog.Info("a node joined", "node", node.Name)
	}
}

func (r *roster) NotifyUpdate(node *memberlist.Node) { r.record(node, transport.Alive) }

func (r *roster) NotifyLeave(node *memberlist.Node) {
	if r.record(node, transport.Dead); node.Name != r.name {
		slog.Info("a node left or was lost", "node", node.Name)
	}
}

// record notes a node, in the state that it claims or the worse one that was seen.
func (r *roster) record(node *memberlist.Node, seen transport.State) {
	m, err := r.admit(node)
	if err != nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries = append(slices.DeleteFunc(r.entries, func(e entry) bool { return e.Name == node.Name }), entry{
		transport.Member{Node: transport.Node{Name: node.Name, Address: m.Address}, State: max(m.State, seen), Version: m.Version, Threads: m.Threads},
		time.Now(),
	})
}

func (r *roster) NodeMeta(int) []byte {
	own := r.own
	if r.draining.Load() {
		own.State = transport.Draining
	}
	encoded, _ := json.Marshal(own) // plain data
	return encoded
}

// Nodes gossip nothing but their metadata.

func (*roster) NotifyMsg([]byte)                {}
func (*roster) GetBroadcasts(int, int) [][]byte { return nil }
func (*roster) LocalState(bool) []byte          { return nil }
func (*roster) MergeRemoteState([]byte, bool)   {}
