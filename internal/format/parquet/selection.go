package parquet

import (
	"cmp"
	"slices"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/nested"
	"github.com/dfd-sql/dfd/pgerror"
)

// selection is the part of a column that a path leads to, and the leaves that it takes.
type selection struct {
	// path starts at nodes[0], and each step leads to the next node. A last step that
	// only tells something of a node has none.
	path  nested.Path
	nodes []*node
	// leaves are positions among the tree's, in ascending order.
	leaves []int
	// elements, if a list is being unnested, has the least definition level of its
	// elements, and the repetition level that starts one. The path is then from an element.
	elements levels
	kind     selectionKind
}

// selectionKind says what reads a selection.
type selectionKind uint8

const (
	selectsValues  selectionKind = iota // nestedColumn
	selectsLeaf                         // flatColumn: one leaf, which has a slot for each row or element
	selectsLengths                      // lengthColumn: of a list, or whether anything is there
)

// selectPath takes the metadata of all the leaves, since the smallest will do where only levels count.
func (t *tree) selectPath(path nested.Path, metas []chunkMeta) (selection, error) {
	s := selection{path: path, nodes: []*node{t.node}}
	n, throughStructs, last := t.node, true, nested.Field
	for i, step := range path {
		if last = step.Op; step.Op >= nested.Document {
			break
		}
		if n.shape == shapeMap {
			s.leaves = append(s.leaves, n.first)
		}
		parent := n
		if n = parent.child(step); n == nil {
			return s, pgerror.Internal("a Parquet column has no part %s", path)
		}
		s.nodes = append(s.nodes, n)
		if step.Op == nested.Each {
			s.path, s.nodes, s.elements = path[i+1:], []*node{n}, levels{parent.defined + 1, parent.repeats}
		} else {
			throughStructs = throughStructs && parent.shape == shapeStruct
		}
	}
	below := make([]int, n.end-n.first)
	for i := range below {
		below[i] = n.first + i
	}
	if last == nested.Exists || last == nested.Length {
		bySize := func(a, b int) int { return cmp.Compare(metas[a].pages.length, metas[b].pages.length) }
		below = []int{slices.MinFunc(below, bySize)}
	}
	s.leaves = append(s.leaves, below...)
	// Within a nested value, JSON's null is NULL.
	isScalar := n.shape == shapeLeaf && (len(path) == 0 || !t.leaves[n.first].sqlType.Is(types.KindJSONB))
	switch {
	case throughStructs && last < nested.Document && isScalar:
		s.kind = selectsLeaf
	case throughStructs && last > nested.Document && s.elements == levels{}:
		s.kind = selectsLengths
	}
	return s, nil
}

// child returns the node that a step leads to, or nil.
func (n *node) child(step nested.Step) *node {
	switch {
	case step.Op != nested.Field && n.shape == shapeList:
		return n.children[0]
	case step.Op == nested.Field && n.shape == shapeMap:
		return n.members()[1]
	case step.Op == nested.Field && n.shape == shapeStruct:
		if i := slices.IndexFunc(n.children, func(child *node) bool { return child.name == step.Name }); i >= 0 {
			return n.children[i]
		}
	}
	return nil
}

func (s *selection) target() *node { return s.nodes[len(s.nodes)-1] }
