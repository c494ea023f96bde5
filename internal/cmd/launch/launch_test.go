package main

import (
	"context"
	"flag"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

// The test binary stands in for dfd-server when it is started with the server's flags.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "--listen" {
		fakeServer()
		os.Exit(3)
	}
	os.Exit(m.Run())
}

// fakeServer is healthy, and gives two rows for any query. It returns at once
// if it is to join a cluster with the setting "joining=fails".
func fakeServer() {
	flags := flag.NewFlagSet("fake", flag.ExitOnError)
	sqlAddress, httpAddress := flags.String("listen", "", ""), flags.String("http-listen", "", "")
	join, setting := flags.String("join", "", ""), flags.String("set", "", "")
	flags.String("gossip-listen", "", "")
	flags.String("warehouse", "", "")
	if flags.Parse(os.Args[1:]) != nil || *join != "" && *setting == "joining=fails" {
		return
	}
	l, err := net.Listen("tcp", *sqlAddress)
	if err != nil {
		return
	}
	go func() {
		_ = http.ListenAndServe(*httpAddress, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	}()
	for {
		conn, err := l.Accept()
		if err != nil {
			return
		}
		b := pgproto3.NewBackend(conn, conn)
		_, _ = b.ReceiveStartupMessage()
		b.Send(&pgproto3.AuthenticationOk{})
		b.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
		_ = b.Flush()
		_, _ = b.Receive()
		b.Send(&pgproto3.RowDescription{})
		b.Send(&pgproto3.DataRow{})
		b.Send(&pgproto3.DataRow{})
		b.Send(&pgproto3.CommandComplete{})
		b.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
		_ = b.Flush()
	}
}

func TestCommandGetsTheDSNAndNodesStopAfterIt(t *testing.T) {
	var out strings.Builder
	if err := launch(t.Context(), options{server: os.Args[0], nodes: 2, command: []string{"echo", "{dsn}"}}, &out); err != nil {
		t.Fatal(err)
	}
	address, ok := strings.CutPrefix(strings.TrimSuffix(out.String(), "/dfd\n"), "postgres://dfd@")
	if !ok {
		t.Fatalf("the command printed %q, want a DSN", &out)
	}
	l, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatalf("the node still holds its port: %v", err)
	}
	l.Close()
}

func TestFailingNodeStopsTheCluster(t *testing.T) {
	err := launch(t.Context(), options{server: os.Args[0], nodes: 2, settings: []string{"joining=fails"}}, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "stopped: exit status 3") {
		t.Errorf("got %v, want the node's exit status", err)
	}
}

// An interrupter presses Ctrl-C when it is written to.
type interrupter context.CancelFunc

func (i interrupter) Write(p []byte) (int, error) {
	i()
	return len(p), nil
}

func TestInterruptIsACleanExit(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := launch(ctx, options{server: os.Args[0], nodes: 2}, interrupter(cancel)); err != nil {
		t.Error(err)
	}
}
