package cluster

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// logBook keeps what is logged at any level.
type logBook struct {
	mu   sync.Mutex
	text strings.Builder
}

func keepLog(t *testing.T) *logBook {
	book, before := &logBook{}, slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(book, &slog.HandlerOptions{Level: slog.LevelDebug})))
	t.Cleanup(func() { slog.SetDefault(before) })
	return book
}

func (b *logBook) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

func (b *logBook) count(text string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.text.String(), text)
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came about that %s", what)
		}
	}
}

// service is a name for loopback, as a deployment has one for all its nodes.
type service struct{ lookups atomic.Int32 }

func (s *service) lookup(_ context.Context, host string) ([]netip.Addr, error) {
	s.lookups.Add(1)
	if host != "nodes.test" {
		return nil, errors.New("no such host")
	}
	return []netip.Addr{netip.MustParseAddr("::ffff:127.0.0.1")}, nil
}

// seed returns a node's address under the service's name.
func (*service) seed(c *Cluster) string {
	_, port, _ := net.SplitHostPort(c.Name())
	return net.JoinHostPort("nodes.test", port)
}

func TestSeedsAreRecognisedByTheirAddresses(t *testing.T) {
	var dns service
	book, a := keepLog(t), start(t, Config{})
	join(t, Config{Join: []string{"unknown.test:1", dns.seed(a)}, lookup: dns.lookup, rejoinInterval: time.Millisecond})
	await(t, "the names are looked up many times", func() bool { return dns.lookups.Load() > 20 })
	// memberlist itself syncs every five seconds.
	if syncs := book.count("Initiating push/pull"); syncs == 0 || syncs > 10 {
		t.Errorf("the nodes synced %d times", syncs)
	}
}

func TestAWrongSecretIsReportedThoughANodeFindsItself(t *testing.T) {
	var dns service
	book, right := keepLog(t), start(t, Config{Secret: "right"})
	free := start(t, Config{})
	free.Close()
	wrong := start(t, Config{
		Listen: free.Name(), Secret: "wrong", Join: []string{dns.seed(free), dns.seed(right)}, lookup: dns.lookup,
	})
	if err := wrong.Join(t.Context()); err == nil || !strings.Contains(err.Error(), "another secret") {
		t.Errorf("joining ended with %v", err)
	}
	await(t, "the other node says so too", func() bool { return book.count(`msg="refused a node" host=127.0.0.1`) == 1 })
}

func TestHalvesWithDifferentSecretsSaySo(t *testing.T) {
	book := keepLog(t)
	right, wrong := start(t, Config{Secret: "right"}), start(t, Config{Secret: "wrong"})
	join(t, Config{Secret: "wrong", Join: []string{wrong.Name(), right.Name()}, rejoinInterval: time.Millisecond})
	await(t, "the log names the node", func() bool { return book.count(`"cannot join a node" address=`+right.Name()) == 1 })
}
