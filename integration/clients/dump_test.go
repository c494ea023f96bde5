package clients_test

import (
	"os/exec"
	"testing"
)

// contents prints what a restored database must have in common with the original.
const contents = `\pset footer off
	SELECT format('SELECT * FROM %I.%I r ORDER BY r::text', nspname, relname) FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
	WHERE relkind IN ('r', 'v', 'm') AND nspname IN ('shop', 'public', 'Odd Schema') ORDER BY 1 \gexec
	SELECT sequencename, last_value, increment_by, max_value, cycle FROM pg_sequences ORDER BY 1;
	SELECT indexdef FROM pg_indexes WHERE schemaname = 'shop' AND indexname <> 'customers_field' ORDER BY indexname;
	SELECT conname, contype, condeferred, convalidated, confdeltype FROM pg_constraint WHERE connamespace = 'shop'::regnamespace ORDER BY 1;
	SELECT description FROM pg_description WHERE objoid >= 16384 ORDER BY 1;
	SELECT relname, relacl FROM pg_class WHERE oid >= 16384 AND relacl IS NOT NULL ORDER BY 1;
	SELECT nspname, nspacl FROM pg_namespace WHERE nspname = 'shop';
	SELECT has_schema_privilege('analyst', 'public', 'USAGE'), defaclacl FROM pg_default_acl;
	BEGIN;
	INSERT INTO shop.customers (name) VALUES ('New') RETURNING status, tags, extra, late, born < joined;
	INSERT INTO shop.orders (customer) VALUES (1) RETURNING price, total, placed = now() AT TIME ZONE 'utc';
	ROLLBACK;
`

func dump(t *testing.T, dsn string) string {
	t.Helper()
	return run(t, exec.Command("pg_dump", dsn))
}

func TestDumpOfPostgreSQLLoads(t *testing.T) {
	c, original := startCluster(t), startPostgreSQL(t).dsn("dfd")
	psql(t, original, loadSchema)
	psql(t, c.dsn("dfd", 0), dump(t, original))
	wantSame(t, psql(t, c.dsn("dfd", 1), contents), psql(t, original, contents))
}

func TestDumpLoadsIntoPostgreSQL(t *testing.T) {
	c, p := startCluster(t), startPostgreSQL(t)
	psql(t, c.dsn("dfd", 0), loadSchema)
	psql(t, p.dsn("postgres"), loadSchema)
	psql(t, p.dsn("dfd"), dump(t, c.dsn("dfd", 1)))
	wantSame(t, psql(t, p.dsn("dfd"), contents), psql(t, p.dsn("postgres"), contents))
}
