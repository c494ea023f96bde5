package clients_test

import (
	"strings"
	"testing"
)

func TestPsql(t *testing.T) {
	c := startCluster(t)
	psql(t, c.dsn("dfd", 0), loadSchema)
	analyst := c.dsn("analyst", 1)

	for _, test := range []struct{ script, want string }{
		{`\conninfo`, "SSL connection"},
		{`\d`, "public|monthly|view|dfd"},
		{`\d shop.customers`, "status|character varying(10)|||'new'::character varying"},
		{`\d shop.orders`, `"orders_pkey" PRIMARY KEY, btree (id)`},
		{`\d+ shop.spending`, "GROUP BY customer"},
		{`\dt+ shop.*`, "It's who buys"},
		{`\di shop.*`, "shop|orders_placed|index|dfd|orders"},
		{`\ds shop.*`, "shop|ticket|sequence|dfd"},
		{`\df initcap`, "pg_catalog|initcap|text|text|func"},
		{`\do ||`, "pg_catalog||||text|text|text"},
		{`\dC integer`, "integer|bigint"},
		{`\dn+`, "What we sell"},
		{`\dp shop.orders`, "analyst=r/dfd"},
		{`\du`, "dfd|Superuser"},
		{`\l`, "dfd|dfd|UTF8"},
		{`\sv monthly`, "FROM shop.orders"},
		{`SELECT name FROM shop.customers WHERE id = $1 \bind 2 \g`, "Émile"},
		{`SELECT price FROM shop.orders \gdesc`, "price|numeric(10,2)"},
		{`\copy (SELECT month::date, revenue FROM monthly WHERE month < '2024-03-01') TO STDOUT CSV`, "2024-02-01,29.97\n"},
		{"\\copy nothing FROM STDIN\n41\n1\n\\.\nSELECT sum(a) FROM nothing", "42"},
	} {
		if got, err := tryPsql(analyst, test.script); err != nil || !strings.Contains(got, test.want) {
			t.Errorf("%s: got %v and\n%s\nwant %q in it", test.script, err, got, test.want)
		}
	}

	// These have little or nothing to list, but their queries must run.
	for command := range strings.FieldsSeq(`dS+ da dA+ dAc dAf dAo dAp db dc dconfig dd ddp dD dE des det deu dew dF dFd dFp dFt
		dl dL dm+ dOS dP drds drg dRp dRs dTS+ dv+ dx dX dy l+`) {
		if got, err := tryPsql(analyst, `\`+command); err != nil {
			t.Errorf("\\%s: %s", command, got)
		}
	}

	for _, test := range []struct{ dsn, script, want string }{
		{analyst, "DELETE FROM shop.orders", "permission denied for table orders"},
		{analyst, "\\copy nothing FROM STDIN\n1\nx\n\\.\n", "line 2, column a"},
		{strings.Replace(analyst, "horse", "mule", 1), "SELECT 1", "password authentication failed"},
	} {
		if got, err := tryPsql(test.dsn, test.script); err == nil || !strings.Contains(got, test.want) {
			t.Errorf("%s: got %q, want a failure with %q", test.script, got, test.want)
		}
	}
}
