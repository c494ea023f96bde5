package evolve

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// A column that is a float in one file and exact in another is read as a float,
// which holds nearly all such numbers. This file finds those that it does not.

// exceedsFloat reports whether a cast takes some bigint to a float that may round it.
func exceedsFloat(src *vector.Vector, to types.Type) bool {
	const most = 1 << 53
	return src.Type.Is(types.KindInt8) && to.Is(types.KindFloat8) &&
		slices.ContainsFunc(src.Int64s(), func(n int64) bool { return n > most || n < -most })
}

// holdsFloats reports whether a type is double precision, or an array of that.
func holdsFloats(t types.Type) bool {
	return t.Is(types.KindFloat8) || t.IsArray() && t.Element().Is(types.KindFloat8)
}

// checkFloat fails if a float, or an array of them, is another value than the text that it was read from.
func checkFloat(text []byte, t types.Type, float types.Value) error {
	const alwaysExact = 15 // digits
	if len(text) <= alwaysExact {
		return nil
	}
	exact := types.Numeric
	if t.IsArray() {
		exact = types.ArrayOf(exact)
	}
	var settings types.Settings
	// The text of any number is that of a numeric.
	was, _ := types.Parse(exact, string(text), &settings)
	is, _ := types.Parse(exact, types.Format(t, float, &settings), &settings)
	if types.Compare(exact, was, is) == 0 {
		return nil
	}
	return pgerror.New(pgerror.NumericValueOutOfRange,
		"%s would be rounded, since other files make the column %s; declare it as %s in CREATE EXTERNAL TABLE",
		text, types.FormatType(t), types.FormatType(exact))
}
