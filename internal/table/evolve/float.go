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

// checkFloat fails if a float is another number than the text that it was read from.
func checkFloat(text []byte, float types.Value) error {
	const alwaysExact = 15 // digits
	if len(text) <= alwaysExact {
		return nil
	}
	var settings types.Settings
	// The text of any number is that of a numeric.
	was, _ := types.Parse(types.Numeric, string(text), &settings)
	is, _ := types.Parse(types.Numeric, types.Format(types.Float8, float, &settings), &settings)
	if types.Compare(types.Numeric, was, is) == 0 {
		return nil
	}
	return pgerror.New(pgerror.NumericValueOutOfRange,
		"%s would be rounded, since other files make the column double precision; "+
			"declare it as numeric in CREATE EXTERNAL TABLE", text)
}
