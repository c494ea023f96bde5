// Package vectortest draws random columns for property tests, in every form
// that an operator can meet: with and without NULLs, flat and with a dictionary.
package vectortest

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Types has a type of each layout, and one whose equal values can differ in their bytes.
var Types = []types.Type{types.Bool, types.Int4, types.Int8, types.Fixed(30, 2), types.Float8, types.Text, types.Bpchar}

// Values returns n values of one of Types, with at most the given number of
// distinct ones. Some calls add NULLs, and some spread integers far apart.
func Values(r *rand.Rand, t types.Type, n, distinct int) []types.Value {
	nulls, spread := r.IntN(2) == 0, r.IntN(3) == 0
	values := make([]types.Value, n)
	for i := range values {
		if values[i] = value(r, t, int64(r.IntN(distinct)-2), spread); nulls && r.IntN(8) == 0 {
			values[i] = types.Null
		}
	}
	return values
}

func value(r *rand.Rand, t types.Type, n int64, spread bool) types.Value {
	switch t.Layout() {
	case types.LayoutBool:
		return types.BoolValue(n%2 == 0)
	case types.LayoutInt128:
		return types.Int128Value(types.Int128Of(n))
	case types.LayoutFloat64:
		if n == 1 {
			return types.FloatValue(math.NaN())
		}
		return types.FloatValue(math.Copysign(float64(n), float64(n)+r.Float64()-0.5))
	case types.LayoutBytes:
		s := strings.Repeat("long ", int(n&3)*2) + strconv.FormatInt(n, 10)
		if t.NeedsKey() {
			s += strings.Repeat(" ", r.IntN(2))
		}
		return types.TextValue(s)
	}
	if spread && n%2 == 0 {
		n *= 1 << (t.Layout().Size()*8 - 2) / 1024
	}
	if t.Layout() == types.LayoutInt32 {
		n = int64(int32(n))
	}
	return types.IntValue(n)
}

// Vector returns the values as a vector, at random with a dictionary.
func Vector(r *rand.Rand, t types.Type, values []types.Value) *vector.Vector {
	if t.Layout() != types.LayoutBytes || r.IntN(2) == 0 {
		return vector.Of(t, values...)
	}
	entries, codes := []types.Value{types.TextValue("an unused entry")}, map[types.Value]int32{}
	for _, v := range values {
		if codes[v] == 0 && !v.Null {
			codes[v], entries = int32(len(entries)), append(entries, v)
		}
	}
	coded := vector.New(t)
	coded.ResetCodes(len(values), vector.NewDictionary(vector.Of(t, entries...)))
	for i, v := range values {
		if coded.Codes()[i] = codes[v]; v.Null {
			coded.MakeNulls()[i] = true
		}
	}
	return coded
}

// Read returns copies of the values in v.
func Read(v *vector.Vector) []types.Value {
	values := make([]types.Value, v.Len())
	for i := range values {
		values[i] = v.Value(i).Clone()
	}
	return values
}

// Key returns a string that is the same exactly for equal values, NULLs being equal.
func Key(t types.Type, v types.Value) string {
	if v.Null {
		return "N"
	}
	return "V" + string(types.AppendKey(nil, t, v))
}
