// Package network_test runs three nodes on links that are slow, have a delay, and can be cut.
package network_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/dfd-sql/dfd/integration/internal/nodes"
)

const rows = 200_000

type cluster struct {
	*mesh
	nodes []*nodes.Node
	conn  *pgx.Conn
}

// start returns a cluster that spreads every query, with a session on its first node.
func start(t *testing.T, megabits int, queue time.Duration) *cluster {
	c := &cluster{mesh: newMesh(t)}
	c.limit(t, megabits, queue)
	options := nodes.Options{Password: "secret", Args: []string{"--threads", "1", "--set", "dfd.distribute=always"}}
	for _, h := range c.hosts {
		options.Hosts = append(options.Hosts, h)
	}
	c.nodes = nodes.Start(t, options)
	c.conn = c.nodes[0].Connect(t)
	c.ask(t, fmt.Sprintf("CREATE TABLE t AS SELECT i, md5(i::text) AS s FROM generate_series(1, %d) i", rows))
	return c
}

// ask returns the first column of the last statement, a row on each line.
func (c *cluster) ask(t *testing.T, sql string) string {
	t.Helper()
	results, err := c.conn.PgConn().Exec(t.Context(), sql).ReadAll()
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	var lines []string
	for _, row := range results[len(results)-1].Rows {
		lines = append(lines, string(row[0]))
	}
	return strings.Join(lines, "\n")
}

// shuffle sends about so many bytes for each row to another node, and returns the attempts that it took.
func (c *cluster) shuffle(t *testing.T, bytes int) string {
	t.Helper()
	c.ask(t, "SET dfd.exchange_compression = none")
	sql := fmt.Sprintf("SELECT count(DISTINCT repeat(s, %d)) FROM t", bytes/32)
	if got := c.ask(t, sql); got != strconv.Itoa(rows) {
		t.Errorf("%s gives %s", sql, got)
	}
	return c.ask(t, "SELECT attempts FROM dfd.queries WHERE sql = '"+sql+"' ORDER BY started_at DESC LIMIT 1")
}

// every calls f at intervals until it returns false, or stop is called.
func every(interval time.Duration, f func() bool) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ctx.Err() == nil && f() {
			time.Sleep(interval)
		}
	}()
	return func() {
		cancel()
		<-done
	}
}

// inFlight returns the most bytes that any link carried in a round trip, while work ran.
func (c *cluster) inFlight(work func()) (peak float64) {
	last, since := map[*port]int64{}, time.Now()
	stop := every(100*time.Millisecond, func() bool {
		now := time.Now()
		for _, p := range c.ports {
			sent := p.sent.Load()
			if before, known := last[p]; known {
				peak = max(peak, float64(sent-before)*float64(2*delay)/float64(time.Since(since)))
			}
			last[p] = sent
		}
		since = now
		return true
	})
	work()
	stop()
	return peak
}

// copyPlainly sends some bytes from the second host to the first, over TCP alone.
func (c *cluster) copyPlainly(t *testing.T, bytes int) {
	var listener net.Listener
	err := c.hosts[0].inside(func() (err error) {
		listener, err = net.Listen("tcp", c.hosts[0].address+":0")
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = io.Copy(io.Discard, conn) // the sender hears of a failure
			conn.Close()
		}
	}()
	conn, err := c.hosts[1].Dial(t.Context(), "tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := conn.Write(make([]byte, bytes)); err != nil {
		t.Fatal(err)
	}
}

// A stream can carry one window in each round trip, and HTTP/2's default is 64 kB. The links
// run in user space, so what they can carry depends on the machine, and plain TCP shows it.
func TestWindowsFillALinkWithDelay(t *testing.T) {
	const defaultWindow = 64 << 10
	c := start(t, 400, 100*time.Millisecond)
	gather := fmt.Sprintf(`SET dfd.exchange_compression = none;
		WITH w AS MATERIALIZED (SELECT repeat(s, 16) AS long FROM t) SELECT length(long) FROM w OFFSET %d`, rows-1)
	stream := c.inFlight(func() {
		if got := c.ask(t, gather); got != "512" {
			t.Errorf("got %s", got)
		}
	})
	plain := c.inFlight(func() { c.copyPlainly(t, 32<<20) })
	t.Logf("in a round trip, a stream carried up to %.0f kB, and plain TCP %.0f kB", stream/1e3, plain/1e3)
	switch {
	case stream > 1.5*defaultWindow:
	case plain < 5*defaultWindow:
		t.Skip("this machine is too busy to show a window's effect")
	default:
		t.Error("the stream is no faster than the default window allows")
	}
}

func TestAStalledStreamIsBoundedAndHoldsUpNoOther(t *testing.T) {
	c := start(t, 400, 100*time.Millisecond)
	stalled := c.nodes[0].Connect(t)
	const sql = `SET dfd.exchange_compression = none; BEGIN;
		DECLARE c CURSOR FOR SELECT repeat(s, 40) FROM t; FETCH 1 FROM c`
	before := c.sent()
	if _, err := stalled.Exec(t.Context(), sql); err != nil {
		t.Fatal(err)
	}
	// Pings and gossip go on.
	const quiet = 50_000
	for last := int64(0); c.sent()-last > quiet; time.Sleep(time.Second) {
		last = c.sent()
	}
	ahead := c.sent() - before
	t.Logf("two workers sent %.1f MB ahead of the client", float64(ahead)/1e6)
	if ahead < 2<<20 || ahead > 24<<20 {
		t.Error("each should have filled its window, and no more")
	}
	if attempts := c.shuffle(t, 32); attempts != "1" {
		t.Errorf("another query took %s attempts", attempts)
	}
}

func TestASlowLinkIsNotADeadNode(t *testing.T) {
	const megabits = 1
	c := start(t, megabits, 2*time.Second)
	began := time.Now()
	if attempts := c.shuffle(t, 96); attempts != "1" {
		t.Errorf("the query took %s attempts", attempts)
	}
	t.Logf("the links were full for %.0f s", time.Since(began).Seconds())
	if alive := c.ask(t, "SELECT count(*) FROM dfd.nodes WHERE state = 'alive'"); alive != "3" {
		t.Errorf("%s nodes are alive", alive)
	}
}

func TestPlansFollowTheMeasuredLink(t *testing.T) {
	const megabits = 50
	c := start(t, megabits, 100*time.Millisecond)
	plan := c.ask(t, "EXPLAIN SELECT count(DISTINCT s) FROM t")
	t.Log(plan)
	var measured int
	if found := regexp.MustCompile(`link of (\d+) Mbit/s`).FindStringSubmatch(plan); found != nil {
		measured, _ = strconv.Atoi(found[1])
	}
	if measured == 0 || measured > 3*megabits || !strings.Contains(plan, "compressed with zstd") {
		t.Errorf("a link of %d Mbit/s is taken for one of %d", megabits, measured)
	}
}

func TestACutBetweenTwoWorkers(t *testing.T) {
	c := start(t, 50, 100*time.Millisecond)
	between := c.ports[[2]int{1, 2}]
	before := between.sent.Load()
	stop := every(5*time.Millisecond, func() bool {
		underWay := between.sent.Load()-before > 200_000
		c.setCut(1, 2, underWay)
		return !underWay
	})
	attempts := c.shuffle(t, 128)
	stop()
	if attempts == "1" {
		t.Error("the query did not notice the cut")
	}

	c.setCut(1, 2, false)
	before = between.sent.Load()
	for deadline := time.Now().Add(time.Minute); between.sent.Load()-before < 200_000; time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			t.Fatal("the two workers never shared a query again")
		}
		c.shuffle(t, 32)
	}
}
