package nested

import (
	"math"
	"strings"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
	"github.com/dfd-sql/dfd/pgerror"
)

// Decode returns a member as a value of its type. JSON's null is NULL, and any
// member can be read as text, which is then what the operator ->> gives.
func Decode(t types.Type, doc jsonb.Value) (types.Value, error) {
	switch kind := doc.Kind(); {
	case kind == rawjson.Null:
		return types.Null, nil
	case t.Is(types.KindJSONB):
		return types.TextValue(string(doc)), nil
	case t.Is(types.KindText):
		text, err := doc.Text()
		return types.TextValue(text), err
	case t.IsArray() && kind == rawjson.Array:
		return decodeArray(t.Element(), doc)
	case t.IsArray() || !doc.IsScalar():
		return types.Null, Misfit(t, doc)
	case doc == jsonb.NegativeZero && t.Layout() == types.LayoutFloat64:
		return types.FloatValue(math.Copysign(0, -1)), nil
	case t.IsFixed() && decimals(doc.Scalar()) > int(t.Scale):
		return types.Null, pgerror.New(pgerror.DatatypeMismatch,
			"number %s has more decimals than its field's type", doc.Scalar())
	}
	return types.Parse(t, doc.Scalar(), settings)
}

// decimals counts those of a number, without the zeros at its end.
func decimals(number string) int {
	_, fraction, _ := strings.Cut(number, ".")
	return len(strings.TrimRight(fraction, "0"))
}

func decodeArray(element types.Type, doc jsonb.Value) (types.Value, error) {
	elements := make([]types.Value, 0, doc.Len())
	for member := range doc.Elements() {
		v, err := Decode(element, member)
		if err != nil {
			return types.Null, err
		}
		elements = append(elements, v)
	}
	return types.ArrayValue(elements)
}

// Holds reports whether a value that is not null is of the kind in which a type is written.
func Holds(t types.Type, doc jsonb.Value) bool {
	_, isList := t.ListElement()
	switch kind := doc.Kind(); {
	case isList:
		return kind == rawjson.Array
	case t.IsNested():
		return kind == rawjson.Object
	case t.Is(types.KindJSONB):
		return true
	case t.Is(types.KindBool):
		return kind == rawjson.Bool
	case isNumber(t):
		return kind == rawjson.Number || kind == rawjson.String && !isFinite(doc.Scalar())
	default:
		return kind == rawjson.String
	}
}

// Misfit returns the error for a value that is of the wrong kind for a type.
func Misfit(t types.Type, doc jsonb.Value) error {
	wanted := "a value of type " + t.String()
	if t.IsNested() {
		wanted = "a " + t.Form().String()
	}
	return pgerror.New(pgerror.InvalidTextRepresentation, "a JSON %s is not %s", doc.Kind(), wanted)
}

// CheckList fails for what is neither a list nor null. To take that for an empty list would lose rows.
func CheckList(doc jsonb.Value) error {
	if kind := doc.Kind(); kind != rawjson.Array && kind != rawjson.Null {
		return pgerror.New(pgerror.DatatypeMismatch, "a JSON %s is not a list", kind)
	}
	return nil
}

// CheckFields fails if an object has a key that is no field of a struct.
func CheckFields(t types.Type, doc jsonb.Value) error {
	known := 0
	for _, f := range t.Members() {
		if _, found := doc.Field(f.Name); found {
			known++
		}
	}
	if known == doc.Len() {
		return nil
	}
	for key := range doc.Members() {
		if FieldIndex(t, key.Scalar()) < 0 {
			return pgerror.New(pgerror.InvalidTextRepresentation, "its type has no field \"%s\"", key.Scalar()).
				WithHint("Only plain jsonb takes any value. If files have gained the field, use REFRESH TABLE.")
		}
	}
	return nil
}

// FieldOf returns a field of an object, which is null if the object lacks it.
func FieldOf(doc jsonb.Value, name string) jsonb.Value {
	if member, found := doc.Field(name); found {
		return member
	}
	return jsonb.Null
}
