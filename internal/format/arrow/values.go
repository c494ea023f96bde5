package arrow

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd/internal/format/internal/rowwise"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/types/nested"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
	"github.com/dfd-sql/dfd/internal/vector/sqlarrow"
)

// valueReader returns a row of an array. The value lasts until the next call.
type valueReader func(i int) (types.Value, error)

// memberWriter writes a row of an array to an encoder.
type memberWriter func(i int) error

// locator returns where in an array of plain values a row lies, or -1 if it is NULL.
type locator func(i int) int

// decode takes an array's dictionary, runs or extension off it.
func decode(a arrow.Array) (arrow.Array, locator) {
	var inner arrow.Array
	var step locator
	switch a := a.(type) {
	case *array.Null:
		return a, func(int) int { return -1 }
	case array.ExtensionArray:
		return decode(a.Storage())
	case *array.Dictionary:
		inner, step = a.Dictionary(), a.GetValueIndex
	case *array.RunEndEncoded:
		inner, step = a.Values(), a.GetPhysicalIndex
	}
	// The buffers may be longer than the array, so only its length tells a bad index.
	present := func(i int) bool {
		if uint(i) >= uint(a.Len()) {
			panic("an index lies outside its array")
		}
		return !a.IsNull(i)
	}
	plain, locate := a, locator(func(i int) int { return i })
	if inner != nil {
		var below locator
		plain, below = decode(inner)
		locate = func(i int) int { return below(step(i)) }
	}
	return plain, func(i int) int {
		if !present(i) {
			return -1
		}
		return locate(i)
	}
}

// nester builds the values of one column.
type nester struct {
	budget   rowwise.Budget
	encoder  nested.Encoder
	elements []types.Value
}

// valuesOf returns the reader of an array, which holds a field that has a type.
func (n *nester) valuesOf(a arrow.Array, f arrow.Field) valueReader {
	plain, locate := decode(a)
	t, _ := typeOf(f)
	var read valueReader
	switch list, isList := plain.(array.ListLike); {
	case isList && t.IsArray():
		read = n.arraysOf(list)
	case isList || arrow.IsNested(plain.DataType().ID()):
		read = n.documentsOf(plain)
	default:
		read = scalarsOf(plain, t)
	}
	return func(i int) (types.Value, error) {
		if i = locate(i); i < 0 {
			return types.Null, nil
		}
		return read(i)
	}
}

func scalarsOf(a arrow.Array, t types.Type) valueReader {
	switch a := a.(type) {
	case *array.MonthInterval:
		return func(i int) (types.Value, error) {
			return types.IntervalValue(datetime.Interval{Months: int32(a.Value(i))}), nil
		}
	case *array.DayTimeInterval:
		return func(i int) (types.Value, error) {
			v := a.Value(i)
			return types.IntervalValue(datetime.Interval{Days: v.Days, Micros: int64(v.Milliseconds) * 1000}), nil
		}
	case *array.Int8:
		if t.Is(types.KindBool) {
			return func(i int) (types.Value, error) { return types.BoolValue(a.Value(i) != 0), nil }
		}
	}
	read := sqlarrow.Values(a, t)
	if t.Category() != types.CategoryDatetime {
		return read
	}
	return func(i int) (types.Value, error) {
		v, err := read(i)
		if err != nil {
			return v, err
		}
		return rowwise.CheckRange(t, v)
	}
}

func elementField(list array.ListLike) arrow.Field {
	return list.DataType().(arrow.ListLikeType).ElemField()
}

func (n *nester) arraysOf(list array.ListLike) valueReader {
	read := n.valuesOf(list.ListValues(), elementField(list))
	t, _ := typeOf(elementField(list))
	return func(i int) (types.Value, error) {
		n.budget, n.elements = 0, n.elements[:0]
		start, end := list.ValueOffsets(i)
		if err := n.budget.Check(end - start); err != nil {
			return types.Null, err
		}
		for j := start; j < end; j++ {
			v, err := read(int(j))
			if err == nil {
				err = n.budget.Spend(v)
			}
			if err != nil {
				return v, err
			}
			n.elements = append(n.elements, rowwise.Element(t, v))
		}
		return types.ArrayValue(n.elements)
	}
}

func (n *nester) documentsOf(plain arrow.Array) valueReader {
	write := n.writerOf(plain, arrow.Field{Type: plain.DataType()})
	return func(i int) (types.Value, error) {
		n.budget = 0
		n.encoder.Reset()
		if err := write(i); err != nil {
			return types.Null, err
		}
		doc, err := n.encoder.Finish()
		if err == nil && doc.Kind() == rawjson.Null {
			return types.Null, nil // a union is NULL only through its member
		}
		return types.TextValue(string(doc)), err
	}
}

func (n *nester) writerOf(a arrow.Array, f arrow.Field) memberWriter {
	plain, locate := decode(a)
	var write memberWriter
	switch plain := plain.(type) {
	case *array.Map:
		write = n.mapWriter(plain)
	case array.ListLike:
		write = n.listWriter(plain)
	case *array.Struct:
		write = n.structWriter(plain)
	case array.Union:
		write = n.unionWriter(plain)
	default:
		write = n.scalarWriter(plain, f)
	}
	return func(i int) error {
		if err := n.budget.Spend(types.Null); err != nil {
			return err
		}
		if i = locate(i); i >= 0 {
			return write(i)
		}
		n.encoder.Add(types.Unknown, types.Null)
		return nil
	}
}

func (n *nester) scalarWriter(plain arrow.Array, f arrow.Field) memberWriter {
	t, _ := typeOf(f)
	read := scalarsOf(plain, t)
	return func(i int) error {
		v, err := read(i)
		if err == nil {
			n.budget += rowwise.Budget(len(v.S))
			n.encoder.Add(t, v)
		}
		return err
	}
}

// each writes the elements of one of a list's rows, within an array or an object.
func (n *nester) each(list array.ListLike, kind rawjson.Kind, write memberWriter) memberWriter {
	return func(i int) error {
		start, end := list.ValueOffsets(i)
		if err := n.budget.Check(end - start); err != nil {
			return err
		}
		n.encoder.Open(kind)
		for j := start; j < end; j++ {
			if err := write(int(j)); err != nil {
				return err
			}
		}
		n.encoder.Close()
		return nil
	}
}

func (n *nester) listWriter(list array.ListLike) memberWriter {
	return n.each(list, rawjson.Array, n.writerOf(list.ListValues(), elementField(list)))
}

func (n *nester) mapWriter(m *array.Map) memberWriter {
	dt := m.DataType().(*arrow.MapType)
	keyType, _ := typeOf(dt.KeyField())
	readKey, writeItem := new(nester).valuesOf(m.Keys(), dt.KeyField()), n.writerOf(m.Items(), dt.ItemField())
	return n.each(m, rawjson.Object, func(i int) error {
		key, err := readKey(i)
		if err != nil {
			return err
		}
		n.addKey(nested.Key(keyType, key))
		return writeItem(i)
	})
}

func (n *nester) addKey(key string) {
	n.budget += rowwise.Budget(len(key))
	n.encoder.AddString(key)
}

func (n *nester) structWriter(s *array.Struct) memberWriter {
	var names []string
	var writers []memberWriter
	for j, f := range s.DataType().(*arrow.StructType).Fields() {
		names, writers = append(names, rowwise.Name(f.Name)), append(writers, n.writerOf(s.Field(j), f))
	}
	return func(i int) error {
		n.encoder.Open(rawjson.Object)
		for j, write := range writers {
			n.addKey(names[j])
			if err := write(i); err != nil {
				return err
			}
		}
		n.encoder.Close()
		return nil
	}
}

func (n *nester) unionWriter(u array.Union) memberWriter {
	var writers []memberWriter
	for j, f := range u.UnionType().Fields() {
		writers = append(writers, n.writerOf(u.Field(j), f))
	}
	if dense, ok := u.(*array.DenseUnion); ok {
		return func(i int) error { return writers[u.ChildID(i)](int(dense.ValueOffset(i))) }
	}
	return func(i int) error { return writers[u.ChildID(i)](i) }
}
