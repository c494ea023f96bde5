package rewrite

import (
	"maps"
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/nested"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// PushPaths has scans read the parts of nested columns that a query takes, as columns of their
// own, and unnest a list themselves. To later rules these are columns like any other.
func PushPaths(c *rule.Context, root plan.Node) plan.Node {
	p := pathPusher{Context: c, descents: map[*plan.Scan]*descent{}}
	pushed, _ := p.push(root)
	if p.added.Empty() {
		return root
	}
	pushed = plan.MapInputs(pushed, func(input plan.Node) plan.Node { return rule.BottomUp(input, p.supply) })
	return RemoveAliases(c, PruneColumns(c, simplifier{Context: c}.node(pushed)))
}

type pathPusher struct {
	*rule.Context
	descents map[*plan.Scan]*descent
	// added has the columns that scans gain.
	added plan.ColumnSet
}

// descent is what one scan gains.
type descent struct {
	scan    *plan.Scan
	members []plan.Member
	columns []plan.Column
	// list, if set, is the one that the scan unnests.
	list *plan.Part
}

// scanned is a column that is a part of a scan's nested column, or all of it.
type scanned struct {
	plan.Part
	*descent
	// repeatable says that the nodes in between would do the same if the scan repeated its rows.
	repeatable bool
}

// inReach has the columns of a node whose scans can pass more columns up to it.
type inReach map[plan.ColumnID]scanned

// partOf returns what e is, if it is a part of one of the columns.
func (r inReach) partOf(e plan.Expr) (scanned, bool) {
	var s scanned
	part, ok := plan.PartOf(e, func(c plan.Column) (_ plan.Part, ok bool) {
		s, ok = r[c.ID]
		return s.Part, ok
	})
	s.Part = part
	return s, ok
}

// push makes the expressions in and below n read new columns, which [pathPusher.supply] has yet to provide.
func (p *pathPusher) push(n plan.Node) (plan.Node, inReach) {
	if scan, ok := n.(*plan.Scan); ok {
		return scan, p.start(scan)
	}
	var reach inReach
	side := 0
	n = plan.MapInputs(n, func(input plan.Node) plan.Node {
		input, below := p.push(input)
		if len(below) > 0 && !allowsRepeats(n, side) {
			for id, s := range below {
				s.repeatable = false
				below[id] = s
			}
		}
		if side++; reach == nil {
			reach = below
		} else {
			maps.Copy(reach, below)
		}
		return input
	})
	if len(reach) == 0 {
		return n, nil
	}
	rewritten := plan.MapExprs(n, func(e plan.Expr) plan.Expr { return p.expr(e, reach) })
	switch n := n.(type) {
	case *plan.Project:
		above := inReach{}
		for _, item := range n.Items {
			if s, ok := reach.partOf(item.Expr); ok {
				above[item.ID] = s
			}
		}
		return rewritten, above
	case *plan.Unnest:
		if p.unnest(n, reach) {
			return n.Input, reach
		}
		for id, s := range reach {
			s.repeatable = false
			reach[id] = s
		}
		return n, reach
	case *plan.Aggregate:
		return p.counts(*n, reach), nil
	case *plan.Filter, *plan.Join, *plan.Sort, *plan.Limit, *plan.Window, *plan.With:
		return rewritten, reach
	}
	return rewritten, nil
}

func (p *pathPusher) start(scan *plan.Scan) inReach {
	var reach inReach
	_, descends := scan.Table.(plan.NestedTable)
	for _, c := range scan.Cols {
		if !descends || !c.T.IsNested() {
			continue
		}
		if reach == nil {
			reach, p.descents[scan] = inReach{}, &descent{scan: scan}
		}
		reach[c.ID] = scanned{plan.Part{Of: c, Shape: c.T}, p.descents[scan], !scan.Sample.IsSet()}
	}
	return reach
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
	p.add(element.descent, element.member(call.Cols[0].T), call.Cols[0])
	if n.Ordinality.ID != 0 {
		element.Path, element.As = element.Path.Then(nested.Step{Op: nested.Ordinal}), plan.AsTyped
		p.add(element.descent, element.member(types.Int8), n.Ordinality)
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

func (p *pathPusher) expr(e plan.Expr, reach inReach) plan.Expr {
	switch e := e.(type) {
	case *plan.Call:
		if s, ok := reach.partOf(e); ok && s.As != plan.AsFirst {
			return p.read(s, e.T)
		}
	case *plan.IsNull:
		if exists, ok := p.exists(e.Arg, reach); ok {
			return &plan.IsNull{Arg: exists}
		}
	case *plan.Cast:
		if s, ok := reach.partOf(e.Arg); ok && s.As == plan.AsText && castsAsItsText(s.Shape, e.T) {
			return p.castDirectly(s, *e)
		}
	}
	return plan.MapArgs(e, func(arg plan.Expr) plan.Expr { return p.expr(arg, reach) })
}

// exists returns a column that is NULL just where e is, if e is a nested part. It takes one leaf.
func (p *pathPusher) exists(e plan.Expr, reach inReach) (*plan.Ref, bool) {
	s, ok := reach.partOf(e)
	if !ok || s.As != plan.AsTyped || !s.Shape.IsNested() {
		return nil, false
	}
	s.Path = s.Path.Then(nested.Step{Op: nested.Exists})
	return p.read(s, types.Bool), true
}

// counts spares count the values of a nested part.
func (p *pathPusher) counts(n plan.Aggregate, reach inReach) plan.Node {
	n.Calls = slices.Clone(n.Calls)
	for i, call := range n.Calls {
		if call.Func.Name != "count" || call.Distinct || len(call.Args) != 1 {
			continue
		}
		if exists, ok := p.exists(call.Args[0].Ref(), reach); ok {
			n.Calls[i].Args = []plan.Column{exists.Column}
		}
	}
	return &n
}

// castsAsItsText reports whether a scalar's cast to a type gives what that of its text in JSON does.
func castsAsItsText(from, to types.Type) bool {
	switch from.Kind {
	case types.KindInt2, types.KindInt4, types.KindInt8:
		return to.IsInteger() || to.Is(types.KindNumeric) || to.Is(types.KindFloat8)
	case types.KindNumeric:
		return to.Is(types.KindNumeric) || to.Is(types.KindFloat8)
	case types.KindBool, types.KindFloat4, types.KindFloat8, types.KindDate, types.KindTimestamp, types.KindUUID:
		return to == from
	}
	return false
}

// castDirectly returns a cast of a part's text as one of the part itself.
func (p *pathPusher) castDirectly(s scanned, cast plan.Cast) plan.Expr {
	s.As = plan.AsTyped
	cast.Arg = p.read(s, s.Shape)
	switch {
	case s.Shape.Layout() == types.LayoutFloat64:
		// JSON has no negative zero, and adding zero makes one positive.
		sums := p.Env.Functions.Named("+")
		i := slices.IndexFunc(sums, func(f *function.Func) bool { return slices.Equal(f.Args, []types.Type{cast.T, cast.T}) })
		return &plan.Call{Func: sums[i], Args: []plan.Expr{cast.Arg, &plan.Const{T: cast.T}}, T: cast.T}
	case s.Shape == cast.T:
		return cast.Arg
	}
	return &cast
}

// read returns the scan's column for a part, which it adds if need be.
func (p *pathPusher) read(s scanned, t types.Type) *plan.Ref {
	wanted := s.member(t)
	for i, m := range s.members {
		if m.Field == wanted.Field && m.Type == t && slices.Equal(m.Path, wanted.Path) {
			return s.columns[i].Ref()
		}
	}
	column := p.IDs.Column(s.Of.Name+wanted.Path.String(), t)
	p.add(s.descent, wanted, column)
	return column.Ref()
}

func (p *pathPusher) add(d *descent, m plan.Member, column plan.Column) {
	d.members, d.columns = append(d.members, m), append(d.columns, column)
	p.added.Add(column.ID)
}

func (s scanned) member(t types.Type) plan.Member {
	m := plan.Member{Field: s.scan.Fields[plan.IndexOf(s.scan.Cols, s.Of.ID)], Path: s.Path, Type: t}
	if s.As == plan.AsJSON {
		m.Path = m.Path.Then(nested.Step{Op: nested.Document})
	}
	return m
}

// supply has a scan read its new columns, and a projection pass on those of its input.
func (p *pathPusher) supply(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Scan:
		if d := p.descents[n]; d != nil && len(d.members) > 0 {
			return d.descended()
		}
	case *plan.Project:
		passed := rule.Outputs(n)
		more := slices.DeleteFunc(p.added.Pick(n.Input.Columns()), func(c plan.Column) bool { return passed.Has(c.ID) })
		return &plan.Project{Input: n.Input, Items: slices.Concat(n.Items, plan.Keep(more...))}
	}
	return n
}

func (d *descent) descended() *plan.Scan {
	scan := *d.scan
	var list *plan.Member
	if d.list != nil {
		list = new(scanned{Part: *d.list, descent: d}.member(d.list.Shape))
		scan.Name += ", unnesting " + d.list.Of.Name + d.list.Path.String()
	}
	scan.Table = d.scan.Table.(plan.NestedTable).Descend(d.members, list)
	scan.Source, scan.Cols, scan.Fields = scan.Table.Source(), slices.Concat(scan.Cols, d.columns), slices.Clip(scan.Fields)
	for i := range d.members {
		scan.Fields = append(scan.Fields, len(d.scan.Table.Fields())+i)
	}
	return &scan
}
