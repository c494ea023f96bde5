package parquet

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/nested"
)

// This file gives a column its SQL type, which for a nested one has the shape of its tree.

func (t *tree) sqlType() types.Type {
	if t.isArray() {
		return types.ArrayOf(t.leaves[0].sqlType)
	}
	own := t.typeOf(t.node)
	if own.IsArray() && !t.flat() {
		return types.JSONB // a list of groups that have no shape
	}
	return own
}

// typeOf returns a node's type. A group that no nested type describes is plain jsonb.
func (t *tree) typeOf(n *node) types.Type {
	switch {
	case n.shape == shapeLeaf && t.leaves[n.first].logical == logicalNull:
		return types.Unknown
	case n.shape == shapeLeaf:
		return t.leaves[n.first].sqlType
	case t.isOpaque(n):
		return types.JSONB
	case n.shape == shapeList:
		return types.ListOf(t.typeOf(n.children[0]))
	case n.shape == shapeMap:
		return types.MapOf(t.typeOf(n.members()[0]), t.typeOf(n.members()[1]))
	}
	fields := make([]types.Field, len(n.children))
	for i, child := range n.children {
		fields[i] = types.Field{Name: child.name, Type: t.typeOf(child)}
	}
	return types.StructOf(fields...)
}

// isOpaque reports whether n is a VARIANT, a struct with two fields of one name, or a
// map whose keys are no scalars.
func (t *tree) isOpaque(n *node) bool {
	if t.isVariant(n) {
		return true
	}
	if n.shape == shapeMap {
		key := n.members()[0]
		return key.shape != shapeLeaf || t.typeOf(key).Is(types.KindJSONB) || t.typeOf(key).Is(types.KindUnknown)
	}
	for i := 1; i < len(n.byKey); i++ {
		if n.byKey[i].name == n.byKey[i-1].name {
			return true
		}
	}
	return false
}

// members returns a struct's fields, a list's element, or a map's key and value.
func (n *node) members() []*node {
	if n.shape == shapeMap {
		return n.children[0].children
	}
	return n.children
}

// restore gives a node the type that this package's writer noted for it, as far as the two agree.
func (t *tree) restore(n *node, noted types.Type) {
	element, isList := noted.ListElement()
	switch {
	case n.shape == shapeLeaf && (t.flat() || !noted.IsArray()):
		t.leaves[n.first].restore(noted.Plain())
	case n.shape == shapeList && isList:
		t.restore(n.children[0], element.Dynamic())
	case n.shape == shapeMap && noted.Form() == types.FormMap:
		for i, member := range n.members() {
			t.restore(member, noted.Members()[i].Type)
		}
	case n.shape == shapeStruct && noted.Form() == types.FormStruct:
		for i, child := range n.children {
			if i >= len(noted.Members()) || noted.Members()[i].Name != child.name {
				i = nested.FieldIndex(noted, child.name)
			}
			if i >= 0 {
				t.restore(child, noted.Members()[i].Type)
			}
		}
	}
}

// appendScalars appends the statistics of the scalars of a node's type, given those of all the leaves.
func (t *tree) appendScalars(dst []format.Stats, n *node, leaves []format.Stats) []format.Stats {
	switch {
	case n.shape == shapeLeaf:
		return append(dst, leaves[n.first])
	case t.isOpaque(n):
		return append(dst, format.Stats{})
	}
	for _, member := range n.members() {
		dst = t.appendScalars(dst, member, leaves)
	}
	return dst
}

// memberIDs returns [format.Column.MemberIDs].
func (t *tree) memberIDs() []int32 {
	ids := t.appendIDs(nil, t.node)
	if !slices.ContainsFunc(ids, func(id int32) bool { return id != 0 }) {
		return nil
	}
	return ids
}

func (t *tree) appendIDs(dst []int32, n *node) []int32 {
	if n.shape == shapeLeaf || t.isOpaque(n) {
		return dst
	}
	for _, member := range n.members() {
		if n.shape == shapeStruct {
			dst = append(dst, member.id)
		}
		dst = t.appendIDs(dst, member)
	}
	return dst
}
