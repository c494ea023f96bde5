package avro

import (
	"github.com/dfd-sql/dfd/internal/format/internal/rowwise"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
	"github.com/dfd-sql/dfd/pgerror"
)

// value reads a column's value, which lasts until the decoder is next used.
func (d *decoder) value(column *node) types.Value {
	d.budget = 0
	switch n := d.branch(column); {
	case n.wire == wireNull:
		return types.Null
	case column.sqlType.Is(types.KindJSONB):
		d.encoder.Reset()
		d.encode(n)
		doc, err := d.encoder.Finish()
		return d.check(types.TextValue(string(doc)), err)
	case n.wire == wireArray:
		return d.array(n.fields[0].node)
	default:
		return d.scalar(n)
	}
}

func (d *decoder) array(element *node) types.Value {
	d.elements = d.elements[:0]
	for left := int64(0); d.nextItem(&left); {
		v := d.scalar(d.branch(element))
		d.fail(d.budget.Spend(v))
		d.elements = append(d.elements, rowwise.Element(element.sqlType, v))
	}
	return d.check(types.ArrayValue(d.elements))
}

// nextItem reports whether an array or a map has another item. They come in
// blocks, of whose items so many are left.
func (d *decoder) nextItem(left *int64) bool {
	if *left == 0 {
		*left = d.long()
	}
	if *left < 0 {
		*left = -*left
		d.long() // the block's size
	}
	d.fail(d.budget.Check(*left))
	*left--
	return *left >= 0 && d.err == nil
}

// enter goes a level down, if it may. A recursive record is as deep as its data says.
func (d *decoder) enter() bool {
	d.depth++
	d.fail(d.budget.Spend(types.Null))
	if d.depth > jsonb.MaxDepth {
		d.fail(pgerror.New(pgerror.ProgramLimitExceeded, "a value is nested more than %d deep", jsonb.MaxDepth))
	}
	return d.err == nil
}

func (d *decoder) leave() { d.depth-- }

// encode writes exactly one value to the encoder, even after an error.
func (d *decoder) encode(declared *node) {
	defer d.leave()
	if !d.enter() {
		declared = nullNode
	}
	switch n := d.branch(declared); n.wire {
	case wireRecord:
		d.encoder.Open(rawjson.Object)
		for _, f := range n.fields {
			d.encodeKey(f.name)
			d.encode(f.node)
		}
		d.encoder.Close()
	case wireMap:
		d.encoder.Open(rawjson.Object)
		for left := int64(0); d.nextItem(&left); {
			key := types.BytesValue(d.take(d.long())).S
			d.fail(types.CheckText(key))
			d.encodeKey(key)
			d.encode(n.fields[0].node)
		}
		d.encoder.Close()
	case wireArray:
		d.encoder.Open(rawjson.Array)
		for left := int64(0); d.nextItem(&left); {
			d.encode(n.fields[0].node)
		}
		d.encoder.Close()
	default:
		v := d.scalar(n)
		d.budget += rowwise.Budget(len(v.S))
		d.encoder.Add(n.sqlType, v)
	}
}

func (d *decoder) encodeKey(key string) {
	d.budget += rowwise.Budget(len(key))
	d.encoder.AddString(key)
}

// skip passes over a value. The caller resets the budget.
func (d *decoder) skip(n *node) {
	if n = d.branch(n); n.wire < wireArray {
		d.raw(n)
		return
	}
	defer d.leave()
	switch {
	case !d.enter():
	case n.wire == wireRecord:
		for _, f := range n.fields {
			d.fail(d.budget.Spend(types.Null))
			d.skip(f.node)
		}
	default:
		for left := int64(0); d.nextItem(&left); {
			if n.wire == wireMap {
				d.take(d.long())
			}
			d.fail(d.budget.Spend(types.Null))
			d.skip(n.fields[0].node)
		}
	}
}
