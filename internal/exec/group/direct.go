package group

import (
	"math"

	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// directCache sits in front of the hash table while the keys are dictionary
// codes or integers in a narrow range. The keys of a row are then the digits of
// one small number, which indexes an array of groups. Only the first row with
// each number is hashed.
type directCache struct {
	digits []digit
	// groups holds one more than the group, or zero if it is not known.
	groups []int32
	// rest is the number of batches to wait before trying again.
	rest int
	seen int

	wanted         []digit
	numbers, found []int32
	missed         []int32
	missedKeys     *vector.Batch
}

// digit is the values that one key may take: size of them from least, and then NULL.
type digit struct {
	dictionary  uint64
	least, size int64
}

const (
	maxDirectSize = 1 << 19
	// The array may be this many times the rows seen, so that clearing it stays cheap.
	maxDirectSizePerRow = 64
	batchesToRest       = 16
)

func (c *directCache) forget() { c.digits = c.digits[:0] }

// assignDirectly is Assign, but returns nil if the keys do not suit.
func (t *Table) assignDirectly(keys *vector.Batch) ([]int32, error) {
	c := &t.direct
	c.seen += keys.Rows
	if c.rest > 0 {
		c.rest--
		return nil, nil
	}
	if ok, err := c.cover(t.account, keys); !ok {
		c.rest = batchesToRest
		return nil, err
	}
	c.number(keys)
	if !c.lookUp() {
		return c.found, nil
	}
	if c.missedKeys == nil {
		c.missedKeys = keys.Like()
	}
	c.missedKeys.Gather(keys, c.missed)
	groups, err := t.assignByHash(c.missedKeys)
	if err != nil {
		return nil, err
	}
	for i, row := range c.missed {
		c.groups[c.numbers[row]] = groups[i] + 1
	}
	c.lookUp()
	return c.found, nil
}

// lookUp fills found, and reports whether some numbers have no group yet. It
// lists one row for each of those in missed.
func (c *directCache) lookUp() bool {
	c.found = vector.Sized(c.found, len(c.numbers))
	found, groups, signs := c.found[:len(c.numbers)], c.groups, int32(0)
	for i, number := range c.numbers {
		found[i] = groups[number] - 1
		signs |= found[i]
	}
	if signs >= 0 {
		return false
	}
	missed, n := vector.Sized(c.missed, len(c.numbers)), 0
	for i, number := range c.numbers {
		unknown := vector.Bit(groups[number] == 0)
		groups[number] -= int32(unknown)
		missed[n] = int32(i)
		n += unknown
	}
	c.missed = missed[:n]
	return true
}

// cover makes the digits wide enough for keys, and reports whether it could.
func (c *directCache) cover(account *memory.Account, keys *vector.Batch) (_ bool, err error) {
	c.wanted = c.wanted[:0]
	covered := len(c.digits) > 0
	for i, key := range keys.Columns {
		d, ok := digitOf(key)
		if !ok {
			return false, nil
		}
		c.wanted = append(c.wanted, d)
		covered = covered && c.digits[i].contains(d)
	}
	if covered {
		return true, nil
	}
	limit := int64(min(maxDirectSize, c.seen*maxDirectSizePerRow))
	for i := range c.digits {
		c.digits[i] = c.digits[i].widened(c.wanted[i])
	}
	if len(c.digits) == 0 || arraySize(c.digits) > limit {
		c.digits = append(c.digits[:0], c.wanted...)
	}
	size := arraySize(c.digits)
	if size > limit {
		c.forget()
		return false, nil
	}
	c.groups, err = memory.ExtendZeroed(account, c.groups[:0], int(size))
	return err == nil, err
}

func arraySize(digits []digit) int64 {
	size := int64(1)
	for _, d := range digits {
		size = min(size*(d.size+1), maxDirectSize+1)
	}
	return size
}

func (d digit) contains(other digit) bool {
	return d.dictionary == other.dictionary && other.size <= d.size &&
		other.least >= d.least && uint64(other.least-d.least) <= uint64(d.size-other.size)
}

// widened returns a digit that holds other, and d too if they are close, with
// room to spare for keys that keep rising.
func (d digit) widened(other digit) digit {
	if d.contains(other) {
		return d
	}
	least := min(d.least, other.least)
	span := uint64(max(d.least+d.size, other.least+other.size) - least)
	if other.dictionary != 0 || d.dictionary != 0 || span > maxDirectSize {
		return other
	}
	slack := int64(span / 8)
	return digit{least: least - slack, size: int64(span) + 4*slack}
}

func digitOf(key *vector.Vector) (digit, bool) {
	switch layout := key.Type.Layout(); {
	case key.Dict != nil:
		return digit{dictionary: key.Dict.ID, size: int64(key.Dict.Values.Len())}, true
	case layout == types.LayoutBool:
		return digit{size: 2}, true
	case layout == types.LayoutInt32:
		return integerDigit(key.Int32s(), key.Nulls)
	case layout == types.LayoutInt64:
		return integerDigit(key.Int64s(), key.Nulls)
	}
	return digit{}, false
}

func integerDigit[T int32 | int64](values []T, nulls []bool) (digit, bool) {
	least, most := int64(math.MaxInt64), int64(math.MinInt64)
	for i, v := range values {
		if nulls == nil || !nulls[i] {
			least, most = min(least, int64(v)), max(most, int64(v))
		}
	}
	if least > most {
		return digit{size: 1}, true
	}
	// Keeping clear of the ends of the integers spares the other sums a check.
	const far = 1 << 62
	return digit{least: least, size: most - least + 1}, least > -far && most < far && most-least < maxDirectSize
}

// number computes the number of each row.
func (c *directCache) number(keys *vector.Batch) {
	c.numbers = vector.Sized(c.numbers, keys.Rows)
	clear(c.numbers)
	for i, key := range keys.Columns {
		switch d, layout := c.digits[i], key.Type.Layout(); {
		case key.Dict != nil || layout == types.LayoutInt32:
			appendDigit(c.numbers, key.Int32s(), key.Nulls, d)
		case layout == types.LayoutInt64:
			appendDigit(c.numbers, key.Int64s(), key.Nulls, d)
		default:
			appendDigit(c.numbers, key.Raw(), key.Nulls, d)
		}
	}
}

func appendDigit[T byte | int32 | int64](numbers []int32, values []T, nulls []bool, d digit) {
	base, least := int32(d.size+1), int32(d.least)
	values = values[:len(numbers)]
	if nulls == nil {
		for i, v := range values {
			numbers[i] = numbers[i]*base + int32(v) - least
		}
		return
	}
	for i, v := range values {
		value := int32(v) - least
		if nulls[i] {
			value = base - 1
		}
		numbers[i] = numbers[i]*base + value
	}
}
