package database_test

import (
	"os"
	"strings"
	"testing"
)

// testdata/version1.sql says what the warehouse holds. Every release must read it.
func TestAWarehouseOfFormatVersion1Opens(t *testing.T) {
	warehouse := t.TempDir()
	must(t, os.CopyFS(warehouse, os.DirFS("testdata/version1")))
	c := start(t, warehouse).connect()
	c.expect("TABLE shop.totals ORDER BY 1", "north 2969 3374.75 south 2 1.25")
	c.expect("TABLE shop.frozen", "north 2971 3376.00")
	c.expect("TABLE shop.orders ORDER BY id DESC LIMIT 2", "3001 1.00 inline 2.00 south 2999 2.25 none 4.50 north")
	const kinds = `t 2 0.5 0.33333333333333333333 é \x00ff 2024-02-29 2024-02-29 12:00:00+00 1 mon 00:00:02 ` +
		`00000000-0000-0000-0000-000000000001 {"a": [1]} {1,NULL} `
	c.expect("TABLE kinds", kinds)
	c.expect("SELECT DISTINCT * FROM filed_kinds", kinds)
	c.expect("SELECT obj_description('shop.orders'::regclass), to_regclass('gone') IS NULL", "what was bought t")
	c.expect("SELECT indexname FROM pg_indexes WHERE schemaname = 'shop' ORDER BY 1", "by_region orders_pkey")
	c.expect("SELECT rolpassword LIKE 'SCRAM-SHA-256$%' FROM pg_authid WHERE rolname = 'bob'", "t")

	c.expect("SELECT nextval('shop.tickets')", "1140")
	c.expect("INSERT INTO shop.orders (total) VALUES (3) RETURNING *", "3003 3.00 none 6.00 north")
	c.expect("INSERT INTO shop.orders (total) VALUES (-1)", "23514")
	c.expect("DELETE FROM shop.orders WHERE id > 2; REFRESH MATERIALIZED VIEW shop.frozen; SELECT sum(orders) FROM shop.frozen", "2")
	c.expect("DROP TABLE shop.orders", "2BP01")

	c.expect("SET ROLE ann", "")
	c.expect("SELECT count(*) FROM shop.totals", "2")
	c.expect("TABLE shop.orders", "42501")
	c.expect("INSERT INTO later (name) VALUES ('two') RETURNING id", "2")
}

// testdata/version1-settings.sql says what the warehouse holds.
func TestTheOneDatabaseOfFormatVersion1BecomesDfd(t *testing.T) {
	warehouse, lake := t.TempDir(), t.TempDir()
	must(t, os.CopyFS(warehouse, os.DirFS("testdata/version1-settings")))
	must(t, os.WriteFile(lake+"/people.csv", []byte("name,age\nann,30\n"), 0o666))
	for _, round := range []string{"first", "second"} { // the second reads a log of both versions
		n := start(t, warehouse, lake+"/people.csv")
		n.expectLogin("dfd:wrong", "dfd", "28P01")
		n.expectLogin("bob:example", "dfd", "42501")
		ann, err := n.logIn("ann:example", "dfd")
		must(t, err)
		ann.expect("SELECT current_setting('timezone'), current_setting('statement_timeout')", "Asia/Tokyo 1h")
		ann.expect("SELECT datname, datdba::regrole, shobj_description(oid, 'pg_database') FROM pg_database WHERE oid = 5",
			"dfd ann all that there was")
		ann.expect("TABLE adults", "ann")
		ann.expect("TABLE others", `12:00:00 2024-02-29 12:00:00 {"a": 1} 9000000000 0.25 ab  7 1.50`)

		c, err := n.logIn("dfd:example", "dfd")
		must(t, err)
		c.expect("SELECT column_name FROM information_schema.columns WHERE table_name = 'declared'", "name age")
		c.expect("CREATE TABLE "+round+" AS SELECT 1", "")
		ann.expect("TABLE "+round, "1")
		c.expect("CREATE DATABASE "+round, "")
		n.expectLogin("dfd:wrong", round, "28P01")
		n.expectLogin("bob:example", round, round)
		n.stop()
	}
}

// testdata/version1-aliases.sql says what the warehouse holds.
func TestAViewOfFormatVersion1KeepsItsAliasAsof(t *testing.T) {
	warehouse := t.TempDir()
	must(t, os.CopyFS(warehouse, os.DirFS("testdata/version1-aliases")))
	for range 2 { // the second reads the views as this version has stored them again
		n := start(t, warehouse)
		c := n.connect()
		c.expect("TABLE by_using", "1 one")
		c.expect("SELECT k, coalesce(v, 'none') FROM by_on ORDER BY k", "1 one 2 none")
		c.expect("REFRESH MATERIALIZED VIEW kept WITH NO DATA; REFRESH MATERIALIZED VIEW kept", "")
		c.expect("SELECT k, coalesce(v, 'none') FROM kept ORDER BY k", "1 one 2 none")
		c.expect("SELECT trim(pg_get_viewdef('by_using'))", `SELECT * FROM l "asof" JOIN r USING (k);`)
		c.expect("ALTER VIEW by_using SET (security_barrier)", "")
		n.stop()
	}
	c := start(t, warehouse).connect()
	c.expect("CREATE OR REPLACE VIEW by_using AS SELECT * FROM l ASOF JOIN r USING (k)", "")
	c.expect("TABLE by_using ORDER BY k", "1 one 2 one")
}

func TestThePlannerUsesAnOldKeyOnlyOnceItIsChecked(t *testing.T) {
	warehouse := t.TempDir()
	must(t, os.CopyFS(warehouse, os.DirFS("testdata/version1")))
	c := start(t, warehouse).connect()
	groups := func() bool {
		return strings.Contains(c.run("EXPLAIN SELECT DISTINCT id FROM shop.orders"), "Aggregate")
	}
	if !groups() {
		t.Error("a key that was never checked has made DISTINCT needless")
	}
	c.expect("REINDEX TABLE shop.orders", "")
	if groups() {
		t.Error("a checked key has not made DISTINCT needless")
	}
}
