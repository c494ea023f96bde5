// Package cluster finds the nodes of a cluster by gossip, with memberlist.
//
// There is no master. A node that knows the address of any other learns of all
// the rest, and they of it. Each tells its peers where its transport listens, and
// which warehouse and protocol it has; nodes that differ in those refuse each
// other. Nodes that have lost each other keep trying to meet again. A [Cluster]
// is a [transport.Membership].
package cluster

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/dfd-sql/dfd/transport"
)

// Config describes a node to its cluster.
type Config struct {
	// Listen is the host and port for gossip, over both TCP and UDP. Port 0 picks a free one.
	Listen string
	// Advertise is the host that peers dial, with the gossip port if that differs
	// from Listen's. Empty means the listeners' own addresses.
	Advertise string
	// RPCAddress is where the node's transport listens.
	RPCAddress string
	// Join lists gossip addresses of other nodes, for [Cluster.Join]. A host name
	// stands for all its addresses, which may include this node's own.
	Join []string
	// Secret, if set, encrypts the gossip. Only nodes that have the same can join.
	Secret string

	// Warehouse identifies the node's warehouse, and Protocol is the version of
	// its messages. Both are the same in the whole cluster.
	Warehouse string
	Protocol  int
	// Version is the release.
	Version string
	Threads int

	// Tests set these.
	lookup         lookupFunc
	rejoinInterval time.Duration
}

// Cluster is one node's view of its cluster. It is safe for concurrent use.
type Cluster struct {
	name   string
	seeds  []string
	lookup lookupFunc
	list   *memberlist.Memberlist
	roster *roster
	joined atomic.Bool
	leave  sync.Once
	// stopRejoining ends the search for missing nodes.
	stopRejoining context.CancelFunc
}

// Start returns a cluster of this node alone, which others can join. It must be closed.
func Start(config Config) (*Cluster, error) { return startWith(config, memberlist.Create) }

// startWith lets tests come between a node and the network.
func startWith(config Config, create func(*memberlist.Config) (*memberlist.Memberlist, error)) (*Cluster, error) {
	for _, seed := range config.Join {
		if err := checkAddress(seed); err != nil {
			return nil, fmt.Errorf("cannot join %q: %w", seed, err)
		}
	}
	settings := memberlist.DefaultLANConfig()
	settings.Logger = log.New(&gossipLog{}, "", 0)
	settings.GossipInterval = 50 * time.Millisecond
	settings.PushPullInterval = 5 * time.Second
	settings.TCPTimeout = 2 * time.Second
	if err := encrypt(settings, config.Secret); err != nil {
		return nil, err
	}
	if err := listen(settings, config); err != nil {
		return nil, err
	}

	c := &Cluster{name: settings.Name, lookup: config.lookup, roster: &roster{name: settings.Name, own: metadata{
		Address:   rpcAddress(config, settings.AdvertiseAddr),
		Warehouse: config.Warehouse, Protocol: config.Protocol, Version: config.Version, Threads: config.Threads,
	}}}
	c.seeds = slices.DeleteFunc(slices.Clone(config.Join), func(seed string) bool { return seed == c.name })
	settings.Delegate, settings.Events, settings.Merge, settings.Alive = c.roster, c.roster, c.roster, c.roster
	var err error
	if meta := c.roster.NodeMeta(0); len(meta) > memberlist.MetaMaxSize {
		err = fmt.Errorf("the node's description is longer than %d bytes: %s", memberlist.MetaMaxSize, meta)
	} else {
		c.list, err = create(settings)
	}
	if err != nil {
		_ = settings.Transport.Shutdown() // never fails
		return nil, fmt.Errorf("cannot start gossip: %w", err)
	}
	if c.lookup == nil {
		c.lookup = lookupInDNS
	}
	var ctx context.Context
	ctx, c.stopRejoining = context.WithCancel(context.Background())
	go c.rejoin(ctx, cmp.Or(config.rejoinInterval, time.Second))
	return c, nil
}

// Name returns the node's name, which is the gossip address that its peers dial.
func (c *Cluster) Name() string { return c.name }

// Members implements transport.Membership. A node that has died or left stays
// in the list for some minutes, as dead.
func (c *Cluster) Members() []transport.Member { return c.roster.members() }

// Join tries the addresses in [Config.Join] until the node has a peer. It
// fails only if one of them refuses this node, or ctx ends.
func (c *Cluster) Join(ctx context.Context) error {
	const firstPause, longestPause = 50 * time.Millisecond, 2 * time.Second
	for pause := firstPause; len(c.seeds) > 0; pause = min(2*pause, longestPause) {
		err := c.joinSeeds(ctx)
		if c.list.NumMembers() > 1 {
			break
		}
		if refusal := cmp.Or(c.roster.refusalIn(err), secretMismatch(err)); refusal != nil {
			return fmt.Errorf("cannot join the cluster: %w", refusal)
		}
		if pause == firstPause && err != nil {
			slog.Warn("no node answers at the addresses to join yet; trying on",
				"addresses", strings.Join(c.seeds, ","), "cause", strings.Join(strings.Fields(err.Error()), " "))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	c.joined.Store(true)
	return nil
}

// Joined reports whether the node has found its cluster, or was given none to join.
func (c *Cluster) Joined() bool { return len(c.seeds) == 0 || c.joined.Load() }

// Drain has the node listed as draining, so that its peers give it no more work.
func (c *Cluster) Drain() {
	c.roster.draining.Store(true)
	// A peer that does not hear of it in time will run its queries again.
	_ = c.list.UpdateNode(time.Second)
}

// Close tells the peers that this node is leaving, and stops its gossip.
func (c *Cluster) Close() error {
	c.leave.Do(func() {
		c.stopRejoining()
		// If they do not hear of it in time, they will find the node dead.
		_ = c.list.Leave(500 * time.Millisecond)
	})
	return c.list.Shutdown()
}

// rpcAddress returns the address at which peers reach the node's transport.
func rpcAddress(config Config, advertised string) string {
	host, port, err := net.SplitHostPort(config.RPCAddress)
	if err != nil {
		return config.RPCAddress // not TCP: the transport's own business
	}
	if ip := net.ParseIP(host); host == "" || ip.IsUnspecified() || config.Advertise != "" && !ip.IsLoopback() {
		host = advertised
	}
	return net.JoinHostPort(host, port)
}
