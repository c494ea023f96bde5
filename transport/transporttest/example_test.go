package transporttest_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/dfd-sql/dfd/transport"
	"github.com/dfd-sql/dfd/transport/inmem"
	"github.com/dfd-sql/dfd/transport/transporttest"
)

// A test passes such a function to Run, which calls it for each part of the suite.
func ExampleConnect() {
	var connect transporttest.Connect = func(_ *testing.T, worker transport.Worker) transporttest.Link {
		network := inmem.NewNetwork()
		network.Register("there", worker)
		return transporttest.Link{From: network, To: transport.Node{Name: "b", Address: "there"}, Break: func() { network.Remove("there") }}
	}

	link := connect(nil, nil)
	link.Break()
	_, err := link.From.Call(context.Background(), link.To, nil)
	fmt.Println("fails once broken:", err != nil)
	// Output: fails once broken: true
}
