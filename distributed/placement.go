package distributed

import (
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

// place returns, for each task of each stage, the index of its node.
func (n *Node) place(a *attempt) (placement [][]int, err error) {
	coordinator := len(a.nodes) - 1
	for i, s := range a.stages {
		nodes := make([]int, s.Tasks)
		for task := range nodes {
			nodes[task] = coordinator
			if s.Spread {
				id := transport.TaskID{Query: a.id, Stage: i, Task: task}
				nodes[task], err = n.placeTask(transport.PlacementRequest{Task: id, Nodes: a.nodes})
			}
			if err != nil {
				return nil, err
			}
		}
		placement = append(placement, nodes)
	}
	return placement, nil
}

// placeTask asks the placement, which may be the program's own, and checks its answer.
func (n *Node) placeTask(req transport.PlacementRequest) (node int, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = pgerror.Internal("the placement of tasks panicked: %v", cause)
		}
	}()
	node = n.config.Placement(req)
	if node < 0 || node >= len(req.Nodes) {
		return 0, pgerror.Internal("the placement of tasks chose node number %d, of %d", node, len(req.Nodes))
	}
	return node, nil
}
