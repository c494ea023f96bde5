package stage

import "github.com/dfd-sql/dfd/internal/plan"

// Routing says how a shuffle departs from giving each partition an equal run of
// the hashes, as the zero value does. It is only data: package exchange has the formula.
type Routing struct {
	// Owners cuts the hashes into so many buckets, and gives the partition of each.
	Owners []int32
	// Spread lists the hashes whose rows are dealt out among all consumers, and
	// Copied those whose rows go to each of them. Both are sorted. What one input
	// of a join spreads, the other copies.
	Spread, Copied []uint64
	// Marked says that the last column is a boolean, which is set in every copy
	// of a row but its owner's.
	Marked bool
	// Strict lists the columns in which a NULL matches nothing. Such rows are dealt out too.
	Strict []int
}

// IsPlain reports whether r is the zero value.
func (r Routing) IsPlain() bool {
	return len(r.Owners)+len(r.Spread)+len(r.Copied)+len(r.Strict) == 0
}

// Sides returns the input of a join that runs first, and then the other.
func Sides(n *plan.Join) (build, probe plan.Node) {
	if n.BuildLeft {
		return n.Left, n.Right
	}
	return n.Right, n.Left
}

// Source returns the exchange that all the rows of n come from, one for one, or nil.
func Source(n plan.Node) *plan.Receive {
	switch n := n.(type) {
	case *plan.Receive:
		return n
	case *plan.Project:
		return Source(n.Input)
	}
	return nil
}

// Inputs returns the exchanges that a stage reads, in the order in which a task opens them.
func (s Stage) Inputs() (inputs []*plan.Receive) {
	var visit func(plan.Node)
	visit = func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Receive:
			inputs = append(inputs, n)
		case *plan.Join:
			build, probe := Sides(n)
			visit(build)
			visit(probe)
		default:
			for _, input := range plan.Inputs(n) {
				visit(input)
			}
		}
	}
	visit(s.Root)
	return inputs
}

// Scans returns the scans whose splits the coordinator deals out.
func (s Stage) Scans() (scans []*plan.Scan) {
	plan.Walk(s.Root, func(n plan.Node) {
		if scan, ok := n.(*plan.Scan); ok && s.Spread {
			scans = append(scans, scan)
		}
	})
	return scans
}
