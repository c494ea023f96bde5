package rowwise

import (
	"strings"

	"github.com/dfd-sql/dfd/internal/types"
)

// These return the nested types, or plain jsonb for a shape that none of them can have.

// ListOf is [types.ListOf] for any element.
func ListOf(element types.Type) types.Type {
	if element == types.JSONB {
		return types.JSONB
	}
	return types.ListOf(orText(element))
}

// MapOf is [types.MapOf] for any key.
func MapOf(key, value types.Type) types.Type {
	if key.Is(types.KindJSONB) || key.IsArray() {
		return types.JSONB
	}
	return types.MapOf(orText(key), value)
}

// StructOf is [types.StructOf] for any fields.
func StructOf(fields []types.Field) types.Type {
	members, names := make([]types.Field, len(fields)), map[string]bool{}
	for i, f := range fields {
		members[i], names[f.Name] = types.Field{Name: f.Name, Type: f.Type}, true
	}
	if len(fields) == 0 || len(names) < len(fields) {
		return types.JSONB
	}
	return types.StructOf(members...)
}

// orText gives a type to what is always NULL.
func orText(t types.Type) types.Type {
	if t.Is(types.KindUnknown) {
		return types.Text
	}
	return t
}

// Element returns a value of type t in the form that an array holds.
func Element(t types.Type, v types.Value) types.Value {
	if !v.Null && t.IsFixed() {
		return types.DecimalValue(types.DecimalOf(t, v))
	}
	return v
}

// Name returns a name that SQL's text can hold.
func Name(name string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(name, "\uFFFD"), "\x00", "\uFFFD")
}
