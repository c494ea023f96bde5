package substrait

import (
	"fmt"
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/sql/internal/bind"
)

// join is what Substrait's five joining relations have in common. Which
// algorithm a relation asks for is left to the planner.
type join struct {
	left, right *pb.Rel
	// kind is one of several enums, which agree on names but not on numbers.
	kind fmt.Stringer
	keys []*pb.ComparisonJoinKey
	// on reads both inputs, and after reads the output. Either may be nil.
	on, after *pb.Expression
}

// joinKinds says how each type of join is planned. A right join is a left one with its inputs swapped.
var joinKinds = map[string]struct {
	kind    plan.JoinKind
	swapped bool
}{
	"JOIN_TYPE_INNER":        {plan.InnerJoin, false},
	"JOIN_TYPE_OUTER":        {plan.FullJoin, false},
	"JOIN_TYPE_LEFT":         {plan.LeftJoin, false},
	"JOIN_TYPE_RIGHT":        {plan.LeftJoin, true},
	"JOIN_TYPE_LEFT_SEMI":    {plan.SemiJoin, false},
	"JOIN_TYPE_RIGHT_SEMI":   {plan.SemiJoin, true},
	"JOIN_TYPE_LEFT_ANTI":    {plan.AntiJoin, false},
	"JOIN_TYPE_RIGHT_ANTI":   {plan.AntiJoin, true},
	"JOIN_TYPE_LEFT_SINGLE":  {plan.SingleJoin, false},
	"JOIN_TYPE_RIGHT_SINGLE": {plan.SingleJoin, true},
	"JOIN_TYPE_LEFT_MARK":    {plan.MarkJoin, false},
	"JOIN_TYPE_RIGHT_MARK":   {plan.MarkJoin, true},
}

func (b *binder) join(j join) bind.Rows {
	how, known := joinKinds[j.kind.String()]
	if !known {
		b.unsupported("join type %s", j.kind)
	}
	left, right := b.relation(j.left), b.relation(j.right)
	both := bind.Rows{Columns: slices.Concat(left.Columns, right.Columns)}
	on := mapSlice(j.keys, func(key *pb.ComparisonJoinKey) plan.Expr {
		return b.Compare(b.keyComparison(key.Comparison), b.over(left).field(key.Left), b.over(right).field(key.Right))
	})
	if j.on != nil {
		on = append(on, plan.Conjuncts(b.Condition("a join", b.over(both).expr(j.on)))...)
	}
	if how.swapped {
		left, right = right, left
	}
	node := &plan.Join{Kind: how.kind, Left: left.Node, Right: right.Node, On: on}
	rows := bind.Rows{Node: node, Columns: left.Columns}
	switch {
	case how.kind.YieldsRight():
		rows.Columns = both.Columns
	case how.kind == plan.MarkJoin:
		// The mark is NULL where no match is certain but one is possible, as IN is.
		node.On, node.Test, node.Mark = nil, plan.AllOf(on), b.IDs().Column("mark", types.Bool)
		rows.Columns = append(slices.Clip(left.Columns), node.Mark)
	}
	if node.Kind > plan.FullJoin && slices.ContainsFunc(on, plan.HasSubquery) {
		b.unsupported("subquery in the condition of %s", j.kind)
	}
	if j.after != nil {
		return b.Filter(rows, b.over(rows).expr(j.after))
	}
	return rows
}

// keyedRel is a hash join or a merge join.
type keyedRel interface {
	GetLeft() *pb.Rel
	GetRight() *pb.Rel
	GetKeys() []*pb.ComparisonJoinKey
	GetLeftKeys() []*pb.Expression_FieldReference
	GetRightKeys() []*pb.Expression_FieldReference
	GetPostJoinFilter() *pb.Expression
}

func (b *binder) keyedJoin(rel keyedRel, kind fmt.Stringer) bind.Rows {
	j := join{left: rel.GetLeft(), right: rel.GetRight(), kind: kind, keys: rel.GetKeys(), after: rel.GetPostJoinFilter()}
	if left, right := rel.GetLeftKeys(), rel.GetRightKeys(); len(left) != len(right) {
		b.malformed("a join has %d left keys and %d right keys", len(left), len(right))
	} else if len(j.keys) == 0 {
		for i := range left {
			j.keys = append(j.keys, &pb.ComparisonJoinKey{Left: left[i], Right: right[i]})
		}
	}
	return b.join(j)
}

func (b *binder) keyComparison(c *pb.ComparisonJoinKey_ComparisonType) plan.CompareOp {
	switch {
	case c.GetSimple() == pb.ComparisonJoinKey_SIMPLE_COMPARISON_TYPE_IS_NOT_DISTINCT_FROM:
		return plan.NotDistinct
	case c != nil && c.GetSimple() != pb.ComparisonJoinKey_SIMPLE_COMPARISON_TYPE_EQ:
		b.unsupported("join key comparison other than EQ and IS_NOT_DISTINCT_FROM")
	}
	return plan.Eq
}
