// Package planner turns a bound query into the plan that the engine runs.
//
// Planning is a fixed list of rules, each a function from a plan to a plan with
// the same rows. A few are required, because the engine cannot run subqueries
// or unnumbered nodes. The others only make the plan cheaper, and tests switch
// them off to check that they change no answer. No rule may make a query raise
// an error that PostgreSQL would not.
package planner

import (
	"context"
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/aggregation"
	"github.com/dfd-sql/dfd/planner/internal/joinorder"
	"github.com/dfd-sql/dfd/planner/internal/physical"
	"github.com/dfd-sql/dfd/planner/internal/rewrite"
	"github.com/dfd-sql/dfd/planner/internal/rule"
	"github.com/dfd-sql/dfd/planner/internal/subquery"
)

// step is a rule. One without a name is required.
type step struct {
	name  string
	apply func(*rule.Context, plan.Node) plan.Node
}

// steps are the rules in the order in which they run.
var steps = []step{
	{"inline_ctes", rewrite.InlineCTEs},
	{"prune_columns", rewrite.PruneColumns},
	{"simplify", rewrite.Simplify},
	{"join_elements", rewrite.JoinElements},
	{"", subquery.Extract},
	{"remove_aliases", rewrite.RemoveAliases},
	{"decorrelate", subquery.Decorrelate},
	{"batch_laterals", subquery.BatchLateral},
	{"", subquery.PrepareLateral},
	{"remove_aliases", rewrite.RemoveAliases},
	{"push_paths", rewrite.PushPaths},
	{"", rewrite.ApplyExtensions},
	{"remove_joins", rewrite.RemoveJoins},
	{"push_filters", rewrite.PushFilters},
	{"join_elements", rewrite.UnnestJoinedArrays},
	{"remove_distinct", aggregation.RemoveDistinct},
	{"", rewrite.PruneFiles},
	{"reorder_joins", joinorder.Reorder},
	{"narrow_keys", aggregation.NarrowKeys},
	{"share_aggregates", aggregation.Share},
	{"cascade_sets", aggregation.CascadeSets},
	{"split_distinct", aggregation.SplitDistinct},
	{"push_aggregates", aggregation.PushBelowJoins},
	{"group_by_unique", aggregation.GroupByUniqueKeys},
	{"seek_extremes", aggregation.SeekExtremes},
	{"", rewrite.RemoveBarriers},
	{"push_limits", rewrite.PushLimits},
	{"", physical.Estimate},
	{"", physical.PrepareAsOf},
	{"join_keys", physical.FindKeys},
	{"join_searches", physical.FindSearches},
	{"build_sides", physical.ChooseBuildSides},
	{"key_filters", physical.AddKeyFilters},
	{"push_into_sources", rewrite.PushIntoSources},
	{"prune_columns", rewrite.PruneColumns},
	{"", physical.Number},
}

// Rules returns the names of the rules that can be disabled.
func Rules() []string {
	var names []string
	for _, step := range steps {
		if step.name != "" && !slices.Contains(names, step.name) {
			names = append(names, step.name)
		}
	}
	return names
}

// Options say how to plan.
type Options struct {
	// Env is the statement's, so that stable functions can be folded.
	Env *function.Env
	// Disabled names rules to leave out.
	Disabled []string
	// Extensions, if not nil, applies the rules that extensions have registered.
	Extensions func(context.Context, plan.Node, *plan.IDs) (plan.Node, error)
}

// Plan returns a plan for one node that yields the rows of q, whose parameters
// must have been bound. Every node of it has an ID and an estimate.
func Plan(ctx context.Context, q plan.Query, options Options) (plan.Query, error) {
	c := rule.NewContext(ctx, options.Env, &q)
	c.Extensions = options.Extensions
	// Rules may add and reorder columns below a projection, so one goes on top.
	if _, ok := q.Root.(*plan.Project); !ok {
		q.Root = &plan.Project{Input: q.Root, Items: plan.Keep(q.Root.Columns()...)}
	}
	for _, step := range stepsFor(q.Root) {
		if step.name != "" && slices.Contains(options.Disabled, step.name) {
			continue
		}
		q.Root = step.apply(c, q.Root)
		c.Fail(context.Cause(ctx))
		if c.Failure != nil {
			return plan.Query{}, c.Failure
		}
	}
	return q, nil
}
