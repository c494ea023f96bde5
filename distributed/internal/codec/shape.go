package codec

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

// Shapes describes, as text, each registered type and all that it holds. Two codecs whose
// shapes differ cannot read each other's messages.
func (c *Codec) Shapes() string {
	w := shapeWriter{Codec: c, definitions: map[string]string{}}
	for t := range c.names {
		w.spell(t)
	}
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(w.definitions)) {
		fmt.Fprintf(&text, "%s %s\n", name, w.definitions[name])
	}
	return text.String()
}

type shapeWriter struct {
	*Codec
	// definitions has the shape of each named type that has been met.
	definitions map[string]string
}

// spell returns how other shapes refer to t, and defines t if it has a name.
func (w shapeWriter) spell(t reflect.Type) string {
	if t.PkgPath() == "" {
		return w.define(t)
	}
	name := strings.TrimPrefix(nameOf(t), "github.com/dfd-sql/dfd/")
	if _, met := w.definitions[name]; !met {
		w.definitions[name] = "" // A type may hold itself.
		w.definitions[name] = w.define(t)
	}
	return name
}

func (w shapeWriter) define(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return "*" + w.spell(t.Elem())
	case reflect.Slice:
		return "[]" + w.spell(t.Elem())
	case reflect.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), w.spell(t.Elem()))
	case reflect.Map:
		return fmt.Sprintf("map[%s]%s", w.spell(t.Key()), w.spell(t.Elem()))
	case reflect.Struct:
		return w.defineStruct(t)
	}
	return t.Kind().String()
}

func (w shapeWriter) defineStruct(t reflect.Type) string {
	if t == reflect.TypeFor[function.Func]() {
		return "by its signature"
	}
	if t == reflect.TypeFor[types.Type]() {
		t = reflect.TypeFor[types.Parts]()
	}
	shape := w.shapeOf(t)
	if shape.marshals {
		return "by MarshalBinary"
	}
	var text strings.Builder
	for _, i := range shape.fields {
		fmt.Fprintf(&text, "\t%s %s\n", t.Field(i).Name, w.spell(t.Field(i).Type))
	}
	return "{\n" + text.String() + "}"
}
