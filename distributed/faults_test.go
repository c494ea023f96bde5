package distributed

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd/internal/torture"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

// fault is what befalls one step on the network: a call, a dispatch, an open, a message or a record.
type fault uint8

const (
	noFault fault = iota
	drop          // the step fails
	delay         // it takes a little longer
	stall         // it never ends, and its two nodes do not hear each other until the query has given up
	cut           // a stream just ends, as if it were complete
)

// faultyNetwork decides the faults between all nodes.
type faultyNetwork struct {
	mu     sync.Mutex
	random *rand.Rand
	// One step in so many has a fault. Zero means none.
	odds    int
	stalled map[[2]string]int
	counts  map[fault]int
}

func newFaultyCluster(t *testing.T, seed uint64) (*testCluster, *faultyNetwork) {
	quiet(t)
	f := &faultyNetwork{random: rand.New(rand.NewPCG(seed, 0)), stalled: map[[2]string]int{}, counts: map[fault]int{}}
	c := newCluster(t, func(config *Config) { config.Transport = faultyTransport{config.Transport, f, config.Name} })
	for _, n := range c.nodes {
		n.host.Health.Tick = 2 * time.Millisecond
	}
	return c, f
}

func quiet(t *testing.T) {
	before := slog.Default()
	slog.SetDefault(slog.New(slog.DiscardHandler))
	t.Cleanup(func() { slog.SetDefault(before) })
}

// sever stalls all steps between two nodes, or with -1 undoes that.
func (f *faultyNetwork) sever(a, b string, by int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stalled[[2]string{min(a, b), max(a, b)}] += by
}

func (f *faultyNetwork) next(a, b string) (next fault, severed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.odds > 0 && f.random.IntN(f.odds) == 0 {
		next = drop + fault(f.random.IntN(int(cut)))
		f.counts[next]++
	}
	return next, f.stalled[[2]string{min(a, b), max(a, b)}] > 0
}

// faultyTransport is one node's end of a faultyNetwork.
type faultyTransport struct {
	transport.Transport
	network *faultyNetwork
	from    string
}

// step returns the error of one step, and whether that was a cut.
func (f faultyTransport) step(ctx context.Context, to transport.Node) (isCut bool, err error) {
	switch next, severed := f.network.next(f.from, to.Name); {
	case next == stall:
		f.network.sever(f.from, to.Name, 1)
		defer f.network.sever(f.from, to.Name, -1)
		fallthrough
	case severed:
		<-ctx.Done()
		return false, context.Cause(ctx)
	case next == delay:
		time.Sleep(time.Millisecond)
	case next != noFault:
		return next == cut, pgerror.New(pgerror.ConnectionFailure, "lost the connection to node %s", to.Name)
	}
	return false, nil
}

func (f faultyTransport) Call(ctx context.Context, to transport.Node, msg []byte) ([]byte, error) {
	if _, err := f.step(ctx, to); err != nil {
		return nil, err
	}
	return f.Transport.Call(ctx, to, msg)
}

func (f faultyTransport) Dispatcher(ctx context.Context, query transport.QueryID) transport.Dispatcher {
	return faultyDispatcher{f.Transport.Dispatcher(ctx, query), f}
}

type faultyDispatcher struct {
	transport.Dispatcher
	faults faultyTransport
}

func (d faultyDispatcher) Dispatch(ctx context.Context, req transport.DispatchRequest) error {
	if _, err := d.faults.step(ctx, req.To); err != nil {
		return err
	}
	ctx, breakOff := context.WithCancelCause(ctx)
	defer breakOff(nil)
	deliver := req.Deliver
	req.Deliver = func(msg []byte) {
		if _, err := d.faults.step(ctx, req.To); err != nil {
			breakOff(err)
		} else {
			deliver(msg)
		}
	}
	return d.Dispatcher.Dispatch(ctx, req)
}

func (f faultyTransport) Open(ctx context.Context, req transport.OpenRequest) (transport.Connection, error) {
	if _, err := f.step(ctx, req.To); err != nil {
		return nil, err
	}
	connection, err := f.Transport.Open(ctx, req)
	return faultyConnection{connection, f, req.To}, err
}

type faultyConnection struct {
	transport.Connection
	faults faultyTransport
	to     transport.Node
}

func (c faultyConnection) Execute(ctx context.Context, partition int) (array.RecordReader, error) {
	records, err := c.Connection.Execute(ctx, partition)
	return &faultyRecords{RecordReader: records, step: func() (bool, error) { return c.faults.step(ctx, c.to) }}, err
}

type faultyRecords struct {
	array.RecordReader
	step func() (bool, error)
	err  error
}

func (r *faultyRecords) Next() bool {
	isCut, err := r.step()
	if err != nil && !isCut {
		r.err = err
	}
	return err == nil && r.RecordReader.Next()
}

func (r *faultyRecords) Err() error {
	if r.err != nil {
		return r.err
	}
	return r.RecordReader.Err()
}

func TestTortureTransport(t *testing.T) {
	seed := torture.Seed(t)
	c, network := newFaultyCluster(t, seed)
	c.tables["t"], c.tables["u"] = numbered(600, 50), numbered(90, 7)
	queries := []string{
		"SELECT count(*), sum(id) FROM t",
		"SELECT t.k, count(*), min(u.s) FROM t JOIN u ON t.k = u.id GROUP BY 1",
		"SELECT id, s FROM t WHERE k NOT IN (SELECT id FROM u WHERE id > 20)",
		"SELECT id FROM t ORDER BY s, id DESC LIMIT 5",
		"SELECT id, rank() OVER (PARTITION BY k ORDER BY id) FROM t",
		"WITH w AS MATERIALIZED (SELECT k, count(*) AS n FROM t GROUP BY 1) SELECT k FROM w WHERE n = (SELECT max(n) FROM w)",
		"SELECT count(*) FROM t FULL JOIN u USING (id)",
	}
	sorted := func(m mode, text string) []string {
		rows, err := c.query(t.Context(), m, text)
		// A stalled machine may let rows out early. The client then does as the error says.
		for pgerror.CodeOf(err) == pgerror.SerializationFailure {
			rows, err = c.query(t.Context(), m, text)
		}
		if err != nil {
			t.Fatalf("%s, %v: %v (%s)", text, m, err, pgerror.CodeOf(err))
		}
		return slices.Sorted(slices.Values(rows))
	}
	var answers [][]string
	for _, text := range queries {
		answers = append(answers, sorted(local, text))
	}

	network.odds = 40
	random := rand.New(rand.NewPCG(seed, 1))
	for range torture.Size(150, 10_000) {
		i, m := random.IntN(len(queries)), []mode{broadcast, shuffle}[random.IntN(2)]
		if got := sorted(m, queries[i]); !slices.Equal(got, answers[i]) {
			t.Fatalf("%s, %v:\ngot %q\nwant %q", queries[i], m, got, answers[i])
		}
	}
	network.mu.Lock()
	defer network.mu.Unlock()
	counts, retries := network.counts, c.nodes[0].host.Log.Totals().Retries
	t.Logf("%d drops, %d delays, %d stalls and %d cuts made for %d retries", counts[drop],
		counts[delay], counts[stall], counts[cut], retries)
	if len(counts) != int(cut) || retries == 0 {
		t.Error("some kind of fault never struck")
	}
}
