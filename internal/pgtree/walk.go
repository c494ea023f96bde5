package pgtree

import (
	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// EachNode visits every node of a tree, parents first.
func EachNode(m protoreflect.Message, visit func(*pg.Node)) {
	EachMessage(m, func(part proto.Message) {
		if node, ok := part.(*pg.Node); ok {
			visit(node)
		}
	})
}

// EachMessage is like EachNode, but also visits the parts that no node wraps, such as the name of a type.
func EachMessage(m protoreflect.Message, visit func(proto.Message)) {
	visit(m.Interface())
	m.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.Message() == nil:
		case field.IsList():
			for i := range value.List().Len() {
				EachMessage(value.List().Get(i).Message(), visit)
			}
		default:
			EachMessage(value.Message(), visit)
		}
		return true
	})
}

// EachColumnName visits the last part of each column reference in an expression.
func EachColumnName(expr *pg.Node, visit func(*pg.ColumnRef, *pg.String)) {
	EachNode(expr.ProtoReflect(), func(node *pg.Node) {
		if ref := node.GetColumnRef(); ref != nil {
			if last := ref.Fields[len(ref.Fields)-1].GetString_(); last != nil {
				visit(ref, last)
			}
		}
	})
}
