package nested

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/types"
)

// Merge returns the jsonb type that has the values of two others. Fields are matched by
// name. A member whose types have nothing in common becomes plain jsonb.
func Merge(a, b types.Type) types.Type {
	if merged := mergeMembers(a, b); merged.IsNested() {
		return merged
	}
	return types.JSONB
}

func mergeMembers(a, b types.Type) types.Type {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	aElement, aIsList := a.ListElement()
	bElement, bIsList := b.ListElement()
	switch {
	case a == b, a.Is(types.KindUnknown):
		return b
	case aIsList && bIsList:
		return types.ListOf(mergeMembers(aElement, bElement))
	case a.Form() == types.FormStruct && b.Form() == types.FormStruct:
		return mergeStructs(a, b)
	case a.Form() == types.FormMap && b.Form() == types.FormMap:
		return mergeMaps(a.Members(), b.Members())
	}
	return mergeScalars(a, b)
}

func mergeStructs(a, b types.Type) types.Type {
	fields := slices.Clone(a.Members())
	positions := make(map[string]int, len(fields))
	for i, f := range fields {
		positions[f.Name] = i
	}
	for _, f := range b.Members() {
		if i, found := positions[f.Name]; found {
			fields[i].Type = mergeMembers(fields[i].Type, f.Type)
		} else {
			fields = append(fields, f)
		}
	}
	return types.StructOf(fields...)
}

func mergeMaps(a, b []types.Field) types.Type {
	key := mergeMembers(a[0].Type, b[0].Type)
	if key.Is(types.KindJSONB) {
		return key
	}
	return types.MapOf(key, mergeMembers(a[1].Type, b[1].Type))
}

// mergeScalars takes types in the order of their kinds, in which the wider comes later.
func mergeScalars(a, b types.Type) types.Type {
	switch {
	case a.IsInteger() && b.IsInteger():
		return b
	case isNumber(a) && b.Is(types.KindNumeric):
		return mergeNumerics(a, b)
	case (a.Is(types.KindInt8) || a.Is(types.KindNumeric)) && isNumber(b):
		return types.Numeric // A float would round some of their values.
	case isNumber(a) && isNumber(b):
		return types.Float8
	case a.Category() == types.CategoryString && b.Category() == types.CategoryString:
		return types.Text
	case isDay(a) && isDay(b):
		return b.WithTypmod(-1)
	}
	return types.JSONB
}

// mergeNumerics keeps a scale only if both have it, since each value keeps its own in JSON.
func mergeNumerics(a, b types.Type) types.Type {
	a, aFixed := types.AsFixed(a)
	b, bFixed := types.AsFixed(b)
	typmod, err := types.NumericTypmod(int(max(a.Digits, b.Digits)), int(a.Scale))
	if !aFixed || !bFixed || a.Scale != b.Scale || err != nil {
		return types.Numeric
	}
	return types.NumericFor(typmod)
}

func isDay(t types.Type) bool {
	return t.Is(types.KindDate) || t.Is(types.KindTimestamp) || t.Is(types.KindTimestampTZ)
}

// Settle returns t with text for itself or any member that no value has given a type.
func Settle(t types.Type) types.Type {
	if element, isList := t.ListElement(); isList {
		return types.ListOf(Settle(element))
	}
	members := slices.Clone(t.Members())
	for i := range members {
		members[i].Type = Settle(members[i].Type)
	}
	switch {
	case t.Form() == types.FormStruct:
		return types.StructOf(members...)
	case t.Form() == types.FormMap:
		return types.MapOf(members[0].Type, members[1].Type)
	case t.Is(types.KindUnknown):
		return types.Text
	}
	return t
}
