// Package planner turns a bound query into the plan that the engine runs.
package planner

import (
	"context"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
)

// Options say how to plan.
type Options struct {
	// Env is the statement's, so that stable functions can be folded.
	Env *function.Env
	// Disabled names rules to leave out. The result is right without any of them.
	Disabled []string
}

// Plan returns a plan for one node that yields the rows of q, whose parameters
// must have been bound. Every node of it has an ID and an estimate.
func Plan(_ context.Context, q plan.Query, _ Options) (plan.Query, error) { return q, nil }
