package substrait

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/sql/internal/bind"
)

// relation binds a relation, and picks the columns that it emits.
func (b *binder) relation(rel *pb.Rel) bind.Rows {
	if !b.Enter() {
		return bind.NoRows()
	}
	defer b.Leave()
	rows, common := b.operator(rel)
	if emit := common.GetEmit(); emit != nil {
		rows.Columns = mapSlice(emit.OutputMapping, func(i int32) plan.Column { return b.columnAt(rows.Columns, i) })
	}
	if !b.Grow(len(rows.Columns)) {
		return bind.NoRows()
	}
	// Without this, a node would carry every column that was ever below it.
	return b.Project(rows.Node, rows.Refs())
}

func (b *binder) columnAt(columns []plan.Column, i int32) plan.Column {
	if i < 0 || int(i) >= len(columns) {
		b.malformed("it refers to field %d where there are %d", i, len(columns))
		return plan.Column{}
	}
	return columns[i]
}

func (b *binder) operator(rel *pb.Rel) (bind.Rows, *pb.RelCommon) {
	switch r := rel.GetRelType().(type) {
	case *pb.Rel_Read:
		return b.read(r.Read), r.Read.Common
	case *pb.Rel_Filter:
		input := b.relation(r.Filter.Input)
		return b.Filter(input, b.over(input).expr(r.Filter.Condition)), r.Filter.Common
	case *pb.Rel_Project:
		return b.extend(r.Project.Input, func(s scope) []plan.Expr { return s.exprs(r.Project.Expressions) }), r.Project.Common
	case *pb.Rel_Window:
		return b.extend(r.Window.Input, func(s scope) []plan.Expr { return s.windowsOf(r.Window) }), r.Window.Common
	case *pb.Rel_Aggregate:
		return b.aggregate(r.Aggregate), r.Aggregate.Common
	case *pb.Rel_Sort:
		input := b.relation(r.Sort.Input)
		return b.Sort(input, b.over(input).sortKeys(r.Sort.Sorts)), r.Sort.Common
	case *pb.Rel_Fetch:
		return b.fetch(r.Fetch), r.Fetch.Common
	case *pb.Rel_Set:
		return b.set(r.Set), r.Set.Common
	case *pb.Rel_Cross:
		return b.join(join{left: r.Cross.Left, right: r.Cross.Right, kind: pb.JoinRel_JOIN_TYPE_INNER}), r.Cross.Common
	case *pb.Rel_Join:
		j := r.Join
		return b.join(join{left: j.Left, right: j.Right, kind: j.Type, on: j.Expression, after: j.PostJoinFilter}), j.Common
	case *pb.Rel_NestedLoopJoin:
		j := r.NestedLoopJoin
		return b.join(join{left: j.Left, right: j.Right, kind: j.Type, on: j.Expression}), j.Common
	case *pb.Rel_HashJoin:
		return b.keyedJoin(r.HashJoin, r.HashJoin.Type), r.HashJoin.Common
	case *pb.Rel_MergeJoin:
		return b.keyedJoin(r.MergeJoin, r.MergeJoin.Type), r.MergeJoin.Common
	case *pb.Rel_Reference:
		return b.reference(r.Reference.SubtreeOrdinal), nil
	case *pb.Rel_ExtensionLeaf:
		return b.extension(r.ExtensionLeaf.Detail), r.ExtensionLeaf.Common
	case *pb.Rel_ExtensionSingle:
		return b.extension(r.ExtensionSingle.Detail, r.ExtensionSingle.Input), r.ExtensionSingle.Common
	case *pb.Rel_ExtensionMulti:
		return b.extension(r.ExtensionMulti.Detail, r.ExtensionMulti.Inputs...), r.ExtensionMulti.Common
	}
	b.Fail(errUnhandled("relation", rel))
	return bind.NoRows(), nil
}

// extend adds columns to a relation. Their expressions may call window functions.
func (b *binder) extend(rel *pb.Rel, added func(scope) []plan.Expr) bind.Rows {
	input := b.relation(rel)
	s := b.over(input)
	s.windows = &bind.Windows{}
	exprs := append(input.Refs(), added(s)...)
	if b.Failed() {
		return bind.NoRows()
	}
	return b.Project(b.ComputeWindows(s.windows, input.Node), exprs)
}

func (b *binder) fetch(rel *pb.FetchRel) bind.Rows {
	var count, offset plan.Expr
	constants := b.over(bind.NoRows())
	if e := rel.GetCountExpr(); e != nil {
		count = constants.expr(e)
	} else if n := rel.GetCount(); rel.CountMode != nil && n != -1 {
		count = plan.Int8(n)
	}
	if e := rel.GetOffsetExpr(); e != nil {
		offset = constants.expr(e)
	} else if n := rel.GetOffset(); n != 0 {
		offset = plan.Int8(n)
	}
	return b.Limit(b.relation(rel.Input), count, offset)
}

func (b *binder) set(rel *pb.SetRel) bind.Rows {
	const union, intersect, except = pg.SetOperation_SETOP_UNION, pg.SetOperation_SETOP_INTERSECT, pg.SetOperation_SETOP_EXCEPT
	inputs := mapSlice(rel.Inputs, b.relation)
	if len(inputs) < 2 {
		b.malformed("a set operation has fewer than two inputs")
	}
	if b.Failed() {
		return bind.NoRows()
	}
	switch rel.Op {
	case pb.SetRel_SET_OP_UNION_DISTINCT, pb.SetRel_SET_OP_UNION_ALL:
		return b.Combine(union, rel.Op == pb.SetRel_SET_OP_UNION_ALL, inputs...)
	case pb.SetRel_SET_OP_MINUS_PRIMARY, pb.SetRel_SET_OP_MINUS_PRIMARY_ALL:
		return b.Combine(except, rel.Op == pb.SetRel_SET_OP_MINUS_PRIMARY_ALL, inputs...)
	case pb.SetRel_SET_OP_INTERSECTION_MULTISET, pb.SetRel_SET_OP_INTERSECTION_MULTISET_ALL:
		return b.Combine(intersect, rel.Op == pb.SetRel_SET_OP_INTERSECTION_MULTISET_ALL, inputs...)
	case pb.SetRel_SET_OP_MINUS_MULTISET:
		return b.Combine(except, false, inputs[0], b.Combine(intersect, false, inputs[1:]...))
	case pb.SetRel_SET_OP_INTERSECTION_PRIMARY:
		return b.Combine(intersect, false, inputs[0], b.Combine(union, true, inputs[1:]...))
	}
	b.unsupported("set operation %s", rel.Op)
	return bind.NoRows()
}

// reference reads another relation of the plan, which runs once for all its readers.
func (b *binder) reference(ordinal int32) bind.Rows {
	with, known := b.subtrees[ordinal]
	switch {
	case ordinal < 0 || int(ordinal) >= len(b.message.Relations):
		b.malformed("it refers to relation %d where there are %d", ordinal, len(b.message.Relations))
	case known && with == nil:
		b.malformed("relation %d refers to itself", ordinal)
	case !known:
		outer := b.outer
		b.outer, b.subtrees[ordinal] = nil, nil
		def := b.Exact(b.relation(relationOf(b.message.Relations[ordinal])))
		with = &plan.With{Key: b.IDs().Next(), Name: "subtree", Def: def}
		b.outer, b.subtrees[ordinal], b.shared = outer, with, append(b.shared, with)
	}
	if b.Failed() {
		return bind.NoRows()
	}
	node := &plan.Shared{Key: with.Key, Name: with.Name, From: slices.Clone(with.Def.Columns())}
	node.Cols = mapSlice(node.From, func(c plan.Column) plan.Column { return b.IDs().Column(c.Name, c.T) })
	return bind.Rows{Node: node, Columns: node.Cols}
}

func (b *binder) extension(detail *anypb.Any, rels ...*pb.Rel) bind.Rows {
	inputs := mapSlice(rels, func(rel *pb.Rel) plan.Node { return b.Exact(b.relation(rel)) })
	if !b.Failed() {
		node, err := b.extensions.Relation(b.ctx, detail.GetTypeUrl(), detail.GetValue(), inputs, b.IDs())
		if err != nil {
			b.Fail(err)
		} else if node != nil {
			return bind.Rows{Node: node, Columns: node.Columns()}
		}
	}
	b.unsupported("extension relation \"%s\"", detail.GetTypeUrl())
	return bind.NoRows()
}
