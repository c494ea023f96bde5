// Package typestest generates SQL types for property tests.
package typestest

import (
	"pgregory.net/rapid"

	"github.com/dfd-sql/dfd/internal/types"
)

// Any generates types of every sort, nested up to four deep. Their names and numbers
// come from small sets, so that two of them often differ in only one part.
func Any() *rapid.Generator[types.Type] {
	return rapid.Custom(func(t *rapid.T) types.Type { return draw(t, 4) })
}

var names = rapid.SampledFrom([]string{"", "a", "b", "ab", "é\""})

func draw(t *rapid.T, depth int) types.Type {
	sorts := []string{"built-in", "modified", "fixed", "enum"}
	if depth > 0 {
		sorts = append(sorts, "array", "record", "record", "defined", "domain")
	}
	switch rapid.SampledFrom(sorts).Draw(t, "sort") {
	case "modified":
		return types.Varchar.WithTypmod(rapid.Int32Range(5, 6).Draw(t, "typmod"))
	case "fixed":
		return types.Fixed(rapid.IntRange(18, 19).Draw(t, "digits"), rapid.IntRange(0, 1).Draw(t, "scale"))
	case "enum":
		enum := definition(t)
		enum.Labels = rapid.SliceOfNDistinct(names, 0, 3, rapid.ID).Draw(t, "labels")
		return types.EnumOf(enum)
	case "array":
		return types.ArrayOf(draw(t, depth-1))
	case "record":
		fields := make([]types.Field, rapid.IntRange(0, 3).Draw(t, "fields"))
		for i := range fields {
			fields[i] = types.Field{Name: names.Draw(t, "field"), Type: draw(t, depth-1)}
		}
		return types.RecordOf(fields...)
	case "domain":
		return draw(t, depth-1).InDomain(definition(t))
	case "defined":
		return draw(t, depth-1).Defined(definition(t))
	}
	return rapid.SampledFrom(types.All()).Draw(t, "built-in")
}

func definition(t *rapid.T) types.Definition {
	oid := rapid.Uint32Range(20000, 20001).Draw(t, "OID")
	return types.Definition{OID: oid, ArrayOID: oid + 100, Name: names.Draw(t, "name")}
}
