package table

import (
	"context"
	"slices"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// narrow returns the fields, with each numeric in the form that suits the files.
// Arithmetic on money then runs in 64 bits, whatever precision was declared.
func narrow(ctx context.Context, def Definition) ([]Field, error) {
	var numerics []digitCount
	for i, f := range def.Fields {
		if f.Type.Is(types.KindNumeric) {
			numerics = append(numerics, newDigitCount(i, f.Type))
		}
	}
	if len(numerics) == 0 {
		return def.Fields, nil
	}
	matcher := NewMatcher(def.Fields, def.ByName)
	for file, err := range def.Manifest.Files(ctx, plan.Condition{}) {
		if err != nil {
			return nil, err
		}
		header := headerOf(file)
		b, err := matcher.bind(&header)
		if err != nil {
			return nil, err
		}
		for part := range partsOf(file) {
			for i := range numerics {
				numerics[i].add(&b, part)
			}
		}
	}
	fields := slices.Clone(def.Fields)
	for _, count := range numerics {
		fields[count.field].Type = count.narrowest()
	}
	return fields, nil
}

// digitCount is what the parts seen so far prove of a numeric field.
type digitCount struct {
	field    int
	declared types.Type
	// limited says that the declared type has a precision.
	limited      bool
	precision    int
	hasScale     bool
	scale, whole int
	// dynamic says that some part could hold a NaN, or a value of another scale.
	dynamic bool
	// unknown says that nothing is known of some part.
	unknown bool
}

func newDigitCount(field int, declared types.Type) digitCount {
	precision, scale, limited := types.NumericPrecision(declared.Typmod())
	return digitCount{
		field: field, declared: declared, limited: limited, precision: precision, hasScale: limited, scale: scale,
	}
}

func (c *digitCount) add(b *binding, part *format.Part) {
	held, known := heldNumeric(b, part, c.field)
	if !known {
		c.unknown = true
		return
	}
	if held.OnlyNulls || held.Type.Is(types.KindUnknown) {
		return
	}
	fixed, ok := types.AsFixed(held.Type)
	if !c.hasScale {
		c.scale, c.hasScale = int(fixed.Scale), true
	}
	if !ok || !c.limited && c.scale != int(fixed.Scale) {
		c.dynamic = true
		return
	}
	digits := int(fixed.Digits)
	if held.HasRange {
		digits = max(types.DecimalOf(held.Type, held.Min).Digits(), types.DecimalOf(held.Type, held.Max).Digits())
	}
	whole := digits - int(fixed.Scale)
	if int(fixed.Scale) > c.scale {
		whole++ // rounding can carry
	}
	c.whole = max(c.whole, whole)
}

// narrowest returns the fixed form with the fewest digits that are enough, or
// else the dynamic form.
func (c *digitCount) narrowest() types.Type {
	switch {
	case c.dynamic:
		return c.declared.Dynamic()
	case c.unknown:
		return c.declared
	case !c.hasScale || c.scale < 0:
		return c.declared.Dynamic()
	}
	digits := c.whole + c.scale
	if c.limited {
		digits = min(digits, c.precision)
	}
	return types.NumericOfDigits(max(digits, c.scale), c.scale).WithTypmod(c.declared.Typmod())
}

// heldNumeric returns the type in which a part holds a numeric field, with its statistics.
func heldNumeric(b *binding, part *format.Part, field int) (ColumnStats, bool) {
	o := b.origin(field)
	if o.kind != fromConstant {
		return b.columnStats(part, field, o)
	}
	t, value := types.Numeric, o.value
	if !value.Null {
		t, value = types.NarrowestNumeric(types.DecimalOf(t, value))
	}
	return ColumnStats{Type: t, Stats: format.StatsOf(t, value)}, true
}
