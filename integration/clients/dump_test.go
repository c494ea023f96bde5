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

// applicationContents prints the rows of testdata/application.sql, and what its policies, functions and views do.
const applicationContents = `\pset footer off
	SELECT * FROM tenants ORDER BY name;
	SELECT * FROM auth.members ORDER BY login;
	SELECT * FROM bookings ORDER BY guest;
	SELECT * FROM extras ORDER BY id, n, day;
	SELECT * FROM sizes ORDER BY name;
	SELECT * FROM takings ORDER BY name, state;
	SELECT policyname, permissive, roles, cmd FROM pg_policies ORDER BY 1;
	SELECT indexname FROM pg_indexes WHERE tablename = 'bookings' ORDER BY 1;
	SELECT description FROM pg_description WHERE objoid >= 16384 ORDER BY 1;
	SELECT gross(10), enum_range(NULL::state), has_function_privilege('public', 'auth.tenants(bit)', 'EXECUTE');
	\set VERBOSITY sqlstate
	\set ON_ERROR_ROLLBACK on
	BEGIN;
	SET ROLE analyst;
	SET request.claims = '{"login": "ann@example.com"}';
	SELECT * FROM staying('2024-06-02');
	INSERT INTO held (tenant, guest, nights) VALUES (1, 'Åsa', '[2024-07-01,2024-07-02)') RETURNING *;
	\set ON_ERROR_STOP off
	INSERT INTO held (tenant, guest, nights) VALUES (1, 'asa', '[2024-07-01,2024-07-01]');
	INSERT INTO held (tenant) VALUES (2);
	UPDATE held SET state = 'paid';
	UPDATE bookings SET copies = '{nobody}';
	UPDATE bookings SET price.net = -1;
	\set ON_ERROR_STOP on
	SET request.claims = '{"login": "ben@example.com"}';
	SELECT guest, total FROM bookings;
	ROLLBACK;
`

func TestApplicationSurvivesDumps(t *testing.T) {
	c, p := startCluster(t), startPostgreSQL(t)
	psql(t, p.dsn("postgres"), `\i testdata/application.sql`)
	psql(t, c.dsn("dfd", 0), dump(t, p.dsn("postgres")))
	psql(t, p.dsn("dfd"), dump(t, c.dsn("dfd", 1)))
	want := psql(t, p.dsn("postgres"), applicationContents)
	wantSame(t, psql(t, c.dsn("dfd", 2), applicationContents), want)
	wantSame(t, psql(t, p.dsn("dfd"), applicationContents), want)
}
