package files

import (
	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/types"
)

// narrow gives a numeric field the form that suits the files.
func (t *table) narrow(field int) {
	if declared := t.fields[field].Type; declared.Is(types.KindNumeric) {
		narrowed := narrowest(declared, t.pieces, field)
		t.fields[field].Type, t.source.Types[field] = narrowed, narrowed
	}
}

// narrowest returns the fixed form with the fewest digits that the pieces prove
// enough, or the dynamic form if one could hold a NaN or another scale.
func narrowest(declared types.Type, pieces []Piece, field int) types.Type {
	precision, scale, limited := types.NumericPrecision(declared.Typmod())
	hasScale, whole := limited, 0
	for _, p := range pieces {
		held, stats := p.held(field)
		if stats.OnlyNulls {
			continue
		}
		fixed, ok := types.AsFixed(held)
		if !hasScale {
			scale, hasScale = int(fixed.Scale), true
		}
		if !ok || !limited && scale != int(fixed.Scale) {
			return declared.Dynamic()
		}
		digits := int(fixed.Digits)
		if stats.HasRange {
			digits = max(types.DecimalOf(held, stats.Min).Digits(), types.DecimalOf(held, stats.Max).Digits())
		}
		if digits -= int(fixed.Scale); int(fixed.Scale) > scale {
			digits++ // rounding can carry
		}
		whole = max(whole, digits)
	}
	digits := whole + scale
	if limited {
		digits = min(digits, precision)
	}
	if !hasScale || scale < 0 {
		return declared.Dynamic()
	}
	return types.NumericOfDigits(max(digits, scale), scale).WithTypmod(declared.Typmod())
}

// held returns the type in which a piece holds a numeric field, and its statistics.
func (p *Piece) held(field int) (types.Type, format.Stats) {
	o := &p.File.Origins[field]
	if o.Kind == OriginColumn {
		t, stats := p.File.Columns[o.Column].Type, p.Part.Chunks[o.Column].Stats
		stats.OnlyNulls = stats.OnlyNulls || t.Is(types.KindUnknown)
		return t, stats
	}
	t, v := types.Numeric, o.Value
	if !v.Null {
		t, v = types.NarrowestNumeric(types.DecimalOf(t, v))
	}
	return t, format.StatsOf(t, v)
}
