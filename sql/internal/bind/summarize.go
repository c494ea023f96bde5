package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function/array"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql/internal/parse"
)

// summaryFields are the columns of SUMMARIZE.
var summaryFields = []types.Field{
	{Name: "column_name", Type: types.Text},
	{Name: "column_type", Type: types.Text},
	{Name: "min", Type: types.Text},
	{Name: "max", Type: types.Text},
	{Name: "approx_unique", Type: types.Int8},
	{Name: "avg", Type: types.Text},
	{Name: "std", Type: types.Text},
	{Name: "q25", Type: types.Text},
	{Name: "q50", Type: types.Text},
	{Name: "q75", Type: types.Text},
	{Name: "count", Type: types.Int8},
	{Name: "null_percentage", Type: types.Numeric},
}

// summarize binds SUMMARIZE. One aggregate reads the query once. Its one row has an
// array for each of summaryFields, with an element for each of the query's columns.
// A series of subscripts makes rows of those, and lets the planner drop the unread arrays.
func (b *binder) summarize(call *pg.FuncCall) relation {
	if len(call.Args) != 1 || call.Args[0].GetSubLink().GetSubLinkType() != pg.SubLinkType_EXPR_SUBLINK {
		b.fail(call.Location, pgerror.SyntaxError, "%s", misplaced[parse.Summarize])
		return noRelation()
	}
	defer b.barRecursion(true, "SUMMARIZE")()
	input := b.query(call.Args[0].GetSubLink().Subselect.GetSelectStmt(), queryOptions{})
	if len(input.columns) == 0 {
		b.fail(call.Location, pgerror.SyntaxError, "SUMMARIZE needs at least one column")
	}
	lv := b.push()
	defer b.pop()
	lv.clause = inSelectList
	var rows []map[string]plan.Expr
	var aggregates []*aggregateCall
	for _, c := range input.columns {
		b.inStoredText(func() { rows = append(rows, b.summarizeColumn(c)) })
		// No two columns share a call, so there is no need to search those of the others.
		aggregates, lv.aggregates = append(aggregates, lv.aggregates...), nil
	}
	lv.aggregates = aggregates
	if !b.grow(len(rows) * len(summaryFields)) {
		return noRelation()
	}
	series := b.resolve("generate_series", []plan.Expr{integer(1), integer(len(rows))}, nil, nowhere)
	s, position := &selection{}, b.setFunc(series, nowhere)
	for _, field := range summaryFields {
		cells := mapSlice(rows, func(row map[string]plan.Expr) plan.Expr {
			if cell, ok := row[field.Name]; ok {
				return b.cast(cell, field.Type, nowhere)
			}
			return plan.Null(field.Type)
		})
		cell := b.builtinCall(array.Subscript, field.Type, b.arrayOf(cells, field.Type), position)
		s.targets = append(s.targets, target{name: field.Name, expr: cell})
	}
	if b.err != nil {
		return noRelation()
	}
	columns := mapSlice(s.targets, func(t target) column { return column{name: t.name} })
	return b.lower(b.aggregate(input.node, &grouping{sets: [][]int{nil}}, s), s, columns)
}

// summarizeColumn returns those of summaryFields that a column has a value for.
func (b *binder) summarizeColumn(c column) map[string]plan.Expr {
	row := map[string]plan.Expr{"column_name": text(c.name), "column_type": text(types.FormatType(c.T))}
	b.level.visible = []entry{{rangeVar: &rangeVar{columns: []column{{Column: c.Column, name: "x"}}}}}
	ordered := c.T.Comparable() && len(b.overloads("min", []plan.Expr{c.Ref()}, nil)) == 1
	statistics := statisticsOf(c.T, ordered)
	for _, field := range summaryFields {
		if formula, ok := statistics[field.Name]; ok {
			node, err := parse.Expr(formula)
			if err != nil {
				b.report(err, nowhere)
			}
			row[field.Name] = b.expr(node)
		}
	}
	return row
}

// statisticsOf returns the SQL that computes each statistic of a column x of type t.
// ordered says that min and max take that type.
func statisticsOf(t types.Type, ordered bool) map[string]string {
	statistics := map[string]string{
		"min": "min(x)", "max": "max(x)", "approx_unique": "approx_count_distinct(x)", "count": "count(*)",
		"null_percentage": "round(100.0 * (count(*) - count(x)) / nullif(count(*), 0), 2)",
	}
	if !ordered {
		statistics["min"], statistics["max"] = "min(x::text)", "max(x::text)"
	}
	if !t.Comparable() {
		statistics["approx_unique"] = "approx_count_distinct(x::text)"
	}
	const meanMoment = "to_timestamp(avg(extract(epoch FROM x)) FILTER (WHERE isfinite(x)))"
	switch {
	case isExact(t) || isFloat(t):
		statistics["avg"], statistics["std"] = "avg(x)::float8", "stddev_samp(x::float8)"
	case t.Is(types.KindDate) || t.Is(types.KindTimestamp):
		statistics["avg"] = meanMoment + " AT TIME ZONE 'UTC'"
	case t.Is(types.KindTimestampTZ):
		statistics["avg"] = meanMoment
	case t.Is(types.KindTime):
		statistics["avg"] = "avg(x::interval)::time"
	default:
		return statistics
	}
	// The error of approx_percentile grows with the values, so it could not tell years or times apart.
	const quartiles = "(percentile_disc('{0.25,0.5,0.75}'::float8[]) WITHIN GROUP (ORDER BY x))"
	statistics["q25"], statistics["q50"], statistics["q75"] = quartiles+"[1]", quartiles+"[2]", quartiles+"[3]"
	return statistics
}
