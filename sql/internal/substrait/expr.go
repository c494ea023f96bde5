package substrait

import (
	"math"
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/sql/internal/bind"
)

// scope binds the expressions over one input.
type scope struct {
	*binder
	columns []plan.Column
	// windows is nil where window functions are not allowed.
	windows *bind.Windows
}

func (b *binder) over(input bind.Rows) scope { return scope{binder: b, columns: input.Columns} }

func null() plan.Expr { return plan.Null(types.Unknown) }

func not(e plan.Expr) plan.Expr { return &plan.Not{Arg: e} }

func (s scope) exprs(list []*pb.Expression) []plan.Expr { return mapSlice(list, s.expr) }

func (s scope) expr(e *pb.Expression) plan.Expr {
	// A window relation's keys are bound once for each of its functions, so the plan's size is no bound.
	if !s.Grow(1) || !s.Enter() {
		return null()
	}
	defer s.Leave()
	if bound := s.exprOf(e); !s.Failed() {
		return bound
	}
	return null()
}

func (s scope) exprOf(e *pb.Expression) plan.Expr {
	switch x := e.GetRexType().(type) {
	case *pb.Expression_Literal_:
		return s.literal(x.Literal)
	case *pb.Expression_Selection:
		return s.field(x.Selection)
	case *pb.Expression_ScalarFunction_:
		return s.scalarFunction(x.ScalarFunction)
	case *pb.Expression_WindowFunction_:
		f := x.WindowFunction
		return s.windowFunction(f, f.Args, f.Partitions, f.Sorts)
	case *pb.Expression_Cast_:
		if x.Cast.FailureBehavior == pb.Expression_Cast_FAILURE_BEHAVIOR_RETURN_NULL {
			return s.TryCast(s.expr(x.Cast.Input), s.typeOf(x.Cast.Type))
		}
		return s.Cast(s.expr(x.Cast.Input), s.typeOf(x.Cast.Type))
	case *pb.Expression_IfThen_:
		return s.ifThen(x.IfThen)
	case *pb.Expression_SwitchExpression_:
		return s.switchOn(x.SwitchExpression.Match, mapSlice(x.SwitchExpression.Ifs, func(c *pb.Expression_SwitchExpression_IfValue) plan.When {
			return plan.When{Cond: s.literal(c.If), Result: s.expr(c.Then)}
		}), x.SwitchExpression.Else)
	case *pb.Expression_SingularOrList_:
		return s.In(s.expr(x.SingularOrList.Value), mapSlice(s.exprs(x.SingularOrList.Options), s.comparand))
	case *pb.Expression_MultiOrList_:
		return s.rowIn(x.MultiOrList)
	case *pb.Expression_Subquery_:
		return s.subquery(x.Subquery)
	case *pb.Expression_Nested_:
		return s.nested(x.Nested)
	case *pb.Expression_DynamicParameter:
		return s.parameter(x.DynamicParameter)
	}
	return s.Fail(errUnhandled("expression", e))
}

// field binds a reference to a column, or to a part of one.
func (s scope) field(ref *pb.Expression_FieldReference) plan.Expr {
	segment, columns := ref.GetDirectReference(), s.columns
	if segment == nil {
		return s.Fail(errUnhandled("field reference", ref))
	}
	switch root := ref.RootType.(type) {
	case *pb.Expression_FieldReference_Expression:
		return s.part(s.expr(root.Expression), segment)
	case *pb.Expression_FieldReference_OuterReference_:
		steps := int(root.OuterReference.StepsOut)
		if steps < 1 || steps > len(s.outer) {
			return s.malformed("a reference steps out of %d subqueries from within %d", steps, len(s.outer))
		}
		columns = s.outer[len(s.outer)-steps]
	case *pb.Expression_FieldReference_LambdaParameterReference_:
		return s.unsupported("lambda parameter")
	}
	first := segment.GetStructField()
	if first == nil {
		return s.malformed("a reference does not start at a field of the input")
	}
	return s.part(s.columnAt(columns, first.Field).Ref(), first.Child)
}

// part follows a path into a nested value.
func (s scope) part(e plan.Expr, segment *pb.Expression_ReferenceSegment) plan.Expr {
	for segment != nil && !s.Failed() {
		t := e.Type()
		switch step := segment.ReferenceType.(type) {
		case *pb.Expression_ReferenceSegment_StructField_:
			i := int(step.StructField.Field)
			if !t.Is(types.KindRecord) || i < 0 || i >= len(t.Fields()) {
				return s.malformed("it refers to field %d of a value of type %s", i, t)
			}
			e, segment = s.Field(e, i), step.StructField.Child
		case *pb.Expression_ReferenceSegment_ListElement_:
			if !t.IsArray() {
				return s.malformed("it refers to an element of a value of type %s", t)
			}
			e, segment = s.element(e, step.ListElement.Offset), step.ListElement.Child
		default:
			return s.Fail(errUnhandled("reference", segment))
		}
	}
	return e
}

// element returns an element of a list. A negative offset counts from the end.
func (s scope) element(list plan.Expr, offset int32) plan.Expr {
	if offset >= 0 {
		return s.Element(list, plan.Int8(min(int64(offset)+1, math.MaxInt32)))
	}
	return s.Reusing([]plan.Expr{list}, func(list []plan.Expr) plan.Expr {
		return s.Element(list[0], s.Operator("+", s.Call("cardinality", list[0]), integer(int(offset)+1)))
	})
}

func (s scope) ifThen(e *pb.Expression_IfThen) plan.Expr {
	when := func(c *pb.Expression_IfThen_IfClause) plan.When {
		return plan.When{Cond: s.expr(c.If), Result: s.expr(c.Then)}
	}
	if operand := switchOperand(e); operand != nil {
		return s.switchOn(operand, mapSlice(e.Ifs[1:], when), e.Else)
	}
	return s.Case(mapSlice(e.Ifs, when), s.orNull(e.Else))
}

// switchOn binds a simple CASE, in which the Cond of each branch is the value to match.
func (s scope) switchOn(operand *pb.Expression, whens []plan.When, otherwise *pb.Expression) plan.Expr {
	return s.Reusing([]plan.Expr{s.Typed(s.expr(operand))}, func(operand []plan.Expr) plan.Expr {
		for i := range whens {
			whens[i].Cond = s.compare(plan.Eq, operand[0], whens[i].Cond)
		}
		return s.Case(whens, s.orNull(otherwise))
	})
}

func (s scope) orNull(e *pb.Expression) plan.Expr {
	if e == nil {
		return null()
	}
	return s.expr(e)
}

func (s scope) rowIn(e *pb.Expression_MultiOrList) plan.Expr {
	if len(e.Options) == 0 {
		return plan.Bool(false)
	}
	return s.Reusing(s.exprs(e.Value), func(row []plan.Expr) plan.Expr {
		return &plan.Or{Args: mapSlice(e.Options, func(option *pb.Expression_MultiOrList_Record) plan.Expr {
			return s.compareRows(plan.Eq, row, s.exprs(option.Fields))
		})}
	})
}

// compareRows returns whether op holds for each pair of values.
func (s scope) compareRows(op plan.CompareOp, left, right []plan.Expr) plan.Expr {
	if len(left) != len(right) {
		return s.malformed("it compares %d values with %d", len(left), len(right))
	}
	pairs := make([]plan.Expr, len(left))
	for i := range left {
		pairs[i] = s.compare(op, left[i], right[i])
	}
	return plan.AllOf(pairs)
}

func (s scope) nested(e *pb.Expression_Nested) plan.Expr {
	switch x := e.NestedType.(type) {
	case *pb.Expression_Nested_Struct_:
		return s.Record(s.exprs(x.Struct.Fields))
	case *pb.Expression_Nested_List_:
		return s.list(s.exprs(x.List.Values))
	}
	return s.Fail(errUnhandled("nested value", e))
}

// parameter returns the value that the plan binds to a parameter. One that has
// none is a parameter of the statement: reference 0 is $1.
func (s scope) parameter(p *pb.DynamicParameter) plan.Expr {
	bindings := s.message.ParameterBindings
	if i := slices.IndexFunc(bindings, func(b *pb.DynamicParameterBinding) bool { return b.ParameterAnchor == p.ParameterReference }); i >= 0 {
		return s.Cast(s.literal(bindings[i].Value), s.typeOf(p.Type))
	}
	return s.Param(int32(min(p.ParameterReference, math.MaxInt32-1)+1), s.typeOf(p.Type))
}

func (s scope) sortKeys(fields []*pb.SortField) []bind.SortKey {
	return mapSlice(fields, func(field *pb.SortField) bind.SortKey {
		key := bind.SortKey{Expr: s.expr(field.Expr)}
		switch field.GetDirection() {
		case pb.SortField_SORT_DIRECTION_ASC_NULLS_LAST, pb.SortField_SORT_DIRECTION_CLUSTERED:
		case pb.SortField_SORT_DIRECTION_ASC_NULLS_FIRST:
			key.NullsFirst = true
		case pb.SortField_SORT_DIRECTION_DESC_NULLS_LAST:
			key.Descending = true
		case pb.SortField_SORT_DIRECTION_DESC_NULLS_FIRST:
			key.Descending, key.NullsFirst = true, true
		default:
			s.unsupported("sort without a direction, or by a comparison function,")
		}
		return key
	})
}
