package substrait

import (
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/sql/internal/bind"
)

// windowMessage is a call of a window function, in a projection or in a window relation.
type windowMessage interface {
	callMessage
	GetPhase() pb.AggregationPhase
	GetInvocation() pb.AggregateFunction_AggregationInvocation
	GetBoundsType() pb.Expression_WindowFunction_BoundsType
	GetLowerBound() *pb.Expression_WindowFunction_Bound
	GetUpperBound() *pb.Expression_WindowFunction_Bound
}

func (s scope) windowsOf(rel *pb.ConsistentPartitionWindowRel) []plan.Expr {
	return mapSlice(rel.WindowFunctions, func(f *pb.ConsistentPartitionWindowRel_WindowRelFunction) plan.Expr {
		return s.windowFunction(f, nil, rel.PartitionExpressions, rel.Sorts)
	})
}

func (s scope) windowFunction(f windowMessage, oldArgs, partition []*pb.Expression, sorts []*pb.SortField) plan.Expr {
	windows := s.windows
	if windows == nil {
		return s.malformed("a window function is outside a projection, or within another")
	}
	s.windows = nil
	c := s.call(f, oldArgs)
	if f.GetInvocation() == pb.AggregateFunction_AGGREGATION_INVOCATION_DISTINCT {
		return s.unsupported("window function %s with DISTINCT", c.name)
	}
	over := bind.Over{Partition: s.exprs(partition), Order: s.sortKeys(sorts)}
	over.Frame.Start.Kind, over.Start = frameBound(f.GetLowerBound(), plan.UnboundedPreceding)
	over.Frame.End.Kind, over.End = frameBound(f.GetUpperBound(), plan.UnboundedFollowing)
	switch f.GetBoundsType() {
	case pb.Expression_WindowFunction_BOUNDS_TYPE_ROWS:
	case pb.Expression_WindowFunction_BOUNDS_TYPE_RANGE:
		over.Frame.Unit = plan.FrameRange
	case pb.Expression_WindowFunction_BOUNDS_TYPE_UNSPECIFIED:
		// Only a frame that SQL would imply can be told without its unit.
		if over.Frame.Unit = plan.FrameRange; over.Start != nil || over.End != nil {
			return s.malformed("the frame of %s has an offset, but no bounds type", c.name)
		}
	default:
		return s.unsupported("bounds type %s", f.GetBoundsType())
	}
	if over.Frame.Start.Kind > over.Frame.End.Kind {
		return s.malformed("the frame of %s starts after it ends", c.name)
	}
	name, args := c.sqlAggregate(f.GetPhase(), false)
	return c.aggregateResult(s.WindowCall(windows, name, args, over))
}

// frameBound returns one end of a frame, and its offset if it has one.
func frameBound(bound *pb.Expression_WindowFunction_Bound, unbounded plan.BoundKind) (plan.BoundKind, plan.Expr) {
	switch kind := bound.GetKind().(type) {
	case *pb.Expression_WindowFunction_Bound_Preceding_:
		return plan.Preceding, plan.Int8(kind.Preceding.Offset)
	case *pb.Expression_WindowFunction_Bound_Following_:
		return plan.Following, plan.Int8(kind.Following.Offset)
	case *pb.Expression_WindowFunction_Bound_CurrentRow_:
		return plan.CurrentRow, nil
	}
	return unbounded, nil
}
