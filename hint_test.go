package dfd_test

import (
	"strings"
	"testing"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
)

func TestAMisspelledNameGetsAHint(t *testing.T) {
	engine := open(t, dfd.Options{})
	admin := connect(t, engine, dfd.SessionOptions{})
	must(admin.Exec(t.Context(), `
		CREATE TABLE orders (id int, total int, "Status" text);
		CREATE TABLE customers (id int, country text);
		CREATE SCHEMA staff;
		CREATE TABLE staff.salaries (id int);
		CREATE TEMP TABLE scratch (id int);
		CREATE ROLE ann LOGIN;
		GRANT SELECT ON orders, staff.salaries TO ann`))
	ann := connect(t, engine, dfd.SessionOptions{User: "ann"})

	for _, c := range []struct {
		session   *dfd.Session
		sql, want string
	}{
		{admin, "SELECT totla FROM orders", `column "orders.total".`},
		{admin, "SELECT status FROM orders o", `column "o.Status".`},
		{admin, "SELECT contry FROM orders JOIN customers USING (id)", `column "customers.country".`},
		{admin, "SELECT idd FROM orders, customers", `column "orders.id" or the column "customers.id".`},
		{admin, "SELECT c.idd FROM orders, customers c", `column "c.id".`},
		{admin, "SELECT (SELECT totl) FROM orders", `column "orders.total".`},
		{admin, "SELECT totl FROM (SELECT total FROM orders)", `column "total".`},
		{admin, "INSERT INTO orders (totl) VALUES (1)", `column "total".`},
		{admin, "SELECT weight FROM orders", ""},
		{admin, "SELECT ordrs.id FROM orders", `table "orders".`},
		{admin, "SELECT * FROM custmers", `table "customers".`},
		{admin, "DELETE FROM public.ordres", `table "public.orders".`},
		{admin, "SELECT * FROM salaries", `table "staff.salaries".`},
		{admin, "SELECT * FROM scrach", `table "scratch".`},
		{admin, "SELECT * FROM dfd.querys", `table "dfd.queries".`},
		{admin, "SELECT * FROM pg_tabels", `table "pg_tables".`},
		{admin, "WITH recent AS (SELECT 1) SELECT * FROM recnet", `table "recent".`},
		{admin, "SELECT * FROM sales.csv", `To read a file, put its path in single quotes: 'sales.csv'.`},
		{admin, "SELECT cuont(*) FROM orders", `function "count".`},
		{admin, "SELECT colaesce(1, 2)", `function "coalesce".`},
		{admin, "SELECT len('a')", `function "length".`},
		{admin, "SELECT * FROM generate_seris(1, 2)", `function "generate_series".`},
		{admin, "SELECT lower(1)", "No function matches the given name and argument types. You might need to add explicit type casts."},

		{ann, "SELECT * FROM ordrs", `table "orders".`},
		{ann, "SELECT * FROM custmers", ""},
		{ann, "SELECT * FROM salaries", ""},
		{ann, "SELECT * FROM scrach", ""},
		{ann, "SELECT contry FROM customers", ""},
	} {
		_, err := c.session.Exec(t.Context(), c.sql)
		if err == nil {
			t.Errorf("%s succeeded", c.sql)
		} else if hint := pgerror.From(err).Hint; strings.TrimPrefix(hint, "Perhaps you meant to reference the ") != c.want {
			t.Errorf("%s: %v\n got %s\nwant %s", c.sql, err, hint, c.want)
		}
	}
}
