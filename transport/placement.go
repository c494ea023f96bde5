package transport

// Placement chooses where a task runs, and returns an index into the request's
// Nodes. Any choice gives the same rows. It is called concurrently, and does not wait.
type Placement func(req PlacementRequest) int

// PlacementRequest describes a task that may run on any node.
type PlacementRequest struct {
	Task TaskID
	// Nodes are those that take work, by name, but with the coordinator last.
	// A stage has as many tasks. The placement does not change the list.
	Nodes []Node
}

// RoundRobin is the default [Placement]. It puts the tasks of one number on one
// node, so that rows which stay in their task's number are never encoded.
func RoundRobin(req PlacementRequest) int { return req.Task.Task % len(req.Nodes) }
