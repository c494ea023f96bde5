package cluster_test

import (
	"context"
	"fmt"

	"github.com/dfd-sql/dfd/cluster"
)

// A node needs the gossip address of any one other to learn of them all.
func Example() {
	first, err := cluster.Start(cluster.Config{Listen: "127.0.0.1:0", RPCAddress: "127.0.0.1:7001", Warehouse: "shop"})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer first.Close()

	second, err := cluster.Start(cluster.Config{
		Listen: "127.0.0.1:0", RPCAddress: "127.0.0.1:7002", Warehouse: "shop", Join: []string{first.Name()},
	})
	if err == nil {
		defer second.Close()
		err = second.Join(context.Background())
	}
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, member := range second.Members() {
		if member.Name != second.Name() {
			fmt.Println(member.Address, member.State)
		}
	}
	// Output: 127.0.0.1:7001 alive
}
