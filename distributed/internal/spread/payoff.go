package spread

import (
	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/internal/vector/wire"
)

// This file says whether spreading a plan pays at all. Its times are nanoseconds of one thread, and rough.

// wireRatio is how much of a typical row's width is left of it in a frame.
const wireRatio = 0.35

// remoteShare is the part of a task's output that leaves its node, where all tasks get as much.
func (c *cutter) remoteShare() float64 { return 1 - 1/float64(c.Tasks) }

// linkTime returns how long the cluster takes to move so many bytes, if each pair of nodes has a link.
func (c *cutter) linkTime(bytes float64) float64 {
	if c.LinkSpeed == 0 {
		return 0
	}
	return bytes / c.LinkSpeed * 1e9 / (float64(c.Tasks) / 2)
}

// byteCost returns what it costs to send a byte of a row, where 1 is the work at the two ends.
func (c *cutter) byteCost() float64 {
	return 1 + c.linkTime(wireRatio*c.remoteShare())*float64(c.Tasks*c.Threads)/2
}

// exchangeTime is the work at both ends of sending the rows of n.
func exchangeTime(n plan.Node) float64 {
	const perRow, perByte = 4, 1.2
	return n.Meta().Estimate * (perRow + perByte*stage.RowWidth(n))
}

// mergingPays reports whether a row of a partial aggregate holds up the link for longer than merging it would take.
func (c *cutter) mergingPays(partial *plan.Aggregate) bool {
	const mergeTime = 20
	return c.linkTime(wireRatio*stage.RowWidth(partial)*c.remoteShare())*float64(c.Tasks*c.Threads) > mergeTime
}

// widths estimate the bytes that a column has in each row: as it is read, and in a frame.
type widths struct{ read, sent func(plan.Column) float64 }

// workOf returns the time that a plan takes, on one node.
func (w widths) workOf(root plan.Node) (time float64) {
	plan.Walk(root, func(n plan.Node) {
		rows, input := n.Meta().Estimate, 0.0
		for _, below := range plan.Inputs(n) {
			input += below.Meta().Estimate
		}
		switch n := n.(type) {
		case *plan.Scan:
			for _, column := range n.Cols {
				if column.T.Layout() == types.LayoutBytes {
					time += n.Table.Rows() * (4 + 2*w.read(column))
				} else {
					time += n.Table.Rows() * 6
				}
			}
		case *plan.Aggregate:
			time += input*float64(2+4*len(n.Keys)+2*len(n.Calls)) + rows*(20+stage.RowWidth(n))
		case *plan.Join:
			time += 10*input + rows*stage.RowWidth(n)/4
			if triesEveryPair(n) {
				time += n.Left.Meta().Estimate * n.Right.Meta().Estimate
			}
		case *plan.Sort:
			if n.Limit == 0 {
				time += rows * (60 + stage.RowWidth(n))
			}
		case *plan.Window:
			time += rows * (100 + stage.RowWidth(n))
		case *plan.Write, *plan.Custom:
			// Writing takes long, and what an extension does is anybody's guess.
			time += max(input, rows) * 500
		}
		plan.EachExpr(n, func(e plan.Expr) { time += max(input, rows) * workPerRow(e) })
	})
	return time
}

// workPerRow takes any function of strings to be dear.
func workPerRow(root plan.Expr) (time float64) {
	plan.WalkExpr(root, func(e plan.Expr) {
		if call, ok := e.(*plan.Call); ok {
			time += 2
			for _, arg := range call.Args {
				if arg.Type().Layout() == types.LayoutBytes {
					time += 50
				}
			}
		}
	})
	return time
}

// isSlowerSpread reports whether a slow link makes the exchanges take longer than sharing the work of whole saves.
func (c *cutter) isSlowerSpread(whole plan.Node) bool {
	if c.Always || c.LinkSpeed == 0 || !c.FitsOneNode(whole) {
		return false
	}
	// Estimates are rough, and it is the dearer mistake to leave nodes idle.
	const clearly = 1.1
	isSlower := func(w widths) bool {
		alone := w.workOf(whole) / float64(c.Threads)
		return alone/float64(c.Tasks)+c.exchangesTime(w) > clearly*alone
	}
	// Samples tell widths better, but may have to be read first. Most plans pay even at the worst.
	atWorst := widths{read: func(plan.Column) float64 { return 0 }, sent: stage.ColumnWidth}
	return isSlower(atWorst) && isSlower(widths{read: c.width, sent: c.wireWidth})
}

// exchangesTime returns how long the stages spend on sending rows to each other.
func (c *cutter) exchangesTime(w widths) (time float64) {
	// A link carries some rows while the nodes work on others.
	const unhidden = 0.75
	guessed := c.guessedStages()
	for _, s := range c.stages {
		eachReceive(s.Root, func(n *plan.Receive, share float64) {
			if n.Kind == plan.Reuse || guessed(n.Stage) {
				return
			}
			if n.Kind == plan.Broadcast {
				share *= float64(c.Tasks)
			}
			time += share * exchangeTime(n) / float64(c.Tasks*c.Threads)
			for _, column := range n.Cols {
				time += unhidden * c.linkTime(share*n.Estimate*w.sent(column)*c.remoteShare())
			}
		})
	}
	return time
}

// guessedStages returns the test of whether a stage's rows have passed a filter on groups. No statistics
// say how many groups that leaves, and it is often very few, so such rows are no reason to leave nodes idle.
func (c *cutter) guessedStages() func(stage int) bool {
	known := map[int]bool{}
	var isGuessed func(stage int) bool
	isGuessed = func(stage int) bool {
		guessed, ok := known[stage]
		if ok {
			return guessed
		}
		plan.Walk(c.stages[stage].Root, func(n plan.Node) {
			switch n := n.(type) {
			case *plan.Receive:
				guessed = guessed || isGuessed(n.Stage)
			case *plan.Filter:
				_, onGroups := n.Input.(*plan.Aggregate)
				guessed = guessed || onGroups
			}
		})
		known[stage] = guessed
		return guessed
	}
	return isGuessed
}

// eachReceive also gives the share of its estimated rows that runtime filters leave of each.
func eachReceive(root plan.Node, visit func(n *plan.Receive, share float64)) {
	shares := map[plan.Node]float64{}
	plan.Walk(root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Join:
			for _, input := range plan.Inputs(n) {
				shares[input] = bytesInto(n, placed{node: input}) / max(stage.Bytes(input), 1)
			}
		case *plan.Receive:
			share, ok := shares[n]
			if !ok {
				share = 1
			}
			visit(n, share)
		}
	})
}

// wireWidth estimates the bytes that a column has in each row of a frame, by encoding a sample if there is one.
func (c *cutter) wireWidth(column plan.Column) float64 {
	stats, o := c.statsOf(column)
	if !o.same || stats.Sample == nil || stats.Sample.Len() == 0 {
		return wireRatio * min(stage.ColumnWidth(column), 8)
	}
	sample := &vector.Batch{Rows: stats.Sample.Len(), Columns: []*vector.Vector{stats.Sample}}
	return float64(len(wire.Append(nil, sample, c.Compression))) / float64(sample.Rows)
}
