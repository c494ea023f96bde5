package distributed

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

// A link is a lasting, ordered exchange of messages between two nodes, such as
// the one to the keeper of the locks. To a transport it is a query's session,
// whose ID starts with linkPrefix and whose plan is the name of the node that dialled.
const linkPrefix = "link."

func isLink(session transport.Session) bool {
	return strings.HasPrefix(string(session.Query), linkPrefix)
}

// Name returns the node's name in its cluster.
func (n *Node) Name() string { return n.config.Name }

// Dial exchanges messages with the [Config.Serve] of the named node, until ctx
// ends or either node loses the other. deliver must not block.
func (n *Node) Dial(ctx context.Context, name string, outbox <-chan []byte, deliver func([]byte)) (err error) {
	defer pipe.Recover(&err)
	peer, ok := n.reachable(name)
	if !ok {
		return pgerror.New(pgerror.ConnectionFailure, "node %s is not in this node's cluster", name)
	}
	return n.whileHeard(ctx, peer, func(ctx context.Context) error {
		dispatcher := n.config.Transport.Dispatcher(ctx, transport.QueryID(linkPrefix+rand.Text()))
		req := transport.DispatchRequest{To: peer, Plan: []byte(n.config.Name), Outbox: outbox, Deliver: deliver}
		return dispatcher.Dispatch(ctx, req)
	})
}

func (n *Node) serveLink(ctx context.Context, session transport.Session) (err error) {
	defer pipe.Recover(&err)
	// Gossip may bring this node word of the other only after the other has had word of it.
	peer, ok := n.reachable(string(session.Plan))
	for tries := 0; !ok && tries < linkTries; tries++ {
		if !sleep(ctx, linkPause) {
			return context.Cause(ctx)
		}
		peer, ok = n.reachable(string(session.Plan))
	}
	if !ok || n.config.Serve == nil {
		return pgerror.New(pgerror.ConnectionFailure, "node %s does not know node %s", n.config.Name, session.Plan)
	}
	return n.whileHeard(ctx, peer, func(ctx context.Context) error {
		return n.config.Serve(ctx, session.Inbox, session.Send)
	})
}

// reachable returns another node of the cluster, unless it is known to be dead.
func (n *Node) reachable(name string) (transport.Node, bool) {
	members := n.config.Membership.Members()
	i := slices.IndexFunc(members, func(m transport.Member) bool { return m.Name == name && m.State != transport.Dead })
	if i < 0 || n.config.Transport == nil {
		return transport.Node{}, false
	}
	return members[i].Node, true
}

// whileHeard runs work under a context that ends if a peer falls silent.
func (n *Node) whileHeard(ctx context.Context, peer transport.Node, work func(context.Context) error) error {
	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	watcher.Go(func() { stop(n.host.Health.Watch(ctx, []transport.Node{peer})) })
	return work(ctx)
}

// A node that is dialled by a stranger asks its membership so often, so far apart.
const (
	linkTries = 40
	linkPause = 50 * time.Millisecond
)

// sleep reports whether ctx outlasted it.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
