package extension

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/internal/vector/sqlarrow"
	"github.com/dfd-sql/dfd/source"
)

// Filters returns conditions on some fields in their public form. Each must have
// passed [Expressible].
func Filters(conditions []plan.Condition, fields []types.Field) ([]source.Filter, error) {
	var filters []source.Filter
	for _, c := range conditions {
		f, err := publicFilter(c, fields)
		if err != nil {
			return nil, err
		}
		filters = append(filters, f)
	}
	return filters, nil
}

func publicFilter(c plan.Condition, fields []types.Field) (f source.Filter, err error) {
	f.Op = c.Op
	if c.Op == source.And || c.Op == source.Or {
		f.Operands, err = Filters(c.Operands, fields)
		return f, err
	}
	field := fields[c.Field]
	f.Column = field.Name
	if len(c.Values) > 0 {
		values := vector.Of(field.Type, c.Values...)
		f.Values, err = sqlarrow.Array(sqlarrow.Field("", field.Type).Type, values, new(types.Settings))
	}
	return f, err
}

// Expressible returns as much of a condition as a [source.Filter] can say about
// the fields that are marked as filterable. It reports false if that is nothing.
func Expressible(c plan.Condition, fields []types.Field, filterable []bool) (plan.Condition, bool) {
	switch c.Op {
	case "":
		return c, false
	case source.And, source.Or:
		kept := plan.Condition{Op: c.Op, Weaker: c.Weaker}
		for _, whole := range c.Operands {
			operand, ok := Expressible(whole, fields, filterable)
			if ok {
				kept.Operands = append(kept.Operands, operand)
			} else if c.Op == source.Or {
				return c, false
			}
			kept.Weaker = kept.Weaker || !ok || operand.Weaker
		}
		return kept, len(kept.Operands) > 0
	}
	misfit := func(v types.Value) bool { return !holds(fields[c.Field].Type, v) }
	return c, filterable[c.Field] && !slices.ContainsFunc(c.Values, misfit)
}

// holds reports whether the Arrow form of t has a value that is in t's layout.
func holds(t types.Type, v types.Value) bool {
	switch {
	case t.IsInteger():
		least, greatest := types.IntegerRange(t)
		return least <= v.N && v.N <= greatest
	case t.Is(types.KindFloat4):
		return float64(float32(v.Float())) == v.Float()
	case t.IsFixed():
		_, err := types.FitNumeric(t, types.DecimalOf(t, v))
		return err == nil
	}
	return true
}
