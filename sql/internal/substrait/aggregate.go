package substrait

import (
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"
	"google.golang.org/protobuf/proto"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/sql/internal/bind"
)

// aggregate yields the keys and the measures and, if there are several grouping sets, the number of each row's.
func (b *binder) aggregate(rel *pb.AggregateRel) bind.Rows {
	input := b.relation(rel.Input)
	s := b.over(input)
	by := s.grouping(rel)
	var calls []*call
	measures := mapSlice(rel.Measures, func(m *pb.AggregateRel_Measure) bind.Measure {
		f := m.Measure
		c := s.call(f, f.GetArgs())
		calls = append(calls, c)
		measure := bind.Measure{Distinct: f.GetInvocation() == pb.AggregateFunction_AGGREGATION_INVOCATION_DISTINCT, Order: s.sortKeys(f.GetSorts())}
		if measure.Name, measure.Args = c.sqlAggregate(f.GetPhase(), measure.Distinct); m.Filter != nil {
			measure.Filter = s.expr(m.Filter)
		}
		return measure
	})
	if b.Failed() {
		return bind.NoRows()
	}
	rows := b.Aggregate(input.Node, by, measures)
	if b.Failed() {
		return bind.NoRows()
	}
	exprs := rows.Refs()
	for i, c := range calls {
		exprs[len(by.Keys)+i] = c.aggregateResult(exprs[len(by.Keys)+i])
	}
	if last := len(exprs) - 1; by.Labels != nil && b.labelsByMask(rel) {
		exprs = slices.Insert(exprs[:last:last], len(by.Keys), exprs[last])
	}
	return b.Project(rows.Node, exprs)
}

func (s scope) grouping(rel *pb.AggregateRel) bind.Grouping {
	var by bind.Grouping
	// Before sets referred to one list of keys, each spelled its own out. Producers still do both.
	if slices.ContainsFunc(rel.Groupings, func(g *pb.AggregateRel_Grouping) bool { return len(g.GroupingExpressions) > 0 }) {
		by = s.spelledGrouping(rel.Groupings)
	} else {
		by.Keys = s.exprs(rel.GroupingExpressions)
		by.Sets = mapSlice(rel.Groupings, func(g *pb.AggregateRel_Grouping) []int {
			return mapSlice(g.ExpressionReferences, func(i uint32) int { return int(i) })
		})
	}
	used := slices.Compact(slices.Sorted(slices.Values(slices.Concat(by.Sets...))))
	if len(used) != len(by.Keys) || len(used) > 0 && used[len(used)-1] >= len(by.Keys) {
		s.malformed("the grouping sets of an aggregate do not use just its %d keys", len(by.Keys))
	}
	if len(by.Sets) == 0 {
		by.Sets = [][]int{nil}
	}
	for i, set := range by.Sets {
		if len(by.Sets) > 1 && s.labelsByMask(rel) {
			by.Labels = append(by.Labels, s.groupingMask(by, set))
		} else if len(by.Sets) > 1 {
			by.Labels = append(by.Labels, i)
		}
	}
	return by
}

// spelledGrouping makes a key of each different expression in the sets.
func (s scope) spelledGrouping(sets []*pb.AggregateRel_Grouping) (by bind.Grouping) {
	var keys []*pb.Expression
	by.Sets = mapSlice(sets, func(set *pb.AggregateRel_Grouping) []int {
		return mapSlice(set.GroupingExpressions, func(e *pb.Expression) int {
			if !s.Grow(len(keys)) {
				return 0
			}
			if i := slices.IndexFunc(keys, func(key *pb.Expression) bool { return proto.Equal(key, e) }); i >= 0 {
				return i
			}
			keys = append(keys, e)
			return len(keys) - 1
		})
	})
	by.Keys = s.exprs(keys)
	return by
}

// sqlAggregate returns the name and the arguments of an aggregate or window function in SQL.
func (c *call) sqlAggregate(phase pb.AggregationPhase, distinct bool) (string, []plan.Expr) {
	// Substrait reads an unspecified phase as the last of several, but the producers that omit it mean the whole.
	if phase != pb.AggregationPhase_AGGREGATION_PHASE_INITIAL_TO_RESULT && phase != pb.AggregationPhase_AGGREGATION_PHASE_UNSPECIFIED {
		c.unsupported("function %s in %s", c.name, phase)
	}
	name, args := c.name, c.args
	switch name {
	case "count":
		if len(args) == 1 && !distinct {
			if constant, ok := args[0].(*plan.Const); ok && !constant.Value.Null {
				args = nil
			}
		}
	case "sum0":
		name = "sum"
	case "std_dev":
		name = "stddev" + c.distribution()
	case "variance":
		name = "var" + c.distribution()
	case "median":
		// An exact answer serves for an approximate one.
		c.enums = slices.DeleteFunc(c.enums, func(e string) bool { return e == "EXACT" || e == "APPROXIMATE" })
	case "any_value":
		c.option("ignore_nulls", "TRUE")
	}
	c.checkRest()
	return name, c.sqlArgs(name, args)
}

// distribution returns the suffix of a statistic's name. Substrait has said which is meant in two ways.
func (c *call) distribution() string {
	of := c.option("distribution", "SAMPLE", "POPULATION")
	if len(c.enums) > 0 && (c.enums[0] == "SAMPLE" || c.enums[0] == "POPULATION") {
		of, c.enums = c.enums[0], c.enums[1:]
	}
	if of == "POPULATION" {
		return "_pop"
	}
	return "_samp"
}

// aggregateResult turns the result of sqlAggregate's function into the call's.
func (c *call) aggregateResult(e plan.Expr) plan.Expr {
	if c.name == "sum0" {
		args, t := c.Unify(c.name, []plan.Expr{e, integer(0)})
		e = &plan.Coalesce{Args: args, T: t}
	}
	return c.result(e)
}
