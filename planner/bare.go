package planner

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/rewrite"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// bareSteps are all that a query without FROM can use. Drivers and pools send
// many, and the other rules would be a good part of their time.
var bareSteps = []step{{"simplify", rewrite.Simplify}, {"", numberBare}}

func stepsFor(root plan.Node) []step {
	project, ok := root.(*plan.Project)
	if !ok {
		return steps
	}
	if input, ok := project.Input.(*plan.Values); !ok || len(input.Cols) > 0 {
		return steps
	}
	if slices.ContainsFunc(project.Items, func(it plan.Item) bool { return plan.HasSubquery(it.Expr) }) {
		return steps
	}
	return bareSteps
}

// numberBare gives the two nodes of a query without FROM their IDs and estimates.
func numberBare(_ *rule.Context, root plan.Node) plan.Node {
	project := *root.(*plan.Project)
	values := *project.Input.(*plan.Values)
	rows := max(float64(len(values.Rows)), 1)
	values.Info = plan.Info{ID: 1, Estimate: rows}
	project.Info = plan.Info{ID: 2, Estimate: rows}
	project.Input = &values
	return &project
}
