package parquet

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/dfd-sql/dfd/integration/internal/nodes"
)

// nestedCase is a query that nested.py made, in which @ stands for the table, with its answer.
type nestedCase struct {
	Select, Order string
	Rows          []nestedRow
}

type nestedRow struct {
	ID   int64
	Text pgtype.Text
}

// scattered picks rows such that some are left out of every page.
const scattered = "id % 7 IN (2, 3)"

func isScattered(r nestedRow) bool { return r.ID%7 == 2 || r.ID%7 == 3 }

// check runs the case on a table, with a WHERE clause or none, and expects the given rows.
func (c nestedCase) check(t *testing.T, conn *pgx.Conn, table, where string, want []nestedRow) {
	t.Helper()
	query := strings.Replace(c.Select, "@", table, 1) + " " + where + " ORDER BY " + c.Order
	rows, _ := conn.Query(t.Context(), query, pgx.QueryExecModeExec) // CollectRows reports the error
	got, err := pgx.CollectRows(rows, pgx.RowToStructByPos[nestedRow])
	if err != nil || len(got) != len(want) {
		t.Fatalf("%s: got %d rows, %v; want %d", query, len(got), err, len(want))
	}
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("%s: got %v, want %v", query, got[i], want[i])
		}
	}
}

func TestRandomNestedSchemasKeepTheirValues(t *testing.T) {
	node, folder := nodes.Start(t, nodes.Options{})[0], t.TempDir()
	byLeaves, whole := node.Connect(t), node.Connect(t)
	run(t, whole, "SET dfd.disabled_rules = 'push_paths'")
	var schemas [][]nestedCase
	if err := json.Unmarshal(python(t, "nested.py", "write", folder), &schemas); err != nil {
		t.Fatal(err)
	}
	for seed, cases := range schemas {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			path := func(suffix string) string { return fmt.Sprintf("'%s/%d%s.parquet'", folder, seed, suffix) }
			table := fmt.Sprint("t", seed)
			run(t, byLeaves, "CREATE TABLE %s AS SELECT * FROM %s", table, path(""))
			run(t, byLeaves, "COPY (SELECT * FROM %s) TO %s", path(""), path("-file"))
			run(t, byLeaves, "COPY %s TO %s", table, path("-table"))
			run(t, byLeaves, "DELETE FROM %s WHERE %s", table, scattered)
			for _, c := range cases {
				rest := slices.DeleteFunc(slices.Clone(c.Rows), isScattered)
				c.check(t, whole, path(""), "", c.Rows)
				c.check(t, byLeaves, path(""), "", c.Rows)
				c.check(t, byLeaves, path(""), "WHERE NOT "+scattered, rest)
				c.check(t, byLeaves, table, "", rest)
				last := slices.DeleteFunc(slices.Clone(c.Rows), func(r nestedRow) bool { return r.ID < 35 })
				c.check(t, byLeaves, path(""), "WHERE id >= 35", last)
				c.check(t, byLeaves, path("-table"), "", c.Rows)
			}
		})
	}
	python(t, "nested.py", "check", folder)
}
