package plan

import (
	"reflect"
	"slices"
	"sync"

	"github.com/dfd-sql/dfd/internal/function"
)

// part is a set of the kinds of thing that a node holds.
type part uint8

const (
	inputParts     part = 1 << iota // its children
	exprParts                       // the roots of its expressions
	usedParts                       // the columns that it reads directly, and not through an expression
	definedParts                    // the columns that it brings into being
	mentionedParts                  // the columns that it names without reading or defining them
	funcParts                       // the functions that it calls directly
	payloadParts                    // the values of other packages that travel with it

	columnParts = usedParts | definedParts | mentionedParts
)

// description holds the addresses of a node's parts, through which the generic functions
// of this package read a node, or fill in a copy of it.
//
// A node adds its parts to lists instead of passing them to a callback. A callback that
// went through the Node interface would move to the heap, on every visit of every rule.
type description struct {
	// wanted are the kinds of part to collect.
	wanted part
	// unshare says that the node is a fresh copy, which is about to be changed. It gets its
	// own copy of each list that holds a wanted part.
	unshare bool

	inputSlots  []*Node
	exprSlots   []*Expr
	columnSlots []*Column
	funcs       []*function.Func
	payloads    []any
}

var descriptions = sync.Pool{New: func() any { return new(description) }}

// partsOf returns the wanted parts of n, for reading. The caller releases them.
func partsOf(n Node, wanted part) *description {
	d := descriptions.Get().(*description)
	d.wanted, d.unshare = wanted, false
	n.describe(d)
	return d
}

// copyWithParts returns a copy of n and its wanted parts, which the caller may change
// without changing n. The caller releases them.
func copyWithParts(n Node, wanted part) (Node, *description) {
	original := reflect.ValueOf(n).Elem()
	fresh := reflect.New(original.Type())
	fresh.Elem().Set(original)
	copied := fresh.Interface().(Node)

	d := descriptions.Get().(*description)
	d.wanted, d.unshare = wanted, true
	copied.describe(d)
	return copied, d
}

// release ends the use of d. It clears the lists, so that the pool keeps no plan alive.
func (d *description) release() {
	empty(&d.inputSlots)
	empty(&d.exprSlots)
	empty(&d.columnSlots)
	empty(&d.funcs)
	empty(&d.payloads)
	descriptions.Put(d)
}

func empty[T any](list *[]T) {
	if len(*list) > 0 {
		clear(*list)
		*list = (*list)[:0]
	}
}

// elements returns a list of things that hold parts other than inputs, for a node to
// describe one by one. It is empty if nothing in it can be wanted.
func elements[T any](d *description, list *[]T) []T { return listOf(d, list, ^inputParts) }

func listOf[T any](d *description, list *[]T, holds part) []T {
	if d.wanted&holds == 0 {
		return nil
	}
	if d.unshare {
		*list = slices.Clone(*list)
	}
	return *list
}

// input names a child.
func (d *description) input(slot *Node) {
	if d.wanted&inputParts != 0 {
		d.inputSlots = append(d.inputSlots, slot)
	}
}

func (d *description) inputs(list *[]Node) {
	for i := range listOf(d, list, inputParts) {
		d.input(&(*list)[i])
	}
}

// expr names an expression, which may be nil.
func (d *description) expr(slot *Expr) {
	if d.wanted&exprParts != 0 && *slot != nil {
		d.exprSlots = append(d.exprSlots, slot)
	}
}

func (d *description) exprs(list *[]Expr) {
	for i := range listOf(d, list, exprParts) {
		d.expr(&(*list)[i])
	}
}

// use names a column that the node reads. As with every column, one whose ID is zero is absent.
func (d *description) use(slot *Column) { d.column(slot, usedParts) }

func (d *description) uses(list *[]Column) { d.columns(list, usedParts) }

// define names a column that is new in the node's output.
func (d *description) define(slot *Column) { d.column(slot, definedParts) }

func (d *description) defines(list *[]Column) { d.columns(list, definedParts) }

// mention names a column that only needs to follow a renaming.
func (d *description) mention(slot *Column) { d.column(slot, mentionedParts) }

func (d *description) mentions(list *[]Column) { d.columns(list, mentionedParts) }

func (d *description) column(slot *Column, role part) {
	if d.wanted&role != 0 && slot.ID != 0 {
		d.columnSlots = append(d.columnSlots, slot)
	}
}

func (d *description) columns(list *[]Column, role part) {
	for i := range listOf(d, list, role) {
		d.column(&(*list)[i], role)
	}
}

// calls names a function that the node calls outside its expressions.
func (d *description) calls(f *function.Func) {
	if d.wanted&funcParts != 0 {
		d.funcs = append(d.funcs, f)
	}
}

// carries names a value whose type another package defines, such as a [Source]. The node
// can go to a worker only if the codec knows that type.
func (d *description) carries(payload any) {
	if d.wanted&payloadParts != 0 {
		d.payloads = append(d.payloads, payload)
	}
}
