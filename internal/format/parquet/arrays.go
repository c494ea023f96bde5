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
	for ; i < len(rows); c.row++ {
		end := start + 1
		for end < len(repetitions) && repetitions[end] != 0 {
			end++
		}
		if end >= len(repetitions) {
			break
		}
		if c.row == first+int64(rows[i]) {
			if definitions[start] < defined {
				c.out.MakeNulls()[i] = true
			} else if !c.setArray(i, k.batch, base+start, (end-start)*vector.Bit(definitions[start] > defined)) {
				break
			}
			i++
		}
		start = end
	}
	k.definitions, k.repetitions = definitions[start:], repetitions[start:]
	return i
}

// setArray makes row i the array of count elements from one on, and reports false if that is too large.
func (c *nestedColumn) setArray(i int, elements *vector.Vector, from, count int) bool {
	w := &c.arrays
	w.StartArray(types.Dim{Lower: 1, Length: count})
	for at := from; at < from+count && len(w.Bytes()) <= types.MaxValueSize; at++ {
		// A Value would cost more than the rest of the work.
		if elements.Dict != nil && !elements.IsNull(at) {
			w.AddString(elements.Dict.Values.String(int(elements.Codes()[at])))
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
