package planner_test

import (
	"testing"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/builtin"
	"github.com/dfd-sql/dfd/planner"
	"github.com/dfd-sql/dfd/sql"
)

// report has the parts that take time in planning an analyst's query: a shared CTE, joins,
// correlated subqueries, grouping sets and a window.
const report = `
	WITH spent AS (SELECT o_customer, sum(o_total) AS total FROM orders WHERE o_items > 2 GROUP BY 1)
	SELECT r_name, c_name, sum(total), count(DISTINCT v_seconds), rank() OVER (ORDER BY sum(total))
	FROM spent JOIN customers ON c_id = o_customer JOIN regions ON r_id = c_region JOIN visits ON v_customer = c_id
	WHERE total > (SELECT avg(total) FROM spent JOIN customers c ON c.c_id = o_customer WHERE c.c_region = r_id)
		AND EXISTS (SELECT FROM orders WHERE o_customer = c_id AND o_day > '2023-01-01')
	GROUP BY ROLLUP (r_name, c_name) ORDER BY 3 DESC LIMIT 100`

func BenchmarkPlan(b *testing.B) {
	env := &function.Env{Functions: builtin.Table()}
	for name, query := range map[string]string{"constant": "SELECT 1", "report": report} {
		statements, err := sql.Parse(query)
		if err != nil {
			b.Fatal(err)
		}
		bound, err := sql.BindQuery(b.Context(), statements[0].Node, sql.Scope{Env: env, Catalog: newShop()})
		if err != nil {
			b.Fatal(err)
		}
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := planner.Plan(b.Context(), bound.Plan, planner.Options{Env: env}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
