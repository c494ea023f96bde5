package plan

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
)

// Inputs returns the children of n, not counting subqueries in its expressions.
func Inputs(n Node) []Node {
	d := partsOf(n, inputParts)
	defer d.release()
	inputs := make([]Node, len(d.inputSlots))
	for i, slot := range d.inputSlots {
		inputs[i] = *slot
	}
	return inputs
}

// Copy returns a new node like n, with the same children.
func Copy(n Node) Node {
	copied, d := copyWithParts(n, inputParts)
	d.release()
	return copied
}

// MapInputs returns n with each child replaced by f of it. It returns n itself if nothing changed.
func MapInputs(n Node, f func(Node) Node) Node {
	return mapParts(n, inputParts, func(d *description) []*Node { return d.inputSlots }, f)
}

// MapExprs returns n with each of its own expressions replaced by f of it. It returns
// n itself if nothing changed.
func MapExprs(n Node, f func(Expr) Expr) Node {
	return mapParts(n, exprParts, func(d *description) []*Expr { return d.exprSlots }, f)
}

// mapParts applies f to one kind of part, and copies n when the first of them changes.
func mapParts[T comparable](n Node, kind part, slotsOf func(*description) []*T, f func(T) T) Node {
	d := partsOf(n, kind)
	slots := slotsOf(d)
	for i := range slots {
		mapped := f(*slots[i])
		if mapped == *slots[i] {
			continue
		}
		if !d.unshare {
			d.release()
			n, d = copyWithParts(n, kind)
			slots = slotsOf(d)
		}
		*slots[i] = mapped
	}
	d.release()
	return n
}

// Walk calls visit on n and every node below it, parents first, including
// those in subqueries.
func Walk(n Node, visit func(Node)) {
	visit(n)
	d := partsOf(n, inputParts|exprParts)
	defer d.release()
	for _, slot := range d.exprSlots {
		WalkExpr(*slot, func(e Expr) {
			if sub, ok := e.(*Subquery); ok {
				Walk(sub.Input, visit)
			}
		})
	}
	for _, slot := range d.inputSlots {
		Walk(*slot, visit)
	}
}

// EachExpr calls visit on the root of each expression of n itself.
func EachExpr(n Node, visit func(Expr)) {
	d := partsOf(n, exprParts)
	defer d.release()
	for _, slot := range d.exprSlots {
		visit(*slot)
	}
}

// EachDefined calls visit on each column that n itself brings into being.
func EachDefined(n Node, visit func(Column)) {
	d := partsOf(n, definedParts)
	defer d.release()
	for _, slot := range d.columnSlots {
		visit(*slot)
	}
}

// Operands returns the columns that n itself reads, in expressions or directly.
func Operands(n Node) ColumnSet {
	d := partsOf(n, exprParts|usedParts)
	defer d.release()
	var set ColumnSet
	for _, slot := range d.exprSlots {
		EachRef(*slot, func(c Column) { set.Add(c.ID) })
	}
	for _, slot := range d.columnSlots {
		set.Add(slot.ID)
	}
	return set
}

// EachFunc calls visit on each function that n itself uses.
func EachFunc(n Node, visit func(*function.Func)) {
	d := partsOf(n, exprParts|funcParts)
	defer d.release()
	for _, slot := range d.exprSlots {
		WalkExpr(*slot, func(e Expr) {
			if call, ok := e.(*Call); ok {
				visit(call.Func)
			}
		})
	}
	for _, f := range d.funcs {
		visit(f)
	}
}

// Payloads returns the values in n whose types other packages define: a scan's [Source],
// for example, or a write's [Target].
func Payloads(n Node) []any {
	d := partsOf(n, payloadParts)
	defer d.release()
	return slices.Clone(d.payloads)
}
