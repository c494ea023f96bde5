package array

import (
	"bytes"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

func searchFuncs() []*function.Func {
	array, element := types.AnyCompatibleArray, types.AnyCompatible
	twoArrays := params(types.AnyArray, types.AnyArray)
	return []*function.Func{
		{Name: "@>", Args: twoArrays, Result: types.Bool, Compile: searching((*searcher).contains),
			Doc: "Tests whether an array or a jsonb value holds all that another does."},
		{Name: "<@", Args: twoArrays, Result: types.Bool, Compile: searching((*searcher).containedBy),
			Doc: "Tests whether all of an array or a jsonb value is in another."},
		{Name: "&&", Args: twoArrays, Result: types.Bool, Compile: searching((*searcher).overlaps),
			Doc: "Tests whether two arrays have an element in common."},
		{Name: "array_position", Args: params(array, element), Result: types.Int4, CalledOnNull: true,
			Compile: searching((*searcher).position),
			Doc:     "Returns the first subscript at which an array holds a value, searching from the given one."},
		{Name: "array_position", Args: params(array, element, types.Int4), Result: types.Int4, CalledOnNull: true,
			Compile: searching((*searcher).position)},
		{Name: "array_positions", Args: params(array, element), Result: types.ArrayOf(types.Int4), CalledOnNull: true,
			Compile: searching((*searcher).positions), Doc: "Returns every subscript at which an array holds a value."},
		{Name: "array_remove", Args: params(array, element), Result: array, CalledOnNull: true,
			Compile: searching((*searcher).remove), Doc: "Removes every element that equals a value."},
		{Name: "array_replace", Args: params(array, element, element), Result: array, CalledOnNull: true,
			Compile: searching((*searcher).replace), Doc: "Replaces every element that equals a value with another."},
	}
}

// searcher compares elements by their keys. To it, NULL equals NULL.
type searcher struct {
	element     types.Type
	sought, key []byte
	set         map[string]bool
	// verbatim says that equal elements are equal as Go values, so that value can stand in for sought.
	verbatim bool
	value    types.Value

	kept   []int
	result types.ItemWriter
}

// searching makes a function whose first argument is an array to search. It
// gives NULL for a NULL array.
func searching(f func(*searcher, []types.Value) (types.Value, error)) func(*function.Call) (function.Kernel, error) {
	return func(c *function.Call) (function.Kernel, error) {
		s := &searcher{element: c.Args[0].Element(), set: map[string]bool{}}
		s.verbatim = !s.element.NeedsKey() && s.element.Layout() != types.LayoutFloat64
		if !s.element.Comparable() {
			return nil, pgerror.New(pgerror.UndefinedFunction, "could not identify an equality operator for type %s", s.element)
		}
		return function.RowKernel(c, func(_ *function.Call, args []types.Value) (types.Value, error) {
			if args[0].Null {
				return types.Null, nil
			}
			return f(s, args)
		}), nil
	}
}

// keyOf returns a key that lasts until the next call. Only NULL's is empty.
func (s *searcher) keyOf(v types.Value) []byte {
	if s.key = s.key[:0]; !v.Null {
		s.key = types.AppendKey(s.key, s.element, v)
	}
	return s.key
}

func (s *searcher) seek(v types.Value) {
	if s.verbatim {
		s.value = v
	} else {
		s.sought = append(s.sought[:0], s.keyOf(v)...)
	}
}
func (s *searcher) matches(v types.Value) bool {
	if s.verbatim {
		return v.N == s.value.N && v.Null == s.value.Null && v.S == s.value.S
	}
	return bytes.Equal(s.keyOf(v), s.sought)
}

// countFound returns how many elements of probes are not NULL and are in array.
func (s *searcher) countFound(array, probes types.Items) (found int) {
	// A few scans cost less than building a set.
	const fewProbes = 4
	if probes.Len() > fewProbes {
		clear(s.set)
		for _, e := range array.All() {
			s.set[string(s.keyOf(e))] = !e.Null
		}
	}
	for _, probe := range probes.All() {
		if probes.Len() > fewProbes {
			found += vector.Bit(s.set[string(s.keyOf(probe))])
		} else if !probe.Null {
			s.seek(probe)
			found += vector.Bit(s.find(array, 0) >= 0)
		}
	}
	return found
}

// find returns the first index from start on that matches, or -1.
func (s *searcher) find(elements types.Items, start int) int {
	for i := start; i < elements.Len(); i++ {
		if s.matches(elements.At(i)) {
			return i
		}
	}
	return -1
}

func (s *searcher) contains(args []types.Value) (types.Value, error) {
	return types.BoolValue(s.countFound(args[0].Elements(), args[1].Elements()) == args[1].Elements().Len()), nil
}

func (s *searcher) containedBy(args []types.Value) (types.Value, error) {
	return s.contains([]types.Value{args[1], args[0]})
}

func (s *searcher) overlaps(args []types.Value) (types.Value, error) {
	return types.BoolValue(s.countFound(args[0].Elements(), args[1].Elements()) > 0), nil
}

func (s *searcher) position(args []types.Value) (types.Value, error) {
	array, lower, start := args[0], lowerBound(args[0]), 0
	if array.NumDims() > 1 {
		return types.Null, pgerror.Unsupported("searching for elements in multidimensional arrays")
	}
	if len(args) > 2 && array.NumDims() > 0 {
		if args[2].Null {
			return types.Null, pgerror.New(pgerror.NullValueNotAllowed, "initial position must not be null")
		}
		start = max(int(args[2].N)-lower, 0)
	}
	s.seek(args[1])
	if i := s.find(array.Elements(), start); i >= 0 {
		return types.IntValue(lower + i), nil
	}
	return types.Null, nil
}

func (s *searcher) positions(args []types.Value) (types.Value, error) {
	if args[0].NumDims() > 1 {
		return types.Null, pgerror.Unsupported("searching for elements in multidimensional arrays")
	}
	s.seek(args[1])
	var found []types.Value
	for i, e := range args[0].Elements().All() {
		if s.matches(e) {
			found = append(found, types.IntValue(lowerBound(args[0])+i))
		}
	}
	return types.ArrayValue(found)
}

func (s *searcher) remove(args []types.Value) (types.Value, error) {
	if args[0].NumDims() > 1 {
		return types.Null, pgerror.Unsupported("removing elements from multidimensional arrays")
	}
	s.seek(args[1])
	elements := args[0].Elements()
	s.kept = s.kept[:0]
	for i := range elements.Len() {
		if !s.matches(elements.At(i)) {
			s.kept = append(s.kept, i)
		}
	}
	s.result.StartArray(types.Dim{Lower: lowerBound(args[0]), Length: len(s.kept)})
	for _, i := range s.kept {
		s.result.AddItems(elements, i, i+1)
	}
	return s.result.Value()
}

func (s *searcher) replace(args []types.Value) (types.Value, error) {
	s.seek(args[1])
	elements := args[0].Elements().Values()
	for i, e := range elements {
		if s.matches(e) {
			elements[i] = args[2]
		}
	}
	return types.ShapedArrayValue(args[0].Dims(), elements)
}
