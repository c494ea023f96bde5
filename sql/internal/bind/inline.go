package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
)

// Nothing runs a routine: each call is replaced by the routine's body, as an expression or a subquery.
//
// The body is bound apart from its caller, over a new column for each argument. So sum($1) is an
// aggregate of the body's own, whatever the argument reads. Then each of those columns is either
// replaced by its argument, which gives the plan of the same query written out, or computed once.

// expansion is the bound body of one call.
type expansion struct {
	result
	routine *Routine
	args    []argument
	// definer says that the body has other rights than its caller.
	definer bool
	// recursive says that it has calls of the same routine, which are yet to be unrolled.
	recursive bool
}

// argument is a value, and what stands for it in a body. That is the value itself for a constant.
type argument struct{ value, standIn plan.Expr }

// column returns the column that stands for the argument, if one does.
func (a argument) column() (plan.Column, bool) {
	ref, ok := a.standIn.(*plan.Ref)
	if !ok {
		return plan.Column{}, false
	}
	return ref.Column, true
}

// inlineValue returns what a call of a routine that is not set-returning computes.
func (b *binder) inlineValue(r resolved, syntax *pg.FuncCall) plan.Expr {
	if ancestor := b.activationOf(b.routineOf[r.f]); ancestor != nil {
		return b.deferCall(r, ancestor)
	}
	routine := b.routineOf[r.f]
	e, recursive := b.expandValue(routine, r, syntax == b.soleCall)
	if recursive && b.err == nil {
		return b.unroll(routine, e)
	}
	return e
}

func (b *binder) expandValue(routine *Routine, r resolved, isSole bool) (e plan.Expr, recursive bool) {
	x := b.expand(routine, r, isSole)
	if b.err != nil {
		return invalid(), false
	}
	e, isExpression := x.flattened(b.valueOfResult(x.result))
	if !isExpression {
		e = b.firstValue(x)
	}
	if guard := x.anyNull(e); routine.Strict && guard != nil {
		e = either(guard, plan.Null(e.Type()), e)
	}
	return b.withArguments(x, e), x.recursive
}

// flattened returns e, which reads the body's result, without a subquery, if the body only computes one row.
func (x *expansion) flattened(e plan.Expr) (plan.Expr, bool) {
	node := x.node
	for x.hasNoFrom {
		project, ok := node.(*plan.Project)
		if !ok {
			break
		}
		items := map[plan.ColumnID]plan.Expr{}
		for _, item := range project.Items {
			items[item.ID] = item.Expr
		}
		e, node = plan.Substitute(e, items), project.Input
	}
	values, ok := node.(*plan.Values)
	needsQuery := plan.HasSubquery(e) && (x.definer || plan.IsVolatile(e))
	return e, ok && len(values.Cols) == 0 && len(values.Rows) == 1 && !needsQuery
}

// firstValue returns a subquery for the first row of the body.
func (b *binder) firstValue(x *expansion) plan.Expr {
	value := b.valueOfResult(x.result)
	if x.isVoid { // It runs for its effects, so to its end.
		return discarding(b.collect(b.perCall(x, x.guarded(x.node)), value, nowhere))
	}
	node := x.node
	if !hasOneRow(node) {
		node = &plan.Limit{Input: node, Count: plan.Int8(1)}
	}
	return b.scalar(b.perCall(x, x.guarded(node)), value)
}

// hasOneRow reports whether a plan plainly yields no second row.
func hasOneRow(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Aggregate:
		return len(n.Keys) == 0
	case *plan.Values:
		return len(n.Rows) == 1
	case *plan.Limit:
		if count, ok := n.Count.(*plan.Const); ok && !count.Value.Null && count.Value.N == 1 {
			return true
		}
	}
	return n.Traits().AddsNoRows && hasOneRow(plan.Inputs(n)[0])
}

// guarded keeps the caller's expressions from the rows that only the routine's owner may see.
func (x *expansion) guarded(node plan.Node) plan.Node {
	if x.definer {
		return &plan.Barrier{Input: node}
	}
	return node
}

// perCall makes a volatile body read a volatile argument. A subquery that
// reads nothing of the query around it would run once, and not for each row.
func (b *binder) perCall(x *expansion, node plan.Node) plan.Node {
	if !plan.HasVolatile(node) {
		return node
	}
	now := b.call("clock_timestamp", nowhere)
	tick := b.ids.Column("call", now.Type()).Ref()
	x.args = append(x.args, argument{now, tick})
	return filter(node, isNotNull(tick))
}

// anyNull returns the condition that an argument is NULL, for those whose NULL does
// not make e NULL anyway. It returns nil if there are none. e may be nil.
func (x *expansion) anyNull(e plan.Expr) plan.Expr {
	var tests []plan.Expr
	for _, arg := range x.args[:len(x.routine.Inputs)] {
		if isLiteral(arg.value) && !isNull(arg.value) {
			continue
		}
		if c, ok := arg.column(); !ok || !isNullWith(e, c) {
			tests = append(tests, &plan.IsNull{Arg: arg.standIn})
		}
	}
	if tests == nil {
		return nil
	}
	return anyOf(tests...)
}

// isNullWith reports whether e is NULL wherever a column is.
func isNullWith(e plan.Expr, c plan.Column) (found bool) {
	switch e := e.(type) {
	case *plan.Ref:
		return e.ID == c.ID
	case *plan.Call:
		if e.Func.CalledOnNull {
			return false
		}
	case *plan.Compare:
		if e.Op >= plan.Distinct {
			return false
		}
	case *plan.Cast, *plan.Not, *plan.InList:
	default:
		return false
	}
	plan.EachArg(e, func(arg plan.Expr) { found = found || isNullWith(arg, c) })
	return found
}

// withArguments returns e with each argument in the place of its column, or computed before it.
func (b *binder) withArguments(x *expansion, e plan.Expr) plan.Expr {
	uses := map[plan.ColumnID]int{}
	plan.Rewrite(e, func(e plan.Expr) plan.Expr {
		if ref, ok := e.(*plan.Ref); ok {
			uses[ref.ID]++
		}
		return e
	})
	var inSubquery plan.ColumnSet
	plan.WalkExpr(e, func(e plan.Expr) {
		if sub, ok := e.(*plan.Subquery); ok {
			inSubquery = inSubquery.Union(plan.SetOf(plan.OuterColumns(sub.Input)...))
		}
	})
	replaced, computed := x.divide(func(c plan.Column, value plan.Expr) bool {
		if inSubquery.Has(c.ID) {
			// GROUP BY would not recognise its expression within a subquery.
			return isSmall(value) && (plan.Reads(value).Empty() || isLeaf(uncast(value)))
		}
		if _, expands := b.find(b.level, fromSet, value); expands && uses[c.ID] == 0 {
			return false
		}
		return uses[c.ID] <= 1 || isSmall(value)
	})
	e = plan.Substitute(e, replaced)
	for _, item := range slices.Backward(computed) {
		e = &plan.Let{Name: item.Column, Value: item.Expr, Body: e}
	}
	return e
}

// divide returns the arguments that can stand where their columns do, and those that must be computed once.
func (x *expansion) divide(mayReplace func(plan.Column, plan.Expr) bool) (map[plan.ColumnID]plan.Expr, []plan.Item) {
	replaced := map[plan.ColumnID]plan.Expr{}
	var computed []plan.Item
	for _, arg := range x.args {
		c, ok := arg.column()
		switch {
		case !ok:
		// Whether an argument's error is reached must not depend on rows that the caller cannot see.
		case plan.IsVolatile(arg.value), x.definer && !isLeaf(arg.value), !mayReplace(c, arg.value):
			computed = append(computed, plan.Item{Column: c, Expr: arg.value})
		default:
			replaced[c.ID] = arg.value
		}
	}
	return replaced, computed
}

func isLiteral(e plan.Expr) bool {
	_, ok := e.(*plan.Const)
	return ok
}

func isSmall(e plan.Expr) bool {
	budget := maxRepeatedSize
	return fitsBudget(e, &budget)
}

func uncast(e plan.Expr) plan.Expr {
	if cast, ok := e.(*plan.Cast); ok {
		return uncast(cast.Arg)
	}
	return e
}

// expandRows binds the body of a set-returning routine, which has no rows where it is strict and an argument is NULL.
func (b *binder) expandRows(r resolved, syntax *pg.FuncCall) *expansion {
	routine := b.routineOf[r.f]
	if ancestor := b.activationOf(routine); ancestor != nil {
		b.refuseRecursion(ancestor)
	}
	x := b.expand(routine, r, syntax == b.soleCall)
	if b.err != nil {
		return x
	}
	if x.recursive {
		b.unsupported(nowhere, "recursion through set-returning function %s", routine.Name)
	}
	if x.isVoid {
		x.node = filter(x.node, isNotNull(b.valueOfResult(x.result)))
		x.values = nil
	}
	if guard := x.anyNull(nil); routine.Strict && guard != nil {
		x.node = filter(x.node, not(guard))
	}
	x.node = x.guarded(x.node)
	return x
}

// routineInFrom returns the rows of a routine that is an item of FROM by itself, and its result over them.
func (b *binder) routineInFrom(r resolved, syntax *pg.FuncCall) result {
	if r.f.Set == nil {
		p := b.project(plan.OneRow())
		value := p.fresh(r.f.Name, b.inlineValue(r, syntax))
		return result{node: p.node(), values: []plan.Expr{value.Ref()}}
	}
	x := b.expandRows(r, syntax)
	if b.err != nil {
		return result{node: plan.OneRow(), values: []plan.Expr{invalid()}}
	}
	replaced, computed := x.divide(func(_ plan.Column, value plan.Expr) bool { return isSmall(value) })
	x.node = plan.RewriteExprs(x.node, plan.Substituter(replaced))
	if computed != nil {
		x.node = &plan.Join{Left: &plan.Project{Input: plan.OneRow(), Items: computed}, Right: x.node, Lateral: true}
	}
	return x.result
}

// routineAsSet returns a call that yields the rows of a set-returning routine, for where only a function can stand.
// Each is the one field of a record, since an array cannot hold arrays.
func (b *binder) routineAsSet(r resolved, syntax *pg.FuncCall) resolved {
	x := b.expandRows(r, syntax)
	if b.err != nil {
		return resolved{}
	}
	row := b.record(anonymous([]plan.Expr{b.valueOfResult(x.result)}))
	rows := b.withArguments(x, b.collect(b.perCall(x, x.node), row, nowhere))
	return b.resolve("unnest", []plan.Expr{rows}, nil, syntax.Location)
}

// routineSource completes the call of a routine in FROM. alone says that it has nothing beside it there.
func (b *binder) routineSource(c *fromCall, r resolved, syntax *pg.FuncCall, alone bool) plan.Expr {
	if isShapeless(r.result) {
		return b.fail(syntax.Location, pgerror.SyntaxError,
			"a column definition list is required for functions returning \"record\"")
	}
	switch {
	case alone:
		rows := b.routineInFrom(r, syntax)
		c.rows = &rows
		return b.valueOfResult(rows)
	case r.f.Set == nil:
		return b.inlineValue(r, syntax)
	}
	set := b.routineAsSet(r, syntax)
	if b.err != nil {
		return invalid()
	}
	c.set = b.newSetCall(set, syntax.Location)
	return b.field(b.setValue(c.set), 0)
}
