package sort

import (
	"bytes"
	"math"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// bound is the keys of one row, against which whole batches are compared.
type bound struct {
	keys   []Key
	values []boundValue

	orders       []int8
	words        []uint64
	passes       []bool
	tied, picked []int32
	key          []byte
	column, flat vector.Vector
}

// boundValue is NULL, a word or a string.
type boundValue struct {
	null  bool
	word  uint64
	bytes []byte
}

func (b *bound) set(rows *vector.Batch, row int) {
	b.values = b.values[:0]
	for _, key := range b.keys {
		v, value := rows.Columns[key.Position], boundValue{}
		switch value.null = v.IsNull(row); {
		case value.null:
		case v.Type.Layout() == types.LayoutBytes:
			value.bytes = bytes.Clone(b.keyBytes(v, row))
		default:
			b.words = vector.Sized(b.words, 1)
			loadRoughWords(b.words, v, row)
			value.word = b.words[0]
		}
		b.values = append(b.values, value)
	}
}

// better returns the rows that may come before the bound. Each key is looked at
// only in the rows that tie on all those before it.
func (b *bound) better(batch *vector.Batch) []int32 {
	b.passes, b.tied = vector.Sized(b.passes, batch.Rows), vector.Sized(b.tied, batch.Rows)
	open := vector.AllRows(batch.Rows)
	for k := 0; k < len(b.keys) && len(open) > 0; k++ {
		v := batch.Columns[b.keys[k].Position]
		if len(open) < batch.Rows {
			b.column.Type = v.Type
			b.column.Gather(v, open)
			v = &b.column
		}
		passes, tied, n := b.passes, b.tied, 0
		for i, order := range b.compare(v.Flat(&b.flat), b.keys[k], &b.values[k]) {
			row := open[i]
			passes[row], tied[n] = order < 0, row
			n += vector.Bit(order == 0)
		}
		open = tied[:n]
	}
	b.picked = vector.Select(b.picked, b.passes, true)
	return b.picked
}

// compare says of each row whether it comes before value (-1), ties or comes after (1).
func (b *bound) compare(v *vector.Vector, key Key, value *boundValue) []int8 {
	b.orders = vector.Sized(b.orders, v.Len())
	nullOrder := int8(1 - 2*vector.Bit(key.NullsFirst))
	switch {
	case value.null:
		for i := range b.orders {
			b.orders[i] = -nullOrder
		}
		nullOrder = 0
	case v.Type.Layout() == types.LayoutBytes:
		b.compareStrings(v, 1-2*vector.Bit(key.Descending), value.bytes)
	default:
		b.words = vector.Sized(b.words, v.Len())
		loadRoughWords(b.words, v, 0)
		// The extreme words stand for all that lie beyond them, so a tie proves nothing there.
		rough := v.Type.Layout() == types.LayoutInt128 && (value.word == 0 || value.word == math.MaxUint64)
		flip, orders := key.flip(), b.orders[:len(b.words)]
		last := value.word ^ flip
		for i, word := range b.words {
			word ^= flip
			orders[i] = int8(vector.Bit(word > last) - vector.Bit(word < last) - vector.Bit(word == last)&vector.Bit(rough))
		}
	}
	for i, null := range v.Nulls {
		if null {
			b.orders[i] = nullOrder
		}
	}
	return b.orders
}

func (b *bound) compareStrings(v *vector.Vector, sign int, value []byte) {
	if !v.Type.NeedsKey() {
		last, buffers := vector.MakeView(value, 0, 0, len(value)), [][]byte{value}
		for i, views := 0, v.Views(); i < len(views); i++ {
			b.orders[i] = int8(sign * vector.CompareViews(&views[i], v.Buffers, &last, buffers))
		}
		return
	}
	for i := range b.orders {
		if !v.IsNull(i) {
			b.orders[i] = int8(sign * bytes.Compare(b.keyBytes(v, i), value))
		}
	}
}

func (b *bound) keyBytes(v *vector.Vector, row int) []byte {
	if !v.Type.NeedsKey() {
		return v.Bytes(row)
	}
	b.key = types.AppendKey(b.key[:0], v.Type, v.Value(row))
	return b.key
}
