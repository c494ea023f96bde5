package clients_test

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
)

const loadTypes = `\i testdata/types.sql`

// typeContents prints what a database with testdata/types.sql must have in common with PostgreSQL's.
const typeContents = `\pset footer off
	SET timezone = 'UTC';
	SELECT * FROM people ORDER BY name;
	SELECT * FROM archive ORDER BY 1;
	SELECT * FROM plain;
	\dT
	\dT kinds.*
	\dx
	\d address
	SELECT enumtypid::regtype::text, array_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum GROUP BY 1 ORDER BY 1;
	SELECT typname, typbasetype::regtype, typnotnull, typacl IS NULL, typowner::regrole = 'analyst'::regrole
	FROM pg_type WHERE typtype IN ('d', 'e') AND typnamespace = 'public'::regnamespace ORDER BY 1;
	SELECT conname, convalidated FROM pg_constraint WHERE connamespace = 'public'::regnamespace ORDER BY 1;
	SELECT attname, format_type(atttypid, atttypmod), collname
	FROM pg_attribute LEFT JOIN pg_collation c ON c.oid = attcollation
	WHERE attrelid = 'people'::regclass AND attnum > 0 ORDER BY attnum;
	SELECT description FROM pg_description WHERE objoid >= 16384 ORDER BY 1;
	BEGIN;
	INSERT INTO people (id) VALUES (3) RETURNING token IS NULL, mood, ticket, zip, ip, flags;
	ROLLBACK;
`

func TestTypesSurviveDumps(t *testing.T) {
	c, p := startCluster(t), startPostgreSQL(t)
	psql(t, p.dsn("postgres"), loadTypes)
	psql(t, c.dsn("dfd", 0), dump(t, p.dsn("postgres")))
	psql(t, p.dsn("dfd"), dump(t, c.dsn("dfd", 1)))
	want := psql(t, p.dsn("postgres"), typeContents)
	wantSame(t, psql(t, c.dsn("dfd", 2), typeContents), want)
	wantSame(t, psql(t, p.dsn("dfd"), typeContents), want)
}

func TestTypesMadeHereLoadIntoPostgreSQL(t *testing.T) {
	c, p := startCluster(t), startPostgreSQL(t)
	psql(t, p.dsn("postgres"), loadTypes)
	psql(t, c.dsn("dfd", 0), loadTypes)
	psql(t, p.dsn("dfd"), dump(t, c.dsn("dfd", 1)))
	wantSame(t, psql(t, p.dsn("dfd"), typeContents), psql(t, p.dsn("postgres"), typeContents))
}

// Each program must print the same on PostgreSQL and on dfd.
func TestDriversReadAndWriteTypes(t *testing.T) {
	c, p := startCluster(t), startPostgreSQL(t)
	psql(t, c.dsn("dfd", 0), loadTypes)
	psql(t, p.dsn("dfd"), loadTypes)
	t.Run("JDBC", func(t *testing.T) {
		program := func(address, options string) string {
			url := fmt.Sprintf("jdbc:postgresql://%s/dfd?%s", address, options)
			return run(t, exec.Command("java", "-cp", os.Getenv("JDBC_JAR"), "testdata/UserTypes.java", url, password))
		}
		wantSame(t, program(c.nodes[1].SQL, "sslmode=verify-full&sslrootcert="+c.certificate), program(p.address, ""))
	})
	t.Run("SQLAlchemy", func(t *testing.T) {
		program := func(dsn string) string { return run(t, exec.Command("python", "testdata/user_types.py", dsn)) }
		wantSame(t, program(c.dsn("dfd", 2)), program(p.dsn("dfd")))
	})
}
