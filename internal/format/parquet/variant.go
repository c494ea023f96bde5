package parquet

import (
	"cmp"
	"slices"

	"github.com/dfd-sql/dfd/internal/format/parquet/internal/variant"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
)

// A VARIANT is a group of metadata and an encoded value. A writer may shred it: what
// has an expected type goes in a third field, typed_value, and the rest stays in value.
// Each field of a shredded object, and each element of an array, is such a pair again.

// looksLikeVariant reports whether a group has the fields of a VARIANT.
func (f *field) looksLikeVariant() bool { return f.hasBytes("metadata") && f.hasBytes("value") }

func (f *field) hasBytes(name string) bool {
	return slices.ContainsFunc(f.fields, func(child field) bool {
		return child.name == name && child.physical == physicalBytes && child.logical == 0
	})
}

func (t *tree) isVariant(n *node) bool {
	return n.variant || n.variantLike && t.leaves[n.first].hints&hintBareVariant != 0
}

// variantFields is the fields of a VARIANT, or of a part of one. Those that it lacks are nil.
type variantFields struct{ metadata, value, typed *node }

// variantFieldsOf reports false for a group that has any other.
func (t *tree) variantFieldsOf(n *node) (f variantFields, ok bool) {
	found := 0
	for _, child := range n.children {
		isBytes := child.shape == shapeLeaf && t.leaves[child.first].sqlType.Is(types.KindBytea)
		switch {
		case child.name == "metadata" && isBytes && f.metadata == nil:
			f.metadata = child
		case child.name == "value" && isBytes && f.value == nil:
			f.value = child
		case child.name == "typed_value" && child.shape != shapeMap && f.typed == nil:
			f.typed = child
		default:
			continue
		}
		found++
	}
	return f, n.shape == shapeStruct && found == len(n.children)
}

// appendVariant writes a VARIANT that is not NULL.
func (c *nestedColumn) appendVariant(n *node) {
	f, ok := c.tree.variantFieldsOf(n)
	if !ok || f.metadata == nil {
		c.refuseVariant(n)
		return
	}
	c.err = cmp.Or(c.err, c.variants.SetMetadata(c.lead(f.metadata).take().S))
	c.appendShredded(f)
}

// refuseVariant fails, but passes over n so that the lists around it end.
func (c *nestedColumn) refuseVariant(n *node) {
	c.err = cmp.Or(c.err, variant.ErrMalformed)
	for _, k := range c.below(n) {
		k.take()
	}
	c.json.Builder.Add(jsonb.Null)
}

func (c *nestedColumn) has(n *node) bool { return n != nil && c.lead(n).peek().definition >= n.defined }

// appendShredded writes the value that a pair holds, or null if it holds none.
func (c *nestedColumn) appendShredded(f variantFields) {
	encoded := types.Null
	if f.value != nil {
		encoded = c.lead(f.value).take()
	}
	var err error
	switch isTyped := f.typed != nil && !c.skipBelow(f.typed, f.typed.defined); {
	case !isTyped && encoded.Null:
		c.json.Builder.Add(jsonb.Null)
	case !isTyped:
		err = c.variants.Add(&c.json, encoded.S)
	case f.typed.shape == shapeStruct:
		c.json.Open(rawjson.Object)
		if !encoded.Null {
			err = c.variants.AddMembers(&c.json, encoded.S)
		}
		c.appendShreddedFields(f.typed)
		c.json.Close()
	case !encoded.Null:
		c.refuseVariant(f.typed) // only an object can be in both
	case f.typed.shape == shapeList:
		c.json.Open(rawjson.Array)
		for more := c.firstElement(f.typed); more; more = c.nextElement(f.typed) {
			c.appendPair(f.typed.children[0])
		}
		c.json.Close()
	default:
		c.appendJSON(f.typed)
	}
	c.err = cmp.Or(c.err, err)
}

func (c *nestedColumn) appendShreddedFields(object *node) {
	for _, member := range object.byKey {
		// A field that has neither of its pair is missing, which is not null.
		if f, ok := c.tree.variantFieldsOf(member); ok && !c.has(f.value) && !c.has(f.typed) {
			for _, k := range c.below(member) {
				k.take()
			}
			continue
		}
		c.json.AddString(member.name)
		c.appendPair(member)
	}
}

func (c *nestedColumn) appendPair(n *node) {
	if f, ok := c.tree.variantFieldsOf(n); ok && f.metadata == nil {
		c.appendShredded(f)
	} else {
		c.refuseVariant(n)
	}
}
