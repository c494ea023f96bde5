package main

import (
	"context"
	"encoding/base64"
	"net"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/dfd-sql/dfd/internal/testport"
)

// flakyClient is a Flight SQL client whose connection a test can break, and lead to another node.
type flakyClient struct {
	*flightsql.Client
	ctx     context.Context
	channel *grpc.ClientConn
	address atomic.Pointer[string]
	socket  atomic.Pointer[net.Conn]
}

// manners are the ways in which clients say who they are.
var manners = []string{"handshake", "cookie", "basic", "nothing"}

func dialFlaky(t *testing.T, address, manner string) *flakyClient {
	c := &flakyClient{ctx: t.Context()}
	c.address.Store(&address)
	dial := func(context.Context, string) (net.Conn, error) {
		socket, err := dialTCP(*c.address.Load())
		c.socket.Store(&socket)
		return socket, err
	}
	options := []grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithContextDialer(dial)}
	if manner == "cookie" {
		cookies := flight.NewClientCookieMiddleware()
		options = append(options, grpc.WithUnaryInterceptor(cookies.Unary), grpc.WithStreamInterceptor(cookies.Stream))
	}
	c.channel = must(grpc.NewClient("passthrough:///"+address, options...))
	t.Cleanup(func() { c.channel.Close() })
	c.Client = &flightsql.Client{Client: flight.NewClientFromConn(c.channel, nil)}
	switch manner {
	case "handshake":
		c.ctx = must(c.Client.Client.AuthenticateBasicToken(c.ctx, "dfd", ""))
	case "cookie":
		must(c.GetCatalogs(c.ctx)) // Arrow's client takes no cookie from the answer to an update.
	case "basic":
		header := "Basic " + base64.StdEncoding.EncodeToString([]byte("dfd:"))
		c.ctx = metadata.AppendToOutgoingContext(c.ctx, "authorization", header)
	}
	return c
}

// run sends statements until one fails.
func (c *flakyClient) run(statements ...string) error {
	for _, sql := range statements {
		if _, err := c.ExecuteUpdate(c.ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// drop breaks the connection, and returns once gRPC is ready to replace it without a word.
func (c *flakyClient) drop() {
	(*c.socket.Load()).Close()
	c.channel.WaitForStateChange(c.ctx, connectivity.Ready)
}

func TestFlightSQLNeverCommitsHalfATransaction(t *testing.T) {
	address := testport.FreeAddress(t)
	admin := start(t, t.TempDir(), "--flight-sql-listen", address).connect(t)
	expect(t, admin, "CREATE TABLE books (amount int)", "")
	for _, manner := range manners {
		for round := range 100 {
			c := dialFlaky(t, address, manner)
			if err := c.run("BEGIN", "INSERT INTO books VALUES (-1)"); err != nil {
				t.Fatal(manner, err)
			}
			c.drop()
			if c.run("INSERT INTO books VALUES (1)") == nil {
				t.Fatalf("%s, round %d: the credit was taken after the debit was lost", manner, round)
			}
			if c.run("COMMIT") == nil {
				t.Fatalf("%s, round %d: the lost transaction committed", manner, round)
			}
			c.channel.Close()
		}
	}
	await(t, admin, "SELECT count(*) FROM pg_stat_activity", "1")
	expect(t, admin, "SELECT count(*) FROM books", "0")
}

func TestFlightSQLNeverDropsStateUnnoticed(t *testing.T) {
	address := testport.FreeAddress(t)
	admin := start(t, t.TempDir(), "--flight-sql-listen", address).connect(t)
	expect(t, admin, "CREATE ROLE ann; CREATE TABLE t AS SELECT 0 AS n", "")
	for _, manner := range manners {
		for _, change := range []string{
			"SET ROLE ann", "SET TimeZone = 'Asia/Tokyo'", "SELECT set_config('app.tenant', 'a', false)",
			"CREATE TEMP TABLE t (n int)",
		} {
			c := dialFlaky(t, address, manner)
			if err := c.run(change); err != nil {
				t.Fatal(manner, err)
			}
			c.drop()
			await(t, admin, "SELECT count(*) FROM pg_stat_activity", "1")
			expectRefusal(t, manner+", "+change, c.run("DELETE FROM t"), "08003")
		}

		// A session with nothing to lose goes on, and a client that has left troubles nobody.
		c := dialFlaky(t, address, manner)
		expectRefusal(t, manner, c.run("BEGIN", "SET LOCAL ROLE ann", "COMMIT"), "")
		c.drop()
		await(t, admin, "SELECT count(*) FROM pg_stat_activity", "1")
		expectRefusal(t, manner+", with no state", c.run("SET ROLE ann"), "")
		c.channel.Close()
		await(t, admin, "SELECT count(*) FROM pg_stat_activity", "1")
		next := dialFlaky(t, address, manner)
		expectRefusal(t, manner+", after another has left", next.run("SELECT 1"), "")
		next.channel.Close()
	}
	expect(t, admin, "SELECT count(*) FROM t", "1")
}

func TestAFlightSQLTokenIsRefusedWhereItsSessionIsNot(t *testing.T) {
	dir, address, other := t.TempDir(), testport.FreeAddress(t), testport.FreeAddress(t)
	node := start(t, dir, "--flight-sql-listen", address)
	admin := start(t, dir, "--flight-sql-listen", other).connect(t)
	expect(t, admin, "CREATE TABLE books (amount int)", "")
	for event, happen := range map[string]func(*flakyClient){
		"another node": func(c *flakyClient) {
			c.address.Store(&other)
			c.drop()
		},
		"a restart": func(c *flakyClient) {
			_ = node.stop(syscall.SIGKILL)
			node = start(t, dir, "--flight-sql-listen", address)
			c.channel.WaitForStateChange(c.ctx, connectivity.Ready)
		},
		"a timeout": func(c *flakyClient) {
			expectRefusal(t, "SET", c.run("SET idle_in_transaction_session_timeout = 1"), "")
			await(t, node.connect(t), "SELECT count(*) FROM pg_stat_activity WHERE state LIKE 'idle in%'", "0")
		},
	} {
		for _, manner := range manners[:2] {
			c := dialFlaky(t, address, manner)
			expectRefusal(t, event, c.run("BEGIN", "INSERT INTO books VALUES (-1)"), "")
			happen(c)
			for _, sql := range []string{"INSERT INTO books VALUES (1)", "COMMIT"} {
				expectRefusal(t, manner+", after "+event+": "+sql, c.run(sql), "08003")
			}
		}
	}
	expect(t, admin, "SELECT count(*) FROM books", "0")
}
