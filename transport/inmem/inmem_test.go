package inmem_test

import (
	"testing"

	"github.com/dfd-sql/dfd/transport"
	"github.com/dfd-sql/dfd/transport/inmem"
	"github.com/dfd-sql/dfd/transport/transporttest"
)

func TestContract(t *testing.T) {
	transporttest.Run(t, func(_ *testing.T, worker transport.Worker) transporttest.Link {
		network := inmem.NewNetwork()
		network.Register("there", worker)
		return transporttest.Link{From: network, To: transport.Node{Name: "b", Address: "there"}, Break: func() { network.Remove("there") }}
	})
}
