package parquet

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/format/parquet/internal/thrift"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/pgerror"
)

const maxNesting = 100

var errSchema = errors.New("its schema is malformed")

// tree is the schema of one top-level column.
type tree struct {
	*node
	id     int32
	leaves []*leaf
	// divisible is set in a footer's trees, if the column's type is nested.
	divisible bool
}

type shape uint8

const (
	shapeLeaf   shape = iota
	shapeStruct       // the children are the fields
	shapeList         // the child is the element
	shapeMap          // the child is a struct of a key and a value
)

// node is a value within a column, whichever of the format's layouts holds it.
type node struct {
	name     string
	id       int32 // of a struct's field
	shape    shape
	children []*node
	// byKey has a struct's fields in the order of jsonb's keys.
	byKey []*node
	// The leaves from first up to end hold the node's values.
	first, end int
	// defined is the least definition level at which the value is not NULL. A
	// list or a map has elements at greater levels.
	defined uint32
	// repeats is the repetition level that adds an element to a list or a map.
	repeats uint32
	// variant says that a struct is marked as a VARIANT, and variantLike that it has the fields of one.
	variant, variantLike bool
}

// field is an element with its descendants, as the file lists them.
type field struct {
	element
	fields []field
}

// parseTree reads the column whose elements data starts with, and returns their size.
func parseTree(data []byte) (*tree, int, error) {
	f, rest, err := parseField(data, 0)
	if err != nil {
		return nil, 0, err
	}
	t := &tree{id: f.id}
	t.node = t.member(&f, levels{})
	return t, len(data) - len(rest), nil
}

// parseLayout returns the column that a footer has described.
func parseLayout(described *format.Column) (*tree, error) {
	t, size, err := parseTree(described.Layout)
	if err != nil {
		return nil, err
	}
	if len(described.Layout) != size+len(t.leaves) {
		return nil, errSchema
	}
	for i, l := range t.leaves {
		l.take(hints(described.Layout[size+i]))
	}
	t.restore(t.node, cmp.Or(described.Whole, described.Type))
	return t, nil
}

func parseField(data []byte, depth int) (f field, rest []byte, err error) {
	if depth > maxNesting {
		return f, nil, pgerror.New(pgerror.ProgramLimitExceeded, "a column is nested more than %d deep", maxNesting)
	}
	r := thrift.NewReader(data)
	f.element, rest = readElement(&r), data[r.Offset():]
	f.name = strings.ReplaceAll(strings.ToValidUTF8(f.name, "\uFFFD"), "\x00", "\uFFFD")
	if r.Err() != nil || f.repetition < required || f.repetition > repeated || f.children <= 0 && !f.isValidLeaf() {
		return f, nil, errSchema
	}
	for range f.children {
		var child field
		if child, rest, err = parseField(rest, depth+1); err != nil {
			return f, nil, err
		}
		f.fields = append(f.fields, child)
	}
	return f, rest, nil
}

func (e *element) isValidLeaf() bool {
	if e.physical == physicalFixedBytes {
		return e.length > 0 && e.length <= maxPageSize
	}
	return e.physical >= physicalBoolean && e.physical <= physicalBytes
}

// levels counts the fields on a path that can be absent, and those that can repeat.
type levels struct{ definition, repetition uint32 }

// member returns the node for f, which lies below the given levels.
func (t *tree) member(f *field, above levels) *node {
	if f.repetition == repeated {
		return t.collection(f.name, shapeList, above, func(l levels) *node { return t.value(f, l) })
	}
	if f.repetition == optional {
		above.definition++
	}
	return t.value(f, above)
}

func (t *tree) collection(name string, s shape, at levels, element func(levels) *node) *node {
	child := element(levels{at.definition + 1, at.repetition + 1})
	return &node{
		name: name, shape: s, children: []*node{child}, first: child.first, end: child.end,
		defined: at.definition, repeats: at.repetition + 1,
	}
}

// value returns the node for f, whose own repetition is already counted in at.
func (t *tree) value(f *field, at levels) *node {
	if (f.logical == logicalList || f.logical == logicalMap) && len(f.fields) == 1 && f.fields[0].repetition == repeated {
		entry := &f.fields[0]
		switch n := len(entry.fields); {
		case f.logical == logicalMap && n == 2:
			return t.collection(f.name, shapeMap, at, func(l levels) *node { return t.group(entry, l) })
		case n == 1 && entry.fields[0].repetition != repeated && entry.name != "array" && entry.name != f.name+"_tuple":
			return t.collection(f.name, shapeList, at, func(l levels) *node { return t.member(&entry.fields[0], l) })
		default: // The older layouts repeat the element itself.
			return t.collection(f.name, shapeList, at, func(l levels) *node { return t.value(entry, l) })
		}
	}
	if len(f.fields) > 0 {
		return t.group(f, at)
	}
	t.leaves = append(t.leaves, newLeaf(f.element, at))
	return &node{name: f.name, first: len(t.leaves) - 1, end: len(t.leaves), defined: at.definition}
}

func (t *tree) group(f *field, at levels) *node {
	n := &node{name: f.name, shape: shapeStruct, first: len(t.leaves), defined: at.definition}
	n.variant, n.variantLike = f.logical == logicalVariant, f.looksLikeVariant()
	for i := range f.fields {
		child := t.member(&f.fields[i], at)
		child.id = f.fields[i].id
		n.children = append(n.children, child)
	}
	n.end, n.byKey = len(t.leaves), slices.Clone(n.children)
	slices.SortStableFunc(n.byKey, func(a, b *node) int { return jsonb.CompareKeys(a.name, b.name) })
	return n
}

func (t *tree) flat() bool { return t.shape == shapeLeaf }

func (t *tree) isArray() bool { return t.shape == shapeList && t.children[0].shape == shapeLeaf }
