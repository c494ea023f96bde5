// Package trio gives the examples' tests a cluster of three engines in one process.
package trio

import (
	"database/sql"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/sqldriver"
	"github.com/dfd-sql/dfd/transport"
	"github.com/dfd-sql/dfd/transport/inmem"
)

// Network is how the engines reach each other.
type Network struct {
	Transport transport.Transport
	// Address returns a node's address, and Serve delivers what is sent there.
	Address func(name string) string
	Serve   func(address string, worker transport.Worker)
}

// InMemory returns a network that needs no sockets.
func InMemory() Network {
	network := inmem.NewNetwork()
	return Network{Transport: network, Address: func(name string) string { return name }, Serve: network.Register}
}

// Start returns one of three engines that spread every query, however small.
func Start(t *testing.T, network Network, extensions ...dfd.Extension) (engine *dfd.Engine) {
	var members transport.Fixed
	for _, name := range []string{"a", "b", "c"} {
		members = append(members, transport.Member{Node: transport.Node{Name: name, Address: network.Address(name)}})
	}
	warehouse := t.TempDir()
	for _, m := range members {
		opened, err := dfd.Open(t.Context(), dfd.Options{
			Warehouse: warehouse, Extensions: extensions, Settings: map[string]string{"dfd.distribute": "always"},
			Cluster: func(dfd.NodeInfo) (dfd.Cluster, error) {
				return dfd.Cluster{Name: m.Name, Transport: network.Transport, Membership: members}, nil
			},
		})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { opened.Close() })
		network.Serve(m.Address, opened.Worker())
		engine = opened
	}
	return engine
}

// Ask returns the lines of a query that has one column.
func Ask(t *testing.T, engine *dfd.Engine, query string) string {
	t.Helper()
	db := sql.OpenDB(sqldriver.NewConnector(engine, dfd.SessionOptions{}))
	defer db.Close()
	rows, err := db.QueryContext(t.Context(), query)
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	defer rows.Close()
	var lines []string
	for rows.Next() {
		var line sql.NullString
		if err := rows.Scan(&line); err != nil {
			t.Fatal(err)
		}
		lines = append(lines, line.String)
	}
	if err := rows.Err(); err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	return strings.Join(lines, "\n")
}
