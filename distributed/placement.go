package distributed

import (
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

// place returns, for each task of each stage, the index of its node.
func (n *Node) place(a *attempt) (placement [][]int, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = pgerror.Internal("the placement of tasks panicked: %v", cause)
		}
	}()
	coordinator := len(a.nodes) - 1
	for i, s := range a.stages {
		nodes := make([]int, s.Tasks)
		for task := range nodes {
			nodes[task] = coordinator
			if s.Spread {
				nodes[task] = n.config.Placement(transport.PlacementRequest{
					Task: transport.TaskID{Query: a.id, Stage: i, Task: task}, Nodes: a.nodes,
				})
			}
			if nodes[task] < 0 || nodes[task] > coordinator {
				return nil, pgerror.Internal("the placement of tasks chose node number %d, of %d",
					nodes[task], len(a.nodes))
			}
		}
		placement = append(placement, nodes)
	}
	return placement, nil
}
