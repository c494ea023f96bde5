package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// The bits of the parser's frame options.
const (
	frameNonDefault     = 0x1
	frameRows           = 0x4
	frameGroups         = 0x8
	frameEndUnbounded   = 0x100
	frameStartCurrent   = 0x200
	frameStartPreceding = 0x800
	frameEndPreceding   = 0x1000
	frameStartFollowing = 0x2000
	frameEndFollowing   = 0x4000
	frameExcludeCurrent = 0x8000
	frameExcludeGroup   = 0x10000
	frameExcludeTies    = 0x20000
)

// window is a way to partition and order rows, with the calls that use it.
type window struct {
	partition []plan.Expr
	order     []sortKey
	// frame, start and end are those of a definition. Each call keeps its own.
	frame      plan.Frame
	start, end plan.Expr
	framed     bool
	calls      []*windowCall
}

// windowCall is a window function that its level has yet to compute.
type windowCall struct {
	result plan.Column
	f      *function.Func
	args   []plan.Expr
	filter plan.Expr
	over   *window

	ignoreNulls bool
}

func (b *binder) windowFunc(r resolved, syntax *pg.FuncCall) plan.Expr {
	lv, at := b.level, syntax.Location
	call := &windowCall{f: r.f, args: r.args, filter: b.filterClause(syntax.AggFilter)}
	call.ignoreNulls = b.ignoresNulls(r.f, syntax)
	switch {
	case syntax.AggDistinct:
		return b.fail(at, pgerror.FeatureNotSupported, "DISTINCT is not implemented for window functions")
	case len(syntax.AggOrder) > 0:
		return b.fail(at, pgerror.FeatureNotSupported, "aggregate ORDER BY is not implemented for window functions")
	case call.filter != nil && r.f.Aggregate == nil:
		return b.fail(at, pgerror.FeatureNotSupported, "FILTER is not implemented for non-aggregate window functions")
	}
	if inner, found := b.find(lv, fromSet, r.args...); found {
		return b.fail(inner.at, pgerror.FeatureNotSupported, "window function calls cannot contain set-returning function calls")
	}
	if inner, found := b.find(lv, fromWindow, r.args...); found {
		return b.fail(inner.at, pgerror.WindowingError, "window function calls cannot be nested")
	}
	if !lv.clause.allowsWindows() {
		return b.fail(at, pgerror.WindowingError, "window functions are not allowed in %s", lv.clause)
	}
	if over := syntax.Over; over.Name != "" {
		call.over = b.namedWindow(over.Name, len(lv.windowDefs), over.Location)
	} else {
		call.over = b.windowDef(over, len(lv.windowDefs))
	}
	w := b.sharedWindow(call.over)
	for _, other := range w.calls {
		if other.f == call.f && slices.EqualFunc(other.args, call.args, b.same) && plan.Equal(other.filter, call.filter) &&
			other.ignoreNulls == call.ignoreNulls && sameFrame(other.over, call.over) &&
			!slices.ContainsFunc(call.args, plan.IsVolatile) {
			return other.result.Ref()
		}
	}
	call.result = b.result(lv, fromWindow, r.f.Name, r.result, at)
	w.calls = append(w.calls, call)
	return call.result.Ref()
}

func sameFrame(a, b *window) bool {
	return a.frame.Unit == b.frame.Unit && a.frame.Exclude == b.frame.Exclude &&
		a.frame.Start.Kind == b.frame.Start.Kind && a.frame.End.Kind == b.frame.End.Kind &&
		plan.Equal(a.start, b.start) && plan.Equal(a.end, b.end)
}

// sharedWindow returns the level's window that partitions and orders as def does.
func (b *binder) sharedWindow(def *window) *window {
	for _, w := range b.level.windows {
		if slices.EqualFunc(w.partition, def.partition, plan.Equal) && equalSortKeys(w.order, def.order) {
			return w
		}
	}
	w := &window{partition: slices.Clone(def.partition), order: slices.Clone(def.order)}
	b.level.windows = append(b.level.windows, w)
	return w
}

// namedWindows binds the items of WINDOW that no call used, for their errors.
func (b *binder) namedWindows() {
	for i, node := range b.level.windowDefs {
		def := node.GetWindowDef()
		if windowIndex(b.level.windowDefs[:i], def.Name) >= 0 {
			b.fail(def.Location, pgerror.WindowingError, "window \"%s\" is already defined", def.Name)
		}
		b.sharedWindow(b.namedWindow(def.Name, i+1, def.Location))
	}
}

func windowIndex(defs []*pg.Node, name string) int {
	return slices.IndexFunc(defs, func(node *pg.Node) bool { return node.GetWindowDef().Name == name })
}

// namedWindow returns a window that is among the first count items of WINDOW.
func (b *binder) namedWindow(name string, count int, at int32) *window {
	lv := b.level
	i := windowIndex(lv.windowDefs[:count], name)
	if i < 0 {
		b.fail(at, pgerror.UndefinedObject, "window \"%s\" does not exist", name)
		return &window{}
	}
	if lv.named == nil {
		lv.named = map[string]*window{}
	}
	if lv.named[name] == nil {
		lv.named[name] = b.windowDef(lv.windowDefs[i].GetWindowDef(), i)
	}
	return lv.named[name]
}

// windowDef binds a definition, which may build on the first count items of WINDOW.
func (b *binder) windowDef(def *pg.WindowDef, count int) *window {
	if !b.enter() {
		return &window{}
	}
	defer b.leave()
	defer b.switchTo(inWindow)()
	// A set in a definition does not count as being inside the CASE around the call.
	defer func(uses int) { b.level.setUses = uses }(b.level.setUses)
	w := &window{order: b.sortKeys(def.OrderClause), framed: def.FrameOptions&frameNonDefault != 0}
	for _, node := range def.PartitionClause {
		e := b.typed(b.expr(node))
		b.checkEquality(e.Type(), startOf(node))
		w.partition = append(w.partition, e)
	}
	if def.Refname != "" {
		base := b.namedWindow(def.Refname, count, def.Location)
		switch {
		case len(w.partition) > 0:
			b.fail(def.Location, pgerror.WindowingError, "cannot override PARTITION BY clause of window \"%s\"", def.Refname)
		case len(w.order) > 0 && len(base.order) > 0:
			b.fail(def.Location, pgerror.WindowingError, "cannot override ORDER BY clause of window \"%s\"", def.Refname)
		case base.framed:
			b.fail(def.Location, pgerror.WindowingError, "cannot copy window \"%s\" because it has a frame clause", def.Refname)
		}
		w.partition, w.order = base.partition, append(w.order, base.order...)
	}
	w.frame = frameOf(def.FrameOptions)
	switch {
	case w.frame.Unit == plan.FrameRange && (def.StartOffset != nil || def.EndOffset != nil) && len(w.order) != 1:
		b.fail(def.Location, pgerror.WindowingError, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column")
	case w.frame.Unit == plan.FrameGroups && len(w.order) == 0:
		b.fail(def.Location, pgerror.WindowingError, "GROUPS mode requires an ORDER BY clause")
	default:
		w.start, w.end = b.frameOffset(w, def.StartOffset), b.frameOffset(w, def.EndOffset)
	}
	return w
}

// flagged returns the choice whose bit is set in options, or else otherwise.
func flagged[T any](options int32, otherwise T, choices map[int32]T) T {
	for bit, choice := range choices {
		if options&bit != 0 {
			return choice
		}
	}
	return otherwise
}

func frameOf(options int32) plan.Frame {
	return plan.Frame{
		Unit: flagged(options, plan.FrameRange, map[int32]plan.FrameUnit{frameRows: plan.FrameRows, frameGroups: plan.FrameGroups}),
		Start: plan.FrameBound{Kind: flagged(options, plan.UnboundedPreceding, map[int32]plan.BoundKind{
			frameStartPreceding: plan.Preceding, frameStartCurrent: plan.CurrentRow, frameStartFollowing: plan.Following,
		})},
		End: plan.FrameBound{Kind: flagged(options, plan.CurrentRow, map[int32]plan.BoundKind{
			frameEndPreceding: plan.Preceding, frameEndFollowing: plan.Following, frameEndUnbounded: plan.UnboundedFollowing,
		})},
		Exclude: flagged(options, plan.ExcludeNothing, map[int32]plan.FrameExclusion{
			frameExcludeCurrent: plan.ExcludeCurrentRow, frameExcludeGroup: plan.ExcludeGroup, frameExcludeTies: plan.ExcludeTies,
		}),
	}
}

// frameOffset binds the distance to an end of w's frame, or returns nil if node is.
func (b *binder) frameOffset(w *window, node *pg.Node) plan.Expr {
	if node == nil {
		return nil
	}
	unit := [...]string{plan.FrameRows: "ROWS", plan.FrameRange: "RANGE", plan.FrameGroups: "GROUPS"}[w.frame.Unit]
	e := b.exprIn(clause("window "+unit), node)
	b.checkNoVariables(e, unit)
	if w.frame.Unit != plan.FrameRange {
		return b.argumentOf(unit, e, types.Int8)
	}
	return b.rangeOffset(w.order[0].expr.Type(), e, startOf(node))
}

// rangeOffset converts e to a distance between values of type key.
func (b *binder) rangeOffset(key types.Type, e plan.Expr, at int32) plan.Expr {
	var distance types.Type
	switch {
	case key.IsInteger():
		distance = types.Int8
	case key.Is(types.KindNumeric):
		distance = types.Numeric
	case isFloat(key):
		distance = types.Float8
	case key.Category() == types.CategoryDatetime || key.Category() == types.CategoryTimespan:
		distance = types.Interval
	default:
		return b.unsupported(at, "RANGE with offset PRECEDING/FOLLOWING for column type %s", key)
	}
	if !b.castable(e.Type(), distance, function.Implicit) {
		return b.unsupported(at, "RANGE with offset PRECEDING/FOLLOWING for column type %s and offset type %s", key, e.Type())
	}
	return b.fit(e, distance)
}

// computeWindows stacks the level's window functions on node.
func (b *binder) computeWindows(node plan.Node) plan.Node {
	windows := slices.DeleteFunc(slices.Clone(b.level.windows), func(w *window) bool { return len(w.calls) == 0 })
	var keys []plan.Expr
	for _, w := range windows {
		keys = slices.Concat(keys, w.partition, sortExprs(w.order))
	}
	if len(windows) == 0 {
		return node
	}
	filters := b.project(b.expandSets(node, keys))
	filterOf := map[*windowCall]plan.Column{}
	for _, w := range windows {
		for _, call := range w.calls {
			if call.filter != nil {
				filterOf[call] = filters.named("filter", call.filter)
			}
		}
	}
	p := b.project(filters.node())
	stack := make([]*plan.Window, len(windows))
	for i, w := range windows {
		stack[i] = &plan.Window{PartitionBy: distinct(p.columns(w.partition)), OrderBy: p.sortKeys(w.order)}
		for _, call := range w.calls {
			bound := plan.WindowCall{Column: call.result, Func: call.f, Filter: filterOf[call], Frame: call.over.frame}
			bound.IgnoreNulls = call.ignoreNulls
			bound.Args = mapSlice(call.args, func(arg plan.Expr) plan.Column { return p.column(filtered(arg, bound.Filter)) })
			if call.over.start != nil {
				bound.Frame.Start.Offset = p.column(call.over.start)
			}
			if call.over.end != nil {
				bound.Frame.End.Offset = p.column(call.over.end)
			}
			stack[i].Calls = append(stack[i].Calls, bound)
		}
	}
	node = p.node()
	for _, w := range stack {
		w.Input, node = node, w
	}
	return node
}
