package parquet

import (
	"errors"
	"math"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/nested"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

var errShortColumn = errors.New("a nested column ends before its last row")

// lengthColumn counts the elements of a list that is inside no other, from the levels of one leaf.
// It can also tell just whether any such node is NULL.
type lengthColumn struct {
	chunk
	list *node
	// onlyExists asks for true in place of each length.
	onlyExists bool
	// The next slot starts a row, and has so many elements before it.
	slot, row, elements int64
	// firstElement is the number of elements before the rows that were read last.
	firstElement int64

	// The first of counts and of defined stands for the row before those that are being counted.
	counts  []int64
	defined []bool
	lengths vector.Vector
}

func (c *lengthColumn) open(s *source, l *leaf, m *chunkMeta, selected *selection) error {
	c.list, c.onlyExists = selected.target(), selected.path.Find(nested.Exists) >= 0
	c.slot, c.row, c.elements = 0, 0, 0
	c.keepLevels, c.skipValues = true, true
	return c.chunk.open(s, l, m)
}

func (c *lengthColumn) read(first int64, n int, rows []int32) (*vector.Vector, error) {
	for c.row < first {
		if err := c.count(int(min(first-c.row, vector.BatchSize))); err != nil {
			return nil, err
		}
	}
	c.firstElement = c.elements
	if err := c.count(n); err != nil {
		return nil, err
	}
	if rows == nil {
		rows = vector.AllRows(n)
	}
	if c.onlyExists {
		return c.exists(rows), nil
	}
	c.lengths.Type = types.Int4
	c.lengths.Reset(len(rows))
	lengths, nulls := c.lengths.Int32s(), c.lengths.MakeNulls()
	for i, row := range rows {
		if c.counts[row+1] > math.MaxInt32 {
			return nil, pgerror.New(pgerror.ProgramLimitExceeded, "a list has more than %d elements", math.MaxInt32)
		}
		lengths[i], nulls[i] = int32(c.counts[row+1]), !c.defined[row+1]
	}
	return &c.lengths, nil
}

func (c *lengthColumn) exists(rows []int32) *vector.Vector {
	c.lengths.Type = types.Bool
	c.lengths.Reset(len(rows))
	values, nulls := c.lengths.Bools(), c.lengths.MakeNulls()
	for i, row := range rows {
		values[i], nulls[i] = true, !c.defined[row+1]
	}
	return &c.lengths
}

// count measures the next n rows.
func (c *lengthColumn) count(n int) error {
	c.counts, c.defined = vector.Sized(c.counts, n+1), vector.Sized(c.defined, n+1)
	clear(c.counts)
	row := 0
	for c.slot < c.slots {
		if err := c.seek(c.slot); err != nil {
			return err
		}
		var used int
		at := c.slot - c.start
		row, used = c.countPage(as[uint32](c.definitions)[at:], as[uint32](c.repetitions)[at:], row)
		c.slot += int64(used)
		if c.slot < c.end {
			break
		}
	}
	if row < n {
		return errShortColumn
	}
	c.row += int64(n)
	for _, count := range c.counts {
		c.elements += count
	}
	return nil
}

// countPage goes on from a row up to the first slot of one too many. It returns where it stopped.
func (c *lengthColumn) countPage(definitions, repetitions []uint32, row int) (lastRow, used int) {
	counts, defined, level := c.counts, c.defined[:len(c.counts)], c.list.defined
	repetitions = repetitions[:len(definitions)]
	for i, definition := range definitions {
		repetition := repetitions[i]
		row += vector.Bit(repetition == 0)
		if uint(row) >= uint(len(counts)) {
			return row - 1, i
		}
		counts[row] += int64(vector.Bit(definition > level) & vector.Bit(repetition <= 1))
		defined[row] = definition >= level
	}
	return row, len(definitions)
}
