package evolve

import (
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/nested"
)

// Widen returns a type that holds the values of both a and b, if there is one.
func Widen(a, b types.Type) (types.Type, bool) {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	both := func(c types.Category) bool { return a.Category() == c && b.Category() == c }
	switch {
	case a.Is(types.KindUnknown), a.Equal(b), a.IsInteger() && b.IsInteger():
		return b, true
	case a.Is(types.KindJSONB) && b.Is(types.KindJSONB):
		return nested.Merge(a, b), true
	case a.IsArray() && b.IsArray():
		element, ok := Widen(a.Element(), b.Element())
		return types.ArrayOf(element), ok
	case both(types.CategoryNumeric) && b.Is(types.KindNumeric):
		return widenNumerics(a, b), true
	case both(types.CategoryNumeric):
		return types.Float8, true
	case both(types.CategoryString):
		return types.Text, true
	case a.Category() == types.CategoryString && b.Is(types.KindBytea):
		return a, true // older writers leave strings unmarked
	case isDay(a) && isDay(b):
		return b.WithTypmod(-1), true
	}
	return a, false
}

func isDay(t types.Type) bool {
	return t.Is(types.KindDate) || t.Is(types.KindTimestamp) || t.Is(types.KindTimestampTZ)
}

func widenNumerics(a, b types.Type) types.Type {
	a, aFixed := types.AsFixed(a)
	b, bFixed := types.AsFixed(b)
	scale := int(max(a.Scale, b.Scale))
	typmod, err := types.NumericTypmod(int(max(a.Digits-a.Scale, b.Digits-b.Scale))+scale, scale)
	if !aFixed || !bFixed || err != nil {
		return types.Numeric
	}
	return types.NumericFor(typmod)
}
