// Package nodes starts real dfd-server processes for a test, on free loopback
// ports, and stops them when the test ends.
//
// The binary is the one that DFD_SERVER_BINARY names; the make targets set it.
package nodes

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/dfd-sql/dfd/internal/testport"
)

// Options say how to start a cluster. The zero value is one node on an empty warehouse.
type Options struct {
	Count     int      // of nodes
	Warehouse string   // the default is a temporary folder
	Args      []string // further flags and paths, for every node
	Env       []string // further NAME=value pairs; the test's own DFD_ and AWS_ variables are not passed on
	Password  string   // of the superuser, for DFD_PASSWORD and the DSN
	Hosts     []Host   // if not nil, one for each node, in place of Count
}

// A Host is a network of its own, in which a node runs.
type Host interface {
	Address() string // that other hosts reach it at
	Start(cmd *exec.Cmd) error
	Dial(ctx context.Context, network, address string) (net.Conn, error)
}

// A Node is one running server.
type Node struct {
	SQL, HTTP, Gossip string // host:port
	DSN               string // connects as the superuser
	Process           *os.Process

	host   Host // nil for this machine
	log    string
	exited chan struct{}
}

// Start returns when every node sees all the others.
func Start(t testing.TB, o Options) []*Node {
	t.Helper()
	if o.Warehouse == "" {
		o.Warehouse = t.TempDir()
	}
	cluster := make([]*Node, max(o.Count, len(o.Hosts), 1))
	for i := range cluster {
		var join []string
		if i > 0 {
			join = []string{"--join", cluster[0].Gossip}
		}
		cluster[i] = start(t, o, i, join)
		cluster[i].awaitMembers(t, i+1)
	}
	for _, n := range cluster {
		n.awaitMembers(t, len(cluster))
	}
	return cluster
}

func start(t testing.TB, o Options, number int, join []string) *Node {
	t.Helper()
	binary := os.Getenv("DFD_SERVER_BINARY")
	if binary == "" {
		t.Fatal("set DFD_SERVER_BINARY to the absolute path of a dfd-server, or run the test through its make target")
	}
	folder := t.TempDir()
	n := &Node{
		SQL: testport.FreeAddress(t), HTTP: testport.FreeAddress(t), Gossip: testport.FreeAddress(t),
		log: filepath.Join(folder, "log"), exited: make(chan struct{}),
	}
	launch := (*exec.Cmd).Start
	if o.Hosts != nil {
		n.host = o.Hosts[number]
		n.Gossip, launch = n.host.Address()+":7946", n.host.Start
		join = append(join, "--rpc-listen", n.host.Address()+":7947")
	}
	cmd := exec.Command(binary, "--listen", n.SQL, "--http-listen", n.HTTP, "--gossip-listen", n.Gossip,
		"--warehouse", o.Warehouse, "--spill-dir", folder)
	cmd.Args = append(append(cmd.Args, join...), o.Args...)
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "DFD_") && !strings.HasPrefix(variable, "AWS_") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Env = append(cmd.Env, "DFD_CACHE_DIR="+t.TempDir())
	cmd.Env = append(cmd.Env, o.Env...)
	user := url.User("dfd")
	if o.Password != "" {
		cmd.Env = append(cmd.Env, "DFD_PASSWORD="+o.Password)
		user = url.UserPassword("dfd", o.Password)
	}
	n.DSN = fmt.Sprintf("postgres://%s@%s/dfd", user, n.SQL)

	log, err := os.Create(n.log)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := launch(cmd); err != nil {
		t.Fatal(err)
	}
	n.Process = cmd.Process
	go func() {
		_ = cmd.Wait() // a test may end a node in any way
		close(n.exited)
	}()
	t.Cleanup(func() {
		n.Kill()
		if t.Failed() {
			t.Logf("log of the node at %s:\n%s", n.SQL, n.Log())
		}
	})
	return n
}

// Kill ends the node at once, and returns when it is gone.
func (n *Node) Kill() {
	_ = n.Process.Kill() // it may have exited already
	<-n.exited
}

// Log returns what the node has printed so far.
func (n *Node) Log() string {
	text, err := os.ReadFile(n.log)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Connect opens a superuser's session that lasts until the test ends.
func (n *Node) Connect(t testing.TB) *pgx.Conn {
	t.Helper()
	conn, err := n.connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func (n *Node) connect(ctx context.Context) (*pgx.Conn, error) {
	config, err := pgx.ParseConfig(n.DSN)
	if err != nil {
		return nil, err
	}
	if n.host != nil {
		config.DialFunc = n.host.Dial
	}
	return pgx.ConnectConfig(ctx, config)
}

func (n *Node) awaitMembers(t testing.TB, count int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for {
		alive, err := n.members(ctx)
		if alive >= count {
			return
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-n.exited:
			t.Fatalf("the node at %s exited", n.SQL)
		case <-ctx.Done():
			t.Fatalf("the node at %s sees %d of %d nodes (last error: %v)", n.SQL, alive, count, err)
		}
	}
}

func (n *Node) members(ctx context.Context) (alive int, err error) {
	conn, err := n.connect(ctx)
	if err != nil {
		return 0, err
	}
	defer conn.Close(ctx)
	err = conn.QueryRow(ctx, "SELECT count(*) FROM dfd.nodes WHERE state = 'alive'").Scan(&alive)
	return alive, err
}
