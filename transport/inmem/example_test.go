package inmem_test

import (
	"context"
	"fmt"
	"os"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/transport"
	"github.com/dfd-sql/dfd/transport/inmem"
)

// A cluster of two engines in one process.
func Example() {
	ctx, warehouse := context.Background(), must(os.MkdirTemp("", "warehouse"))
	defer os.RemoveAll(warehouse)

	network := inmem.NewNetwork()
	members := transport.Fixed{{Node: transport.Node{Name: "a", Address: "a"}}, {Node: transport.Node{Name: "b", Address: "b"}}}
	var engine *dfd.Engine
	for _, m := range members {
		engine = must(dfd.Open(ctx, dfd.Options{Warehouse: warehouse, Cluster: func(dfd.NodeInfo) (dfd.Cluster, error) {
			return dfd.Cluster{Name: m.Name, Transport: network, Membership: members}, nil
		}}))
		defer engine.Close()
		network.Register(m.Address, engine.Worker())
	}

	session := must(engine.NewSession(ctx, dfd.SessionOptions{}))
	defer session.Close()
	rows := must(session.Query(ctx, "SELECT string_agg(name, ' ' ORDER BY name) FROM dfd.nodes"))
	defer rows.Close()
	for rows.Next() {
		fmt.Println(rows.RecordBatch().Column(0))
	}
	// Output: ["a b"]
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
