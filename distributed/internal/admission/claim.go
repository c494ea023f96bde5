package admission

import (
	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/plan"
)

// Claim is the bytes that a query is expected to need on each of its nodes.
type Claim struct {
	// Working is for buffers, which cannot spill.
	Working int64
	// Held is for the rows of joins, aggregates, sorts and windows, which can.
	Held int64
	// Alone asks for all the room there is, whatever the estimates say.
	Alone bool
}

// AtMost returns the claim of a query that may hold only so many bytes. Zero is no limit.
func (c Claim) AtMost(limit int64) Claim {
	if limit > 0 {
		c.Working = min(c.Working, limit)
		c.Held = min(c.Held, limit-c.Working)
	}
	return c
}

// isNegligible reports whether a queue would cost more than the query.
func (c Claim) isNegligible() bool { return !c.Alone && c.Working+c.Held < 256<<10 }

// Estimate returns the claim of a plan whose tasks have so many threads.
func Estimate(stages stage.Plan, threads int) Claim {
	const (
		// A thread holds about so many rows of a scan or an exchange at a time.
		buffered = 1 << 17
		// An index, and room to grow, make rows take twice their size.
		overhead = 2
		most     = 1 << 60
	)
	var working, held float64
	for _, s := range stages {
		// A task's pipelines run one after another, so only the widest counts.
		var widest, rows float64
		plan.Walk(s.Root, func(n plan.Node) {
			switch n := n.(type) {
			case *plan.Scan:
				widest = max(widest, stage.RowWidth(n)*min(float64(n.Table.Rows()), float64(buffered*threads)))
			case *plan.Receive:
				widest = max(widest, stage.RowWidth(n)*min(n.Estimate, float64(buffered*threads)))
			}
			rows += heldBy(n)
		})
		working, held = working+widest, held+overhead*rows/float64(s.Tasks)
	}
	return Claim{Working: int64(min(working, most)), Held: int64(min(held, most))}
}

// heldBy estimates the bytes of the rows that a node keeps.
func heldBy(n plan.Node) float64 {
	switch n := n.(type) {
	case *plan.Join:
		if n.BuildLeft {
			return stage.Bytes(n.Left)
		}
		return stage.Bytes(n.Right)
	case *plan.Sort:
		if n.Limit > 0 {
			return min(stage.Bytes(n.Input), float64(n.Limit)*stage.RowWidth(n))
		}
		return stage.Bytes(n.Input)
	case *plan.With:
		return stage.Bytes(n.Def)
	case *plan.Aggregate, *plan.Window, *plan.Recursive:
		return stage.Bytes(n)
	}
	return 0
}
