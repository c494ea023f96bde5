package aggregation

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// SplitDistinct turns DISTINCT aggregates into plain ones above a grouping by
// their arguments. Both steps can then be shared among threads and nodes, and can
// spill, however few the groups are. Calls with different arguments each get a
// grouping of their own, as do the other calls, and the second step reads their union.
// A mode is split likewise, and its first step counts each value.
func SplitDistinct(c *rule.Context, root plan.Node) plan.Node {
	return rule.BottomUp(root, func(n plan.Node) plan.Node {
		a, ok := n.(*plan.Aggregate)
		if !ok {
			return n
		}
		split, others := rule.Split(a.Calls, isSplittable)
		if len(split) == 0 || plan.IsOrdered(a.Input) && slices.ContainsFunc(others, needsOrder) {
			return n
		}
		if branches := branchesOf(c, a); len(branches) == 1 {
			return &plan.Aggregate{Input: branches[0].first, Keys: a.Keys, Calls: branches[0].second}
		}
		// The union will define the keys, so the input needs other columns for them.
		input, rename := plan.Clone(a.Input, c.IDs)
		renamed := plan.MapOperands(a, rename).(*plan.Aggregate)
		renamed.Input = input
		return unite(c, renamed, a.Keys)
	})
}

func needsOrder(call plan.AggregateCall) bool {
	return len(call.OrderBy) > 0 || call.Func.Aggregate.OrderMatters
}

func isSplittable(call plan.AggregateCall) bool {
	return call.Distinct && !needsOrder(call) || isMode(call)
}

func isMode(call plan.AggregateCall) bool {
	return call.Func.Name == "mode" && call.Func.Aggregate.WithinGroup && !rule.HasVariants(call.Args[0])
}

// modeOfCounts returns the second step of a mode, and has first count its values.
func modeOfCounts(c *rule.Context, call plan.AggregateCall, first *plan.Aggregate) plan.AggregateCall {
	count := plan.AggregateCall{Column: c.IDs.Column("count", types.Int8), Func: sharer{Context: c}.overload("count")}
	first.Calls = append(first.Calls, count)
	call.Func, call.Args = c.Env.Functions.Named("mode of counts")[0], []plan.Column{call.Args[0], count.Column}
	return call
}

// branch is a grouping, and the calls that read its groups.
type branch struct {
	first  *plan.Aggregate
	second []plan.AggregateCall
}

func branchesOf(c *rule.Context, a *plan.Aggregate) (branches []*branch) {
	distinct, others := rule.Split(a.Calls, isSplittable)
	for _, call := range distinct {
		keys := plan.Operands(&plan.Aggregate{Keys: a.Keys, Calls: []plan.AggregateCall{call}})
		i := slices.IndexFunc(branches, func(b *branch) bool {
			return keys.Len() == len(b.first.Keys) && plan.SetOf(b.first.Keys...).SubsetOf(keys)
		})
		if i < 0 {
			i = len(branches)
			branches = append(branches, &branch{
				first: &plan.Aggregate{Input: a.Input, Keys: keys.Pick(a.Input.Columns())},
			})
		}
		call.Distinct = false
		if isMode(call) {
			call = modeOfCounts(c, call, branches[i].first)
		}
		branches[i].second = append(branches[i].second, call)
	}
	if len(others) == 0 {
		return branches
	}
	// A call costs a cache miss for each row where the groups are many, so only
	// one goes along with a grouping, and only to spare sharing the input.
	if only := branches[0]; len(branches)+len(others) == 2 && hasSteps(others[0]) && mayReorder(others, 0) {
		step := firstStep(c, others[0])
		only.first.Calls = append(only.first.Calls, step)
		only.second = append(only.second, secondStep(c, others[0], step.Column))
		return branches
	}
	rest := &branch{first: &plan.Aggregate{Input: a.Input, Keys: a.Keys}}
	for _, call := range others {
		whole := firstStep(c, call)
		rest.first.Calls = append(rest.first.Calls, whole)
		rest.second = append(rest.second, plan.AggregateCall{
			Column: call.Column, Func: c.Env.Functions.Named("any_value")[0], Args: []plan.Column{whole.Column},
		})
	}
	return append(branches, rest)
}

// unite computes the input once, for all the branches. In the union each has
// columns of its own, and one that says which rows are its.
func unite(c *rule.Context, a *plan.Aggregate, keys []plan.Column) plan.Node {
	branches := branchesOf(c, a)
	with := &plan.With{Key: c.IDs.Next(), Name: "distinct arguments", Def: a.Input, Materialize: true}
	union, second := &plan.Union{Cols: slices.Clone(keys)}, &plan.Aggregate{Keys: keys}
	values := make([]map[plan.ColumnID]plan.Expr, len(branches))
	addColumn := func(like plan.Column) plan.Column {
		union.Cols = append(union.Cols, c.IDs.Column(like.Name, like.T))
		return union.Cols[len(union.Cols)-1]
	}
	for i, b := range branches {
		shared, own := read(c, with, plan.Operands(b.first).Pick(a.Input.Columns()))
		first := plan.MapOperands(b.first, own).(*plan.Aggregate)
		first.Input, values[i] = shared, map[plan.ColumnID]plan.Expr{}
		for k, key := range a.Keys {
			values[i][second.Keys[k].ID] = own(key).Ref()
		}
		mine := addColumn(plan.Column{Name: "branch", T: types.Bool})
		values[i][mine.ID] = &plan.Const{T: types.Bool, Value: types.BoolValue(true)}
		calls := plan.MapOperands(&plan.Aggregate{Calls: b.second}, func(operand plan.Column) plan.Column {
			column := addColumn(operand)
			values[i][column.ID] = first.Columns()[plan.IndexOf(b.first.Columns(), operand.ID)].Ref()
			return column
		}).(*plan.Aggregate).Calls
		for _, call := range calls {
			if call.Filter.ID == 0 {
				call.Filter = mine
			}
			second.Calls = append(second.Calls, call)
		}
		union.Inputs = append(union.Inputs, first)
	}
	for i := range branches {
		p := &plan.Project{Input: union.Inputs[i]}
		for _, column := range union.Cols {
			item := plan.Item{Column: c.IDs.Column(column.Name, column.T), Expr: plan.Null(column.T)}
			if value, ok := values[i][column.ID]; ok {
				item.Expr = value
			}
			p.Items = append(p.Items, item)
		}
		union.Inputs[i], union.From = p, append(union.From, p.Columns())
	}
	second.Input, with.Body = union, second
	return with
}
