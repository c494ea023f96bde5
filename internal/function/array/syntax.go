package array

import (
	"math"
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

// The names of the functions that syntax stands for. Each has one overload,
// and gives whatever type its call names.
const (
	// Construct takes the elements of an array, or its subarrays.
	Construct = "ARRAY"
	// Subscript takes an array and its subscripts.
	Subscript = "ARRAY ELEMENT"
	// Slice takes an array, and a lower and an upper bound for each dimension.
	Slice = "ARRAY SLICE"
	// AssignElement takes an array, the new element, and its subscripts.
	AssignElement = "SET ARRAY ELEMENT"
	// AssignSlice takes an array, the new slice, and its bounds.
	AssignSlice = "SET ARRAY SLICE"
	// Row takes the fields of a record.
	Row = "ROW"
	// Field takes a record and the index of a field, counted from zero.
	Field = "ROW FIELD"
	// AssignField takes a record, the new field, and its index.
	AssignField = "SET ROW FIELD"
	// RowIsNull takes a record, and is true if it or every field is NULL.
	RowIsNull = "ROW IS NULL"
	// RowIsNotNull takes a record, and is true if neither it nor any field is NULL.
	RowIsNotNull = "ROW IS NOT NULL"
)

// OpenBound is the bigint that stands for the omitted bound of a slice.
var OpenBound = types.Value{N: math.MaxInt64}

func syntaxFuncs() []*function.Func {
	funcs := []*function.Func{
		{Name: Construct, Compile: compileConstruct, CalledOnNull: true},
		{Name: Subscript, Compile: stateless(subscript), Infallible: true},
		{Name: Slice, Compile: building(slice), Infallible: true},
		{Name: AssignElement, Row: assignElement, CalledOnNull: true},
		{Name: AssignSlice, Row: assignSlice, CalledOnNull: true},
		{Name: Row, Row: row, CalledOnNull: true, Infallible: true},
		{Name: Field, Row: field, Infallible: true},
		{Name: AssignField, Row: assignField, CalledOnNull: true, Infallible: true},
		{Name: RowIsNull, Row: everyField(true), Result: types.Bool, CalledOnNull: true, Infallible: true},
		{Name: RowIsNotNull, Row: everyField(false), Result: types.Bool, CalledOnNull: true, Infallible: true},
	}
	for _, f := range funcs {
		f.Args, f.Variadic = params(types.Any), true
		if f.Result.Is(types.KindUnknown) {
			f.Result = types.Any
		}
	}
	return funcs
}

func compileConstruct(c *function.Call) (function.Kernel, error) {
	// An element can be an array, if it is of a domain.
	if len(c.Args) == 0 || !c.Args[0].IsArray() || c.Args[0].Element().IsArray() != c.Result.Element().IsArray() {
		return building(list)(c)
	}
	return function.RowKernel(c, stack), nil
}

func list(w *types.ItemWriter, args []types.Value) (types.Value, error) {
	size := 0
	for i := range args {
		size += len(args[i].S)
	}
	if err := types.CheckSize(size); err != nil {
		return types.Null, err
	}
	w.StartArray(types.Dim{Lower: 1, Length: len(args)})
	for i := range args {
		w.Add(args[i])
	}
	return w.Value()
}

// stack makes an array of one more dimension than its arguments have.
func stack(_ *function.Call, args []types.Value) (types.Value, error) {
	// A NULL subarray has no dimensions, and so counts as an empty one.
	dims := args[0].Dims()
	var elements []types.Value
	for _, sub := range args {
		if !slices.Equal(sub.Dims(), dims) {
			return types.Null, subscriptError("multidimensional arrays must have array expressions with matching dimensions")
		}
		elements = append(elements, sub.Elements().Values()...)
	}
	if len(elements) == 0 {
		return emptyArray()
	}
	return types.ShapedArrayValue(slices.Insert(dims, 0, types.Dim{Lower: 1, Length: len(args)}), elements)
}

func row(_ *function.Call, args []types.Value) (types.Value, error) { return types.RecordValue(args) }

func field(_ *function.Call, args []types.Value) (types.Value, error) {
	return args[0].Fields().At(int(args[1].N)), nil
}

func assignField(c *function.Call, args []types.Value) (types.Value, error) {
	fields := args[0].Fields().Values()
	if args[0].Null {
		fields = slices.Repeat([]types.Value{types.Null}, len(c.Result.Fields()))
	}
	fields[args[2].N] = args[1]
	return types.RecordValue(fields)
}

func everyField(null bool) function.RowFunc {
	return func(_ *function.Call, args []types.Value) (types.Value, error) {
		if args[0].Null {
			return types.BoolValue(null), nil
		}
		for _, f := range args[0].Fields().All() {
			if f.Null != null {
				return types.BoolValue(false), nil
			}
		}
		return types.BoolValue(true), nil
	}
}
