package extension

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/internal/vector/sqlarrow"
	"github.com/dfd-sql/dfd/source"
)

// Filter is a [source.Filter] as plain data, which can travel.
type Filter struct {
	Op       source.Op
	Column   types.Field
	Values   []types.Value
	Operands []Filter

	// weaker says that it may hold for more rows than the condition that it came from.
	weaker bool
}

func (f Filter) public() (public source.Filter, err error) {
	public = source.Filter{Op: f.Op, Column: f.Column.Name}
	if len(f.Values) > 0 {
		public.Values, err = sqlarrow.Array(sqlarrow.Field("", f.Column.Type).Type, vector.Of(f.Column.Type, f.Values...), new(types.Settings))
	}
	if err == nil {
		public.Operands, err = publicFilters(f.Operands)
	}
	return public, err
}

func publicFilters(filters []Filter) (public []source.Filter, err error) {
	for _, f := range filters {
		p, err := f.public()
		if err != nil {
			return nil, err
		}
		public = append(public, p)
	}
	return public, nil
}

// translator turns the conditions of a scan into filters.
type translator struct {
	table *table
	scan  *plan.Scan
}

var comparisons = map[plan.CompareOp]source.Op{
	plan.Eq: source.Eq, plan.Ne: source.Ne, plan.Lt: source.Lt, plan.Le: source.Le, plan.Gt: source.Gt, plan.Ge: source.Ge,
}

// filter returns a filter that holds wherever cond is true, if there is one.
func (t translator) filter(cond plan.Expr) (Filter, bool) {
	switch e := cond.(type) {
	case *plan.Ref:
		return t.on(e, source.Eq, types.BoolValue(true))
	case *plan.IsNull:
		return t.on(e.Arg, source.IsNull)
	case *plan.Not:
		if isNull, ok := e.Arg.(*plan.IsNull); ok {
			return t.on(isNull.Arg, source.IsNotNull)
		}
		return t.on(e.Arg, source.Eq, types.BoolValue(false))
	case *plan.InList:
		if values := slices.DeleteFunc(slices.Clone(e.Values), func(v types.Value) bool { return v.Null }); len(values) > 0 {
			return t.on(e.Arg, source.In, values...)
		}
	case *plan.Compare:
		if constant, ok := e.Right.(*plan.Const); ok && !constant.Value.Null && comparisons[e.Op] != "" {
			if seconds := epochOperand(e.Left); seconds != nil {
				return t.onEpoch(seconds, comparisons[e.Op], constant.Value.N)
			}
			return t.on(e.Left, comparisons[e.Op], constant.Value)
		}
	case *plan.And:
		f := t.combined(source.And, e.Args)
		return f, len(f.Operands) > 0
	case *plan.Or:
		f := t.combined(source.Or, e.Args)
		return f, len(f.Operands) == len(e.Args)
	}
	return Filter{}, false
}

// combined leaves out the operands that have no filter.
func (t translator) combined(op source.Op, args []plan.Expr) Filter {
	f := Filter{Op: op}
	for _, arg := range args {
		operand, ok := t.filter(arg)
		if f.weaker = f.weaker || !ok || operand.weaker; ok {
			f.Operands = append(f.Operands, operand)
		}
	}
	return f
}

// on returns a filter on e, if that is a column of the scan.
func (t translator) on(e plan.Expr, op source.Op, values ...types.Value) (Filter, bool) {
	ref, ok := e.(*plan.Ref)
	if !ok || plan.IndexOf(t.scan.Cols, ref.ID) < 0 {
		return Filter{}, false
	}
	field := t.scan.Fields[plan.IndexOf(t.scan.Cols, ref.ID)]
	f := Filter{Op: op, Column: t.table.source.Fields[field], Values: values}
	return f, t.table.filterable[field] && !slices.ContainsFunc(values, func(v types.Value) bool { return !holds(ref.T, v) })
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

// epochOperand returns the integer in to_timestamp(integer), or nil if e is anything else.
func epochOperand(e plan.Expr) plan.Expr {
	call, ok := e.(*plan.Call)
	if !ok || call.Func.Name != "to_timestamp" || len(call.Args) != 1 {
		return nil
	}
	if cast, ok := call.Args[0].(*plan.Cast); ok && cast.Arg.Type().IsInteger() {
		return cast.Arg
	}
	return nil
}

// onEpoch returns the filter for comparing a count of seconds with a timestamp.
func (t translator) onEpoch(seconds plan.Expr, op source.Op, micros int64) (Filter, bool) {
	const second, exactInFloat = 1_000_000, 1 << 52
	fraction := (micros%second + second) % second
	whole := (micros - fraction) / second
	if fraction != 0 && (op == source.Lt || op == source.Ge) {
		whole++
	}
	f, ok := t.on(seconds, op, types.IntValue(whole))
	f.weaker = true // and to_timestamp must still get its chance to fail
	return f, ok && op != source.Ne && -exactInFloat < micros && micros < exactInFloat
}
