package plan

import (
	"fmt"
	"slices"
)

// Inputs returns the children of n, not counting subqueries in its expressions.
func Inputs(n Node) []Node {
	var inputs []Node
	for _, slot := range inputSlots(n) {
		inputs = append(inputs, *slot)
	}
	return inputs
}

// MapInputs returns n with each child replaced by f of it. It returns n itself
// if nothing changed, as all the Map functions do.
func MapInputs(n Node, f func(Node) Node) Node {
	mapped := n
	var slots []*Node
	for i, slot := range inputSlots(n) {
		if input := f(*slot); input != *slot {
			if slots == nil {
				mapped = Copy(n)
				slots = inputSlots(mapped)
			}
			*slots[i] = input
		}
	}
	return mapped
}

func inputSlots(n Node) []*Node {
	switch n := n.(type) {
	case *Filter:
		return []*Node{&n.Input}
	case *Project:
		return []*Node{&n.Input}
	case *Aggregate:
		return []*Node{&n.Input}
	case *Sort:
		return []*Node{&n.Input}
	case *Limit:
		return []*Node{&n.Input}
	case *Window:
		return []*Node{&n.Input}
	case *Unnest:
		return []*Node{&n.Input}
	case *Write:
		return []*Node{&n.Input}
	case *Join:
		return []*Node{&n.Left, &n.Right}
	case *With:
		return []*Node{&n.Def, &n.Body}
	case *Recursive:
		return []*Node{&n.Seed, &n.Step}
	case *Union:
		return slotsOf(n.Inputs)
	case *Custom:
		return slotsOf(n.Inputs)
	}
	return nil
}

func slotsOf(inputs []Node) []*Node {
	slots := make([]*Node, len(inputs))
	for i := range slots {
		slots[i] = &inputs[i]
	}
	return slots
}

// Copy returns a new node like n, with the same children.
func Copy(n Node) Node {
	switch n := n.(type) {
	case *Scan:
		return new(*n)
	case *Values:
		return new(*n)
	case *Filter:
		return new(*n)
	case *Project:
		return new(*n)
	case *Join:
		return new(*n)
	case *Aggregate:
		return new(*n)
	case *Sort:
		return new(*n)
	case *Limit:
		return new(*n)
	case *Window:
		return new(*n)
	case *Unnest:
		return new(*n)
	case *With:
		return new(*n)
	case *Shared:
		return new(*n)
	case *Recursive:
		return new(*n)
	case *Write:
		return new(*n)
	case *Receive:
		return new(*n)
	case *Union:
		c := *n
		c.Inputs = slices.Clone(n.Inputs)
		return &c
	case *Custom:
		c := *n
		c.Inputs = slices.Clone(n.Inputs)
		return &c
	}
	panic(fmt.Sprintf("plan: unknown node %T", n))
}

// Walk calls visit on n and every node below it, parents first, including
// those in subqueries.
func Walk(n Node, visit func(Node)) {
	visit(n)
	EachExpr(n, func(e Expr) {
		WalkExpr(e, func(e Expr) {
			if sub, ok := e.(*Subquery); ok {
				Walk(sub.Input, visit)
			}
		})
	})
	for _, slot := range inputSlots(n) {
		Walk(*slot, visit)
	}
}

// EachExpr calls visit on the root of each expression of n itself.
func EachExpr(n Node, visit func(Expr)) {
	MapExprs(n, func(e Expr) Expr { visit(e); return e })
}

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
		if element = f(element); m.changed {
			if !copied {
				mapped, copied = slices.Clone(list), true
			}
			mapped[i] = element
		}
	}
	m.changed = m.changed || before
	return mapped
}

// MapExprs returns n with each of its own expressions replaced by f of it.
func MapExprs(n Node, f func(Expr) Expr) Node {
	m := exprMapper{f: f}
	switch n := n.(type) {
	case *Scan:
		if conds := m.list(n.Conds); m.changed {
			c := *n
			c.Conds = conds
			return &c
		}
	case *Values:
		if rows := mapSlice(&m, n.Rows, m.list); m.changed {
			return &Values{Info: n.Info, Cols: n.Cols, Rows: rows}
		}
	case *Filter:
		if conds := m.list(n.Conds); m.changed {
			return &Filter{Info: n.Info, Input: n.Input, Conds: conds}
		}
	case *Project:
		if items := mapSlice(&m, n.Items, func(it Item) Item { return Item{it.Column, m.one(it.Expr)} }); m.changed {
			return &Project{Info: n.Info, Input: n.Input, Items: items}
		}
	case *Join:
		if on, test, guard := m.list(n.On), m.one(n.Test), m.one(n.Guard); m.changed {
			c := *n
			c.On, c.Test, c.Guard = on, test, guard
			return &c
		}
	case *Limit:
		if count, offset := m.one(n.Count), m.one(n.Offset); m.changed {
			return &Limit{Info: n.Info, Input: n.Input, Count: count, Offset: offset}
		}
	}
	return n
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
