package function

import "github.com/dfd-sql/dfd/internal/types"

// CastIsLossless reports whether a cast never fails, and keeps values in order
// and distinct. Comparisons, joins and groups can then be moved across it.
// A date counts as fitting a timestamp, though those past the year 294276 do not.
func CastIsLossless(from, to types.Type) bool {
	if from.IsArray() || to.IsArray() {
		return from.IsArray() && to.IsArray() && CastIsLossless(from.Element(), to.Element())
	}
	if from.IsInteger() || from.Kind == types.KindNumeric {
		return holdsExactNumber(from, to)
	}
	if from.Kind == types.KindDate && to.Kind == types.KindTimestamp {
		return true
	}
	if to.Mod != 0 && (to.Mod != from.Mod || to.Kind != from.Kind) {
		return false
	}
	switch from.Kind {
	case types.KindFloat4:
		return to.Kind == types.KindFloat4 || to.Kind == types.KindFloat8
	case types.KindText, types.KindVarchar, types.KindName:
		return to.Kind == from.Kind || to.Kind == types.KindText || to.Kind == types.KindVarchar
	}
	return from.Interchangeable(to)
}

// holdsExactNumber reports whether to has a value of its own for each of an
// integer or numeric type.
func holdsExactNumber(from, to types.Type) bool {
	fixed, bounded := types.AsFixed(from)
	switch {
	case to.IsInteger():
		return from.IsInteger() && from.Length() <= to.Length()
	case to.Kind == types.KindFloat4:
		return from.Kind == types.KindInt2 || bounded && fixed.Digits <= 6
	case to.Kind == types.KindFloat8:
		return bounded && fixed.Digits <= 15
	case to.Kind != types.KindNumeric:
		return false
	}
	digits, scale, constrained := types.NumericPrecision(to.Typmod())
	if to.IsFixed() {
		digits, scale = int(to.Digits), int(to.Scale)
	} else if !constrained || to.Mod == from.Mod {
		return true
	}
	return bounded && scale >= int(fixed.Scale) && digits-scale >= int(fixed.Digits-fixed.Scale)
}
