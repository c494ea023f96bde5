// Package codec is the one encoding of plans and messages between nodes.
//
// It writes plain data by reflection: the exported fields of structs, slices,
// arrays, maps, pointers and basic types, and whatever marshals itself to
// binary. A value in an interface travels under the name of its type, which both
// ends must have registered. A function travels as its signature, and is looked up
// again on arrival. A SQL type travels as its parts. A scan's table, a custom node's
// operator and a statement's session stay behind.
//
// encoding/gob would do most of this, but it compiles a decoder for each of a
// plan's many types on every stream, keeps its registry in a global, and
// recurses without a bound.
package codec

import (
	"encoding"
	"reflect"
	"slices"
	"sync"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
)

// Version leads every encoding. It changes with the shape of any type that travels,
// which TestProtocol in package distributed checks.
const Version = 2

// maxDepth bounds the nesting of values, and so the stack.
const maxDepth = 1 << 16

// Codec encodes and decodes. It is safe for concurrent use.
type Codec struct {
	functions *function.Table
	names     map[reflect.Type]string
	types     map[string]reflect.Type
	structs   sync.Map // reflect.Type to *structShape
}

// New returns a codec for plans, and for the types of the given values.
func New(functions *function.Table, values ...any) *Codec {
	c := &Codec{functions: functions, names: map[reflect.Type]string{}, types: map[string]reflect.Type{}}
	register(c, plan.NodeTypes())
	register(c, plan.ExprTypes())
	register(c, values)
	return c
}

func register[T any](c *Codec, values []T) {
	for _, value := range values {
		t := reflect.TypeOf(value)
		c.names[t], c.types[nameOf(t)] = nameOf(t), t
	}
}

func nameOf(t reflect.Type) string {
	if t.Kind() == reflect.Pointer {
		return "*" + nameOf(t.Elem())
	}
	return t.PkgPath() + "." + t.Name()
}

// Knows reports whether the type of value is registered.
func (c *Codec) Knows(value any) bool { return c.names[reflect.TypeOf(value)] != "" }

// Travels reports whether another node could run n itself, given its inputs:
// all its parts can be encoded, and none needs the client's session.
func (c *Codec) Travels(n plan.Node) bool {
	travels := c.Knows(n) && !n.Traits().Local
	for _, payload := range plan.Payloads(n) {
		travels = travels && c.Knows(payload)
	}
	plan.EachFunc(n, func(f *function.Func) {
		travels = travels && !f.Local && slices.Contains(c.functions.Named(f.Name), f)
	})
	plan.EachExpr(n, func(root plan.Expr) {
		travels = travels && !plan.Contains(root, c.isLocalCast)
	})
	return travels
}

func (c *Codec) isLocalCast(e plan.Expr) bool {
	cast, ok := e.(*plan.Cast)
	if !ok {
		return false
	}
	found, ok := c.functions.Cast(cast.Arg.Type().Element(), cast.T.Element())
	return ok && found.Func.Local || cast.T.Element().IsObjectName()
}

// structShape is what the codec has worked out about a struct type.
type structShape struct {
	marshals bool
	fields   []int
}

func (c *Codec) shapeOf(t reflect.Type) *structShape {
	if shape, ok := c.structs.Load(t); ok {
		return shape.(*structShape)
	}
	shape := &structShape{
		marshals: reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.BinaryMarshaler]()) &&
			reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.BinaryUnmarshaler]()),
	}
	for i := range t.NumField() {
		if f := t.Field(i); f.IsExported() && !staysBehind(f.Type) {
			shape.fields = append(shape.fields, i)
		}
	}
	c.structs.Store(t, shape)
	return shape
}

func staysBehind(t reflect.Type) bool {
	return t == reflect.TypeFor[plan.Table]() || t == reflect.TypeFor[function.Session]() ||
		t == reflect.TypeFor[*function.Table]() || t == reflect.TypeFor[plan.Operator]()
}

func errTooDeep() error {
	return pgerror.New(pgerror.StatementTooComplex, "the plan is nested too deeply to send between nodes")
}
