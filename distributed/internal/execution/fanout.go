package execution

import (
	"context"
	"slices"
	"time"

	"github.com/dfd-sql/dfd/distributed/internal/codec"
	"github.com/dfd-sql/dfd/internal/exec/keyfilter"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/transport"
)

// This file keeps what the coordinator sends in proportion to the number of nodes.

// fanOut is how many nodes each node passes a runtime filter on to.
const fanOut = 4

// relay is a runtime filter on its way down a tree of nodes.
type relay struct {
	Query transport.QueryID
	// Below lists the nodes that the receiver must pass it on to.
	Below []int
	// Keys is an encoded message.
	Keys []byte
}

// distribute gives a merged filter to every node.
func (c *coordinator) distribute(id int32, merged *keyfilter.Filter) {
	s := c.share
	s.filters[id].settle(merged)
	if len(s.Nodes)-1 <= fanOut {
		c.sendToWorkers(keys{ID: id, Filter: pack(merged)})
		return
	}
	s.spawn(func() error {
		encoded, err := codec.Encode[message](s.host.Codec, keys{ID: id, Filter: pack(merged)})
		if err != nil {
			return err
		}
		var workers []int
		for node := range s.Nodes {
			if node != s.Self {
				workers = append(workers, node)
			}
		}
		s.passOn(workers, encoded)
		return nil
	})
}

// passOn cuts nodes into a few groups, and leaves each to its first node. A filter
// only saves work, so one that is lost on the way is no error.
func (s *share) passOn(nodes []int, encoded []byte) {
	for group := range slices.Chunk(nodes, max(1, (len(nodes)+fanOut-1)/fanOut)) {
		s.spawn(func() error {
			msg, err := codec.Encode(s.host.Codec, relay{Query: s.id, Below: group[1:], Keys: encoded})
			if err == nil {
				_ = s.host.CallRelay(s.ctx, s.Nodes[group[0]], msg)
			}
			return err
		})
	}
}

// Relay takes in what another host has given to its CallRelay.
func (h *Host) Relay(ctx context.Context, msg []byte) error {
	r, err := codec.Decode[relay](h.Codec, msg)
	if err != nil {
		return err
	}
	s, err := h.awaitShare(ctx, r.Query)
	if err != nil {
		return err
	}
	s.passOn(r.Below, r.Keys)
	return decodeTo(s.receive, h.Codec, r.Keys)
}

// forwardClosings tells each node which of its streams are closed. The tasks of
// a stage mostly close an input together, so each node gets one message for them all.
func (c *coordinator) forwardClosings() error {
	const pausePerNode = 100 * time.Microsecond
	type target struct{ node, stage int }
	ctx := c.share.ctx
	return c.closings.each(ctx, func(first closed) error {
		select {
		case <-time.After(time.Duration(len(c.share.Nodes)) * pausePerNode):
		case <-ctx.Done():
			return nil
		}
		streams := map[target][]plan.Stream{}
		for _, m := range append(c.closings.takeAll(), first) {
			for _, stream := range m.Streams {
				to := target{c.share.Placement[m.Stage][stream.Task], m.Stage}
				streams[to] = append(streams[to], stream)
			}
		}
		for to, list := range streams {
			c.send(to.node, closed{Stage: to.stage, Streams: list})
		}
		return nil
	})
}
