package planner

import (
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/physical"
	"github.com/dfd-sql/dfd/planner/internal/rewrite"
)

// bareSteps are all that a query without FROM can use. Drivers and pools send
// many, and the other rules would be a good part of their time.
var bareSteps = []step{{"simplify", rewrite.Simplify}, {"", physical.Estimate}, {"", physical.Number}}

func stepsFor(root plan.Node) []step {
	project, ok := root.(*plan.Project)
	if !ok {
		return steps
	}
	if input, ok := project.Input.(*plan.Values); !ok || len(input.Cols) > 0 {
		return steps
	}
	nodes := 0
	if plan.Walk(root, func(plan.Node) { nodes++ }); nodes > 2 {
		return steps // it has a subquery
	}
	return bareSteps
}
