package flight_test

import (
	"context"
	"fmt"
	"log"

	"github.com/dfd-sql/dfd/transport"
	"github.com/dfd-sql/dfd/transport/flight"
)

// greeter stands in for what dfd.Engine.Worker returns.
type greeter struct{ transport.Worker }

func (greeter) Call(_ context.Context, msg []byte) ([]byte, error) {
	return append([]byte("hello, "), msg...), nil
}

// A node passes the transport to dfd.Open, in its dfd.Cluster, and serves the engine's worker with it.
func Example() {
	rpc, err := flight.Listen("127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	served := make(chan error)
	go func() { served <- rpc.Serve(greeter{}) }()

	answer, err := rpc.Call(context.Background(), transport.Node{Name: "self", Address: rpc.Address()}, []byte("peer"))
	fmt.Println(string(answer), err, rpc.Close(), <-served)
	// Output: hello, peer <nil> <nil> <nil>
}
