package sqllogictest

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func (m *messenger) setUp(statements ...string) {
	m.Helper()
	for _, statement := range statements {
		if heard := m.hear(statement); strings.Contains(heard, "ERROR") {
			m.Fatalf("%s\n%s", statement, heard)
		}
	}
}

func TestCallsHaveThePlansOfTheirBodies(t *testing.T) {
	m := newMessenger(t)
	m.setUp("CREATE TABLE sales AS SELECT n AS id, n % 7 AS shop, n * 1.5 AS net FROM generate_series(1, 100) n",
		"CREATE FUNCTION gross(net numeric, rate numeric DEFAULT 0.2) RETURNS numeric RETURN net * (1 + rate)",
		"CREATE FUNCTION is_small(int) RETURNS bool STRICT LANGUAGE sql AS 'SELECT $1 < 3'",
		"CREATE FUNCTION of_shop(int) RETURNS SETOF sales LANGUAGE sql AS 'SELECT * FROM sales WHERE shop = $1'")
	for calling, written := range map[string]string{
		"SELECT sum(gross(net)) FROM sales":          "SELECT sum(net * (1 + 0.2)) FROM sales",
		"SELECT id FROM sales WHERE is_small(shop)":  "SELECT id FROM sales WHERE shop < 3",
		"SELECT id FROM of_shop(2) WHERE id > 50":    "SELECT id FROM sales WHERE shop = 2 AND id > 50",
		"SELECT max(gross(net, 0)) FROM of_shop(-1)": "SELECT max(net * (1 + 0::numeric)) FROM sales WHERE shop = -1",
	} {
		got, want := m.hear("EXPLAIN "+calling), m.hear("EXPLAIN "+written)
		if got != want || !strings.Contains(got, "Scan sales") {
			t.Errorf("%s\ngot\n%s\nwant\n%s", calling, got, want)
		}
	}
}

// newTenant returns a session of the role acme, which may see one of 777 rows in a managed and in an external table.
func newTenant(t *testing.T) *messenger {
	m := newMessenger(t)
	rows := "tenant,note\nacme,1\n" + strings.Repeat("other,secret\n", 776)
	if err := os.WriteFile(filepath.Join(m.dir, "notes.csv"), []byte(rows), 0o666); err != nil {
		t.Fatal(err)
	}
	m.setUp("CREATE ROLE acme", "CREATE EXTERNAL TABLE outside STORED AS csv LOCATION 'DIR/notes.csv'",
		"CREATE TABLE inside AS SELECT tenant, note FROM outside")
	for _, table := range []string{"inside", "outside"} {
		m.setUp("GRANT SELECT ON "+table+" TO acme", "ALTER TABLE "+table+" ENABLE ROW LEVEL SECURITY",
			"CREATE POLICY own ON "+table+" USING (tenant IN (SELECT current_user::text))")
	}
	m.setUp("SET ROLE acme")
	return m
}

func TestPoliciesHideRowsAndTheirCounts(t *testing.T) {
	m, figure := newTenant(t), regexp.MustCompile(`\b77[67]\b|secret|expected|Actual Rows|ERROR`)
	for _, table := range []string{"inside", "outside"} {
		query := "SELECT count(*) FROM " + table + " WHERE note::int > 0"
		m.expect(query, "[1]")
		for _, explain := range []string{"EXPLAIN ", "EXPLAIN ANALYZE ", "EXPLAIN (ANALYZE, FORMAT JSON) "} {
			if heard := m.hear(explain + query); figure.MatchString(heard) {
				t.Errorf("%s%s\n%s", explain, query, heard)
			}
		}
		var copied strings.Builder
		if _, err := m.conn.CopyTo(t.Context(), &copied, "COPY "+table+" TO STDOUT"); copied.String() != "acme\t1\n" {
			t.Errorf("COPY %s gave %q, %v", table, copied.String(), err)
		}
	}
}

func TestPreparedStatementsFollowPolicies(t *testing.T) {
	m := newTenant(t)
	m.setUp("RESET ROLE")
	if _, err := m.conn.Prepare(t.Context(), "all", "SELECT count(*) FROM inside", nil); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		before []string
		want   string
	}{
		{nil, "777"},
		{[]string{"SET ROLE acme"}, "1"},
		{[]string{"RESET ROLE", "ALTER POLICY own ON inside USING (false)", "SET ROLE acme"}, "0"},
		{[]string{"RESET ROLE", "ALTER ROLE acme BYPASSRLS", "SET ROLE acme"}, "777"},
	} {
		m.setUp(step.before...)
		result := m.conn.ExecPrepared(t.Context(), "all", nil, nil, nil).Read()
		if result.Err != nil || string(result.Rows[0][0]) != step.want {
			t.Errorf("after %q: got %s, %v; want %s", step.before, result.Rows, result.Err, step.want)
		}
	}
}
