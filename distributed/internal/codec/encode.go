package codec

import (
	"encoding"
	"encoding/binary"
	"math"
	"reflect"
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// Encode returns the encoding of value.
func Encode[T any](c *Codec, value T) ([]byte, error) {
	e := encoder{Codec: c}
	e.uint(Version)
	e.value(reflect.ValueOf(&value).Elem(), 0)
	return e.out, e.err
}

type encoder struct {
	*Codec
	out  []byte
	seen []reflect.Type // those whose names have been written
	err  error
}

func (e *encoder) uint(n uint64) { e.out = binary.AppendUvarint(e.out, n) }

func (e *encoder) count(n int) { e.uint(uint64(n)) }

func (e *encoder) string(s string) {
	e.count(len(s))
	e.out = append(e.out, s...)
}

func (e *encoder) bool(b bool) {
	if b {
		e.uint(1)
	} else {
		e.uint(0)
	}
}

func (e *encoder) value(v reflect.Value, depth int) {
	switch kind := v.Kind(); {
	case e.err != nil:
	case depth > maxDepth:
		e.err = errTooDeep()
	case kind == reflect.Bool:
		e.bool(v.Bool())
	case v.CanInt():
		e.out = binary.AppendVarint(e.out, v.Int())
	case v.CanUint():
		e.uint(v.Uint())
	case v.CanFloat():
		e.uint(math.Float64bits(v.Float()))
	case kind == reflect.String:
		e.string(v.String())
	case kind == reflect.Struct:
		e.structure(v, depth+1)
	case kind == reflect.Array:
		e.elements(v, depth+1)
	case kind == reflect.Pointer, kind == reflect.Interface, kind == reflect.Slice, kind == reflect.Map:
		if e.bool(!v.IsNil()); !v.IsNil() {
			e.referent(v, depth+1)
		}
	default:
		e.err = pgerror.Internal("a value of type %s cannot be sent between nodes", v.Type())
	}
}

func (e *encoder) structure(v reflect.Value, depth int) {
	if t, ok := reflect.TypeAssert[types.Type](v); ok {
		v = reflect.ValueOf(t.Parts())
	}
	shape := e.shapeOf(v.Type())
	if shape.marshals {
		addressable := reflect.New(v.Type())
		addressable.Elem().Set(v)
		var data []byte
		data, e.err = addressable.Interface().(encoding.BinaryMarshaler).MarshalBinary()
		e.string(string(data))
		return
	}
	e.count(len(shape.fields))
	for _, i := range shape.fields {
		e.value(v.Field(i), depth)
	}
}

func (e *encoder) elements(v reflect.Value, depth int) {
	for i := range v.Len() {
		e.value(v.Index(i), depth)
	}
}

// referent writes what v refers to, which is not nil.
func (e *encoder) referent(v reflect.Value, depth int) {
	switch v.Kind() {
	case reflect.Pointer:
		if f, ok := reflect.TypeAssert[*function.Func](v); ok {
			e.string(f.Name)
			e.string(f.Signature())
			e.count(max(0, slices.Index(e.functions.Named(f.Name), f)))
		} else {
			e.value(v.Elem(), depth)
		}
	case reflect.Interface:
		e.typeName(v.Elem().Type())
		e.value(v.Elem(), depth)
	case reflect.Map:
		e.count(v.Len())
		for key, element := range v.Seq2() {
			e.value(key, depth)
			e.value(element, depth)
		}
	default:
		e.slice(v, depth)
	}
}

func (e *encoder) slice(v reflect.Value, depth int) {
	e.count(v.Len())
	switch v.Type() {
	case reflect.TypeFor[[]byte]():
		e.out = append(e.out, v.Bytes()...)
	case reflect.TypeFor[[]uint64](): // bitmaps, which are long and have large words
		e.out = slices.Grow(e.out, 8*v.Len())
		for _, word := range v.Interface().([]uint64) {
			e.out = binary.LittleEndian.AppendUint64(e.out, word)
		}
	default:
		e.elements(v, depth)
	}
}

// typeName writes the number of t among the types seen, and its name the first time.
func (e *encoder) typeName(t reflect.Type) {
	if i := slices.Index(e.seen, t); i >= 0 {
		e.count(i)
		return
	}
	if e.names[t] == "" {
		e.err = pgerror.Internal("the type %s is not registered for sending between nodes", nameOf(t))
	}
	e.count(len(e.seen))
	e.string(e.names[t])
	e.seen = append(e.seen, t)
}
