package cluster

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/dfd-sql/dfd/transport"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	// A probe that is under way waits out its second, even after a shutdown.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/hashicorp/memberlist.(*Memberlist).probeNode"))
}

func start(t *testing.T, config Config) *Cluster {
	t.Helper()
	config.Listen, config.RPCAddress = cmp.Or(config.Listen, "127.0.0.1:0"), cmp.Or(config.RPCAddress, "127.0.0.1:1")
	c, err := Start(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

func join(t *testing.T, config Config) *Cluster {
	t.Helper()
	c := start(t, config)
	if err := c.Join(t.Context()); err != nil {
		t.Fatal(err)
	}
	return c
}

// awaitMember waits until c lists want.
func awaitMember(t *testing.T, c *Cluster, want transport.Member) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !slices.Contains(c.Members(), want); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s lists %+v, and not %+v", c.Name(), c.Members(), want)
		}
	}
}

func TestNodesLearnOfJoinsLeavesAndRestarts(t *testing.T) {
	a := start(t, Config{})
	b := join(t, Config{Join: []string{a.Name()}})
	c := join(t, Config{Join: []string{a.Name()}, RPCAddress: "127.0.0.1:3", Version: "v3", Threads: 3})
	member := transport.Member{Node: transport.Node{Name: c.Name(), Address: "127.0.0.1:3"}, Version: "v3", Threads: 3}
	awaitMember(t, b, member)
	if got := c.Members(); len(got) != 3 {
		t.Errorf("the newest node lists %+v", got)
	}

	c.Close()
	member.State = transport.Dead
	awaitMember(t, b, member)

	join(t, Config{Listen: c.Name(), Join: []string{a.Name()}, RPCAddress: "127.0.0.1:4"})
	awaitMember(t, b, transport.Member{Node: transport.Node{Name: c.Name(), Address: "127.0.0.1:4"}})
}

func TestStrangersAreRefusedWithTheReason(t *testing.T) {
	a := start(t, Config{Warehouse: "north", Protocol: 1, Version: "v1"})
	for want, config := range map[string]Config{
		`another warehouse: its ID is "north", and this node's is "south"`:                        {Warehouse: "south", Protocol: 1},
		"incompatible version: it runs v1 with protocol 1, and this node runs v2 with protocol 2": {Warehouse: "north", Protocol: 2, Version: "v2"},
	} {
		config.Join = []string{a.Name()}
		b := start(t, config)
		if err := b.Join(t.Context()); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), a.Name()) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		if len(a.Members()) != 1 || len(b.Members()) != 1 {
			t.Errorf("the nodes list %+v and %+v", a.Members(), b.Members())
		}
	}
}

func TestJoinTriesUntilANodeAnswers(t *testing.T) {
	absent := start(t, Config{})
	absent.Close()
	b := start(t, Config{Join: []string{absent.Name()}})

	gaveUp := errors.New("gave up")
	ctx, cancel := context.WithTimeoutCause(t.Context(), 100*time.Millisecond, gaveUp)
	defer cancel()
	if err := b.Join(ctx); !errors.Is(err, gaveUp) {
		t.Fatalf("joining nobody gave %v", err)
	}

	joined := make(chan error)
	go func() { joined <- b.Join(t.Context()) }()
	start(t, Config{Listen: absent.Name()})
	if err := <-joined; err != nil || len(b.Members()) != 2 {
		t.Errorf("got %v, and the members %+v", err, b.Members())
	}
}

func TestBadAddressesAreNamed(t *testing.T) {
	taken := start(t, Config{}).Name()
	for want, config := range map[string]Config{
		`cannot join "nowhere": expected a host and a port`: {Listen: "127.0.0.1:0", Join: []string{"nowhere"}},
		`"99999" is not a port`:                             {Listen: "127.0.0.1:0", Join: []string{"127.0.0.1:99999"}},
		"cannot listen for gossip on " + taken:              {Listen: taken},
		`cannot advertise the address "0.0.0.0"`:            {Listen: "127.0.0.1:0", Advertise: "0.0.0.0"},
	} {
		if _, err := Start(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestRPCAddressIsOneThatPeersCanDial(t *testing.T) {
	for _, c := range []struct{ listening, advertise, want string }{
		{"127.0.0.1:9", "", "127.0.0.1:9"},
		{"[::]:9", "", "192.0.2.1:9"},
		{"192.0.2.7:9", "", "192.0.2.7:9"},
		{"192.0.2.7:9", "192.0.2.1", "192.0.2.1:9"},
		{"/run/dfd.sock", "192.0.2.1", "/run/dfd.sock"},
	} {
		if got := rpcAddress(Config{RPCAddress: c.listening, Advertise: c.advertise}, "192.0.2.1"); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestDrainingIsGossiped(t *testing.T) {
	a := start(t, Config{})
	b := start(t, Config{Join: []string{a.Name()}})
	if !a.Joined() || b.Joined() || b.Join(t.Context()) != nil || !b.Joined() {
		t.Error("a node is wrong about whether it has joined")
	}
	b.Drain()
	awaitMember(t, a, transport.Member{Node: transport.Node{Name: b.Name(), Address: "127.0.0.1:1"}, State: transport.Draining})
}

func TestNodeWithNobodyToJoinIsFoundAgain(t *testing.T) {
	a := start(t, Config{})
	b := join(t, Config{Join: []string{a.Name()}})
	b.Close()
	member := transport.Member{Node: transport.Node{Name: b.Name(), Address: "127.0.0.1:1"}, State: transport.Dead}
	awaitMember(t, a, member)
	start(t, Config{Listen: b.Name()})
	member.State = transport.Alive
	awaitMember(t, a, member)
}
