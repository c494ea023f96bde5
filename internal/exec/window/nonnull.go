package window

import (
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/vector"
)

// nonNullRows numbers the rows of a segment in which a column is not NULL. IGNORE
// NULLS counts in those numbers, so it passes over any run of NULLs in one step.
type nonNullRows struct {
	values *vector.Vector
	// rows lists them, and before counts those that precede each row and the end.
	rows, before []int32
}

// nonNullRowsOf returns a numbering of values that each load renews.
func (s *segment) nonNullRowsOf(values *vector.Vector) *nonNullRows {
	n := &nonNullRows{values: values}
	s.nonNulls = append(s.nonNulls, n)
	return n
}

func (n *nonNullRows) load(account *memory.Account) (err error) {
	total := n.values.Len()
	if n.rows, err = memory.Extend(account, n.rows[:0], total); err != nil {
		return err
	}
	if n.before, err = memory.Extend(account, n.before[:0], total+1); err != nil {
		return err
	}
	count := 0
	err = account.InSteps(total, func(from, to int) {
		for row := from; row < to; row++ {
			n.rows[count], n.before[row] = int32(row), int32(count)
			count += vector.Bit(!n.values.IsNull(row))
		}
	})
	n.rows, n.before[total] = n.rows[:count], int32(count)
	return err
}

// row returns the row that has a number, or -1.
func (n *nonNullRows) row(number int64) int32 {
	if number < 0 || number >= int64(len(n.rows)) {
		return -1
	}
	return n.rows[number]
}

// within returns the numbers of those among some rows.
func (n *nonNullRows) within(rows span) span {
	if rows.len() == 0 {
		return span{}
	}
	return span{n.before[rows.from], n.before[rows.to]}
}

// step returns the row that lies a distance after another, or -1. At no
// distance lies the row itself, even if it is NULL.
func (n *nonNullRows) step(row int32, distance int64) int64 {
	switch {
	case distance < 0:
		row = n.row(int64(n.before[row]) + distance)
	case distance > 0:
		row = n.row(int64(n.before[row+1]) + distance - 1)
	}
	return int64(row)
}

func (n *nonNullRows) free(account *memory.Account) {
	memory.Free(account, n.rows)
	memory.Free(account, n.before)
}
