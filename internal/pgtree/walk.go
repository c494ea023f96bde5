package pgtree

import (
	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// EachNode visits every node of a tree, parents first.
func EachNode(m protoreflect.Message, visit func(*pg.Node)) {
	if node, ok := m.Interface().(*pg.Node); ok {
		visit(node)
	}
	m.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.Message() == nil:
		case field.IsList():
			for i := range value.List().Len() {
				EachNode(value.List().Get(i).Message(), visit)
			}
		default:
			EachNode(value.Message(), visit)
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
