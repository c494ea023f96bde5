package distinct_test

import (
	"strings"
	"testing"

	"example.com/dfd-examples/distinct"
	"example.com/dfd-examples/distinct/seen"
	"example.com/dfd-examples/internal/trio"
)

func TestTheResolverSpreadsTheNodeAndChangesNoRow(t *testing.T) {
	for _, resolved := range []bool{true, false} {
		extension := distinct.Extension()
		if !resolved {
			extension.Resolver = nil
		}
		engine := trio.Start(t, trio.InMemory(), seen.Extension(), extension)
		trio.Ask(t, engine, "CREATE TABLE visits AS SELECT 'page ' || nullif(i % 100, 0) AS page FROM generate_series(1, 20000) i")

		const sql = "SELECT count(*) || ' ' || count(page) FROM (SELECT DISTINCT page FROM visits) pages"
		if got := trio.Ask(t, engine, sql); got != "100 99" {
			t.Errorf("got %s rows and pages, want 100 99", got)
		}
		plan := trio.Ask(t, engine, "EXPLAIN "+sql)
		if !strings.Contains(plan, "Custom first_time") || strings.Contains(plan, "shuffle") != resolved {
			t.Errorf("with resolved = %t, the plan is\n%s", resolved, plan)
		}
	}
}
