package plan

import "slices"

// exprMapper applies a function to expressions, and notes whether any changed.
type exprMapper struct {
	f       func(Expr) Expr
	changed bool
}

func (m *exprMapper) one(e Expr) Expr {
	if e == nil {
		return nil
	}
	mapped := m.f(e)
	m.changed = m.changed || mapped != e
	return mapped
}

func (m *exprMapper) list(list []Expr) []Expr {
	return mapSlice(m, list, m.one)
}

// mapSlice maps a list of things that hold expressions, copying it only if one changes.
func mapSlice[T any](m *exprMapper, list []T, f func(T) T) []T {
	before := m.changed
	m.changed = false
	mapped, copied := list, false
	for i, element := range list {
		element = f(element)
		if m.changed {
			if !copied {
				mapped, copied = slices.Clone(list), true
			}
			mapped[i] = element
		}
	}
	m.changed = m.changed || before
	return mapped
}

// MapArgs returns e with each direct operand replaced by f of it. The operand
// of a subquery is its Test.
func MapArgs(e Expr, f func(Expr) Expr) Expr {
	m := exprMapper{f: f}
	switch e := e.(type) {
	case *Call:
		if args := m.list(e.Args); m.changed {
			return &Call{e.Func, args, e.T}
		}
	case *Cast:
		if arg := m.one(e.Arg); m.changed {
			return &Cast{arg, e.T, e.Explicit, e.Try}
		}
	case *Compare:
		if left, right := m.one(e.Left), m.one(e.Right); m.changed {
			return &Compare{e.Op, left, right}
		}
	case *And:
		if args := m.list(e.Args); m.changed {
			return &And{args}
		}
	case *Or:
		if args := m.list(e.Args); m.changed {
			return &Or{args}
		}
	case *Not:
		if arg := m.one(e.Arg); m.changed {
			return &Not{arg}
		}
	case *IsNull:
		if arg := m.one(e.Arg); m.changed {
			return &IsNull{arg}
		}
	case *InList:
		if arg := m.one(e.Arg); m.changed {
			return &InList{arg, e.Values}
		}
	case *Case:
		whens := mapSlice(&m, e.Whens, func(w When) When { return When{m.one(w.Cond), m.one(w.Result)} })
		if otherwise := m.one(e.Else); m.changed {
			return &Case{whens, otherwise, e.T}
		}
	case *Coalesce:
		if args := m.list(e.Args); m.changed {
			return &Coalesce{args, e.T}
		}
	case *Let:
		if value, body := m.one(e.Value), m.one(e.Body); m.changed {
			return &Let{e.Name, value, body}
		}
	case *AnyElement:
		if array, test := m.one(e.Array), m.one(e.Test); m.changed {
			return &AnyElement{array, e.Element, test}
		}
	case *Subquery:
		if test := m.one(e.Test); m.changed {
			return &Subquery{e.Kind, e.Input, e.Result, test}
		}
	}
	return e
}

// EachArg calls visit on each direct operand of e.
func EachArg(e Expr, visit func(Expr)) {
	MapArgs(e, func(arg Expr) Expr { visit(arg); return arg })
}

// WalkExpr calls visit on e and all its operands, parents first. It does not
// enter the plan of a subquery.
func WalkExpr(e Expr, visit func(Expr)) {
	visit(e)
	switch e.(type) {
	case *Ref, *Const: // Most expressions are leaves.
		return
	}
	EachArg(e, func(arg Expr) { WalkExpr(arg, visit) })
}

// Rewrite returns e with f applied to every part, operands first, including
// the expressions within subqueries.
func Rewrite(e Expr, f func(Expr) Expr) Expr {
	e = MapArgs(e, func(arg Expr) Expr { return Rewrite(arg, f) })
	if sub, ok := e.(*Subquery); ok {
		if input := RewriteExprs(sub.Input, f); input != sub.Input {
			e = &Subquery{sub.Kind, input, sub.Result, sub.Test}
		}
	}
	return f(e)
}

// RewriteExprs applies [Rewrite] to every expression in and below n.
func RewriteExprs(n Node, f func(Expr) Expr) Node {
	n = MapInputs(n, func(input Node) Node { return RewriteExprs(input, f) })
	return MapExprs(n, func(e Expr) Expr { return Rewrite(e, f) })
}
