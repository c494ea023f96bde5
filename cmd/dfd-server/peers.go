package main

import (
	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/cluster"
	"github.com/dfd-sql/dfd/transport/flight"
)

// peers connects the engine to the other nodes.
type peers struct {
	flags  *flags
	rpc    *flight.Transport
	gossip *cluster.Cluster
}

// start begins to gossip, once the engine knows what to say of itself.
func (p *peers) start(node dfd.NodeInfo) (_ dfd.Cluster, err error) {
	p.gossip, err = cluster.Start(cluster.Config{
		Listen: p.flags.GossipListen, Advertise: p.flags.Advertise, RPCAddress: p.rpc.Address(), Join: p.flags.Join,
		Warehouse: node.WarehouseID, Protocol: node.Protocol, Version: node.Version, Threads: node.Threads,
	})
	if err != nil {
		return dfd.Cluster{}, err
	}
	return dfd.Cluster{Name: p.gossip.Name(), Transport: p.rpc, Membership: p.gossip}, nil
}

func (p *peers) leave() {
	if p.gossip != nil {
		p.gossip.Close()
	}
}
