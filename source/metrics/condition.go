package metrics

import (
	"maps"
	"math"
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/source"
)

// question is a [ListRequest] as package table can test it against a footer: a
// condition, on a table of just the columns that it names.
type question struct {
	columns []types.Field
	where   plan.Condition
}

// questionOf returns all that a request asks, with the most telling parts first.
func questionOf(req ListRequest) question {
	var q question
	var all []plan.Condition
	if req.From > math.MinInt64 {
		all = append(all, q.onIntegers(source.Ge, timeColumn, req.From))
	}
	if req.To < math.MaxInt64 {
		all = append(all, q.onIntegers(source.Le, timeColumn, req.To))
	}
	lists := map[string][]string{nameColumn: req.Metrics}
	maps.Copy(lists, req.Tags)
	for column, values := range lists {
		if len(values) > 0 {
			all = append(all, q.onTexts(source.In, column, values))
		}
	}
	for _, f := range req.Filters {
		all = append(all, q.conditionOf(f))
	}
	q.where = plan.Condition{Op: source.And, Operands: all}
	return q
}

// conditionOf returns a condition that always holds for a filter that it does not know.
func (q *question) conditionOf(f source.Filter) plan.Condition {
	switch f.Op {
	case source.And, source.Or:
		c := plan.Condition{Op: f.Op}
		for _, operand := range f.Operands {
			c.Operands = append(c.Operands, q.conditionOf(operand))
		}
		return c
	case source.IsNull, source.IsNotNull:
		return plan.Condition{Op: f.Op, Field: q.field(f.Column)}
	case source.Eq, source.In, source.Ne, source.Lt, source.Le, source.Gt, source.Ge:
		if values := texts(f.Values); len(values) > 0 {
			return q.onTexts(f.Op, f.Column, values)
		}
		if values := integers(f.Values); len(values) > 0 {
			return q.onIntegers(f.Op, f.Column, values...)
		}
	}
	return plan.Condition{}
}

// field returns the position of a column, which is text until it is compared with an integer.
func (q *question) field(name string) int {
	i := slices.IndexFunc(q.columns, func(c types.Field) bool { return c.Name == name })
	if i < 0 {
		i = len(q.columns)
		q.columns = append(q.columns, types.Field{Name: name, Type: types.Text})
	}
	return i
}

func (q *question) onTexts(op source.Op, column string, values []string) plan.Condition {
	c := plan.Condition{Op: op, Field: q.field(column)}
	for _, value := range values {
		c.Values = append(c.Values, types.TextValue(value))
	}
	return c
}

func (q *question) onIntegers(op source.Op, column string, values ...int64) plan.Condition {
	c := plan.Condition{Op: op, Field: q.field(column)}
	q.columns[c.Field].Type = types.Int8
	for _, value := range values {
		c.Values = append(c.Values, types.IntValue(value))
	}
	return c
}
