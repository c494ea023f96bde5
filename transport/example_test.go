package transport_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/transport"
)

// A placement that keeps tasks away from the nodes that are called "front".
func ExamplePlacement() {
	var place transport.Placement = func(req transport.PlacementRequest) int {
		usual := transport.RoundRobin(req)
		if other := slices.IndexFunc(req.Nodes, isBack); !isBack(req.Nodes[usual]) && other >= 0 {
			return other
		}
		return usual
	}

	nodes := []transport.Node{{Name: "back-1"}, {Name: "back-2"}, {Name: "front"}}
	for task := range nodes {
		fmt.Println(nodes[place(transport.PlacementRequest{Task: transport.TaskID{Task: task}, Nodes: nodes})].Name)
	}
	// Output:
	// back-1
	// back-2
	// back-1
}

func isBack(n transport.Node) bool { return !strings.HasPrefix(n.Name, "front") }
