package main

import (
	"context"
	"log/slog"
	"net"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/cluster"
	"github.com/dfd-sql/dfd/transport/flight"
)

// peers connects the engine to the other nodes.
type peers struct {
	flags *flags
	// listener is the RPC port, which rpc serves once the secret is known.
	listener net.Listener
	rpc      *flight.Transport
	gossip   *cluster.Cluster
}

// start begins to gossip, once the engine knows what to say of itself.
func (p *peers) start(ctx context.Context, node dfd.NodeInfo) (_ dfd.Cluster, err error) {
	secret := p.flags.secret
	if secret == "" {
		if secret, err = node.Secret(ctx); err != nil {
			return dfd.Cluster{}, err
		}
	}
	if p.rpc, err = flight.New(p.listener, flight.WithSecret(secret)); err != nil {
		return dfd.Cluster{}, err
	}
	p.gossip, err = cluster.Start(cluster.Config{
		Listen: p.flags.GossipListen, Advertise: p.flags.Advertise, RPCAddress: p.rpc.Address(),
		Join: p.flags.Join, Secret: secret,
		Warehouse: node.WarehouseID, Protocol: node.Protocol, Version: node.Version, Threads: node.Threads,
	})
	if err != nil {
		return dfd.Cluster{}, err
	}
	return dfd.Cluster{Name: p.gossip.Name(), Transport: p.rpc, Membership: p.gossip}, nil
}

// drain turns new work away, and waits for the rest until --drain-timeout.
func (p *peers) drain(ctx context.Context, engine *dfd.Engine) {
	slog.Info("draining; a second signal stops the node at once", "timeout", p.flags.DrainTimeout)
	ctx, cancel := context.WithTimeout(ctx, p.flags.DrainTimeout)
	defer cancel()
	// Clients are turned away at once. Peers send tasks until the gossip has reached them.
	go func() { _ = engine.Drain(ctx) }()
	p.gossip.Drain()
	if engine.Drain(ctx) != nil {
		slog.Warn("ending the work that did not finish within --drain-timeout")
	}
}

func (p *peers) leave() {
	if p.gossip != nil {
		p.gossip.Close()
	}
	if p.rpc != nil {
		p.rpc.Close()
	}
}
