package plan

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/source"
)

// Condition is a filter in the few forms that a table can test without running
// expressions: fields compared with constants, joined by AND and OR. The zero
// value holds for every row.
type Condition struct {
	Op source.Op
	// Field is a position in the table's fields. Values are in its layout, though
	// perhaps beyond the limits of its type, and none is NULL.
	Field  int
	Values []types.Value
	// Operands are set, in place of the above, for And and Or.
	Operands []Condition
	// Weaker says that it may hold for more rows than the expression that it came from.
	Weaker bool
}

// Where returns a condition that holds for every row that passes the scan's filters.
func (n *Scan) Where() Condition { return n.combine(source.And, n.Conds) }

var conditionOps = map[CompareOp]source.Op{
	Eq: source.Eq, Ne: source.Ne, Lt: source.Lt, Le: source.Le, Gt: source.Gt, Ge: source.Ge,
}

// ConditionOf returns a condition that holds wherever cond is true, if there is one.
func (n *Scan) ConditionOf(cond Expr) (Condition, bool) {
	switch e := cond.(type) {
	case *Ref:
		return n.conditionOn(e, source.Eq, types.BoolValue(true))
	case *IsNull:
		return n.conditionOn(e.Arg, source.IsNull)
	case *Not:
		if isNull, ok := e.Arg.(*IsNull); ok {
			return n.conditionOn(isNull.Arg, source.IsNotNull)
		}
		return n.conditionOn(e.Arg, source.Eq, types.BoolValue(false))
	case *InList:
		values := slices.DeleteFunc(slices.Clone(e.Values), func(v types.Value) bool { return v.Null })
		if len(values) > 0 {
			return n.conditionOn(e.Arg, source.In, values...)
		}
	case *Compare:
		constant, ok := e.Right.(*Const)
		if !ok || constant.Value.Null || conditionOps[e.Op] == "" {
			break
		}
		if seconds := epochOperand(e.Left); seconds != nil {
			return n.conditionOnEpoch(seconds, conditionOps[e.Op], constant.Value.N)
		}
		return n.conditionOn(e.Left, conditionOps[e.Op], constant.Value)
	case *And:
		all := n.combine(source.And, e.Args)
		return all, len(all.Operands) > 0
	case *Or:
		either := n.combine(source.Or, e.Args)
		return either, len(either.Operands) == len(e.Args)
	}
	return Condition{}, false
}

// combine leaves out the operands that have no condition.
func (n *Scan) combine(op source.Op, args []Expr) Condition {
	combined := Condition{Op: op}
	for _, arg := range args {
		operand, ok := n.ConditionOf(arg)
		if ok {
			combined.Operands = append(combined.Operands, operand)
		}
		combined.Weaker = combined.Weaker || !ok || operand.Weaker
	}
	return combined
}

// conditionOn returns a condition on e, if that is a column of the scan.
func (n *Scan) conditionOn(e Expr, op source.Op, values ...types.Value) (Condition, bool) {
	ref, ok := e.(*Ref)
	if !ok {
		return Condition{}, false
	}
	position := IndexOf(n.Cols, ref.ID)
	if position < 0 {
		return Condition{}, false
	}
	return Condition{Op: op, Field: n.Fields[position], Values: values}, true
}

// epochOperand returns the integer in to_timestamp(integer), or nil if e is anything else.
func epochOperand(e Expr) Expr {
	call, ok := e.(*Call)
	if !ok || call.Func.Name != "to_timestamp" || len(call.Args) != 1 {
		return nil
	}
	if cast, ok := call.Args[0].(*Cast); ok && cast.Arg.Type().IsInteger() {
		return cast.Arg
	}
	return nil
}

// conditionOnEpoch returns the condition for comparing a count of seconds with a timestamp.
func (n *Scan) conditionOnEpoch(seconds Expr, op source.Op, micros int64) (Condition, bool) {
	const second, exactInFloat = 1_000_000, 1 << 52
	fraction := (micros%second + second) % second
	whole := (micros - fraction) / second
	if fraction != 0 && (op == source.Lt || op == source.Ge) {
		whole++
	}
	c, ok := n.conditionOn(seconds, op, types.IntValue(whole))
	c.Weaker = true // and to_timestamp must still get its chance to fail
	return c, ok && op != source.Ne && -exactInFloat < micros && micros < exactInFloat
}
