package parquet

import (
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// isPlainArray reports whether the selection is a whole column of lists, whose elements go into arrays as they are.
func (c *nestedColumn) isPlainArray() bool {
	if !c.as.IsArray() || !c.tree.isArray() || len(c.path) > 0 || c.elements != (levels{}) {
		return false
	}
	return !c.cursors[0].leaf.sqlType.IsFixed()
}

// readArrays reads rows of such a column from index i on, for as long as they end within
// the slots that the cursor has in hand. It returns the index of the first that it leaves.
func (c *nestedColumn) readArrays(first int64, rows []int32, i int) int {
	k, defined := c.cursors[0], c.tree.defined
	if !k.fill() {
		return i
	}
	definitions, repetitions := k.definitions, k.repetitions[:len(k.definitions)]
	base, start := k.batch.Len()-len(definitions), 0
	for _, next := range c.rowStarts(repetitions) {
		if i == len(rows) {
			break
		}
		end := int(next)
		if c.row == first+int64(rows[i]) {
			if definitions[start] < defined {
				c.out.MakeNulls()[i] = true
			} else if !c.setArray(i, k.batch, base+start, (end-start)*vector.Bit(definitions[start] > defined)) {
				break
			}
			i++
		}
		start = end
		c.row++
	}
	k.definitions, k.repetitions = definitions[start:], repetitions[start:]
	return i
}

// rowStarts lists the slots after the first that start a row. It has no branch that the lengths could mispredict.
func (c *nestedColumn) rowStarts(repetitions []uint32) []int32 {
	c.starts = vector.Sized(c.starts, len(repetitions))
	starts, n := c.starts, 0
	for at := 1; at < len(repetitions); at++ {
		starts[n] = int32(at)
		n += vector.Bit(repetitions[at] == 0)
	}
	return starts[:n]
}

// setArray makes row i the array of count elements from one on, and reports false if that is too large.
func (c *nestedColumn) setArray(i int, elements *vector.Vector, from, count int) bool {
	w := &c.arrays
	w.StartArray(types.Dim{Lower: 1, Length: count})
	var codes []int32
	var entries []vector.View
	if elements.Dict != nil {
		codes, entries = elements.Codes(), elements.Dict.Values.Views()
	}
	for at := from; at < from+count && len(w.Bytes()) <= types.MaxValueSize; at++ {
		// A Value would cost more than the rest of the work.
		if elements.Dict != nil && !elements.IsNull(at) {
			w.AddString(types.BytesValue(entries[codes[at]].Bytes(elements.Dict.Values.Buffers)).S)
		} else {
			w.Add(elements.Value(at))
		}
	}
	if len(w.Bytes()) > types.MaxValueSize {
		return false
	}
	c.out.SetBytes(i, w.Bytes())
	return true
}
