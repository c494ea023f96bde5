package parquet

import (
	"math"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// flatColumn reads a leaf in its SQL type.
//
// Arithmetic on a fixed numeric does not test for overflow, and takes the number of
// digits from the statistics. So each value is held against that number here.
type flatColumn struct {
	chunk
	converted vector.Vector
	// digits bounds the values of a fixed numeric, and is 0 if nothing relies on that.
	digits int
	// dictionaryFits says whether the chunk's dictionary lies in the range that its raw
	// values are held against, once dictionaryChecked is set.
	dictionaryChecked, dictionaryFits bool
}

// open takes the type that the column has in its table.
func (c *flatColumn) open(s *source, l *leaf, m *chunkMeta, stats *format.Stats, inTable types.Type) error {
	err := c.chunk.open(s, l, m)
	c.noNulls, c.dictionaryChecked = stats.NoNulls, false
	c.values.asBytes = inTable.Is(types.KindBytea)
	c.digits = reliedDigits(l.sqlType, stats, inTable)
	return err
}

// reliedDigits returns how many digits a table takes a column's values to have at most.
// It returns 0 if they go through a cast, which checks them.
func reliedDigits(own types.Type, stats *format.Stats, inTable types.Type) int {
	if !own.IsFixed() || !inTable.IsFixed() || own.Scale != inTable.Scale {
		return 0
	}
	promised := int(own.Digits)
	if stats.HasRange {
		least, most := types.DecimalOf(own, stats.Min), types.DecimalOf(own, stats.Max)
		promised = min(promised, max(least.Digits(), most.Digits()))
	}
	// A table with fewer digits than were promised has declared them, and casts too.
	return max(promised, int(inTable.Digits))
}

func (c *flatColumn) read(first int64, n int, rows []int32) (*vector.Vector, error) {
	l := c.leaf
	raw, err := c.chunk.read(first, n, rows)
	if err != nil {
		return nil, err
	}
	if c.digits > 0 && l.signed() && !c.rawFits(raw, rangeOfDigits(c.digits)) {
		return nil, c.errDigits()
	}
	if l.convert == nil || l.checks && c.rawFits(raw, l.validRange()) {
		raw.Type = l.sqlType
		return raw, nil
	}
	if err := l.toSQL(&c.converted, raw); err != nil {
		return nil, err
	}
	if c.digits > 0 && !l.signed() && !hasDigits(&c.converted, c.digits) {
		return nil, c.errDigits()
	}
	return &c.converted, nil
}

func (c *flatColumn) errDigits() error {
	return pgerror.New(pgerror.DataCorrupted, "a value has more digits than the file's statistics or its type allow").
		WithHint("Declare the column as text in CREATE EXTERNAL TABLE, which relies on neither.")
}

// rawFits reports whether integers that were just read lie in a range, which is the same for all of a chunk.
func (c *flatColumn) rawFits(raw *vector.Vector, r valueRange) bool {
	fits := func(data []byte) bool {
		if c.leaf.physical == physicalInt32 {
			return within(as[int32](data), r)
		}
		return within(as[int64](data), r)
	}
	if c.values.dictionaryLoaded && !c.dictionaryChecked {
		c.dictionaryChecked, c.dictionaryFits = true, fits(c.values.entries)
	}
	return c.dictionaryChecked && c.dictionaryFits && !c.values.hasPlain || fits(raw.Raw())
}

// valueRange is the integers from least to most, both included. It holds 0, which stands in for NULL.
type valueRange struct{ least, most int64 }

func rangeOfDigits(digits int) valueRange {
	if digits > types.MaxDigits64 {
		return valueRange{math.MinInt64, math.MaxInt64}
	}
	most := int64(decimal.Pow10(digits).Lo) - 1
	return valueRange{-most, most}
}

// within reports whether all values lie in a range.
func within[T int32 | int64](values []T, r valueRange) bool {
	// No value exceeds the union of their bits. That settles most columns, in a fraction of a cycle a value.
	var even, odd T
	rest := values
	for ; len(rest) >= 8; rest = rest[8:] {
		even |= rest[0] | rest[2] | rest[4] | rest[6]
		odd |= rest[1] | rest[3] | rest[5] | rest[7]
	}
	if union := even | odd; union < 0 || int64(union) > r.most {
		rest = values
	}
	width := uint64(r.most - r.least)
	for _, n := range rest {
		if uint64(int64(n)-r.least) > width {
			return false
		}
	}
	return true
}

// hasDigits reports whether no value of a fixed numeric has more than so many digits.
func hasDigits(v *vector.Vector, digits int) bool {
	if v.Type.Layout() == types.LayoutInt64 {
		return within(v.Int64s(), rangeOfDigits(digits))
	}
	above := decimal.Pow10(digits)
	below := above.Neg()
	for _, n := range v.Int128s() {
		if !n.Less(above) || !below.Less(n) {
			return false
		}
	}
	return true
}
