package spread

import (
	"math"

	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/plan"
)

// streamCost is how many bytes could be sent in the time that it takes to open a stream.
const streamCost = 64 << 10

// sendCost is what it costs to send an input of a join to so many tasks, in so many copies.
func (c *cutter) sendCost(n *plan.Join, p placed, consumers, copies int) float64 {
	cost := bytesInto(n, p) * float64(copies) * c.byteCost()
	switch {
	case c.Always: // the data stands in for much more
	case p.spread:
		cost += float64(c.Tasks*consumers) * streamCost
	default:
		cost += float64(consumers) * streamCost
	}
	return cost
}

// repeatCost is what it costs that every task, and not just one, hashes each row of a broadcast.
func (c *cutter) repeatCost(n *plan.Join, copied placed) float64 {
	// So many bytes could be sent in the time that a join takes for a row.
	const rowCost = 8
	return bytesInto(n, copied) / stage.RowWidth(copied.node) * rowCost * float64(c.Tasks-1)
}

// bytesInto estimates how much of an input reaches a join. The join's runtime
// filters drop most of the probe rows that would not match, while they are scanned.
func bytesInto(n *plan.Join, p placed) float64 {
	// Filters leak, joins are underestimated, and moving too much is the dearer mistake.
	const caution, bestReduction = 2, 32
	rows := p.node.Meta().Estimate
	isFiltered := len(n.KeyFilters) > 0 && plan.IndexOf(p.node.Columns(), n.KeyFilters[0].Column.ID) < 0
	yieldsEveryMatch := len(n.Keys) == 1 && len(n.On) == 0 &&
		(n.Kind == plan.InnerJoin || n.Kind == plan.SemiJoin && !n.BuildLeft)
	if isFiltered && yieldsEveryMatch {
		rows = min(rows, max(caution*n.Estimate, rows/bestReduction))
	}
	return rows * stage.RowWidth(p.node)
}

func triesEveryPair(n *plan.Join) bool { return len(n.Keys)+len(n.Searches) == 0 && !n.Kind.IsAsOf() }

// largeScan is how many bytes take about as long to scan as tasks take to start on other nodes.
const largeScan = 4 << 20

// IsWorthSpreading reports whether a scan, or an extension's node, of so many rows gains from other nodes.
func IsWorthSpreading(n plan.Node, rows float64) bool {
	return rows*stage.RowWidth(n) >= largeScan
}

// UsefulNodes returns how many nodes a plan has work for. The streams of a shuffle
// grow with the square of its tasks, so a large cluster gives a small query only a few.
func UsefulNodes(stages stage.Plan) int {
	// Estimates know nothing of dear functions, and a few nodes too many cost little.
	const least, most = 4, 1 << 20
	var work float64
	for _, s := range stages {
		plan.Walk(s.Root, func(n plan.Node) {
			work += stage.Bytes(n)
			if scan, ok := n.(*plan.Scan); ok {
				work += scan.Table.Rows() * stage.RowWidth(scan)
			} else if join, ok := n.(*plan.Join); ok && triesEveryPair(join) {
				work += join.Left.Meta().Estimate * join.Right.Meta().Estimate
			}
		})
	}
	// With n nodes, each does an nth of the work, and every stage has to set up n
	// tasks and their streams. The sum is least where the two are equal.
	const taskCost = 8 * streamCost
	return int(max(least, min(math.Sqrt(work/float64(taskCost*len(stages))), most)))
}
