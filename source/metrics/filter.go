package metrics

import (
	"maps"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/source"
)

func isText(t types.Type) bool { return t.Is(types.KindText) || t.Is(types.KindVarchar) }

// texts returns the values of an array of strings, and otherwise nil.
func texts(values arrow.Array) (all []string) {
	if a, ok := values.(*array.String); ok {
		for i := range a.Len() {
			all = append(all, a.Value(i))
		}
	}
	return all
}

// integers returns the values of an array of signed integers, and otherwise nil.
func integers(values arrow.Array) []int64 {
	switch a := values.(type) {
	case *array.Int16:
		return widened(a.Int16Values())
	case *array.Int32:
		return widened(a.Int32Values())
	case *array.Int64:
		return a.Int64Values()
	}
	return nil
}

func widened[T int16 | int32](values []T) (wide []int64) {
	for _, n := range values {
		wide = append(wide, int64(n))
	}
	return wide
}

// region is a box that holds all the rows that pass some filters.
type region struct {
	// values lists, in order, the only ones wanted of some text columns.
	values   map[string][]string
	from, to int64
}

func (r region) empty() bool {
	for _, values := range r.values {
		if len(values) == 0 {
			return true
		}
	}
	return r.from > r.to
}

// summarise fills in the request from its filters, and reports whether any row can pass them.
func (req *ListRequest) summarise() bool {
	r := regionOf(source.Filter{Op: source.And, Operands: req.Filters})
	possible := !r.empty()
	req.Metrics, req.From, req.To = r.values[nameColumn], r.from, r.to
	delete(r.values, nameColumn)
	req.Tags = r.values
	return possible
}

func regionOf(f source.Filter) region {
	r := region{values: map[string][]string{}, from: math.MinInt64, to: math.MaxInt64}
	switch words, times := texts(f.Values), integers(f.Values); {
	case f.Op == source.And:
		for _, operand := range f.Operands {
			r.intersect(regionOf(operand))
		}
	case f.Op == source.Or:
		r.from, r.to = 1, 0
		for _, operand := range f.Operands {
			r.enclose(regionOf(operand))
		}
	case len(words) > 0 && (f.Op == source.Eq || f.Op == source.In):
		r.values[f.Column] = slices.Compact(slices.Sorted(slices.Values(words)))
	case len(times) > 0 && f.Column == timeColumn:
		r.limitTime(f.Op, slices.Min(times), slices.Max(times))
	}
	return r
}

func (r *region) limitTime(op source.Op, least, most int64) {
	switch op {
	case source.Eq, source.In:
		r.from, r.to = least, most
	case source.Ge:
		r.from = least
	case source.Le:
		r.to = most
	case source.Gt:
		r.from = min(least, math.MaxInt64-1) + 1
	case source.Lt:
		r.to = max(most, math.MinInt64+1) - 1
	}
}

func (r *region) intersect(other region) {
	r.from, r.to = max(r.from, other.from), min(r.to, other.to)
	for column, values := range other.values {
		if own, limited := r.values[column]; limited {
			values = slices.DeleteFunc(own, func(v string) bool {
				_, found := slices.BinarySearch(values, v)
				return !found
			})
		}
		r.values[column] = values
	}
}

// enclose grows r to hold another region too.
func (r *region) enclose(other region) {
	switch {
	case r.empty():
		*r = other
	case !other.empty():
		r.from, r.to = min(r.from, other.from), max(r.to, other.to)
		maps.DeleteFunc(r.values, func(column string, _ []string) bool { return other.values[column] == nil })
		for column, values := range r.values {
			r.values[column] = slices.Compact(slices.Sorted(slices.Values(append(values, other.values[column]...))))
		}
	}
}
