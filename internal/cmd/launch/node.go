package main

import (
	"context"
	"fmt"
	"net"
	"net/http"

	"github.com/jackc/pgx/v5/pgconn"
)

// A node is the addresses that one server listens on.
type node struct{ sql, gossip, http string }

// chooseAddresses gives each node free ports, or the server's default ports
// plus the node's index.
func chooseAddresses(count int, usual bool) ([]node, error) {
	nodes := make([]node, count)
	for i := range nodes {
		n := &nodes[i]
		if usual {
			*n = node{sql: loopback(5433 + i), gossip: loopback(7946 + i), http: loopback(8433 + i)}
		} else {
			*n = node{sql: loopback(0), gossip: loopback(0), http: loopback(0)}
		}
		// Listening also proves that no other server is there to be mistaken for ours.
		for _, address := range []*string{&n.sql, &n.gossip, &n.http} {
			l, err := net.Listen("tcp", *address)
			if err != nil {
				return nil, err
			}
			defer l.Close() // held until all are chosen, so that none is chosen twice
			*address = l.Addr().String()
		}
	}
	return nodes, nil
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

func (n node) dsn() string { return "postgres://dfd@" + n.sql + "/dfd" }

// checkHealth returns nil if the node answers /healthz.
func (n node) checkHealth(ctx context.Context) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+n.http+"/healthz", nil)
	if err != nil {
		return err
	}
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", req.URL, resp.Status)
	}
	return nil
}

// checkMembers returns nil if the node knows of count live nodes, itself included.
func (n node) checkMembers(ctx context.Context, count int) error {
	conn, err := pgconn.Connect(ctx, n.dsn()+"?sslmode=disable")
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, "SELECT name FROM dfd.nodes WHERE state = 'alive'").ReadAll()
	if err != nil {
		return err
	}
	if alive := len(results[0].Rows); alive < count {
		return fmt.Errorf("it sees %d of %d nodes", alive, count)
	}
	return nil
}
