package rewrite

import (
	"maps"
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/nested"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// PushPaths has scans read the parts of nested columns that a query takes, as columns of their
// own, and unnest a list themselves. To later rules these are columns like any other.
//
// A first pass makes expressions read new columns, and asks the nodes that define the nested
// ones for them. A second has the scans read them, and the projections pass them on.
func PushPaths(c *rule.Context, root plan.Node) plan.Node {
	p := pathPusher{Context: c, scans: map[*plan.Scan]*descent{}, shared: map[int32]inReach{}}
	pushed, _ := p.push(root)
	if p.added.Empty() {
		return root
	}
	pushed = plan.MapInputs(pushed, func(input plan.Node) plan.Node { return rule.BottomUp(input, p.supply) })
	return RemoveAliases(c, PruneColumns(c, simplifier{Context: c}.node(pushed)))
}

type pathPusher struct {
	*rule.Context
	scans map[*plan.Scan]*descent
	// shared has what is in reach of each With's definition.
	shared map[int32]inReach
	// added has the new columns.
	added plan.ColumnSet
}

// reachable is a column that is a part of a nested one, or all of it, which its definer can divide.
type reachable struct {
	plan.Part
	*descent
	// repeatable says that the definer is a scan, and that the nodes in
	// between would do the same if it repeated its rows.
	repeatable bool
}

// inReach has the columns of a node whose definers can pass more columns up to it.
type inReach map[plan.ColumnID]reachable

// partOf returns what e is, if it is a part of one of the columns.
func (r inReach) partOf(e plan.Expr) (reachable, bool) {
	var found reachable
	part, ok := plan.PartOf(e, func(c plan.Column) (_ plan.Part, ok bool) {
		found, ok = r[c.ID]
		return found.Part, ok
	})
	found.Part = part
	return found, ok
}

func (r inReach) forbidRepeats() {
	for id, column := range r {
		column.repeatable = false
		r[id] = column
	}
}

// push is the first pass.
func (p *pathPusher) push(n plan.Node) (plan.Node, inReach) {
	n, reach := p.pushInputs(n)
	switch n := n.(type) {
	case *plan.Scan:
		return n, p.startScan(n)
	case *plan.Shared:
		relay := *n
		relay.Cols, relay.From = slices.Clip(n.Cols), slices.Clip(n.From)
		return &relay, p.startRelay(&relay.Cols, []*[]plan.Column{&relay.From}, p.shared[n.Key])
	}
	if len(reach) == 0 {
		return n, nil
	}
	rewritten := plan.MapExprs(n, func(e plan.Expr) plan.Expr { return p.expr(e, reach) })
	switch n := n.(type) {
	case *plan.Project:
		above := inReach{}
		for _, item := range n.Items {
			if part, ok := reach.partOf(item.Expr); ok {
				above[item.ID] = part
			}
		}
		return rewritten, above
	case *plan.Union:
		return p.startUnion(*n, reach)
	case *plan.Unnest:
		if p.unnest(n, reach) {
			return n.Input, reach
		}
		reach.forbidRepeats()
		return n, reach
	case *plan.Aggregate:
		return p.counts(*n, reach), nil
	case *plan.Barrier, *plan.Filter, *plan.Join, *plan.Sort, *plan.Limit, *plan.Window, *plan.With:
		return rewritten, reach
	}
	return rewritten, nil
}

// pushInputs also returns what is in reach of any input.
func (p *pathPusher) pushInputs(n plan.Node) (plan.Node, inReach) {
	var reach inReach
	side := -1
	pushed := plan.MapInputs(n, func(input plan.Node) plan.Node {
		side++
		input, below := p.push(input)
		if len(below) > 0 && !allowsRepeats(n, side) {
			below.forbidRepeats()
		}
		switch with, isWith := n.(*plan.With); {
		case isWith && side == 0:
			p.shared[with.Key] = below
		case reach == nil:
			reach = below
		default:
			maps.Copy(reach, below)
		}
		return input
	})
	return pushed, reach
}

// allowsRepeats reports whether repeating a row of one of n's inputs only repeats the rows that n makes of it.
func allowsRepeats(n plan.Node, side int) bool {
	volatile := false
	plan.EachExpr(n, func(e plan.Expr) { volatile = volatile || plan.IsVolatile(e) })
	switch n := n.(type) {
	case *plan.Project, *plan.Filter, *plan.Unnest:
		return !volatile
	case *plan.Join:
		return !volatile && !n.Lateral && (n.Kind == plan.InnerJoin || side == 0 && n.Kind != plan.FullJoin)
	}
	return false
}

// unnest hands the work of n to a scan, if that is possible.
func (p *pathPusher) unnest(n *plan.Unnest, reach inReach) bool {
	call := n.Calls[0]
	if len(n.Calls) > 1 || len(call.Args) != 1 {
		return false
	}
	// What is not typed may be JSON's null, of which jsonb_array_elements makes an error.
	list, ok := reach[call.Args[0].ID]
	if !ok || !list.repeatable || list.list != nil || list.As != plan.AsTyped || !isThroughStructs(list.Part) {
		return false
	}
	element := list
	if element.Part, ok = list.Elements(call.Func.Name); !ok {
		return false
	}
	list.list, reach[call.Cols[0].ID] = &list.Part, element
	p.add(element, call.Cols[0])
	if n.Ordinality.ID != 0 {
		element.Path, element.As = element.Path.Then(nested.Step{Op: nested.Ordinal}), plan.AsTyped
		p.add(element, n.Ordinality)
	}
	return true
}

func isThroughStructs(part plan.Part) bool {
	t := part.Of.T
	for _, step := range part.Path {
		if t.Form() != types.FormStruct {
			return false
		}
		t, _ = step.Apply(t)
	}
	return true
}

// supply is the second pass.
func (p *pathPusher) supply(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Scan:
		if d := p.scans[n]; d != nil && len(d.columns) > 0 {
			return d.scanning(*n)
		}
	case *plan.Project:
		passed := rule.Outputs(n)
		more := slices.DeleteFunc(p.added.Pick(n.Input.Columns()), func(c plan.Column) bool { return passed.Has(c.ID) })
		return &plan.Project{Input: n.Input, Items: slices.Concat(n.Items, plan.Keep(more...))}
	}
	return n
}
