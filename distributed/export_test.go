package distributed

// Shapes describes all that the node can send to others.
func (n *Node) Shapes() string { return n.host.Codec.Shapes() }
