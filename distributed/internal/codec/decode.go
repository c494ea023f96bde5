package codec

import (
	"bytes"
	"encoding"
	"encoding/binary"
	"math"
	"reflect"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// Decode returns the value that data encodes. It shares no memory with data.
func Decode[T any](c *Codec, data []byte) (value T, err error) {
	d := decoder{Codec: c, in: data}
	if version := d.uint(); d.err == nil && version != Version {
		return value, pgerror.New(pgerror.ProtocolViolation,
			"a peer sent a message of protocol version %d, and this node speaks version %d", version, Version)
	}
	d.value(reflect.ValueOf(&value).Elem(), 0)
	d.expect(len(d.in) == 0)
	return value, d.err
}

// decoder reads zeros after its first error.
type decoder struct {
	*Codec
	in   []byte
	seen []reflect.Type
	err  error
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.in, d.err = nil, err
	}
}

// expect fails unless ok, and reports whether all is well.
func (d *decoder) expect(ok bool) bool {
	if !ok && d.err == nil {
		d.fail(pgerror.New(pgerror.ProtocolViolation, "a peer sent a malformed message"))
	}
	return d.err == nil
}

func (d *decoder) uint() uint64 {
	n, size := binary.Uvarint(d.in)
	if !d.expect(size > 0) {
		return 0
	}
	d.in = d.in[size:]
	return n
}

// length reads the number of things that follow, of at least size bytes each.
func (d *decoder) length(size int) int {
	if n := d.uint(); d.expect(n <= uint64(len(d.in)/size)) {
		return int(n)
	}
	return 0
}

// bytes reads a length, and so many things of the given size.
func (d *decoder) bytes(size int) []byte {
	n := d.length(size) * size
	data := d.in[:n]
	d.in = d.in[n:]
	return data
}

func (d *decoder) value(v reflect.Value, depth int) {
	switch kind := v.Kind(); {
	case d.err != nil:
	case depth > maxDepth:
		d.fail(errTooDeep())
	case kind == reflect.Bool:
		v.SetBool(d.uint() != 0)
	case v.CanInt():
		zigzag := d.uint()
		v.SetInt(int64(zigzag>>1) ^ -int64(zigzag&1))
	case v.CanUint():
		v.SetUint(d.uint())
	case v.CanFloat():
		v.SetFloat(math.Float64frombits(d.uint()))
	case kind == reflect.String:
		v.SetString(string(d.bytes(1)))
	case v.Type() == reflect.TypeFor[types.Type]():
		d.sqlType(v, depth+1)
	case kind == reflect.Struct:
		d.structure(v, depth+1)
	case kind == reflect.Array:
		for i := range v.Len() {
			d.value(v.Index(i), depth+1)
		}
	case d.uint() == 0: // nil
	case kind == reflect.Pointer:
		d.pointer(v, depth+1)
	case kind == reflect.Interface:
		if t := d.typeName(); d.expect(t != nil && t.Implements(v.Type())) {
			v.Set(d.fresh(t, depth+1))
		}
	case kind == reflect.Map:
		d.entries(v, depth+1)
	case d.expect(kind == reflect.Slice):
		d.slice(v, depth+1)
	}
}

func (d *decoder) fresh(t reflect.Type, depth int) reflect.Value {
	v := reflect.New(t).Elem()
	d.value(v, depth)
	return v
}

func (d *decoder) structure(v reflect.Value, depth int) {
	shape := d.shapeOf(v.Type())
	if shape.marshals {
		if err := v.Addr().Interface().(encoding.BinaryUnmarshaler).UnmarshalBinary(d.bytes(1)); err != nil {
			d.fail(err)
		}
		return
	}
	d.expect(d.uint() == uint64(len(shape.fields)))
	for _, i := range shape.fields {
		d.value(v.Field(i), depth)
	}
}

func (d *decoder) sqlType(v reflect.Value, depth int) {
	var parts types.Parts
	d.structure(reflect.ValueOf(&parts).Elem(), depth)
	t, err := parts.Type()
	if d.expect(err == nil) {
		v.Set(reflect.ValueOf(t))
	}
}

func (d *decoder) pointer(v reflect.Value, depth int) {
	if v.Type() == reflect.TypeFor[*function.Func]() {
		v.Set(reflect.ValueOf(d.function()))
		return
	}
	v.Set(d.fresh(v.Type().Elem(), depth).Addr())
}

// function finds an overload by its signature, looking first where the sender had it.
func (d *decoder) function() *function.Func {
	overloads, signature, hint := d.functions.Named(string(d.bytes(1))), string(d.bytes(1)), d.uint()
	for i := range uint64(len(overloads)) {
		if f := overloads[(hint+i)%uint64(len(overloads))]; f.Signature() == signature {
			return f
		}
	}
	d.fail(pgerror.New(pgerror.ObjectNotInPrerequisiteState, "the function %s is not registered", signature))
	return nil
}

func (d *decoder) entries(v reflect.Value, depth int) {
	v.Set(reflect.MakeMap(v.Type()))
	for n := d.length(2); n > 0 && d.err == nil; n-- {
		if key := d.fresh(v.Type().Key(), depth); d.expect(key.Comparable()) {
			v.SetMapIndex(key, d.fresh(v.Type().Elem(), depth))
		}
	}
}

func (d *decoder) slice(v reflect.Value, depth int) {
	switch v.Type() {
	case reflect.TypeFor[[]byte]():
		v.SetBytes(bytes.Clone(d.bytes(1)))
	case reflect.TypeFor[[]uint64]():
		data := d.bytes(8)
		words := make([]uint64, len(data)/8)
		for i := range words {
			words[i] = binary.LittleEndian.Uint64(data[8*i:])
		}
		v.Set(reflect.ValueOf(words))
	default:
		// The slice grows as elements arrive, so a false length costs no memory.
		n := d.length(1)
		v.Set(reflect.MakeSlice(v.Type(), 0, min(n, 8)))
		for i := 0; i < n && d.err == nil; i++ {
			v.Grow(1)
			v.SetLen(i + 1)
			d.value(v.Index(i), depth)
		}
		v.SetCap(v.Len())
	}
}

func (d *decoder) typeName() reflect.Type {
	if i := d.uint(); i < uint64(len(d.seen)) {
		return d.seen[i]
	}
	name := string(d.bytes(1))
	if d.types[name] == nil {
		d.fail(pgerror.New(pgerror.ObjectNotInPrerequisiteState, "the type %s is not registered", name))
	}
	d.seen = append(d.seen, d.types[name])
	return d.types[name]
}
