package nested

import (
	"fmt"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
)

// Conform returns a jsonb value as a table of nested type t holds it: with every field,
// and each scalar fitted to its type. It fails if the value has another shape. Scalars
// are read in the given settings. The result lasts until the encoder is next used.
func (e *Encoder) Conform(t types.Type, doc jsonb.Value, s *types.Settings) (types.Value, error) {
	if doc.Kind() == rawjson.Null {
		return types.Null, nil
	}
	e.Reset()
	if err := e.conform(t, doc, s); err != nil {
		return types.Null, err
	}
	conformed, err := e.Finish()
	return types.TextValue(string(conformed)), err
}

// Fits reports whether a value that is not null can pass for one of nested type t as it is.
// It may lack fields, but [Encoder.Conform] must have none of its scalars to change.
func Fits(t types.Type, doc jsonb.Value) bool {
	conformed, err := new(Encoder).Conform(t, doc, settings)
	return err == nil && !conformed.Null && keeps(jsonb.Value(conformed.S), doc)
}

// keeps reports whether a conformed value has each scalar of the original, written alike.
func keeps(conformed, original jsonb.Value) bool {
	if original.IsScalar() || conformed.Kind() != original.Kind() {
		return conformed == original
	}
	if original.Kind() == rawjson.Object {
		for name, member := range original.Members() {
			if !keeps(FieldOf(conformed, name.Scalar()), member) {
				return false
			}
		}
		return true
	}
	for i := range original.Len() {
		element, _ := original.Index(i)
		if kept, found := conformed.Index(i); !found || !keeps(kept, element) {
			return false
		}
	}
	return true
}

func (e *Encoder) conform(t types.Type, doc jsonb.Value, s *types.Settings) error {
	element, isList := t.ListElement()
	switch {
	case doc.Kind() == rawjson.Null, t == types.JSONB, doc == jsonb.NegativeZero && t.Layout() == types.LayoutFloat64:
		e.Builder.Add(doc)
		return nil
	case !Holds(t, doc):
		return Misfit(t, doc)
	case isList:
		return e.conformList(element, doc, s)
	case t.Form() == types.FormStruct:
		return e.conformStruct(t, doc, s)
	case t.Form() == types.FormMap:
		return e.conformMap(t.Members()[0].Type, t.Members()[1].Type, doc, s)
	}
	v, err := types.Parse(t, doc.Scalar(), s)
	if err == nil {
		e.Add(t, v)
	}
	return err
}

func (e *Encoder) conformList(element types.Type, doc jsonb.Value, s *types.Settings) error {
	e.Open(rawjson.Array)
	for member := range doc.Elements() {
		if err := e.conform(element, member, s); err != nil {
			return err
		}
	}
	e.Close()
	return nil
}

func (e *Encoder) conformStruct(t types.Type, doc jsonb.Value, s *types.Settings) error {
	if err := CheckFields(t, doc); err != nil {
		return err
	}
	e.Open(rawjson.Object)
	for _, f := range t.Members() {
		e.AddString(f.Name)
		if err := e.conform(f.Type, FieldOf(doc, f.Name), s); err != nil {
			return fmt.Errorf("field \"%s\": %w", f.Name, err)
		}
	}
	e.Close()
	return nil
}

func (e *Encoder) conformMap(keyType, valueType types.Type, doc jsonb.Value, s *types.Settings) error {
	e.Open(rawjson.Object)
	for name, member := range doc.Members() {
		key, err := types.Parse(keyType, name.Scalar(), s)
		if err == nil {
			e.AddString(Key(keyType, key))
			err = e.conform(valueType, member, s)
		}
		if err != nil {
			return fmt.Errorf("key \"%s\": %w", name.Scalar(), err)
		}
	}
	e.Close()
	return nil
}
