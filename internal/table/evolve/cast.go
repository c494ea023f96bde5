package evolve

import (
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/types/nested"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Readable reports whether a file's column can be read as a type.
func Readable(column format.Column, as types.Type) bool {
	if column.Untyped && (as.IsArray() || as.Is(types.KindJSONB)) {
		return true
	}
	return column.Guessed || column.Type.Is(types.KindUnknown) || Castable(column.Type, as)
}

// Alters reports whether a cast can round or cut a value without an error.
func Alters(from, to types.Type) bool {
	switch {
	case from.IsArray() && to.IsArray():
		return Alters(from.Element(), to.Element())
	case from.IsNested():
		return to == types.JSONB && isBareVariant(from) || altersMembers(from, to)
	case from.Category() == types.CategoryString:
		return to.Category() != types.CategoryString && !to.Is(types.KindBytea) && !to.Is(types.KindJSONB)
	case to.Is(types.KindDate):
		return isDay(from) && !from.Is(types.KindDate)
	case to.Is(types.KindFloat4):
		return from.Category() == types.CategoryNumeric && !from.Is(types.KindFloat4) && !from.Is(types.KindInt2)
	case to.Is(types.KindNumeric) && from.Category() == types.CategoryNumeric:
		_, scale, limited := types.NumericPrecision(to.Typmod())
		fixed, isFixed := types.AsFixed(from)
		if _, own, ok := types.NumericPrecision(from.Typmod()); ok && from.Is(types.KindNumeric) {
			return limited && own > scale
		}
		return limited && (!isFixed || int(fixed.Scale) > scale)
	}
	return false
}

// isBareVariant reports whether a struct has the fields of a VARIANT whose file does not say that it is
// one. As jsonb it would show its encoding, and not its value.
func isBareVariant(t types.Type) bool {
	holdsBytes := func(name string) bool {
		return slices.Contains(t.Members(), types.Field{Name: name, Type: types.Bytea})
	}
	return t.Form() == types.FormStruct && holdsBytes("metadata") && holdsBytes("value")
}

// altersMembers is Alters for the members that two nested types have in common.
func altersMembers(from, to types.Type) bool {
	if from == to || from.Form() != to.Form() {
		return false
	}
	for i, member := range from.Members() {
		if from.Form() == types.FormStruct {
			i = nested.FieldIndex(to, member.Name)
		}
		if i < 0 {
			continue
		}
		held, declared := member.Type.Element(), to.Members()[i].Type.Element()
		rounds := declared.Is(types.KindFloat8) && (held.Is(types.KindInt8) || held.Is(types.KindNumeric))
		if rounds || Alters(held, declared) {
			return true
		}
	}
	return false
}

// Castable reports whether some values of a file's type make sense in a table's.
func Castable(from, to types.Type) bool {
	isString := func(t types.Type) bool { return t.Category() == types.CategoryString }
	isJSON := func(t types.Type) bool { return t.Is(types.KindJSON) || t.Is(types.KindJSONB) }
	if from.IsArray() && to.IsArray() {
		return Castable(from.Element(), to.Element())
	}
	_, widens := Widen(from, to)
	return widens || isString(from) || isString(to) || isJSON(from) && isJSON(to) ||
		from.Kind == to.Kind || from.Is(types.KindBytea) && to.Is(types.KindUUID)
}

// relabels reports whether every value of from is, as it stands, the same value of to.
func relabels(from, to types.Type) bool {
	switch {
	case types.AreVersions(from, to):
		return types.Migrate(from, to) == nil
	case from.Is(types.KindNumeric) && to.Is(types.KindNumeric):
		precision, _, limited := types.NumericPrecision(to.Typmod())
		return from.Interchangeable(to) && (!limited || from.Mod == to.Mod || from.IsFixed() && int(from.Digits) <= precision)
	case to.Mod != 0 && to.Mod != from.Mod:
		return false
	case from.Category() == types.CategoryString && !from.NeedsKey():
		return to.Is(from.Kind) || to.Is(types.KindText) || to.Is(types.KindVarchar) || to.Is(types.KindBytea)
	}
	return from.Interchangeable(to) ||
		from.Is(types.KindInt2) && to.Is(types.KindInt4) ||
		from.Is(types.KindFloat4) && to.Is(types.KindFloat8) ||
		isDay(from) && isDay(to) && from.Layout() == to.Layout() // a time with no zone is taken as UTC
}

// Translate returns v in another type, if the cast between the two keeps
// values and their order. That lets statistics and bounds cross it.
func Translate(v types.Value, from, to types.Type) (types.Value, bool) {
	a, isExact := types.AsFixed(from)
	b, isExactToo := types.AsFixed(to)
	if v.Null || !isExact || !isExactToo {
		unmarked := from.Is(types.KindBytea) && to.Is(types.KindText)
		return v, v.Null || unmarked || relabels(from, to)
	}
	n := types.Int128Of(v.N)
	if from.Layout() == types.LayoutInt128 {
		n = v.Int128()
	}
	if to.Layout() == types.LayoutInt128 {
		return types.Int128Value(n), a.Scale == b.Scale
	}
	fits := n.IsInt64() && (to.Layout() == types.LayoutInt64 || v.N == int64(int32(v.N)))
	return types.IntValue(v.N), fits && a.Scale == b.Scale
}

// Caster converts one column's vectors.
type Caster struct {
	// Lossless makes it an error for a float to round an integer or a decimal.
	Lossless bool

	flat, out vector.Vector
	text      []byte
	// held has a value that is being reshaped, and made what becomes of it.
	held, made nested.Encoder
}

// Cast returns src, which it may relabel, in type to.
func (c *Caster) Cast(src *vector.Vector, to types.Type) (*vector.Vector, error) {
	if src.Type.Equal(to) {
		return src, nil
	}
	if relabels(src.Type, to) {
		if src.Type = to; src.Dict != nil {
			src.Dict.Values.Type = to
		}
		return src, nil
	}
	src = src.Flat(&c.flat)
	c.out.Type = to
	c.out.Reset(src.Len())
	c.out.Nulls = src.Nulls
	mayRound := c.Lossless && exceedsFloat(src, to)
	if !mayRound && castAll(&c.out, src) {
		return &c.out, nil
	}
	convert := types.Migrate(src.Type, to)
	if convert == nil {
		convert = func(v types.Value) (types.Value, error) { return c.castValue(v, src.Type, to) }
	}
	for i := range src.Len() {
		if src.IsNull(i) {
			continue
		}
		v, err := convert(src.Value(i))
		if err != nil {
			return nil, err
		}
		c.out.Set(i, v)
	}
	return &c.out, nil
}

// castAll does the common casts in a tight loop. It reports false for the
// others, and if any value needs a closer look.
func castAll(dst, src *vector.Vector) bool {
	from, to := src.Type, dst.Type
	switch {
	case from.IsInteger() && from.Layout() == types.LayoutInt32 && to.Is(types.KindInt8):
		out := dst.Int64s()
		for i, n := range src.Int32s() {
			out[i] = int64(n)
		}
		return true
	case from.IsInteger() && from.Layout() == types.LayoutInt32 && to.Is(types.KindInt2):
		out, excess := dst.Int32s(), int32(0)
		for i, n := range src.Int32s() {
			out[i] = n
			excess |= n ^ int32(int16(n))
		}
		return excess == 0
	case from.Is(types.KindInt8) && to.Is(types.KindFloat8):
		out := dst.Float64s()
		for i, n := range src.Int64s() {
			out[i] = float64(n)
		}
		return true
	case from.Layout() == types.LayoutInt128 && to.IsFixed() && to.Layout() == types.LayoutInt64 && from.Mod == to.Mod,
		from.Layout() == types.LayoutInt128 && from.IsFixed() && from.Scale == 0 && to.Is(types.KindInt8):
		out, excess := dst.Int64s(), int64(0)
		for i, n := range src.Int128s() {
			out[i] = int64(n.Lo)
			excess |= n.Hi ^ int64(n.Lo)>>63
		}
		return excess == 0
	case from.Is(types.KindBytea) && to.Is(types.KindText):
		dst.ShareBuffers(src)
		for i := range copy(dst.Views(), src.Views()) {
			if types.CheckText(types.BytesValue(src.Bytes(i)).S) != nil {
				return false
			}
		}
		return true
	}
	return false
}

func (c *Caster) castValue(v types.Value, from, to types.Type) (types.Value, error) {
	var settings types.Settings
	switch {
	case (from.IsInteger() || from.Is(types.KindNumeric)) && to.Is(types.KindNumeric):
		return types.NumericValue(to, types.DecimalOf(from, v))
	case from.Is(types.KindDate) && isDay(to) && datetime.IsFiniteDate(int32(v.N)):
		if ts, ok := datetime.Join(v.N, 0); ok {
			return types.IntValue(ts), nil
		}
	case from.IsArray() && to.Is(types.KindJSONB): // a list that holds nothing but NULLs
		return types.Parse(to, "["+strings.ToLower(strings.Trim(types.Format(from, v, &settings), "{}"))+"]", &settings)
	case from.Is(types.KindBytea) && to.Is(types.KindUUID):
		return types.ParseBinary(to, []byte(v.S))
	case from.Is(types.KindBytea):
		if err := types.CheckText(v.S); err != nil {
			return v, err
		}
		return types.Parse(to, v.S, &settings)
	}
	c.text = types.AppendText(c.text[:0], from, v, &settings)
	cast, err := types.Parse(to, types.BytesValue(c.text).S, &settings)
	if err == nil && c.Lossless && holdsFloats(to) {
		err = checkFloat(c.text, to, cast)
	}
	return cast, err
}
