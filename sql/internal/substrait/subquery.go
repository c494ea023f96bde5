package substrait

import (
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/sql/internal/bind"
)

var setComparisons = map[pb.Expression_Subquery_SetComparison_ComparisonOp]plan.CompareOp{
	pb.Expression_Subquery_SetComparison_COMPARISON_OP_EQ: plan.Eq,
	pb.Expression_Subquery_SetComparison_COMPARISON_OP_NE: plan.Ne,
	pb.Expression_Subquery_SetComparison_COMPARISON_OP_LT: plan.Lt,
	pb.Expression_Subquery_SetComparison_COMPARISON_OP_LE: plan.Le,
	pb.Expression_Subquery_SetComparison_COMPARISON_OP_GT: plan.Gt,
	pb.Expression_Subquery_SetComparison_COMPARISON_OP_GE: plan.Ge,
}

func (s scope) subquery(e *pb.Expression_Subquery) plan.Expr {
	switch x := e.SubqueryType.(type) {
	case *pb.Expression_Subquery_Scalar_:
		rows := s.inner(x.Scalar.Input)
		if len(rows.Columns) != 1 {
			return s.malformed("a scalar subquery has %d columns", len(rows.Columns))
		}
		return &plan.Subquery{Kind: plan.ScalarSubquery, Input: rows.Node, Result: rows.Columns[0]}
	case *pb.Expression_Subquery_SetPredicate_:
		if op := x.SetPredicate.PredicateOp; op != pb.Expression_Subquery_SetPredicate_PREDICATE_OP_EXISTS {
			return s.unsupported("subquery with %s", op)
		}
		return &plan.Subquery{Kind: plan.ExistsSubquery, Input: s.inner(x.SetPredicate.Tuples).Node}
	case *pb.Expression_Subquery_InPredicate_:
		return s.anyRow(plan.Eq, s.exprs(x.InPredicate.Needles), x.InPredicate.Haystack)
	case *pb.Expression_Subquery_SetComparison_:
		return s.setComparison(x.SetComparison)
	}
	return s.Fail(errUnhandled("subquery", e))
}

// inner binds a relation that can read the scope's columns as outer ones.
func (s scope) inner(rel *pb.Rel) bind.Rows {
	s.outer = append(s.outer, s.columns)
	defer func() { s.outer = s.outer[:len(s.outer)-1] }()
	return s.relation(rel)
}

func (s scope) anyRow(op plan.CompareOp, values []plan.Expr, rel *pb.Rel) plan.Expr {
	rows := s.inner(rel)
	return &plan.Subquery{Kind: plan.AnySubquery, Input: rows.Node, Test: s.compareRows(op, values, rows.Refs())}
}

func (s scope) setComparison(e *pb.Expression_Subquery_SetComparison) plan.Expr {
	op, known := setComparisons[e.ComparisonOp]
	value := []plan.Expr{s.expr(e.Left)}
	switch {
	case known && e.ReductionOp == pb.Expression_Subquery_SetComparison_REDUCTION_OP_ANY:
		return s.anyRow(op, value, e.Right)
	case known && e.ReductionOp == pb.Expression_Subquery_SetComparison_REDUCTION_OP_ALL:
		return not(s.anyRow(op.Negated(), value, e.Right))
	}
	return s.unsupported("subquery with %s and %s", e.ComparisonOp, e.ReductionOp)
}
