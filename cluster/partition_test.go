package cluster

import (
	"errors"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/dfd-sql/dfd/transport"
)

// partition lets nodes reach only those on their own side.
type partition struct {
	mu      sync.Mutex
	farSide []string
}

func (p *partition) cutOff(names ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.farSide = names
}

func (p *partition) separates(a, b string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Contains(p.farSide, a) != slices.Contains(p.farSide, b)
}

type partitionedLink struct {
	memberlist.Transport
	*partition
	name string
}

func (l partitionedLink) WriteTo(packet []byte, to string) (time.Time, error) {
	if l.separates(l.name, to) {
		return time.Now(), nil
	}
	return l.Transport.WriteTo(packet, to)
}

func (l partitionedLink) DialTimeout(to string, timeout time.Duration) (net.Conn, error) {
	if l.separates(l.name, to) {
		return nil, errors.New("no route to host")
	}
	return l.Transport.DialTimeout(to, timeout)
}

func (p *partition) start(t *testing.T, remember time.Duration, seeds ...string) *Cluster {
	t.Helper()
	config := Config{Listen: "127.0.0.1:0", RPCAddress: "127.0.0.1:1", Join: seeds}
	c, err := startWith(config, func(settings *memberlist.Config) (*memberlist.Memberlist, error) {
		settings.Transport = partitionedLink{settings.Transport, p, settings.Name}
		settings.ProbeInterval, settings.ProbeTimeout, settings.GossipToTheDeadTime = 50*time.Millisecond, 25*time.Millisecond, remember
		return memberlist.Create(settings)
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	if err := c.Join(t.Context()); err != nil {
		t.Fatal(err)
	}
	return c
}

// awaitEachOther waits until every node of either group lists every node of the other in state.
func awaitEachOther(t *testing.T, these, those []*Cluster, state transport.State) {
	t.Helper()
	for _, a := range these {
		for _, b := range those {
			awaitMember(t, a, transport.Member{Node: transport.Node{Name: b.Name(), Address: "127.0.0.1:1"}, State: state})
			awaitMember(t, b, transport.Member{Node: transport.Node{Name: a.Name(), Address: "127.0.0.1:1"}, State: state})
		}
	}
}

func TestHalvesOfAPartitionMeetAgain(t *testing.T) {
	for name, remember := range map[string]time.Duration{"remembering each other": time.Hour, "having forgotten each other": 0} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var network partition
			nodes := []*Cluster{network.start(t, remember)}
			for range 3 {
				nodes = append(nodes, network.start(t, remember, nodes[0].Name()))
			}
			awaitEachOther(t, nodes, nodes, transport.Alive)

			network.cutOff(nodes[2].Name(), nodes[3].Name())
			awaitEachOther(t, nodes[:2], nodes[2:], transport.Dead)
			time.Sleep(500 * time.Millisecond) // memberlist drops the dead after a round of probes

			network.cutOff()
			awaitEachOther(t, nodes, nodes, transport.Alive)
		})
	}
}
