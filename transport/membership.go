package transport

// Node is a member of a cluster.
type Node struct {
	// Name is unique in the cluster.
	Name string
	// Address is what the transport dials.
	Address string
}

// State says whether a member takes work.
type State uint8

// The states.
const (
	Alive    State = iota
	Draining       // finishes its work, and takes no more
	Dead
)

func (s State) String() string { return [...]string{"alive", "draining", "dead"}[s] }

// Member is what a cluster knows of one of its nodes.
type Member struct {
	Node
	State State
	// Version is the release that the node runs.
	Version string
	Threads int
}

// Membership knows the nodes of a cluster. It is safe for concurrent use.
type Membership interface {
	// Members returns every node, this one included, without waiting on the
	// network. The caller does not change the list.
	Members() []Member
}

// Fixed is a membership that never changes.
type Fixed []Member

// Members implements Membership.
func (f Fixed) Members() []Member { return f }
