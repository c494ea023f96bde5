package plan

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

// BindParams returns q with each parameter $i replaced by values[i-1].
func BindParams(q Query, values []types.Value) Query {
	q.Root = RewriteExprs(q.Root, func(e Expr) Expr {
		if p, ok := e.(*Param); ok {
			return &Const{T: p.T, Value: values[p.Number-1]}
		}
		return e
	})
	return q
}

// Substitute returns e with the columns that are keys of with replaced.
func Substitute(e Expr, with map[ColumnID]Expr) Expr { return Rewrite(e, Substituter(with)) }

// Substituter returns the step of [Substitute], for [RewriteExprs].
func Substituter(with map[ColumnID]Expr) func(Expr) Expr {
	return func(e Expr) Expr {
		if ref, ok := e.(*Ref); ok && with[ref.ID] != nil {
			return with[ref.ID]
		}
		return e
	}
}

// Reads returns the columns that the expressions read and do not define.
func Reads(exprs ...Expr) ColumnSet {
	var set ColumnSet
	for _, e := range exprs {
		EachRef(e, func(c Column) { set.Add(c.ID) })
	}
	return set
}

// EachRef calls visit for each use in e, which may be nil, of a column that e
// does not define.
func EachRef(e Expr, visit func(Column)) {
	except := func(defined ColumnSet) func(Column) {
		return func(c Column) {
			if !defined.Has(c.ID) {
				visit(c)
			}
		}
	}
	switch e := e.(type) {
	case nil, *Const:
	case *Ref:
		visit(e.Column)
	case *Let:
		EachRef(e.Value, visit)
		EachRef(e.Body, except(SetOf(e.Name)))
	case *AnyElement:
		EachRef(e.Array, visit)
		EachRef(e.Test, except(SetOf(e.Element)))
	case *Subquery:
		for _, c := range OuterColumns(e.Input) {
			visit(c)
		}
		EachRef(e.Test, except(SetOf(e.Input.Columns()...)))
	default:
		EachArg(e, func(arg Expr) { EachRef(arg, visit) })
	}
}

// OuterColumns returns the columns that the tree under n reads but does not
// define: those of the queries around it. Only expressions can read such
// columns; an operand that is a plain Column always comes from the node's input.
func OuterColumns(n Node) []Column {
	var defined ColumnSet
	var read []Column
	var walk func(Node)
	walk = func(n Node) {
		d := partsOf(n, inputParts|exprParts|definedParts)
		defer d.release()
		for _, slot := range d.columnSlots {
			defined.Add(slot.ID)
		}
		for _, slot := range d.exprSlots {
			EachRef(*slot, func(c Column) { read = append(read, c) })
		}
		for _, slot := range d.inputSlots {
			walk(*slot)
		}
	}
	walk(n)
	var outer []Column
	for _, c := range read {
		if !defined.Has(c.ID) {
			defined.Add(c.ID)
			outer = append(outer, c)
		}
	}
	return outer
}

// Contains reports whether test holds for e or any operand under it.
func Contains(e Expr, test func(Expr) bool) bool {
	found := false
	WalkExpr(e, func(e Expr) { found = found || test(e) })
	return found
}

// HasSubquery reports whether e holds a subquery.
func HasSubquery(e Expr) bool {
	return Contains(e, func(e Expr) bool { _, ok := e.(*Subquery); return ok })
}

// IsVolatile reports whether e can give another result each time it runs.
func IsVolatile(e Expr) bool {
	return Contains(e, func(e Expr) bool {
		switch e := e.(type) {
		case *Call:
			return isVolatile(e.Func)
		case *Subquery:
			return Calls(e.Input, isVolatile)
		}
		return false
	})
}

// IsImmutable reports whether e depends on nothing but the columns that it reads.
func IsImmutable(e Expr) bool {
	return !HasSubquery(e) && !Contains(e, func(e Expr) bool {
		call, ok := e.(*Call)
		return ok && call.Func.Volatility != function.Immutable
	})
}

// HasVolatile reports whether any function in or below n is volatile.
func HasVolatile(n Node) bool { return Calls(n, isVolatile) }

func isVolatile(f *function.Func) bool { return f.Volatility == function.Volatile }

// Calls reports whether test holds for any function used in or below n.
func Calls(n Node, test func(*function.Func) bool) bool {
	found := false
	Walk(n, func(n Node) { EachFunc(n, func(f *function.Func) { found = found || test(f) }) })
	return found
}

// Equal reports whether two expressions are written alike. Two subqueries are
// equal only if they share their plan.
func Equal(a, b Expr) bool {
	if a == b {
		return true
	}
	if a == nil || b == nil || !sameOperator(a, b) {
		return false
	}
	// A wide query compares all its expressions with each other, so the commonest need no lists.
	switch a := a.(type) {
	case *Ref, *Const:
		return true
	case *Call:
		return slices.EqualFunc(a.Args, b.(*Call).Args, Equal)
	case *Cast:
		return Equal(a.Arg, b.(*Cast).Arg)
	}
	var left, right []Expr
	EachArg(a, func(arg Expr) { left = append(left, arg) })
	EachArg(b, func(arg Expr) { right = append(right, arg) })
	return slices.EqualFunc(left, right, Equal)
}

func sameOperator(a, b Expr) bool {
	switch a := a.(type) {
	case *Ref:
		return is(b, func(b *Ref) bool { return a.ID == b.ID })
	case *Const:
		return is(b, func(b *Const) bool { return a.Value == b.Value && a.T.Interchangeable(b.T) })
	case *Param:
		return is(b, func(b *Param) bool { return a.Number == b.Number })
	case *Call:
		return is(b, func(b *Call) bool { return a.Func == b.Func && a.T.Equal(b.T) })
	case *Cast:
		return is(b, func(b *Cast) bool {
			return a.T.Equal(b.T) && a.Try == b.Try && (a.Explicit == b.Explicit || a.T.Mod == 0)
		})
	case *Compare:
		return is(b, func(b *Compare) bool { return a.Op == b.Op })
	case *InList:
		return is(b, func(b *InList) bool { return slices.Equal(a.Values, b.Values) })
	case *Let:
		return is(b, func(b *Let) bool { return a.Name.ID == b.Name.ID })
	case *AnyElement:
		return is(b, func(b *AnyElement) bool { return a.Element.ID == b.Element.ID })
	case *Subquery:
		return is(b, func(b *Subquery) bool { return a.Kind == b.Kind && a.Input == b.Input })
	case *And:
		return is[*And](b, nil)
	case *Or:
		return is[*Or](b, nil)
	case *Not:
		return is[*Not](b, nil)
	case *IsNull:
		return is[*IsNull](b, nil)
	case *Case:
		return is[*Case](b, nil)
	case *Coalesce:
		return is[*Coalesce](b, nil)
	}
	return false
}

// is reports whether e is a T that passes test, which may be nil.
func is[T Expr](e Expr, test func(T) bool) bool {
	t, ok := e.(T)
	return ok && (test == nil || test(t))
}

// ColumnComparison recognises a column compared with a constant that is not NULL.
func ColumnComparison(e Expr) (column Column, op CompareOp, value types.Value, ok bool) {
	if c, isCompare := e.(*Compare); isCompare {
		ref, isRef := c.Left.(*Ref)
		constant, isConst := c.Right.(*Const)
		if isRef && isConst && !constant.Value.Null {
			return ref.Column, c.Op, constant.Value, true
		}
	}
	return column, op, value, false
}
