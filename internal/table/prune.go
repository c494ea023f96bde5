package table

import (
	"math"
	"slices"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/source"
)

// MayMatch reports whether a file might have a row for which a condition holds,
// as far as its partition values and its statistics or footer tell.
func (m *Matcher) MayMatch(file *DataFile, where plan.Condition) bool {
	if file.Inline != nil {
		return true
	}
	header := headerOf(file)
	b, err := m.bind(&header)
	if err != nil {
		return true // whoever reads the file reports it
	}
	if file.Footer == nil {
		return b.mayMatch(nil, &where)
	}
	for i := range file.Footer.Parts {
		if b.mayMatch(&file.Footer.Parts[i], &where) {
			return true
		}
	}
	return false
}

// ConditionOn returns a condition without its tests of fields beyond the first so many. Those
// are the parts of nested columns, which only the scan knows.
func ConditionOn(c plan.Condition, fields int) plan.Condition {
	if c.Field >= fields {
		return plan.Condition{}
	}
	c.Operands = slices.Clone(c.Operands)
	for i, operand := range c.Operands {
		c.Operands[i] = ConditionOn(operand, fields)
	}
	return c
}

// mayMatch reports whether a part might have a row for which a condition holds.
// The part is nil for a file that is not described.
func (b *binding) mayMatch(part *format.Part, c *plan.Condition) bool {
	switch c.Op {
	case "":
		return true
	case source.And, source.Or:
		decisive := c.Op == source.Or
		for i := range c.Operands {
			if b.mayMatch(part, &c.Operands[i]) == decisive {
				return decisive
			}
		}
		return !decisive
	}
	stats := b.stats(part, c.Field)
	switch {
	case c.Op == source.IsNull:
		return !stats.NoNulls
	case stats.OnlyNulls:
		return false
	case c.Op == source.IsNotNull || !stats.HasRange:
		return true
	}
	return rangeMayMatch(b.fields[c.Field].Type, stats, c)
}

func rangeMayMatch(t types.Type, stats format.Stats, c *plan.Condition) bool {
	least, most := stats.Min, stats.Max
	if stats.MaybeNaN {
		most = types.FloatValue(math.NaN())
	}
	switch value := c.Values[0]; c.Op {
	case source.Ne:
		return types.Compare(t, least, value) != 0 || types.Compare(t, most, value) != 0
	case source.Lt:
		return types.Compare(t, least, value) < 0
	case source.Le:
		return types.Compare(t, least, value) <= 0
	case source.Gt:
		return types.Compare(t, most, value) > 0
	case source.Ge:
		return types.Compare(t, most, value) >= 0
	}
	return slices.ContainsFunc(c.Values, func(value types.Value) bool {
		return types.Compare(t, least, value) <= 0 && types.Compare(t, most, value) >= 0
	})
}

// admits is mayMatch for the bounds that a scan has learnt as it runs.
func (b *binding) admits(part *format.Part, bounds []plan.Bound) bool {
	for i := range bounds {
		bound := &bounds[i]
		stats := b.stats(part, bound.Field)
		if !stats.Admits(b.fields[bound.Field].Type, bound) || !b.bucketsAdmit(bound) {
			return false
		}
	}
	return true
}
